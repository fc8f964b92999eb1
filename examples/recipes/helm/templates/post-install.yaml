{{- if .Values.postInstall }}
# With `helm install --wait` this runs only once the operator is ready, which one that lacks RBAC
# may never be. Install without --wait, and wait for the rollout afterwards.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "rbac-probe.name" . }}
  namespace: {{ .Release.Namespace }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 0 # --wait does the retrying
  activeDeadlineSeconds: 600
  template:
    spec:
      {{- include "rbac-probe.pod" . | nindent 6 }}
{{- end }}
