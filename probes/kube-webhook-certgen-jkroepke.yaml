apiVersion: rbac-probe/v1
kind: Probe
name: kube-webhook-certgen-jkroepke
description: The fork of kube-webhook-certgen that kube-prometheus-stack runs
operator:
  images: [jkroepke/kube-webhook-certgen]
  module: github.com/jkroepke/kube-webhook-certgen
  auxiliary: true
  versions: ">=1.7.0, <1.8.0"
  repository: https://github.com/jkroepke/kube-webhook-certgen
established:
  read: [v1.7.0, v1.7.3]

settings:
  --patch-validating: {default: "true"}
  --patch-mutating: {default: "true"}
watch:
  - {from: --namespace, separator: "", unset: own, empty: own}

# Only `patch` takes --webhook-name and --apiservice-name, so they tell the two Jobs apart.
reconcilers:
  - name: Secret
    effect: exits
    source: &k8s pkg/k8s/k8s.go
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
    when:
      set: --webhook-name
      not: &applies {any: [{version: "<1.7.1"}, {equals: {--patch-mode: patch}}]}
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
  - name: apply
    when: {set: --webhook-name, all: [*applies]}
    effect: exits
    source: *k8s
    needs:
      - resource: validatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [$(--webhook-name)]
        when: {enabled: --patch-validating}
      - resource: mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [get, patch]
        names: [$(--webhook-name)]
        when: {enabled: --patch-mutating}
