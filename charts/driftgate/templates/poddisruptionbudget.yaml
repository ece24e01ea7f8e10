{{- if .Values.podDisruptionBudget.enabled }}
{{- $budget := omit .Values.podDisruptionBudget "enabled" }}
{{- if gt (len $budget) 1 }}
{{- fail "set only one of podDisruptionBudget.minAvailable and podDisruptionBudget.maxUnavailable" }}
{{- end }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "driftgate.metadata" (dict "root" .) }}
spec:
  {{- $budget | default (dict "maxUnavailable" 1) | toYaml | nindent 2 }}
  selector:
    matchLabels:
      {{- include "driftgate.selectorLabels" . | nindent 6 }}
{{- end }}
