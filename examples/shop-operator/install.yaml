# A Helm operator that has no probe. Its Role has all that release 1.0.0 needs, but nothing tells it to watch
# only its own namespace. scripts/demo builds its images from image/ and serves them on loopback.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Shop, plural: shops}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop-operator, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shop-operator, namespace: shop}
rules:
  - {apiGroups: [example.com], resources: [shops], verbs: [get, list, watch, update]}
  - {apiGroups: [example.com], resources: [shops/status, shops/finalizers], verbs: [update]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop-operator, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop-operator}
subjects:
  - {kind: ServiceAccount, name: shop-operator, namespace: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop-operator, namespace: shop}
spec:
  selector:
    matchLabels: {app: shop-operator}
  template:
    metadata:
      labels: {app: shop-operator}
    spec:
      serviceAccountName: shop-operator
      containers:
        - {name: manager, image: "registry.example/shop-operator:1.0.0"}
