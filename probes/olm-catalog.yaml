apiVersion: rbac-probe/v1
kind: Probe
name: olm-catalog
description: Operator Lifecycle Manager's catalog-operator, which resolves Subscriptions and runs InstallPlans
operator:
  images: [operator-framework/olm]
  module: github.com/operator-framework/operator-lifecycle-manager
  command: catalog
  serviceAccount: olm-operator-serviceaccount
  versions: ">=0.26.0, <0.47.0"
  repository: https://github.com/operator-framework/operator-lifecycle-manager
established:
  read: [v0.26.0, v0.28.0, v0.31.0, v0.32.0, v0.39.0, v0.46.0]

# Its --namespace is where the global catalogs live, not a limit on what it watches.
watch:
  - {is: all}
features:
  scoped-installs: an OperatorGroup names a ServiceAccount

informers:
  - resource:
      - catalogsources.operators.coreos.com
      - subscriptions.operators.coreos.com
      - installplans.operators.coreos.com
      - clusterserviceversions.operators.coreos.com
      - operatorgroups.operators.coreos.com
      - pods
      - services
      - serviceaccounts
      - configmaps
      - namespaces
      - jobs.batch
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
      - customresourcedefinitions.apiextensions.k8s.io
    source: pkg/controller/operators/catalog/operator.go
  - {resource: networkpolicies.networking.k8s.io, when: &policies {version: ">=0.32.0"}}
  - resource: apiservers.config.openshift.io
    when: {version: ">=0.39.0", served: config.openshift.io/v1}
    reason: follows the cluster's TLS profile
    source: pkg/lib/apiserver/syncer.go

reconcilers:
  - name: CatalogSource
    effect: degrades
    source: pkg/controller/registry/reconciler/grpc.go
    needs:
      - {resource: [catalogsources.operators.coreos.com, catalogsources.operators.coreos.com/status], verbs: [update]}
      - {resource: pods, verbs: [get, create, delete]}
      - {resource: [pods, pods/status], verbs: [patch], reason: promotes the pod of an updated catalog}
      - {resource: [services, serviceaccounts], verbs: [get, create, delete]}
      - {resource: networkpolicies.networking.k8s.io, verbs: [create, delete], when: *policies}
      - resource: namespaces
        verbs: [get]
        when: {version: ">=0.28.0"}
        reason: reads the pod security level
        source: pkg/controller/registry/reconciler/reconciler.go
      - resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io]
        verbs: [delete]
        source: pkg/controller/registry/reconciler/configmap.go
      - owner: catalogsources.operators.coreos.com

  - name: Subscription
    effect: degrades
    source: pkg/controller/operators/catalog/operator.go
    needs:
      - {resource: [subscriptions.operators.coreos.com, clusterserviceversions.operators.coreos.com], verbs: [get]}
      - {resource: subscriptions.operators.coreos.com/status, verbs: [update]}
      - {resource: installplans.operators.coreos.com, verbs: [get, create, delete]}
      - events: core

  - name: unpacker
    effect: degrades
    source: pkg/controller/bundle/bundle_unpacker.go
    needs:
      - {resource: jobs.batch, verbs: [create, delete]}
      - {resource: configmaps, verbs: [get, create, update]}
      - role:
          name: bundle-unpacker    # really named after a hash of the bundle
          rules: [{apiGroups: [""], resources: [configmaps], verbs: [create, get, update]}]
          bound: true
      - {resource: roles.rbac.authorization.k8s.io, verbs: [update]}
      - {resource: rolebindings.rbac.authorization.k8s.io, verbs: [update, delete]}

  # What an ordinary bundle takes. The rights that it grants, and its CRDs' objects, come from the CSV itself.
  - name: InstallPlan
    effect: degrades
    source: pkg/controller/operators/catalog/step_ensurer.go
    needs:
      - {resource: installplans.operators.coreos.com/status, verbs: [update]}
      - {resource: [clusterserviceversions.operators.coreos.com, subscriptions.operators.coreos.com], verbs: [create]}
      - resource:
          - serviceaccounts
          - services
          - secrets
          - configmaps
          - roles.rbac.authorization.k8s.io
          - rolebindings.rbac.authorization.k8s.io
          - clusterroles.rbac.authorization.k8s.io
          - clusterrolebindings.rbac.authorization.k8s.io
        verbs: [get, create, patch]
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [get, create, update]
        source: pkg/controller/operators/catalog/step.go
      - {resource: secrets, verbs: [list], when: {feature: scoped-installs}, source: pkg/lib/scoped/token_retriever.go}
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: scoped-installs, version: ">=0.29.0"}}

  - name: labeller
    phase: upgrade
    effect: degrades
    reason: labels what an older OLM left behind
    source: pkg/controller/operators/catalog/operator.go
    needs:
      - {resource: [jobs.batch, customresourcedefinitions.apiextensions.k8s.io], verbs: [patch]}
      - {resource: services, verbs: [update]}
      - {resource: networkpolicies.networking.k8s.io, verbs: [patch], when: *policies}

  - name: cluster status
    when: {set: --writeStatusName, served: config.openshift.io/v1}
    effect: degrades
    source: pkg/lib/operatorstatus/status.go
    needs:
      - {resource: clusteroperators.config.openshift.io, verbs: [get, create]}
      - {resource: clusteroperators.config.openshift.io/status, verbs: [update]}
