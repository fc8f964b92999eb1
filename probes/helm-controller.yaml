apiVersion: rbac-probe/v1
kind: Probe
name: helm-controller
description: Flux's helm-controller, without the objects that its charts hold
operator:
  # Rancher has another program of this name, so the bare name does not count.
  images: [fluxcd/helm-controller, flux-helm-controller]
  module: github.com/fluxcd/helm-controller
  serviceAccount: helm-controller
  auxiliary: true
  versions: ">=1.0.0, <1.7.0"
  repository: https://github.com/fluxcd/helm-controller
established:
  read: [v1.0.0, v1.6.3]
# Unless a HelmRelease names an account, the controller installs whatever its chart holds as itself.
partial: true

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}
features:
  impersonation: A HelmRelease sets serviceAccountName

informers:
  - resource:
      - helmreleases.helm.toolkit.fluxcd.io
      - &charts helmcharts.source.toolkit.fluxcd.io
      - ocirepositories.source.toolkit.fluxcd.io
    effect: exits
    source: &manager internal/controller/helmrelease_manager.go
  - resource: externalartifacts.source.toolkit.fluxcd.io
    when: &external {contains: {--feature-gates: ExternalArtifact=true}}
    effect: exits
    source: *manager
  - resource: [secrets, configmaps]
    when: {version: ">=1.4.0", not: {contains: {--feature-gates: DisableConfigWatchers=true}}}
    effect: exits
    reason: watches their metadata, even with caching off
    source: *manager
  - resource: [secrets, configmaps]
    lazy: true
    when: &cached {contains: {--feature-gates: CacheSecretsAndConfigMaps=true}}
    source: main.go
  - resource: serviceaccounts
    lazy: true
    when: &identity {contains: {--feature-gates: ObjectLevelWorkloadIdentity=true}}
    source: auth/access_token.go of fluxcd/pkg
  - resource: serviceaccounts
    lazy: true
    when: {any: [{set: --default-service-account}, {feature: impersonation}]}
    reason: checks that the account still exists before it uninstalls
    source: &controller internal/controller/helmrelease_controller.go

reconcilers:
  - name: startup
    source: runtime/client/client.go of fluxcd/pkg
    needs:
      - {path: /livez/ping, verbs: [head], optional: true, reason: turns off client throttling if the server has flow control}
  - name: leader
    when: {enabled: --enable-leader-election}
    source: main.go
    needs:
      - leaderElection: {lock: lease, name: helm-controller-leader-election}
        when: {not: {set: --watch-label-selector}}
      - resource: leases.coordination.k8s.io
        verbs: [get, create, update]
        scope: own
        when: {set: --watch-label-selector}
        effect: hangs
        reason: a shard's lock is named after a hash of its selector
  - name: HelmRelease
    effect: degrades
    source: *controller
    needs:
      - {resource: helmreleases.helm.toolkit.fluxcd.io, verbs: [get], when: {version: ">=1.1.0"}, reason: dependsOn is read uncached}
      - {resource: [helmreleases.helm.toolkit.fluxcd.io, helmreleases.helm.toolkit.fluxcd.io/status], verbs: [patch]}
      - {resource: *charts, verbs: [get, apply, delete], source: internal/reconcile/helmchart_template.go}
      - {resource: [secrets, configmaps], verbs: [get], when: {not: *cached}, reason: values and kubeconfigs}
      - resource: ocirepositories.source.toolkit.fluxcd.io
        verbs: [get]
        when: &direct {contains: {--feature-gates: DirectSourceFetch=true}}
      - {resource: externalartifacts.source.toolkit.fluxcd.io, verbs: [get], when: {all: [*direct, *external]}}
      - events: core
  - name: impersonation
    effect: degrades
    source: internal/kube/impersonate.go
    needs:
      - resource: serviceaccounts
        verbs: [impersonate]
        names: [$(--default-service-account)]
        when: {set: --default-service-account}
      - {resource: serviceaccounts, verbs: [impersonate], when: {feature: impersonation}}
  - name: Helm storage
    when: {not: {set: --default-service-account}}
    effect: degrades
    source: internal/action/config.go
    needs:
      - {resource: secrets, verbs: [get, list, create, update, delete], reason: holds each release's history}
  - name: workload identity
    when: *identity
    effect: degrades
    source: auth/access_token.go of fluxcd/pkg
    needs:
      - {resource: serviceaccounts/token, verbs: [create]}
