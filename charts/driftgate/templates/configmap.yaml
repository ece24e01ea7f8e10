apiVersion: v1
kind: ConfigMap
{{ include "driftgate.metadata" (dict "root" .) }}
data:
  config.yaml: |
    {{- include "driftgate.config" . | nindent 4 }}
  {{- with .Values.certificates.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
