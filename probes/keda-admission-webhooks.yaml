apiVersion: rbac-probe/v1
kind: Probe
name: keda-admission-webhooks
description: KEDA's admission webhooks, which validate ScaledObjects
operator:
  images: [kedacore/keda-admission-webhooks, keda-admission-webhooks]
  serviceAccount: keda-webhook
  auxiliary: true
  versions: ">=2.10.0, <2.21.0"
  repository: https://github.com/kedacore/keda
established:
  read: [v2.10.0, v2.20.2]

# The chart sets WATCH_NAMESPACE, but this program does not read it.
watch:
  - {is: all}

informers:
  - resource: [scaledobjects.keda.sh, horizontalpodautoscalers.autoscaling]
    lazy: true
    reason: looks for another scaler of the same target
    source: &webhook apis/keda/v1alpha1/scaledobject_webhook.go
  - resource: &targets [deployments.apps, statefulsets.apps]
    lazy: true
    reason: reads the requests of a cpu or memory trigger's target
    source: *webhook

reconcilers:
  - name: default requests
    when: {version: ">=2.13.0"}
    source: *webhook
    needs:
      - {resource: limitranges, verbs: [list], effect: hangs, reason: a cached read where that target has no requests}
      - resource: limitranges
        verbs: [watch]
        optional: true
        effect: degrades
        reason: without it the cache logs errors and lists again, so it lags
  - name: cache miss
    when: {enabled: --cache-miss-to-direct-client}
    needs:
      - {resource: *targets, verbs: [get], effect: degrades, source: *webhook}
