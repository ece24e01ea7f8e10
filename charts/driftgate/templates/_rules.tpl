{{- /* When the API server must call, for each rule. */ -}}
{{- define "driftgate.triggers" -}}
- rule: status-in-manifest
  defaultAction: deny
  operation: write
  phases: [mutate]
  writers: [applier]
  resources: ["*"]
  condition: |-
    true
- rule: status-in-manifest
  defaultAction: deny
  operation: write
  phases: [mutate]
  writers: [diff]
  resources: ["*"]
  condition: |-
    (has(object.status) && (oldObject == null || !has(oldObject.status) || oldObject.status != object.status))
- rule: status-in-manifest
  defaultAction: deny
  operation: write
  phases: [mutate]
  writers: [applier, diff, argocd]
  resources: ["*"]
  condition: |-
    {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "kubectl.kubernetes.io/last-applied-configuration")) }}
- rule: status-in-manifest
  defaultAction: deny
  operation: write
  phases: [validate]
  writers: [applier, diff, argocd]
  resources: ["apiextensions.k8s.io/customresourcedefinitions"]
  condition: |-
    (request.resource.group == "apiextensions.k8s.io" && request.resource.resource == "customresourcedefinitions" && {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "kubectl.kubernetes.io/last-applied-configuration")) }})
- rule: copied-tracking
  defaultAction: fix
  operation: write
  phases: [mutate, validate]
  writers: [controller]
  resources: ["*"]
  condition: |-
    ({{ if not (dig "copied-tracking" "includeOwned" false .Values.rules) }}!(has(object.metadata.ownerReferences) && size(object.metadata.ownerReferences) > 0) && !(request.resource.group == "" && request.resource.resource == "endpoints") && {{ end }}({{ include "driftgate.cel.has" (dict "of" "object" "map" "labels" "keys" (concat (list "argocd.argoproj.io/instance") (include "driftgate.instanceLabel" . | fromJsonArray) (dig "copied-tracking" "labels" list .Values.rules | default list))) }} || {{ include "driftgate.cel.has" (dict "of" "object" "map" "annotations" "keys" (concat (list "argocd.argoproj.io/tracking-id") (dig "copied-tracking" "annotations" list .Values.rules | default list))) }}) && (oldObject == null || {{ if not (dig "copied-tracking" "includeOwned" false .Values.rules) }}has(oldObject.metadata.ownerReferences) || {{ end }}{{ include "driftgate.cel.differs" (dict "of" "object" "map" "labels" "keys" (concat (list "argocd.argoproj.io/instance") (include "driftgate.instanceLabel" . | fromJsonArray) (dig "copied-tracking" "labels" list .Values.rules | default list))) }} || {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (concat (list "argocd.argoproj.io/tracking-id") (dig "copied-tracking" "annotations" list .Values.rules | default list))) }} || {{ include "driftgate.cel.differs" (dict "of" "oldObject" "map" "annotations" "keys" (list "argocd.argoproj.io/compare-options" "argocd.argoproj.io/sync-options")) }}))
- rule: oversized-last-applied
  defaultAction: fix
  operation: write
  phases: [mutate]
  writers: [applier, diff, argocd]
  resources: ["*"]
  condition: |-
    {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "kubectl.kubernetes.io/last-applied-configuration")) }}
- rule: pruned-field
  defaultAction: warn
  operation: write
  phases: [mutate, validate]
  writers: [applier, diff, argocd]
  resources: ["*"]
  condition: |-
    {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "kubectl.kubernetes.io/last-applied-configuration")) }}
- rule: two-owners
  defaultAction: warn
  operation: write
  phases: [mutate, validate]
  writers: [applier, diff, argocd]
  resources: ["*"]
  condition: |-
    (oldObject != null && ({{ include "driftgate.cel.differs" (dict "of" "object" "map" "labels" "keys" (concat (list "argocd.argoproj.io/instance" "kustomize.toolkit.fluxcd.io/name" "kustomize.toolkit.fluxcd.io/namespace" "helm.toolkit.fluxcd.io/name" "helm.toolkit.fluxcd.io/namespace") (include "driftgate.instanceLabel" . | fromJsonArray) (dig "copied-tracking" "labels" list .Values.rules | default list))) }} || {{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "argocd.argoproj.io/tracking-id")) }}))
- rule: duplicate-sync
  defaultAction: warn
  operation: write
  phases: [mutate, validate]
  writers: [applier, diff, argocd]
  resources: ["apps/statefulsets"]
  condition: |-
    (request.resource.group == "apps" && request.resource.resource == "statefulsets" && object.spec.replicas > 1)
- rule: server-side-apply-diff
  defaultAction: warn
  operation: write
  phases: [mutate, validate]
  writers: [applier, diff, argocd, controller]
  resources: ["argoproj.io/applications"]
  condition: |-
    (request.resource.group == "argoproj.io" && request.resource.resource == "applications" && has(object.spec) && has(object.spec.syncPolicy) && (oldObject == null || !has(oldObject.spec) || !has(oldObject.spec.syncPolicy) || oldObject.spec.syncPolicy != object.spec.syncPolicy || {{ include "driftgate.cel.differs" (dict "of" "oldObject" "map" "annotations" "keys" (list "argocd.argoproj.io/compare-options")) }}))
{{- end -}}
