{{- define "rbac-probe.name" -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}-rbac-probe
{{- end }}

{{- define "rbac-probe.pod" -}}
serviceAccountName: {{ tpl .Values.serviceAccountName . | quote }}
automountServiceAccountToken: true
restartPolicy: Never
containers:
  - name: rbac-probe
    image: {{ .Values.image | quote }}
    args:
      - check
      - {{ print "deploy/" (tpl .Values.deployment .) | quote }}
      - {{ print "--namespace=" .Release.Namespace | quote }}
      - --method=self
      - {{ print "--wait=" .Values.wait | quote }}
      {{- with .Values.probe }}
      - {{ print "--probe=" . | quote }}
      - --pull=never
      {{- end }}
    env:
      - {name: XDG_CACHE_HOME, value: /tmp}
      {{- if .Values.pullSecret }}
      - {name: REGISTRY_AUTH_FILE, value: /login/.dockerconfigjson}
      {{- end }}
    {{- if .Values.files }}
    workingDir: /files
    {{- end }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if .Values.pullSecret }}
      - {name: login, mountPath: /login}
      {{- end }}
      {{- if .Values.files }}
      - {name: files, mountPath: /files}
      {{- end }}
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
  {{- with .Values.pullSecret }}
  - {name: login, secret: {secretName: {{ tpl . $ | quote }}}}
  {{- end }}
  {{- with .Values.files }}
  - {name: files, configMap: {name: {{ tpl . $ | quote }}}}
  {{- end }}
{{- end }}
