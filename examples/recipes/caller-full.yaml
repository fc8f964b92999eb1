# Lets a person or a pipeline probe any account, with workload settings, logs and named causes.
# It asks by SubjectAccessReview, so it can change nothing and act as nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rbac-probe-caller}
rules:
  # Verdicts.
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # Causes that name a role, and --with.
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings, clusterroles, clusterrolebindings], verbs: [list]}
  # Namespace selectors, and namespaces that do not exist.
  - {apiGroups: [""], resources: [namespaces], verbs: [list]}
  # The CRDs that an upgrade under --with deletes.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rbac-probe-caller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rbac-probe-caller}
subjects:
  - {kind: ServiceAccount, name: pipeline, namespace: ci}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rbac-probe-workloads}
rules:
  # The workload, its account and its settings.
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods, serviceaccounts], verbs: [get, list]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  - {apiGroups: [operators.coreos.com], resources: [clusterserviceversions, operatorgroups], verbs: [get, list]}
  # The refusals that it has met.
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
# Logs and ConfigMaps can be sensitive, so this is bound in the operator's namespace only.
# `scan -A` needs a ClusterRoleBinding instead.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rbac-probe-workloads, namespace: onepassword}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rbac-probe-workloads}
subjects:
  - {kind: ServiceAccount, name: pipeline, namespace: ci}
