{{- define "rbac-probe.pod" -}}
serviceAccountName: {{ .Values.serviceAccountName | quote }}
automountServiceAccountToken: true
restartPolicy: Never
containers:
  - name: rbac-probe
    image: {{ .Values.image | quote }}
    args:
      - check
      - --method=self
      - {{ print "--wait=" .Values.wait | quote }}
      - {{ print "--probe=" .Values.probe | quote }}
      {{- with .Values.operatorVersion }}
      - {{ print "--operator-version=" . | quote }}
      {{- end }}
      {{- range .Values.settings }}
      - {{ print "--set=" . | quote }}
      {{- end }}
      {{- with .Values.watchNamespaces }}
      - {{ print "--watch-namespaces=" (join "," .) | quote }}
      {{- else }}
      - --cluster-wide
      {{- end }}
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 256Mi}
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
      seccompProfile: {type: RuntimeDefault}
{{- end }}
