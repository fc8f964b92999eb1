apiVersion: rbac-probe/v1
kind: Probe
name: source-controller
description: Flux's source-controller, which fetches repositories, charts and buckets
operator:
  images: [fluxcd/source-controller, flux-source-controller]
  module: github.com/fluxcd/source-controller
  serviceAccount: source-controller
  auxiliary: true
  versions: ">=1.0.0, <1.10.0"
  repository: https://github.com/fluxcd/source-controller
established:
  read: [v1.0.0, v1.9.1]

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}
features:
  pull-accounts: An OCIRepository sets serviceAccountName

informers:
  - resource: &kinds
      - gitrepositories.source.toolkit.fluxcd.io
      - ocirepositories.source.toolkit.fluxcd.io
      - helmrepositories.source.toolkit.fluxcd.io
      - helmcharts.source.toolkit.fluxcd.io
      - buckets.source.toolkit.fluxcd.io
    effect: exits
    source: internal/controller
  - {resource: secrets, lazy: true, when: &cached {contains: {--feature-gates: CacheSecretsAndConfigMaps=true}}, source: main.go}
  - resource: serviceaccounts
    lazy: true
    when: &identity {contains: {--feature-gates: ObjectLevelWorkloadIdentity=true}}
    source: auth/access_token.go of fluxcd/pkg
  - resource: serviceaccounts
    lazy: true
    when: {feature: pull-accounts}
    reason: reads the account's pull secrets
    source: internal/controller/ocirepository_controller.go

reconcilers:
  - name: startup
    source: runtime/client/client.go of fluxcd/pkg
    needs:
      - {path: /livez/ping, verbs: [head], optional: true, reason: turns off client throttling if the server has flow control}
  - name: leader
    when: {enabled: --enable-leader-election}
    source: main.go
    needs:
      - leaderElection: {lock: lease, name: source-controller-leader-election}
        when: {not: {set: --watch-label-selector}}
      - resource: leases.coordination.k8s.io
        verbs: [get, create, update]
        scope: own
        when: {set: --watch-label-selector}
        effect: hangs
        reason: a shard's lock is named after a hash of its selector
  - name: sources
    effect: degrades
    source: internal/controller
    needs:
      - {resource: *kinds, verbs: [patch]}
      - resource:
          - gitrepositories.source.toolkit.fluxcd.io/status
          - ocirepositories.source.toolkit.fluxcd.io/status
          - helmrepositories.source.toolkit.fluxcd.io/status
          - helmcharts.source.toolkit.fluxcd.io/status
          - buckets.source.toolkit.fluxcd.io/status
        verbs: [patch]
      - {resource: secrets, verbs: [get], when: {not: *cached}, reason: "credentials, certificates and verification keys"}
      - events: core
  - name: workload identity
    when: *identity
    effect: degrades
    source: auth/access_token.go of fluxcd/pkg
    needs:
      - {resource: serviceaccounts/token, verbs: [create]}
