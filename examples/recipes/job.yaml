# A smoke test after an install. It runs as the operator's own account, so it needs no RBAC of its
# own. The names are those of examples/onepassword-watch-namespaces.
apiVersion: batch/v1
kind: Job
metadata:
  name: rbac-probe
  namespace: onepassword
spec:
  ttlSecondsAfterFinished: 3600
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
