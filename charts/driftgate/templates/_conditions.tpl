{{- /*
The CEL of the matchConditions. An empty field of the request is absent, and oldObject is null on CREATE.
An expression that errors refuses the write under Fail, so every step is guarded.
*/ -}}

{{- /* Whether object `of` has one of `keys` in the metadata map `map`. */ -}}
{{- define "driftgate.cel.has" -}}
(has({{ .of }}.metadata.{{ .map }}) && {{ toJson .keys }}.exists(k, k in {{ .of }}.metadata.{{ .map }}))
{{- end -}}

{{- /* Whether object `of` has one of `keys` with a value that the other object lacks. */ -}}
{{- define "driftgate.cel.differs" -}}
{{- $other := ternary "oldObject" "object" (eq .of "object") -}}
{{- $this := printf "%s.metadata.%s" .of .map -}}
{{- $that := printf "%s.metadata.%s" $other .map -}}
(has({{ $this }}) && {{ toJson .keys }}.exists(k, k in {{ $this }} &&
  ({{ $other }} == null || !has({{ $that }}) || !(k in {{ $that }}) || {{ $that }}[k] != {{ $this }}[k])))
{{- end -}}

{{- define "driftgate.cel.lastAppliedChanged" -}}
{{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "kubectl.kubernetes.io/last-applied-configuration")) }}
{{- end -}}

{{- /* Whether the field manager is one of `names`. */ -}}
{{- define "driftgate.cel.managedBy" -}}
(has(request.options) && request.options != null &&
  {{ include "driftgate.cel.named" (dict "subject" "request.options.fieldManager" "names" .) }})
{{- end -}}

{{- define "driftgate.cel.isApplier" -}}
{{ include "driftgate.cel.managedBy" .Values.writers.appliers }}
{{- end -}}

{{- /*
Flux dry-runs every object of a Kustomization before it applies any, and no rule refuses such a dry run. If those failed
closed, Flux could not apply the change that repairs driftgate. So they go to the entry for controllers.
*/ -}}
{{- define "driftgate.cel.isDiff" -}}
(has(request.dryRun) && request.dryRun && {{ include "driftgate.cel.managedBy" (default list .Values.writers.gitopsControllers) }})
{{- end -}}

{{- /* Wider than the server's test, which also asks whether this write touched the entry. */ -}}
{{- define "driftgate.cel.mayBeArgoCD" -}}
{{- $tests := list -}}
{{- range .Values.writers.argocdAccounts -}}
{{- $tests = append $tests (printf "%%[1]s.%s(%s)" (ternary "contains" "endsWith" (hasSuffix "*" .)) (trimSuffix "*" . | toJson | replace "%" "%%")) -}}
{{- end -}}
{{- $test := join " || " $tests | default "%[1]s == ''" -}}
((has(request.userInfo.username) && ({{ printf $test "request.userInfo.username" }})) ||
  (has(object.metadata.managedFields) && object.metadata.managedFields.exists(f, has(f.manager) && ({{ printf $test "f.manager" }}))))
{{- end -}}

{{- /* The labels that count as markers, as JSON. */ -}}
{{- define "driftgate.markerLabels" -}}
{{- $keys := append (index .Values.rules "copied-tracking").labels "argocd.argoproj.io/instance" -}}
{{- if not (hasPrefix "annotation" .Values.argocd.trackingMethod) -}}
{{- $keys = append $keys (default "app.kubernetes.io/instance" .Values.argocd.instanceLabelKey) -}}
{{- end -}}
{{- uniq $keys | toJson -}}
{{- end -}}

