apiVersion: rbac-probe/v1
kind: Probe
name: image-automation-controller
description: Flux's image-automation-controller, which commits new image tags to Git
operator:
  images: [fluxcd/image-automation-controller, image-automation-controller, flux-image-automation-controller]
  module: github.com/fluxcd/image-automation-controller
  serviceAccount: image-automation-controller
  auxiliary: true
  versions: ">=0.35.0, <1.3.0"
  repository: https://github.com/fluxcd/image-automation-controller
established:
  read: [v0.35.0, v1.2.1]

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}

informers:
  - resource:
      - &automations imageupdateautomations.image.toolkit.fluxcd.io
      - imagepolicies.image.toolkit.fluxcd.io
      - gitrepositories.source.toolkit.fluxcd.io
    effect: exits
    source: &controller internal/controller/imageupdateautomation_controller.go
  - {resource: secrets, lazy: true, when: &cached {contains: {--feature-gates: CacheSecretsAndConfigMaps=true}}, source: main.go}
  - resource: serviceaccounts
    lazy: true
    when: &identity {contains: {--feature-gates: ObjectLevelWorkloadIdentity=true}}
    source: auth/access_token.go of fluxcd/pkg

reconcilers:
  - name: startup
    source: runtime/client/client.go of fluxcd/pkg
    needs:
      - {path: /livez/ping, verbs: [head], optional: true, reason: turns off client throttling if the server has flow control}
  - name: leader
    when: {enabled: --enable-leader-election}
    source: main.go
    needs:
      - leaderElection: {lock: lease, name: image-automation-controller-leader-election}
        when: {not: {set: --watch-label-selector}}
      - resource: leases.coordination.k8s.io
        verbs: [get, create, update]
        scope: own
        when: {set: --watch-label-selector}
        effect: hangs
        reason: a shard's lock is named after a hash of its selector
  - name: ImageUpdateAutomation
    effect: degrades
    source: *controller
    needs:
      - {resource: [*automations, imageupdateautomations.image.toolkit.fluxcd.io/status], verbs: [patch]}
      - {resource: *automations, verbs: [update], when: {version: "<0.38.0"}}
      - {resource: secrets, verbs: [get], when: {not: *cached}, reason: Git credentials and signing keys, source: internal/source/git.go}
      - events: core
  - name: workload identity
    when: *identity
    effect: degrades
    source: auth/access_token.go of fluxcd/pkg
    needs:
      - {resource: serviceaccounts/token, verbs: [create]}
