---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rbac-probe-operator-5e7d2a84cc
  labels: {app.kubernetes.io/managed-by: rbac-probe}
rules:
# needed by: log
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rbac-probe-operator-5e7d2a84cc
  labels: {app.kubernetes.io/managed-by: rbac-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rbac-probe-operator-5e7d2a84cc}
subjects:
- {kind: ServiceAccount, name: operator, namespace: traps}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rbac-probe-operator-779e087556
  namespace: traps
  labels: {app.kubernetes.io/managed-by: rbac-probe}
rules:
# needed by: log
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
# needed by: log
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rbac-probe-operator-779e087556
  namespace: traps
  labels: {app.kubernetes.io/managed-by: rbac-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rbac-probe-operator-779e087556}
subjects:
- {kind: ServiceAccount, name: operator, namespace: traps}