{{- /* A controller brings a marker, or takes the shield or the last owner off a marked object. */ -}}
{{- define "driftgate.cel.copiedTracking" -}}
{{- $rule := index .Values.rules "copied-tracking" -}}
{{- $labels := dict "of" "object" "map" "labels" "keys" (include "driftgate.markerLabels" . | fromJsonArray) -}}
{{- $annotations := dict "of" "object" "map" "annotations" "keys" (append $rule.annotations "argocd.argoproj.io/tracking-id") -}}
{{- $shield := dict "of" "oldObject" "map" "annotations" "keys" (list "argocd.argoproj.io/compare-options" "argocd.argoproj.io/sync-options") -}}
(has(request.userInfo.username) && request.userInfo.username.startsWith("system:") &&
{{- if not $rule.includeOwned }}
!(has(object.metadata.ownerReferences) && size(object.metadata.ownerReferences) > 0) &&
!(request.resource.group == "" && request.resource.resource == "endpoints") &&
{{- end }}
({{ include "driftgate.cel.has" $labels }} || {{ include "driftgate.cel.has" $annotations }}) &&
(oldObject == null ||
{{- if not $rule.includeOwned }} has(oldObject.metadata.ownerReferences) ||{{ end }}
{{ include "driftgate.cel.differs" $labels }} ||
{{ include "driftgate.cel.differs" $annotations }} ||
{{ include "driftgate.cel.differs" $shield }}))
{{- end -}}

{{- define "driftgate.cel.ownerChanged" -}}
{{- $labels := concat (include "driftgate.markerLabels" . | fromJsonArray) (list "kustomize.toolkit.fluxcd.io/name" "kustomize.toolkit.fluxcd.io/namespace" "helm.toolkit.fluxcd.io/name" "helm.toolkit.fluxcd.io/namespace") -}}
(oldObject != null &&
({{ include "driftgate.cel.differs" (dict "of" "object" "map" "labels" "keys" $labels) }} ||
{{ include "driftgate.cel.differs" (dict "of" "object" "map" "annotations" "keys" (list "argocd.argoproj.io/tracking-id")) }}))
{{- end -}}

{{- /* An Application's sync policy or compare options change. Argo CD's constant writes of its status do not count. */ -}}
{{- define "driftgate.cel.applicationChanged" -}}
(request.resource.group == "argoproj.io" && request.resource.resource == "applications" &&
has(object.spec) && has(object.spec.syncPolicy) &&
(oldObject == null || !has(oldObject.spec) || !has(oldObject.spec.syncPolicy) || oldObject.spec.syncPolicy != object.spec.syncPolicy ||
{{ include "driftgate.cel.differs" (dict "of" "oldObject" "map" "annotations" "keys" (list "argocd.argoproj.io/compare-options")) }}))
{{- end -}}

{{- /* The ids of the rules that run in `phase`, as JSON. */ -}}
{{- define "driftgate.activeRules" -}}
{{- $active := list -}}
{{- range $id, $rule := .root.Values.rules -}}
{{- $action := default "off" $rule.action -}}
{{- if ternary (ne $action "off") (and (eq $action "deny") (not $.root.Values.observe)) (eq $.phase "mutate") -}}
{{- $active = append $active $id -}}
{{- end -}}
{{- end -}}
{{- toJson $active -}}
{{- end -}}

{{- /* Whether a rule of this phase could act on a declared object, apart from the content of its status. */ -}}
{{- define "driftgate.cel.declared" -}}
{{- $active := include "driftgate.activeRules" . | fromJsonArray -}}
{{- $tests := list -}}
{{- if or (has "status-in-manifest" $active) (has "oversized-last-applied" $active) (has "pruned-field" $active) -}}
{{- $tests = append $tests (include "driftgate.cel.lastAppliedChanged" .) -}}
{{- end -}}
{{- if has "two-owners" $active -}}
{{- $tests = append $tests (include "driftgate.cel.ownerChanged" .root) -}}
{{- end -}}
{{- if has "duplicate-sync" $active -}}
{{- $tests = append $tests `(request.resource.group == "apps" && request.resource.resource == "statefulsets" && object.spec.replicas > 1)` -}}
{{- end -}}
{{- if has "server-side-apply-diff" $active -}}
{{- $tests = append $tests (include "driftgate.cel.applicationChanged" .) -}}
{{- end -}}
({{ join " ||\n" $tests | default "false" }})
{{- end -}}

