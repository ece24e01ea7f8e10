{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "driftgate.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels:
      {{- include "driftgate.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with .Values.networkPolicy.ingress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    - ports:
        - {port: {{ .Values.securePort }}, protocol: TCP}
        - {port: {{ .Values.adminPort }}, protocol: TCP}
    {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
