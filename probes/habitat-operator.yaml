apiVersion: rbac-probe/v1
kind: Probe
name: habitat-operator
description: Habitat operator, which runs Habitat services as StatefulSets
operator:
  images: [habitat/habitat-operator]
  serviceAccount: habitat-operator
  versions: ">=0.7.0, <0.9.0"
  repository: https://github.com/habitat-sh/habitat-operator
established:
  read: [v0.7.2, v0.8.1, 2a9b01e9]

# Both flags arrived in 0.8.0. An older release refuses them, so neither needs a version condition.
watch:
  - {from: --namespace, separator: ""}
features:
  ring-keys: a Habitat sets ringSecretName

informers:
  - resource: [habitats.habitat.sh, statefulsets.apps, configmaps, pods]
    source: pkg/controller/v1beta2/controller.go
  - resource: deployments.apps
    when: {version: "<0.8.0"}
    source: pkg/controller/v1beta1/controller.go

reconcilers:
  - name: startup
    effect: exits
    source: cmd/habitat-operator/main.go
    needs:
      - resource: namespaces
        verbs: [list]
        when: {version: ">=0.8.0", watching: all}
        reason: its test for cluster-wide access, which --namespace skips

  - name: CRD setup
    when: {not: {enabled: --assume-crd-registered}}
    effect: exits
    source: pkg/controller/v1beta2/utils.go
    needs:
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [create]
        reason: sent even if the CRD exists, unless --assume-crd-registered is given
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [get]
        names: [habitats.habitat.sh]
        reason: waits until a new CRD is established
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [delete]
        names: [habitats.habitat.sh]
        optional: true
        effect: degrades
        reason: removes a CRD that never became established

  - name: Habitat
    effect: degrades
    source: pkg/controller/v1beta2/controller.go
    needs:
      - {resource: statefulsets.apps, verbs: [get, create, update]}
      - {resource: configmaps, verbs: [create, update], reason: keeps the peer list}
      - {resource: pods, verbs: [list, deletecollection], reason: finds a peer and restarts a changed service}
      - resource: secrets
        verbs: [get]
        reason: reads a service's configuration
        source: pkg/controller/v1beta2/stateful_sets.go
      - resource: secrets
        verbs: [get]
        namespaces: [default]
        when: {feature: ring-keys}
        reason: ring keys are read from default, wherever the Habitat is
        source: pkg/controller/v1beta2/stateful_sets.go
      - resource: deployments.apps
        verbs: [create, update, delete]
        when: {version: "<0.8.0"}
        source: pkg/controller/v1beta1/controller.go
      - events: core
