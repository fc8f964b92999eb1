apiVersion: rbac-probe/v1
kind: Probe
name: notification-controller
description: Flux's notification-controller, which sends alerts and receives webhooks
operator:
  images: [fluxcd/notification-controller, flux-notification-controller]
  module: github.com/fluxcd/notification-controller
  serviceAccount: notification-controller
  auxiliary: true
  versions: ">=1.0.0, <1.10.0"
  repository: https://github.com/fluxcd/notification-controller
established:
  read: [v1.0.0, v1.9.3]

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}
features:
  other-targets: A Receiver names, or an Alert selects by label, a Flux kind that is not a repository or bucket

informers:
  - resource:
      - &receivers receivers.notification.toolkit.fluxcd.io
      - &alerts alerts.notification.toolkit.fluxcd.io
      - &providers providers.notification.toolkit.fluxcd.io
    effect: exits
    source: internal/controller
  - resource: secrets
    when: {version: ">=1.7.0", not: {contains: {--feature-gates: DisableConfigWatchers=true}}}
    effect: exits
    reason: watches their metadata, even with caching off
    source: &receiver internal/controller/receiver_controller.go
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
      - leaderElection: {lock: lease, name: notification-controller-leader-election}
  - name: Receiver
    effect: degrades
    source: *receiver
    needs:
      - {resource: [*receivers, receivers.notification.toolkit.fluxcd.io/status], verbs: [patch]}
      - {resource: secrets, verbs: [get], when: {not: *cached}, reason: the tokens of Receivers and Providers}
      - events: core
  - name: Alert and Provider
    effect: degrades
    source: internal/controller
    needs:
      - resource: [*alerts, alerts.notification.toolkit.fluxcd.io/status, providers.notification.toolkit.fluxcd.io/status]
        verbs: [patch]
        when: {version: "<1.2.0"}
      - {resource: *providers, verbs: [patch], when: {any: [{version: "<1.2.0"}, {version: ">=1.6.0"}]}}
      - resource: [*alerts, *providers]
        verbs: [patch]
        when: {version: ">=1.2.0"}
        phase: upgrade
        reason: removes the finalizer that releases before 1.2 set
  # A target of a kind outside Flux needs the same three verbs.
  - name: webhook targets
    effect: degrades
    reason: &annotate reads a Receiver's target from the cache, and annotates it
    source: &handlers internal/server/receiver_handlers.go
    needs:
      - {resource: gitrepositories.source.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: gitrepositories.source.toolkit.fluxcd.io}}
      - {resource: ocirepositories.source.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: ocirepositories.source.toolkit.fluxcd.io}}
      - {resource: helmrepositories.source.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: helmrepositories.source.toolkit.fluxcd.io}}
      - {resource: buckets.source.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: buckets.source.toolkit.fluxcd.io}}
      - {resource: imagerepositories.image.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: imagerepositories.image.toolkit.fluxcd.io}}
  - name: other targets
    when: {feature: other-targets}
    effect: degrades
    reason: *annotate
    source: *handlers
    needs:
      - {resource: helmcharts.source.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: helmcharts.source.toolkit.fluxcd.io}}
      - {resource: kustomizations.kustomize.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: kustomizations.kustomize.toolkit.fluxcd.io}}
      - {resource: helmreleases.helm.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: helmreleases.helm.toolkit.fluxcd.io}}
      - {resource: imagepolicies.image.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: imagepolicies.image.toolkit.fluxcd.io}}
      - {resource: imageupdateautomations.image.toolkit.fluxcd.io, verbs: [list, watch, patch], when: {served: imageupdateautomations.image.toolkit.fluxcd.io}}
  - name: workload identity
    when: *identity
    effect: degrades
    source: auth/access_token.go of fluxcd/pkg
    needs:
      - {resource: serviceaccounts/token, verbs: [create]}
