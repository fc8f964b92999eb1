# A release that is granted more than it uses: try `excess`.
# Rules: habitat-sh/habitat-operator v0.7.2.
apiVersion: v1
kind: Namespace
metadata: {name: habitat-old}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: habitats.habitat.sh}
spec:
  group: habitat.sh
  scope: Namespaced
  names: {plural: habitats, kind: Habitat}
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    schema:
      openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: habitat-operator, namespace: habitat-old}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: habitat-operator}
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [habitat.sh]
  resources: [habitats]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [apps]
  resources: [deployments, statefulsets]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [configmaps]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: ['']
  resources: [secrets]
  verbs: [get]
- apiGroups: ['']
  resources: [pods]
  verbs: [get, list, watch, deletecollection]
- apiGroups: ['']
  resources: [namespaces]
  verbs: [list]
- apiGroups: ['']
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: habitat-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: habitat-operator}
subjects:
- {kind: ServiceAccount, name: habitat-operator, namespace: habitat-old}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: habitat-operator, namespace: habitat-old}
spec:
  selector:
    matchLabels: {name: habitat-operator}
  template:
    metadata:
      labels: {name: habitat-operator}
    spec:
      serviceAccountName: habitat-operator
      containers:
      - name: manager
        image: habitat/habitat-operator:v0.7.2
