apiVersion: rbac-probe/v1
kind: Probe
name: olm
description: Operator Lifecycle Manager's olm-operator, which installs ClusterServiceVersions
operator:
  images: [operator-framework/olm]
  module: github.com/operator-framework/operator-lifecycle-manager
  command: olm
  serviceAccount: olm-operator-serviceaccount
  versions: ">=0.26.0, <0.47.0"
  repository: https://github.com/operator-framework/operator-lifecycle-manager
established:
  read: [v0.26.0, v0.28.0, v0.31.0, v0.32.0, v0.39.0, v0.46.0]

watch:
  - {from: --watchedNamespaces}
features:
  scoped-installs: an OperatorGroup names a ServiceAccount

# --watchedNamespaces narrows one set of informers. A second set covers the same kinds cluster-wide in every mode.
informers:
  - resource:
      - clusterserviceversions.operators.coreos.com
      - subscriptions.operators.coreos.com
      - installplans.operators.coreos.com
      - operatorconditions.operators.coreos.com
      - operators.operators.coreos.com
      - deployments.apps
      - services
      - serviceaccounts
      - secrets
      - configmaps
      - namespaces
      - roles.rbac.authorization.k8s.io
      - rolebindings.rbac.authorization.k8s.io
      - clusterroles.rbac.authorization.k8s.io
      - clusterrolebindings.rbac.authorization.k8s.io
      - customresourcedefinitions.apiextensions.k8s.io
      - apiservices.apiregistration.k8s.io
    scope: cluster
    source: pkg/controller/operators/adoption_controller.go
  - resource: [operatorgroups.operators.coreos.com, olmconfigs.operators.coreos.com]
    source: pkg/controller/operators/olm/operator.go
  - resource: proxies.config.openshift.io
    when: {served: config.openshift.io/v1}
    source: pkg/controller/operators/olm/operator.go
  - resource: clusteroperators.config.openshift.io
    when: {set: --writeStatusName}
    source: pkg/controller/operators/openshift/clusteroperator_controller.go
  - resource: apiservers.config.openshift.io
    when: {version: ">=0.39.0", served: config.openshift.io/v1}
    reason: follows the cluster's TLS profile
    source: pkg/lib/apiserver/syncer.go

reconcilers:
  - name: startup
    effect: exits
    source: pkg/controller/operators/labeller/filters.go
    needs:
      - {resource: operatorgroups.operators.coreos.com, verbs: [list], scope: cluster}

  # What every CSV takes. The needs of its permissions, webhooks and APIServices come from the CSV itself.
  - name: CSV
    effect: degrades
    source: pkg/controller/operators/olm/operator.go
    needs:
      - resource: &webhooks
          - validatingwebhookconfigurations.admissionregistration.k8s.io
          - mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [list]
        reason: every install looks for stale webhooks, even for a CSV that has none
        source: pkg/controller/operators/olm/apiservices.go
      - {resource: clusterserviceversions.operators.coreos.com, verbs: [get, update, delete]}
      - {resource: clusterserviceversions.operators.coreos.com/status, verbs: [update]}
      - resource: deployments.apps
        verbs: [get, create, update, delete]
        source: pkg/api/wrappers/deployment_install_client.go
      - resource: [serviceaccounts, customresourcedefinitions.apiextensions.k8s.io]
        verbs: [get]
        reason: checks a CSV's requirements
        source: pkg/controller/operators/olm/requirements.go
      - {resource: olmconfigs.operators.coreos.com, verbs: [get], names: [cluster]}
      - {resource: olmconfigs.operators.coreos.com/status, verbs: [update], names: [cluster]}
      - {resource: events, verbs: [list, delete], reason: clears its notice that copied CSVs are off}
      - events: core

  - name: OperatorGroup
    effect: degrades
    source: pkg/controller/operators/olm/operatorgroup.go
    needs:
      - {resource: [operatorgroups.operators.coreos.com, operatorgroups.operators.coreos.com/status], verbs: [update]}
      - {resource: namespaces, verbs: [update], reason: labels the targets of a group, source: pkg/controller/operators/olm/operator.go}
      - {resource: clusterserviceversions.operators.coreos.com, verbs: [create], reason: copies each CSV to its targets}
      - clusterRole: {name: olm.og.global-operators.admin, aggregationRule: true}    # really ends in a hash
        reason: each group gets aggregated admin, edit and view roles
      - {resource: clusterroles.rbac.authorization.k8s.io, verbs: [get, create, patch, delete]}
      - {resource: clusterrolebindings.rbac.authorization.k8s.io, verbs: [create], reason: widens an operator that watches all namespaces}
      - {resource: roles.rbac.authorization.k8s.io, verbs: [get, create, patch], reason: copies an operator's Roles to its targets}
      - {resource: rolebindings.rbac.authorization.k8s.io, verbs: [create]}
      - {resource: serviceaccounts, verbs: [patch], when: {feature: scoped-installs}, source: pkg/lib/scoped/syncer.go}
      - {resource: secrets, verbs: [list], when: {feature: scoped-installs}, source: pkg/lib/scoped/token_retriever.go}
      - {resource: serviceaccounts/token, verbs: [create], when: {feature: scoped-installs, version: ">=0.29.0"}}

  - name: conditions
    scope: cluster
    effect: degrades
    source: pkg/controller/operators/operatorcondition_controller.go
    needs:
      - {resource: operatorconditions.operators.coreos.com, verbs: [create, update]}
      - {resource: operatorconditions.operators.coreos.com/status, verbs: [update]}
      - role:
          name: operator-condition    # really named after the CSV
          rules: [{apiGroups: [operators.coreos.com], resources: [operatorconditions], verbs: [get, update, patch]}]
          bound: true
      - {resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io, deployments.apps], verbs: [update]}

  - name: adoption
    scope: cluster
    effect: degrades
    source: pkg/controller/operators/adoption_controller.go
    needs:
      - {resource: operators.operators.coreos.com, verbs: [create], source: pkg/controller/operators/operator_controller.go}
      - {resource: operators.operators.coreos.com/status, verbs: [update], source: pkg/controller/operators/operator_controller.go}
      - resource:
          - clusterserviceversions.operators.coreos.com
          - subscriptions.operators.coreos.com
          - installplans.operators.coreos.com
          - operatorconditions.operators.coreos.com
          - deployments.apps
          - services
          - serviceaccounts
          - secrets
          - configmaps
          - roles.rbac.authorization.k8s.io
          - rolebindings.rbac.authorization.k8s.io
          - clusterroles.rbac.authorization.k8s.io
          - clusterrolebindings.rbac.authorization.k8s.io
          - customresourcedefinitions.apiextensions.k8s.io
        verbs: [patch]
        reason: labels each part of an installed operator

  - name: uninstall
    phase: uninstall
    when: {version: ">=0.28.0"}
    effect: degrades
    reason: without it a deleted CSV keeps its finalizer
    source: pkg/controller/operators/olm/operator.go
    needs:
      - {resource: [clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io], verbs: [deletecollection]}
      - {resource: *webhooks, verbs: [deletecollection]}

  - name: cluster status
    when: {any: [{set: --writeStatusName}, {set: --writePackageServerStatusName, served: config.openshift.io/v1}]}
    effect: degrades
    source: pkg/lib/operatorstatus/clusteroperatorwriter.go
    needs:
      - {resource: clusteroperators.config.openshift.io, verbs: [get, create]}
      - {resource: clusteroperators.config.openshift.io/status, verbs: [update]}
