# A smoke test after an install, under the operator's own account. The names are those of examples/shop-operator.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rbac-probe, namespace: shop}
rules:
  # The image and the settings are read from the Deployment. Add the ConfigMaps that it refers to.
  - {apiGroups: [apps], resources: [deployments], resourceNames: [shop-operator], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rbac-probe, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rbac-probe}
subjects:
  - {kind: ServiceAccount, name: shop-operator, namespace: shop}
---
apiVersion: batch/v1
kind: Job
metadata: {name: rbac-probe, namespace: shop}
spec:
  ttlSecondsAfterFinished: 3600
  backoffLimit: 0 # --wait does the retrying
  activeDeadlineSeconds: 600
  template:
    spec:
      serviceAccountName: shop-operator
      # The account may turn this off for its other pods.
      automountServiceAccountToken: true
      restartPolicy: Never
      containers:
        - name: rbac-probe
          image: registry.example/rbac-probe:0.1.0 # a placeholder: see docs/install.md
          args: [check, deploy/shop-operator, --namespace=shop, --method=self, --wait=2m]
          env:
            - {name: XDG_CACHE_HOME, value: /tmp}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      volumes:
        - {name: tmp, emptyDir: {}}
