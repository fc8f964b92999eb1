# Stops a sync before an operator that lacks RBAC is rolled out. PostSync would never run, because
# it waits for the operator to be healthy. Leave the CRDs, the account and the RBAC in wave 0, and
# annotate the operator's Deployment with argocd.argoproj.io/sync-wave: "2".
apiVersion: batch/v1
kind: Job
metadata:
  name: rbac-probe-sync
  namespace: onepassword
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "1"
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
spec:
  backoffLimit: 0 # --wait does the retrying
  activeDeadlineSeconds: 300
  template:
    spec:
      serviceAccountName: onepassword-connect-operator
      # The account may turn this off for its other pods.
      automountServiceAccountToken: true
      restartPolicy: Never
      containers:
        - name: rbac-probe
          image: registry.example/rbac-probe:0.1.0 # a placeholder: see docs/install.md
          # The account may not be able to read its Deployment, so these say what that would.
          args:
            - check
            - --method=self
            - --wait=2m
            - --probe=onepassword-operator
            - --operator-version=1.0.0
            - --set=MANAGE_CONNECT=false
            - --watch-namespaces=onepassword,onepassword-team
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