{{- /* Whether `subject` is one of `names`, each of which may end in a star. */ -}}
{{- define "driftgate.cel.named" -}}
{{- $tests := list -}}
{{- range .names -}}
{{- $tests = append $tests (printf (ternary "%s.startsWith(%s)" "%s == %s" (hasSuffix "*" .)) $.subject (trimSuffix "*" . | toJson)) -}}
{{- end -}}
(has({{ .subject }}) && ({{ join " || " $tests | default "false" }}))
{{- end -}}

{{- define "driftgate.cel.exempt" -}}
{{- $tests := list `request.resource.group in ["authentication.k8s.io", "authorization.k8s.io"]` -}}
{{- /* The HelmRelease, Kustomization or Application that installs driftgate must stay writable while it is down. */ -}}
{{- $namespace := toJson .Release.Namespace -}}
{{- $tests = append $tests (printf `(request.resource.group in ["helm.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"] && has(object.spec) && has(object.spec.targetNamespace) && object.spec.targetNamespace == %s)` $namespace) -}}
{{- $tests = append $tests (printf `(request.resource.group == "argoproj.io" && request.resource.resource == "applications" && has(object.spec) && has(object.spec.destination) && has(object.spec.destination.namespace) && object.spec.destination.namespace == %s)` $namespace) -}}
{{- with .Values.exemptions.namespaces -}}
{{- $tests = append $tests (include "driftgate.cel.named" (dict "subject" "request.namespace" "names" .)) -}}
{{- end -}}
{{- with .Values.exemptions.users -}}
{{- $tests = append $tests (include "driftgate.cel.named" (dict "subject" "request.userInfo.username" "names" .)) -}}
{{- end -}}
{{- range .Values.exemptions.kinds -}}
{{- $kind := ternary (printf " && request.kind.kind == %s" (toJson .kind)) "" (hasKey . "kind") -}}
{{- $tests = append $tests (printf "(request.kind.group == %s%s)" (toJson .group) $kind) -}}
{{- end -}}
({{ join " ||\n" $tests }})
{{- end -}}

{{- /*
One expression for each entry, because the API server evaluates every condition in full, while && stops early.
Both take root and phase.
*/ -}}
{{- define "driftgate.cel.appliers" -}}
{{ include "driftgate.cel.isApplier" .root }} &&
!{{ include "driftgate.cel.isDiff" .root }} &&
!{{ include "driftgate.cel.exempt" .root }}
{{- if or (eq .phase "validate") (not (has "status-in-manifest" (include "driftgate.activeRules" . | fromJsonArray))) }} &&
({{ include "driftgate.cel.declared" . }} ||
{{ include "driftgate.cel.has" (dict "of" "object" "map" "annotations" "keys" (list "driftgate.io/probe")) }})
{{- end -}}
{{- end -}}

{{- define "driftgate.cel.controllers" -}}
!(request.resource.group + "/" + request.resource.resource in ["/pods", "/nodes", "/events", "events.k8s.io/events",
  "coordination.k8s.io/leases", "apps/replicasets", "apps/controllerrevisions"]) &&
!{{ include "driftgate.cel.exempt" .root }} &&
({{ include "driftgate.cel.isApplier" .root }} ? {{ include "driftgate.cel.isDiff" .root }}
{{- if eq .phase "validate" }} && {{ include "driftgate.cel.has" (dict "of" "object" "map" "annotations" "keys" (list "driftgate.io/probe")) }}{{ end }} :
{{- $active := include "driftgate.activeRules" . | fromJsonArray -}}
{{- if has "copied-tracking" $active -}}
{{ include "driftgate.cel.copiedTracking" .root }} ||
{{ end -}}
{{- if has "server-side-apply-diff" $active -}}
{{ include "driftgate.cel.applicationChanged" . }} ||
{{ end -}}
({{ include "driftgate.cel.declared" . }} &&
{{ include "driftgate.cel.mayBeArgoCD" .root }}))
{{- end -}}
