{{- /*
Puts the triggers of _rules.tpl together into one matchCondition for each webhook entry. It is one expression, because
the API server evaluates every condition of an entry, while && and || stop early. Cheap tests come first.
*/ -}}

{{- define "driftgate.cel.isApplier" -}}
{{ include "driftgate.cel.managedBy" .Values.writers.appliers }}
{{- end -}}

{{- /* A GitOps controller's dry run, which is how it compares. */ -}}
{{- define "driftgate.cel.isDiff" -}}
(has(request.dryRun) && request.dryRun && {{ include "driftgate.cel.managedBy" (default list .Values.writers.gitopsControllers) }})
{{- end -}}

{{- define "driftgate.cel.mayBeController" -}}
(has(request.userInfo.username) && request.userInfo.username.startsWith("system:"))
{{- end -}}

{{- /* Wider than the server's test, which also asks whether this write touched the entry. Takes root and object. */ -}}
{{- define "driftgate.cel.mayBeArgoCD" -}}
{{- $tests := list -}}
{{- range .root.Values.writers.argocdAccounts -}}
{{- $tests = append $tests (printf "%%[1]s.%s(%s)" (ternary "contains" "endsWith" (hasSuffix "*" .)) (trimSuffix "*" . | toJson | replace "%" "%%")) -}}
{{- end -}}
{{- $test := join " || " $tests | default "%[1]s == ''" -}}
((has(request.userInfo.username) && ({{ printf $test "request.userInfo.username" }})) ||
(has({{ .object }}.metadata.managedFields) && {{ .object }}.metadata.managedFields.exists(f, has(f.manager) && ({{ printf $test "f.manager" }}))))
{{- end -}}

{{- /* What a cluster writes all the time and cannot run without. Only an applier's write of these causes a call. */ -}}
{{- define "driftgate.cel.isVital" -}}
request.resource.group + "/" + request.resource.resource in ["/pods", "/nodes", "/events", "events.k8s.io/events",
"coordination.k8s.io/leases", "apps/replicasets", "apps/controllerrevisions"]
{{- end -}}

{{- /* Takes root and object. */ -}}
{{- define "driftgate.cel.exempt" -}}
{{- $tests := list `request.resource.group in ["authentication.k8s.io", "authorization.k8s.io"]` -}}
{{- /* The HelmRelease, Kustomization or Application that installs driftgate must stay writable while it is down. */ -}}
{{- $namespace := toJson .root.Release.Namespace -}}
{{- $tests = append $tests (printf `(request.resource.group in ["helm.toolkit.fluxcd.io", "kustomize.toolkit.fluxcd.io"] && has(%[1]s.spec) && has(%[1]s.spec.targetNamespace) && %[1]s.spec.targetNamespace == %[2]s)` .object $namespace) -}}
{{- $tests = append $tests (printf `(request.resource.group == "argoproj.io" && request.resource.resource == "applications" && has(%[1]s.spec) && has(%[1]s.spec.destination) && has(%[1]s.spec.destination.namespace) && %[1]s.spec.destination.namespace == %[2]s)` .object $namespace) -}}
{{- /* So must the HelmChart that helm-controller derives from that HelmRelease, which does not say whose it is. */ -}}
{{- $tests = append $tests (printf `(request.resource.group == "source.toolkit.fluxcd.io" && %s)` (include "driftgate.cel.managedBy" (list "helm-controller"))) -}}
{{- with .root.Values.exemptions.namespaces -}}
{{- $tests = append $tests (include "driftgate.cel.named" (dict "subject" "request.namespace" "names" .)) -}}
{{- end -}}
{{- with .root.Values.exemptions.users -}}
{{- $tests = append $tests (include "driftgate.cel.named" (dict "subject" "request.userInfo.username" "names" .)) -}}
{{- end -}}
{{- range .root.Values.exemptions.kinds -}}
{{- $kind := ternary (printf " && request.kind.kind == %s" (toJson .kind)) "" (hasKey . "kind") -}}
{{- $tests = append $tests (printf "(request.kind.group == %s%s)" (toJson .group) $kind) -}}
{{- end -}}
{{ include "driftgate.cel.any" $tests }}
{{- end -}}

