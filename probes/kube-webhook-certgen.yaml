apiVersion: rbac-probe/v1
kind: Probe
name: kube-webhook-certgen
description: ingress-nginx's create and patch Jobs, which give a webhook its certificate
operator:
  # A tag that is a date gives no release, so the chart's label does: 1.4 to 1.9. The requests are the same in all.
  images: [ingress-nginx/kube-webhook-certgen]
  auxiliary: true
  versions: ">=1.0.0, <1.10.0"
  repository: https://github.com/kubernetes/ingress-nginx
established:
  read: [v1.6.9]

settings:
  --patch-validating: {default: "true"}
  --patch-mutating: {default: "true"}
watch:
  - {from: --namespace, separator: "", unset: own, empty: own}

# Only `patch` takes --webhook-name and --apiservice-name, so they tell the two Jobs apart.
reconcilers:
  - name: Secret
    effect: exits
    source: &k8s images/kube-webhook-certgen/rootfs/pkg/k8s/k8s.go
    needs:
      - {resource: secrets, verbs: [get], names: [$(--secret-name)]}
      - {resource: secrets, verbs: [create], when: {not: {any: [{set: --webhook-name}, {set: --apiservice-name}]}}}
  - name: APIService
    when: {set: --apiservice-name}
    effect: exits
    source: *k8s
    needs:
      - {resource: apiservices.apiregistration.k8s.io, verbs: [get, update], names: [$(--apiservice-name)]}
  - name: webhooks
    when: {set: --webhook-name}
    effect: exits
    source: *k8s
    needs:
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, update]
        names: [$(--webhook-name)]
        when: {enabled: --patch-validating}
      - resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, update]
        names: [$(--webhook-name)]
        when: {enabled: --patch-mutating}
