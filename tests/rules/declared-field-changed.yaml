- name: edited
  base: &web
    apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop, labels: {argocd.argoproj.io/instance: shop, tier: front}}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: "example.test/main:1"}]}
  previous: {}
  previousWrite: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}
  object: &new-image {spec: {template: {spec: {containers: [{name: main, image: "example.test/main:2"}]}}}}
  write: &edit {how: update, manager: kubectl-edit}

- name: label-removed
  base: *web
  previous: {}
  previousWrite: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}
  object: {metadata: {labels: {tier: null}}}
  write: *edit

- name: applied-by-hand
  base: *web
  previous: {}
  previousWrite: *argocd-ssa
  object: *new-image
  write: {how: server-side-apply, manager: kubectl}

- name: scaled
  base: *web
  previous: {}
  previousWrite: *argocd-apply
  object: {spec: {replicas: 5}}
  write: {how: scale, agent: kubectl}

- name: autoscaled
  base: *web
  previous: {}
  previousWrite: *argocd-ssa
  object: {spec: {replicas: 5}}
  write: {how: scale, agent: kube-controller-manager, user: "system:serviceaccount:kube-system:horizontal-pod-autoscaler"}

- name: replaced-by-argocd-then-edited
  base: *web
  previous: {}
  previousWrite: {how: create, agent: argocd-application-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}
  object: *new-image
  write: *edit

- name: pull-secret-added
  base:
    apiVersion: v1
    kind: ServiceAccount
    metadata: {namespace: shop, labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: shop}}
  previous: {imagePullSecrets: [{name: registry}]}
  previousWrite: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}
  object: {imagePullSecrets: [{name: registry}, {name: generated}]}
  write: {how: update, agent: pull-secrets, user: "system:serviceaccount:operators:pull-secrets"}

- name: secret-of-a-helm-release
  base:
    apiVersion: v1
    kind: Secret
    metadata: {namespace: shop, labels: {helm.toolkit.fluxcd.io/namespace: flux-system, helm.toolkit.fluxcd.io/name: shop}}
  previous: {data: {password: b2xk}}
  previousWrite: {how: server-side-apply, manager: helm-controller, user: "system:serviceaccount:flux-system:helm-controller"}
  object: {data: {password: bmV3}}
  write: {how: update, agent: dashboard}

- name: glass-broken
  base: *web
  previous: {}
  previousWrite: *argocd-ssa
  object: {metadata: {annotations: {driftgate.io/ignore: declared-field-changed}}, spec: {replicas: 3}}
  write: *edit

- name: restarted
  quiet: true
  base: *web
  previous: {}
  previousWrite: *argocd-ssa
  object: {metadata: {labels: {new: label}}, spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}}
  write: *edit

- name: default-changed
  quiet: true
  base: *web
  previous: {}
  previousWrite: *argocd-apply
  object: {spec: {revisionHistoryLimit: 3}}
  write: *edit

- name: synced
  quiet: true
  base: *web
  previous: {}
  object: *new-image
  write: *argocd-ssa

- name: not-of-a-gitops-tool
  quiet: true
  base: *web
  previous: {}
  previousWrite: {how: server-side-apply, manager: helm}
  object: *new-image
  write: *edit

- name: not-reconciled
  quiet: true
  base:
    apiVersion: v1
    kind: ConfigMap
    metadata:
      namespace: shop
      labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: shop}
      annotations: {kustomize.toolkit.fluxcd.io/reconcile: disabled}
  previous: {data: {key: old}}
  previousWrite: *flux
  object: {data: {key: new}}
  write: *edit

- name: helms-own-record
  quiet: true
  base: {apiVersion: v1, kind: Secret, metadata: {namespace: shop}}
  previous: {metadata: {labels: {status: pending-install}}}
  previousWrite: {how: create, agent: helm-controller, user: "system:serviceaccount:shop:deployer"}
  object: {metadata: {labels: {status: deployed}}}
  write: {how: update, agent: helm}

- name: refused-without-the-ignore-rules
  values: {rules: {declared-field-changed: {unknownIgnoreRules: deny}}}
  base: *web
  previous: {}
  previousWrite: *argocd-ssa
  object: *new-image
  write: *edit