{{- /* Whether one of `triggers` fires for `writer`. */ -}}
{{- define "driftgate.cel.fires" -}}
{{- $tests := list -}}
{{- range .triggers -}}
{{- if has $.writer .writers -}}
{{- $tests = append $tests .condition -}}
{{- end -}}
{{- end -}}
{{ include "driftgate.cel.any" $tests }}
{{- end -}}

{{- /*
Whether an entry is called for one operation. Takes root, operation, the triggers of that operation, and the entry's
duties: "appliers" for the writes that follow failurePolicy, "controllers" for those that follow controllerFailurePolicy.
*/ -}}
{{- define "driftgate.cel.operation" -}}
{{- $subject := dict "root" .root "object" (ternary "oldObject" "object" (eq .operation "delete")) -}}
{{- $fires := dict -}}
{{- range list "applier" "diff" "argocd" "controller" "anybody" -}}
{{- $_ := set $fires . (include "driftgate.cel.fires" (dict "triggers" $.triggers "writer" .)) -}}
{{- end -}}

{{- /* Only a manifest that is applied follows failurePolicy. No write goes to both entries. */ -}}
{{- $applied := ternary $fires.applier "false" (eq .operation "write") -}}
{{- $byApplier := ternary $applied "false" (has "appliers" .duties) -}}
{{- $byDiff := "false" -}}
{{- $byOthers := "false" -}}
{{- if has "controllers" .duties -}}
{{- $rest := include "driftgate.cel.any" (list (ternary "false" $fires.applier (eq .operation "write")) $fires.anybody) -}}
{{- if not (has "appliers" .duties) -}}
{{- $rest = include "driftgate.cel.all" (list $rest (include "driftgate.cel.not" $applied)) -}}
{{- end -}}
{{- $byApplier = include "driftgate.cel.any" (list $byApplier $rest) -}}
{{- /* Flux dry-runs a whole Kustomization first. If that failed closed, it could not apply what repairs driftgate. */ -}}
{{- $byDiff = include "driftgate.cel.any" (list $fires.diff $fires.anybody) -}}
{{- $byController := include "driftgate.cel.all" (list (include "driftgate.cel.mayBeController" .root) $fires.controller) -}}
{{- $byArgoCD := include "driftgate.cel.all" (list $fires.argocd (include "driftgate.cel.mayBeArgoCD" $subject)) -}}
{{- $byOthers = include "driftgate.cel.all" (list
  (include "driftgate.cel.not" (include "driftgate.cel.isVital" .root))
  (include "driftgate.cel.any" (list $byController $byArgoCD $fires.anybody))) -}}
{{- end -}}

{{- /* The platform's own appliers work in kube-system. An entry's selector may leave it in, for the controllers there. */ -}}
{{- $byAnyApplier := include "driftgate.cel.all" (list
  (include "driftgate.cel.if" (list (include "driftgate.cel.isDiff" .root) $byDiff $byApplier))
  `!(has(request.namespace) && request.namespace == "kube-system")`) -}}
{{ include "driftgate.cel.all" (list
  (include "driftgate.cel.if" (list (include "driftgate.cel.isApplier" .root) $byAnyApplier $byOthers))
  (include "driftgate.cel.not" (include "driftgate.cel.exempt" $subject))) }}
{{- end -}}

{{- /* An entry's matchCondition. Takes root, the triggers of its phase, and its duties. */ -}}
{{- define "driftgate.cel.entry" -}}
{{- $recognisers := dict "scale" "has(request.subResource)" "delete" `request.operation == "DELETE"` -}}
{{- $expression := "false" -}}
{{- range $operation := list "write" "scale" "delete" -}}
{{- $triggers := list -}}
{{- range $.triggers -}}
{{- if eq .operation $operation }}{{ $triggers = append $triggers . }}{{ end -}}
{{- end -}}
{{- $test := include "driftgate.cel.operation" (dict "root" $.root "operation" $operation "triggers" $triggers "duties" $.duties) -}}
{{- if eq $operation "write" -}}
{{- $expression = $test -}}
{{- else if and $triggers (has "controllers" $.duties) -}}
{{- $expression = include "driftgate.cel.if" (list (get $recognisers $operation) $test $expression) -}}
{{- end -}}
{{- end -}}
{{ $expression }}
{{- end -}}
