apiVersion: rbac-probe/v1
kind: Probe
name: image-reflector-controller
description: Flux's image-reflector-controller, which scans registries for tags
operator:
  images: [fluxcd/image-reflector-controller, image-reflector-controller, flux-image-reflector-controller]
  module: github.com/fluxcd/image-reflector-controller
  serviceAccount: image-reflector-controller
  auxiliary: true
  versions: ">=0.29.0, <1.3.0"
  repository: https://github.com/fluxcd/image-reflector-controller
established:
  read: [v0.29.0, v1.2.0]

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}
features:
  pull-accounts: An ImageRepository sets serviceAccountName
  cross-namespace: An ImagePolicy refers to an ImageRepository in another namespace

informers:
  - resource: &kinds [imagerepositories.image.toolkit.fluxcd.io, imagepolicies.image.toolkit.fluxcd.io]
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
    source: internal/registry/options.go
  - resource: namespaces
    lazy: true
    when: {feature: cross-namespace}
    reason: matches the policy's namespace against accessFrom
    source: internal/controller/imagepolicy_controller.go

reconcilers:
  - name: startup
    source: runtime/client/client.go of fluxcd/pkg
    needs:
      - {path: /livez/ping, verbs: [head], optional: true, reason: turns off client throttling if the server has flow control}
  - name: leader
    when: {enabled: --enable-leader-election}
    source: main.go
    needs:
      - leaderElection: {lock: lease, name: image-reflector-controller-leader-election}
        when: {not: {set: --watch-label-selector}}
      - resource: leases.coordination.k8s.io
        verbs: [get, create, update]
        scope: own
        when: {set: --watch-label-selector}
        effect: hangs
        reason: a shard's lock is named after a hash of its selector
  - name: images
    effect: degrades
    source: internal/controller
    needs:
      - {resource: *kinds, verbs: [patch]}
      - {resource: [imagerepositories.image.toolkit.fluxcd.io/status, imagepolicies.image.toolkit.fluxcd.io/status], verbs: [patch]}
      - {resource: secrets, verbs: [get], when: {not: *cached}, reason: registry credentials and certificates}
      - events: core
  - name: workload identity
    when: *identity
    effect: degrades
    source: auth/access_token.go of fluxcd/pkg
    needs:
      - {resource: serviceaccounts/token, verbs: [create]}
