apiVersion: rbac-probe/v1
kind: Probe
name: keda
description: KEDA's operator, which scales workloads and Jobs on events
operator:
  images: [kedacore/keda, keda]
  module: github.com/kedacore/keda
  notCommands: [keda-adapter, keda-admission-webhooks]
  serviceAccount: keda-operator
  versions: ">=2.10.0, <2.21.0"
  repository: https://github.com/kedacore/keda
established:
  read: [v2.10.1, v2.11.0, v2.13.0, v2.14.0, v2.19.0, v2.20.2]
  recorded: [v2.20.2]

settings:
  --leader-election-id: {default: operator.keda.sh}
  --cert-secret-name: {default: kedaorg-certs}
  --validating-webhook-name: {default: keda-admission}
  --enable-webhook-patching: {default: "true"}
  --enable-apiservice-patching: {default: "true"}
watch:
  - {when: {version: "<2.14.0"}, from: WATCH_NAMESPACE, unset: exit, separator: ""}
  - {from: WATCH_NAMESPACE, unset: exit, all: ['""']}
features:
  aws-identity: A trigger takes its AWS role from the workload's ServiceAccount
  service-endpoints: A metrics-api trigger sets aggregateFromKubeServiceEndpoints
  bound-tokens: A TriggerAuthentication uses boundServiceAccountToken
  replicasets: A ScaledObject targets a bare ReplicaSet

informers:
  - resource:
      - scaledobjects.keda.sh
      - scaledjobs.keda.sh
      - triggerauthentications.keda.sh
      - horizontalpodautoscalers.autoscaling
    effect: exits
  - {resource: cloudeventsources.eventing.keda.sh, when: {version: ">=2.13.0"}, effect: exits}
  - resource: clustercloudeventsources.eventing.keda.sh
    scope: cluster
    when: {version: ">=2.16.0"}
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
  - resource: clustertriggerauthentications.keda.sh
    scope: cluster
    effect: exits
    reason: watched cluster-wide even when WATCH_NAMESPACE is set
  - resource: secrets
    scope: own
    namespaces: [$(KEDA_CLUSTER_OBJECT_NAMESPACE)]
    reason: start-up waits for this cache, whichever namespaces are watched
    source: cmd/operator/main.go
  - resource: [deployments.apps, statefulsets.apps, configmaps]
    lazy: true
    reason: reads the target and its environment
    source: pkg/scaling/resolver/scale_resolvers.go
  - resource: serviceaccounts
    lazy: true
    when: {any: [{feature: aws-identity}, {feature: bound-tokens}]}
    source: pkg/scaling/resolver/scale_resolvers.go
  - {resource: secrets, lazy: true, when: {not: {equals: {KEDA_RESTRICT_SECRET_ACCESS: "true"}}}}
  - {resource: [jobs.batch, pods], lazy: true, source: pkg/scaling/executor/scale_jobs.go}
  - resource: endpointslices.discovery.k8s.io
    lazy: true
    when: {feature: service-endpoints, version: ">=2.19.0"}
    source: pkg/scalers/metrics_api_scaler.go
  - {resource: replicasets.apps, lazy: true, when: {feature: replicasets, version: ">=2.20.0"}}

reconcilers:
  - name: leader
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: $(--leader-election-id)}
  - name: certs
    when: {enabled: --enable-cert-rotation}
    scope: own
    effect: exits
    source: pkg/certificates/certificate_manager.go
    needs:
      - {resource: secrets, verbs: [list, watch, create]}
      - {resource: secrets, verbs: [get, update], names: [$(--cert-secret-name)]}
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [list, watch]
        when: {enabled: --enable-webhook-patching}
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [update]
        names: [$(--validating-webhook-name)]
        when: {enabled: --enable-webhook-patching}
        effect: degrades
      - {resource: apiservices.apiregistration.k8s.io, verbs: [list, watch], when: {enabled: --enable-apiservice-patching}}
      - resource: apiservices.apiregistration.k8s.io
        verbs: [update]
        names: [v1beta1.external.metrics.k8s.io]
        when: {enabled: --enable-apiservice-patching}
        effect: degrades
  # A target of any other kind needs get on it, and get and update on its scale.
  - name: ScaledObject
    effect: degrades
    needs:
      - {resource: scaledobjects.keda.sh, verbs: [update]}
      - {resource: scaledobjects.keda.sh/status, verbs: [patch]}
      - {resource: horizontalpodautoscalers.autoscaling, verbs: [create, update, delete]}
      - {resource: [deployments.apps/scale, statefulsets.apps/scale], verbs: [get, update]}
      - resource: [deployments.apps, statefulsets.apps]
        verbs: [get]
        optional: true
        reason: explains why a target cannot be scaled
      - {resource: replicasets.apps, verbs: [get], when: {feature: replicasets}}
      - {resource: replicasets.apps/scale, verbs: [get, update], when: {feature: replicasets}}
      - owner: scaledobjects.keda.sh
      - {events: core, when: {version: "<2.20.0"}}
      - {events: events.k8s.io, when: {version: ">=2.20.0"}}
  - name: ScaledJob
    effect: degrades
    needs:
      - {resource: scaledjobs.keda.sh, verbs: [update]}
      - {resource: scaledjobs.keda.sh/status, verbs: [patch]}
      - {resource: jobs.batch, verbs: [create, delete]}
      - owner: scaledjobs.keda.sh
  - name: trigger-auth
    effect: degrades
    needs:
      - {resource: triggerauthentications.keda.sh, verbs: [update]}
      - {resource: triggerauthentications.keda.sh/status, verbs: [patch], when: {version: ">=2.12.0"}}
      - {resource: clustertriggerauthentications.keda.sh, verbs: [update], scope: cluster}
      - {resource: clustertriggerauthentications.keda.sh/status, verbs: [patch], scope: cluster, when: {version: ">=2.12.0"}}
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: bound-tokens, version: ">=2.17.0"}}
      - events: core
        namespaces: [default]
        when: {version: "<2.20.0"}
        reason: &cluster-events events about its cluster-scoped kinds go there
      - {events: events.k8s.io, namespaces: [default], when: {version: ">=2.20.0"}, reason: *cluster-events}
  - name: cloud-events
    when: {version: ">=2.13.0"}
    effect: degrades
    needs:
      - {resource: cloudeventsources.eventing.keda.sh, verbs: [update]}
      - {resource: cloudeventsources.eventing.keda.sh/status, verbs: [patch]}
      - {resource: clustercloudeventsources.eventing.keda.sh, verbs: [update], scope: cluster, when: {version: ">=2.16.0"}}
      - {resource: clustercloudeventsources.eventing.keda.sh/status, verbs: [patch], scope: cluster, when: {version: ">=2.16.0"}}
