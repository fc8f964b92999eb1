# A Pod that is kept until the next run, so that `helm test --logs` can print its report.
apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name | trunc 40 | trimSuffix "-" }}-rbac-probe-test
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  activeDeadlineSeconds: 300
  {{- include "rbac-probe.pod" . | nindent 2 }}
