---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rbac-probe-operator-196536ce9e
  labels: {app.kubernetes.io/managed-by: rbac-probe}
rules:
# needed by: informer
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rbac-probe-operator-196536ce9e
  labels: {app.kubernetes.io/managed-by: rbac-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rbac-probe-operator-196536ce9e}
subjects:
- {kind: ServiceAccount, name: operator, namespace: traps}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rbac-probe-operator-196536ce9e
  namespace: traps
  labels: {app.kubernetes.io/managed-by: rbac-probe}
rules:
# needed by: lock
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
# needed by: lock
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [lock]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rbac-probe-operator-196536ce9e
  namespace: traps
  labels: {app.kubernetes.io/managed-by: rbac-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rbac-probe-operator-196536ce9e}
subjects:
- {kind: ServiceAccount, name: operator, namespace: traps}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rbac-probe-operator-196536ce9e
  namespace: traps-team
  labels: {app.kubernetes.io/managed-by: rbac-probe}
rules:
# needed by: informer
- apiGroups: [""]
  resources: [configmaps]
  verbs: [list, watch]
# needed by: rollout
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [traps-team]
  verbs: [get]
# needed by: rollout
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
# needed by: informer
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list, watch]
# needed by: rollout
- apiGroups: [apps]
  resources: [deployments/status]
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rbac-probe-operator-196536ce9e
  namespace: traps-team
  labels: {app.kubernetes.io/managed-by: rbac-probe}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rbac-probe-operator-196536ce9e}
subjects:
- {kind: ServiceAccount, name: operator, namespace: traps}
