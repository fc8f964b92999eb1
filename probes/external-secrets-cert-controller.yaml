apiVersion: rbac-probe/v1
kind: Probe
name: external-secrets-cert-controller
description: External Secrets Operator's cert-controller, which keeps its webhook's certificate
operator:
  images: [external-secrets/external-secrets, external-secrets]
  module: github.com/external-secrets/external-secrets
  command: certcontroller
  serviceAccount: external-secrets-cert-controller
  auxiliary: true
  versions: ">=0.9.0, <2.10.0"
  repository: https://github.com/external-secrets/external-secrets
established:
  read: [v0.9.0, v2.9.0]

settings:
  --secret-name: {default: external-secrets-webhook}
  --secret-namespace: {default: default}
  --crd-names:
    repeatable: true
    default: externalsecrets.external-secrets.io,clustersecretstores.external-secrets.io,secretstores.external-secrets.io
watch:
  - {is: all}

informers:
  - resource: &crds customresourcedefinitions.apiextensions.k8s.io
    effect: exits
    source: &crds-go pkg/controllers/crds/crds_controller.go
  - resource: &webhooks validatingwebhookconfigurations.admissionregistration.k8s.io
    effect: exits
    source: &webhooks-go pkg/controllers/webhookconfig/webhookconfig.go
  - resource: endpoints
    lazy: true
    when: {version: "<0.19.1"}
    reason: &ready its readiness check reads the webhook's endpoints from a cluster-wide cache
    source: *crds-go
  - {resource: endpointslices.discovery.k8s.io, lazy: true, when: {version: ">=0.19.1"}, reason: *ready, source: *crds-go}

reconcilers:
  - name: leader
    when: {enabled: --enable-leader-election}
    source: &command cmd/controller/certcontroller.go
    needs:
      - leaderElection: {lock: lease, name: crd-certs-controller}
  - name: certificate
    effect: degrades
    source: *crds-go
    needs:
      - {resource: secrets, verbs: [get, update], names: [$(--secret-name)], namespaces: [$(--secret-namespace)]}
      - {resource: *crds, verbs: [update], names: [$(--crd-names)]}
  - name: webhook configuration
    effect: degrades
    source: *webhooks-go
    needs:
      # The code picks them by a label. These are the two that the chart gives it.
      - {resource: *webhooks, verbs: [update], names: [secretstore-validate, externalsecret-validate]}
      - {events: core, about: *webhooks}
  - name: metrics
    when: {enabled: --metrics-auth}
    source: *command
    needs:
      - metricsAuth: true
