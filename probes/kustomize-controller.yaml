apiVersion: rbac-probe/v1
kind: Probe
name: kustomize-controller
description: Flux's kustomize-controller, without the objects that its Kustomizations apply
operator:
  images: [fluxcd/kustomize-controller, kustomize-controller, flux-kustomize-controller]
  module: github.com/fluxcd/kustomize-controller
  serviceAccount: kustomize-controller
  versions: ">=1.0.0, <1.10.0"
  repository: https://github.com/fluxcd/kustomize-controller
established:
  read: [v1.0.0, v1.4.0, v1.7.0, v1.8.0, v1.9.4]
  recorded: [v1.9.4]
# Unless a Kustomization names an account, the controller applies whatever its source holds as itself.
partial: true

settings:
  --watch-all-namespaces: {default: "true"}
  --feature-gates: {repeatable: true}
watch:
  - {when: {enabled: --watch-all-namespaces}, is: all}
  - {from: RUNTIME_NAMESPACE, separator: ""}
features:
  impersonation: A Kustomization sets serviceAccountName

informers:
  - resource:
      - kustomizations.kustomize.toolkit.fluxcd.io
      - gitrepositories.source.toolkit.fluxcd.io
      - ocirepositories.source.toolkit.fluxcd.io
      - buckets.source.toolkit.fluxcd.io
    effect: exits
  - resource: externalartifacts.source.toolkit.fluxcd.io
    when: {contains: {--feature-gates: ExternalArtifact=true}}
    effect: exits
  - resource: [secrets, configmaps]
    when: {version: ">=1.7.0", not: {contains: {--feature-gates: DisableConfigWatchers=true}}}
    effect: exits
    reason: watches their metadata, even with caching off
    source: internal/controller/kustomization_manager.go
  - {resource: [secrets, configmaps], lazy: true, when: {contains: {--feature-gates: CacheSecretsAndConfigMaps=true}}}
  - resource: serviceaccounts
    lazy: true
    when:
      any:
        - set: --default-service-account
        - feature: impersonation
        - contains: {--feature-gates: ObjectLevelWorkloadIdentity=true}
    reason: checks that the account still exists before it prunes

reconcilers:
  - name: startup
    needs:
      - {path: /livez/ping, verbs: [head], optional: true, reason: turns off client throttling if the server has flow control}
  - name: leader
    when: {enabled: --enable-leader-election}
    needs:
      - leaderElection: {lock: lease, name: kustomize-controller-leader-election}
        when: {not: {set: --watch-label-selector}}
      - resource: leases.coordination.k8s.io
        verbs: [get, create, update]
        scope: own
        when: {set: --watch-label-selector}
        effect: hangs
        reason: a shard's lock is named after a hash of its selector
  - name: Kustomization
    effect: degrades
    source: internal/controller/kustomization_controller.go
    needs:
      - {resource: kustomizations.kustomize.toolkit.fluxcd.io, verbs: [get], when: {version: ">=1.4.0"}, reason: dependsOn is read uncached}
      - resource: [kustomizations.kustomize.toolkit.fluxcd.io, kustomizations.kustomize.toolkit.fluxcd.io/status]
        verbs: [patch]
      - resource: [secrets, configmaps]
        verbs: [get]
        when: {not: {contains: {--feature-gates: CacheSecretsAndConfigMaps=true}}}
        reason: substitutions, decryption keys and kubeconfigs
      - resource:
          - gitrepositories.source.toolkit.fluxcd.io
          - ocirepositories.source.toolkit.fluxcd.io
          - buckets.source.toolkit.fluxcd.io
        verbs: [get]
        when: {contains: {--feature-gates: DirectSourceFetch=true}}
      - resource: externalartifacts.source.toolkit.fluxcd.io
        verbs: [get]
        when: {all: [{contains: {--feature-gates: DirectSourceFetch=true}}, {contains: {--feature-gates: ExternalArtifact=true}}]}
      - resource: serviceaccounts
        verbs: [impersonate]
        names: [$(--default-service-account)]
        when: {set: --default-service-account}
      - {resource: serviceaccounts, verbs: [impersonate], when: {feature: impersonation}}
      - {resource: serviceaccounts/token, verbs: [create], when: {contains: {--feature-gates: ObjectLevelWorkloadIdentity=true}}}
      - events: core
  - name: sops
    scope: own
    effect: degrades
    source: internal/decryptor/decryptor.go
    needs:
      - {resource: secrets, verbs: [get], names: [$(--sops-age-secret)], when: {set: --sops-age-secret}}
      - {resource: configmaps, verbs: [get], names: [$(--sops-vault-configmap)], when: {set: --sops-vault-configmap}}
