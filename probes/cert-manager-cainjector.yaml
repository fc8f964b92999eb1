apiVersion: rbac-probe/v1
kind: Probe
name: cert-manager-cainjector
description: cert-manager's CA injector, which copies CA bundles into webhooks, CRDs and APIServices
operator:
  images:
    - jetstack/cert-manager-cainjector
    - cert-manager-cainjector
    - bitnami/cainjector
    - bitnamilegacy/cainjector
    - bitnamisecure/cainjector
  module: github.com/cert-manager/cert-manager/cainjector-binary
  serviceAccount: cert-manager-cainjector
  auxiliary: true
  versions: ">=1.12.0, <1.22.0"
  repository: https://github.com/cert-manager/cert-manager
established:
  read: [v1.12.0, v1.15.0, v1.21.1]

settings:
  --namespace: {file: {path: $(--config), key: namespace}}
  --feature-gates: {repeatable: true}
  --leader-elect: {default: "true", file: {path: $(--config), key: leaderElectionConfig.enabled}}
  --leader-election-namespace: {default: kube-system, file: {path: $(--config), key: leaderElectionConfig.namespace}}
  --enable-certificates-data-source: {default: "true", file: {path: $(--config), key: enableDataSourceConfig.certificates}}
  --enable-validatingwebhookconfigurations-injectable:
    default: "true"
    file: {path: $(--config), key: enableInjectableConfig.validatingWebhookConfigurations}
  --enable-mutatingwebhookconfigurations-injectable:
    default: "true"
    file: {path: $(--config), key: enableInjectableConfig.mutatingWebhookConfigurations}
  --enable-customresourcedefinitions-injectable:
    default: "true"
    file: {path: $(--config), key: enableInjectableConfig.customResourceDefinitions}
  --enable-apiservices-injectable: {default: "true", file: {path: $(--config), key: enableInjectableConfig.apiServices}}
  --metrics-dynamic-serving-ca-secret-name: {file: {path: $(--config), key: metricsTLSConfig.dynamic.secretName}}
  --metrics-dynamic-serving-ca-secret-namespace:
    file: {path: $(--config), key: metricsTLSConfig.dynamic.secretNamespace}
  # This exists only as a key of the configuration file.
  ServerSideApply: {file: {path: $(--config), key: featureGates.ServerSideApply}}
watch:
  - {from: --namespace, separator: ""}

informers:
  - {resource: secrets, effect: exits, source: &setup pkg/controller/cainjector/setup.go}
  - resource: certificates.cert-manager.io
    when: &certificates {enabled: --enable-certificates-data-source}
    effect: exits
    source: *setup
  - resource: &validating validatingwebhookconfigurations.admissionregistration.k8s.io
    when: &validating-on {enabled: --enable-validatingwebhookconfigurations-injectable}
    source: *setup
  - resource: &mutating mutatingwebhookconfigurations.admissionregistration.k8s.io
    when: &mutating-on {enabled: --enable-mutatingwebhookconfigurations-injectable}
    source: *setup
  - resource: &crds customresourcedefinitions.apiextensions.k8s.io
    when: &crds-on {enabled: --enable-customresourcedefinitions-injectable}
    source: *setup
  - resource: &apiservices apiservices.apiregistration.k8s.io
    when: &apiservices-on {enabled: --enable-apiservices-injectable}
    source: *setup

reconcilers:
  - name: startup
    when: *certificates
    needs:
      - resource: *crds
        verbs: [get]
        names: [certificates.cert-manager.io]
        effect: exits
        reason: waits for the Certificate CRD
        source: &app cmd/cainjector/app/controller.go
  - name: leader
    when: {enabled: --leader-elect}
    needs:
      - leaderElection: {lock: lease, name: cert-manager-cainjector-leader-election}
        namespaces: [$(--leader-election-namespace)]
        source: *app
  - name: CA source
    needs:
      - resource: secrets
        verbs: [get]
        when: {version: ">=1.16.0"}
        effect: degrades
        reason: only their metadata is cached
        source: pkg/controller/cainjector/sources.go
  - name: inject
    when:
      not: &applies
        any: [{version: ">=1.21.0"}, {contains: {--feature-gates: ServerSideApply=true}}, {enabled: ServerSideApply}]
    effect: degrades
    source: &reconciler pkg/controller/cainjector/reconciler.go
    needs:
      - {resource: *validating, verbs: [update], when: *validating-on}
      - {resource: *mutating, verbs: [update], when: *mutating-on}
      - {resource: *crds, verbs: [update], when: *crds-on}
      - {resource: *apiservices, verbs: [update], when: *apiservices-on}
  # It applies only to objects that exist, which takes no create.
  - name: apply
    when: *applies
    effect: degrades
    source: *reconciler
    needs:
      - {resource: *validating, verbs: [patch], when: *validating-on}
      - {resource: *mutating, verbs: [patch], when: *mutating-on}
      - {resource: *crds, verbs: [patch], when: *crds-on}
      - {resource: *apiservices, verbs: [patch], when: *apiservices-on}
  - name: metrics-ca
    when: {set: --metrics-dynamic-serving-ca-secret-name}
    namespaces: [$(--metrics-dynamic-serving-ca-secret-namespace)]
    source: pkg/server/tls/authority/authority.go
    needs:
      - {resource: secrets, verbs: [list, watch, update], names: [$(--metrics-dynamic-serving-ca-secret-name)]}
      - {resource: secrets, verbs: [create]}
