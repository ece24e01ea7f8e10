{{- $policy := ternary "Ignore" .Values.failurePolicy .Values.observe }}
{{- $controllerPolicy := ternary "Ignore" .Values.controllerFailurePolicy .Values.observe }}
{{- $hasConditions := include "driftgate.hasConditions" . }}
{{- $entries := list
  (dict "name" "appliers" "policy" $policy "timeout" .Values.timeoutSeconds "sparesSystem" true)
  (dict "name" "controllers" "policy" $controllerPolicy "timeout" .Values.controllerTimeoutSeconds "sparesSystem" (eq $controllerPolicy "Fail")) }}
{{- if not $hasConditions }}
{{- if has "Fail" (list $policy $controllerPolicy) }}
{{- fail (printf "a failure policy of Fail needs Kubernetes 1.28 or later, not %s: an older one cannot tell appliers from controllers (with helm template, pass --kube-version)" .Capabilities.KubeVersion.Version) }}
{{- end }}
{{- $entries = list (dict "name" "all" "policy" "Ignore" "timeout" .Values.controllerTimeoutSeconds "sparesSystem" true) }}
{{- end }}
{{- $resources := list (dict "apiGroups" (list "*") "resources" (list "*")) }}
{{- if not (and $hasConditions .Values.scope.wildcards) }}
{{- $resources = .Values.scope.resources }}
{{- end }}
{{- /* Without this, AKS rewrites the selectors, and the release is OutOfSync for good. */}}
{{- $annotations := merge (dict) .Values.webhookConfigurationAnnotations (dict "admissions.enforcer/disabled" "true") }}
{{- if eq .Values.certificates.mode "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace (include "driftgate.fullname" .)) }}
{{- end }}
{{- range $phase, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
{{ include "driftgate.metadata" (dict "root" $ "clusterScoped" true "annotations" $annotations) }}
webhooks:
  {{- range $entries }}
  - name: {{ .name }}.driftgate.io
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .policy }}
    timeoutSeconds: {{ .timeout }}
    matchPolicy: Equivalent
    {{- if eq $phase "mutate" }}
    reinvocationPolicy: Never
    {{- end }}
    clientConfig:
      {{- if and (eq $.Values.certificates.mode "existingSecret") $.Values.certificates.existingSecret.caBundle }}
      caBundle: {{ b64enc $.Values.certificates.existingSecret.caBundle }}
      {{- end }}
      service:
        namespace: {{ $.Release.Namespace | quote }}
        name: {{ include "driftgate.fullname" $ | quote }}
        port: {{ $.Values.service.port }}
        path: /{{ $phase }}
    rules:
      {{- range $resources }}
      - operations: [CREATE, UPDATE]
        apiGroups: {{ toJson .apiGroups }}
        apiVersions: ["*"]
        resources: {{ toJson .resources }}
        scope: "*"
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ list $.Release.Namespace (ternary "kube-system" $.Release.Namespace .sparesSystem) | uniq | toJson }}
    objectSelector:
      matchExpressions:
        - {key: driftgate.io/own, operator: DoesNotExist}
    {{- if $hasConditions }}
    matchConditions:
      - name: a-rule-could-act
        expression: |-
          {{- include (printf "driftgate.cel.%s" .name) (dict "root" $ "phase" $phase) | nindent 10 }}
    {{- end }}
  {{- end }}
{{- end }}
