{{- with .Values.prometheus.servicemonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "driftgate.metadata" (dict "root" $ "labels" .labels) }}
spec:
  selector:
    matchLabels:
      {{- include "driftgate.selectorLabels" $ | nindent 6 }}
  endpoints:
    - {port: admin, path: /metrics, interval: {{ .interval }}, scrapeTimeout: {{ .scrapeTimeout }}}
{{- end }}
{{- end }}
{{- if .Values.prometheus.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "driftgate.metadata" (dict "root" . "labels" .Values.prometheus.prometheusRule.labels) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "driftgate.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.grafanaDashboard.labels) }}
data:
  driftgate.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
