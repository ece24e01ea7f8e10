apiVersion: v1
kind: Service
{{ include "driftgate.metadata" (dict "root" . "labels" (include "driftgate.selectorLabels" . | fromYaml) "annotations" .Values.serviceAnnotations) }}
spec:
  selector:
    {{- include "driftgate.selectorLabels" . | nindent 4 }}
  ports:
    - {name: https, port: {{ .Values.service.port }}, targetPort: https, protocol: TCP}
    - {name: admin, port: {{ .Values.adminPort }}, targetPort: admin, protocol: TCP}
