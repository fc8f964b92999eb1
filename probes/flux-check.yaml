apiVersion: rbac-probe/v1
kind: Probe
name: flux-check
description: The command `flux check`, which Flux's community chart runs before an install
operator:
  images: [fluxcd/flux-cli]
  command: check
  auxiliary: true
  versions: ">=2.0.0, <2.10.0"
  repository: https://github.com/fluxcd/flux2
established:
  read: [v2.8.5]

settings:
  --namespace: {default: flux-system, aliases: [-n, FLUX_SYSTEM_NAMESPACE]}
watch:
  - {from: --namespace, separator: ""}

reconcilers:
  - name: prerequisites
    effect: exits
    source: &check cmd/flux/check.go
    needs:
      - {path: /version, verbs: [get], reason: Kubernetes grants this to everybody}
  - name: installation
    when: {not: {enabled: --pre}}
    effect: degrades
    source: *check
    needs:
      - {resource: [deployments.apps, replicasets.apps, pods], verbs: [list], reason: polls each controller's rollout}
      - {resource: &crds customresourcedefinitions.apiextensions.k8s.io, verbs: [list]}
      - resource: *crds
        verbs: [get]
        names: [gitrepositories.source.toolkit.fluxcd.io]
        when: {version: ">=2.2.0"}
        effect: exits
        source: cmd/flux/cluster_info.go
