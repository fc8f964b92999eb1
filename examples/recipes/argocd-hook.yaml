# Fails a sync whose operator lacks RBAC. Keep it in the wave of the operator's Deployment, which Argo CD applies
# before a Job. A later wave or PostSync would never run, because it waits for the operator to be healthy.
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
metadata:
  name: rbac-probe-sync
  namespace: shop
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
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
