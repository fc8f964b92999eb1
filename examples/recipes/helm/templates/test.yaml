# A Pod that is kept until the next run, so that `helm test --logs` can print its report.
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "rbac-probe.name" . }}-test
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  activeDeadlineSeconds: 600
  {{- include "rbac-probe.pod" . | nindent 2 }}
