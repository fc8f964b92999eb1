# The least that lets a person or a pipeline probe one account, with --sa and the other flags.
# Whoever may impersonate an account can do all that it can: see docs/permissions.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rbac-probe-caller, namespace: onepassword}
rules:
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [onepassword-connect-operator], verbs: [impersonate]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rbac-probe-caller, namespace: onepassword}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rbac-probe-caller}
subjects:
  - {kind: ServiceAccount, name: pipeline, namespace: ci}
