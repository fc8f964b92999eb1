# The check reads the image and the settings from the operator's Deployment.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "rbac-probe.name" . }}
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [apps], resources: [deployments], resourceNames: [{{ tpl .Values.deployment . | quote }}], verbs: [get]}
  {{- range .Values.configMaps }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ tpl . $ | quote }}], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "rbac-probe.name" . }}
  namespace: {{ .Release.Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "rbac-probe.name" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ tpl .Values.serviceAccountName . | quote }}, namespace: {{ .Release.Namespace }}}
