apiVersion: rbac-probe/v1
kind: Probe
name: olm-install
description: What installing one ClusterServiceVersion takes; used by `check csv/NAME`
operator:
  serviceAccount: olm:olm-operator-serviceaccount
  versions: ">=0.29.0, <0.47.0"
  repository: https://github.com/operator-framework/operator-lifecycle-manager
established:
  read: [v0.29.0, v0.31.0, v0.46.0]

# The settings come from the CSV: OWNED_CRDS, CONVERTED_CRDS, WEBHOOKS, API_SERVICES and CLUSTER_PERMISSIONS.
# So do the roles that it grants. A reconciler that names OLM's account stays with it when an
# OperatorGroup names a scoped account, which sets SCOPED_ACCOUNT.
watch:
  - {is: own}

reconcilers:
  - name: install check
    serviceAccount: &olm olm:olm-operator-serviceaccount
    source: pkg/controller/operators/olm/apiservices.go
    needs:
      - resource: &webhooks
          - &validating validatingwebhookconfigurations.admissionregistration.k8s.io
          - &mutating mutatingwebhookconfigurations.admissionregistration.k8s.io
        verbs: [list]
        reason: every install looks for stale webhooks, even for a CSV that has none
      - {resource: serviceaccounts/token, verbs: [create], names: [$(SCOPED_ACCOUNT)], when: {set: SCOPED_ACCOUNT}}

  - name: OperatorCondition
    serviceAccount: *olm
    source: pkg/controller/operators/operatorcondition_controller.go
    needs:
      - {resource: [roles.rbac.authorization.k8s.io, rolebindings.rbac.authorization.k8s.io], verbs: [create, update]}

  - name: CRDs
    serviceAccount: *olm
    when: {set: OWNED_CRDS}
    source: pkg/controller/operators/catalog/step.go
    needs:
      - {resource: customresourcedefinitions.apiextensions.k8s.io, verbs: [create, get, update], names: [$(OWNED_CRDS)]}

  - name: Deployment
    source: pkg/controller/install/deployment.go
    needs:
      - {resource: deployments.apps, verbs: [get, create, update, delete]}

  - name: InstallPlan
    source: pkg/controller/operators/catalog/step_ensurer.go
    needs:
      - resource:
          - serviceaccounts
          - roles.rbac.authorization.k8s.io
          - rolebindings.rbac.authorization.k8s.io
        verbs: [get, create, patch]
      - resource: [clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io]
        verbs: [get, create, patch]
        when: {enabled: CLUSTER_PERMISSIONS}

  - name: webhooks
    source: pkg/controller/install/webhook.go
    needs:
      - {resource: *validating, verbs: [create, update], when: &validates {contains: {WEBHOOKS: ValidatingAdmissionWebhook}}}
      - {resource: *validating, verbs: [delete], when: *validates, phase: upgrade}
      - {resource: *mutating, verbs: [create, update], when: &mutates {contains: {WEBHOOKS: MutatingAdmissionWebhook}}}
      - {resource: *mutating, verbs: [delete], when: *mutates, phase: upgrade}
      - resource: customresourcedefinitions.apiextensions.k8s.io
        verbs: [get, update]
        names: [$(CONVERTED_CRDS)]
        when: {set: CONVERTED_CRDS}

  - name: APIServices
    when: {set: API_SERVICES}
    source: pkg/controller/install/apiservice.go
    needs:
      - {resource: apiservices.apiregistration.k8s.io, verbs: [create, get, patch], names: [$(API_SERVICES)]}

  - name: certificates
    when: {any: [{set: WEBHOOKS}, {set: API_SERVICES}]}
    source: pkg/controller/install/certresources.go
    needs:
      - {resource: services, verbs: [apply]}
      - {resource: secrets, verbs: [get, create, patch]}
      - role: {rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}], bound: true}
      - {clusterRoleBinding: {clusterRole: "system:auth-delegator"}, verbs: [apply]}
      - {roleBinding: {role: extension-apiserver-authentication-reader}, verbs: [apply], namespaces: [kube-system]}

  - name: uninstall
    serviceAccount: *olm
    phase: uninstall
    source: pkg/controller/operators/olm/operator.go
    needs:
      - {resource: [clusterroles.rbac.authorization.k8s.io, clusterrolebindings.rbac.authorization.k8s.io], verbs: [deletecollection]}
      - {resource: *webhooks, verbs: [deletecollection]}
