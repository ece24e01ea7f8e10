- name: by-id
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  previous: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:shop/by-id"}}}
  object: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "till:/ConfigMap:shop/by-id"}}}
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: by-label
  base: *config-map
  previous: &instance {metadata: {labels: {app.kubernetes.io/instance: shop}}}
  object: {metadata: {labels: {app.kubernetes.io/instance: till}}}
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: by-argocd-label
  base: *config-map
  previous: {metadata: {labels: {argocd.argoproj.io/instance: shop}}}
  object: {metadata: {labels: {argocd.argoproj.io/instance: till}}}
  write: *argocd-ssa

- name: replaced
  base: *config-map
  previous: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:shop/replaced"}}}
  object: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "till:/ConfigMap:shop/replaced"}}}
  write: &argocd-replace {how: update, agent: argocd-application-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: kustomizations
  base: *config-map
  previous: &of-shop {metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: shop}}}
  object: &of-till {metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: till}}}
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: kustomizations-in-a-dry-run
  base: *config-map
  previous: *of-shop
  object: *of-till
  write: &flux-diff {how: server-side-apply, manager: kustomize-controller, dryRun: true, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: kustomizations-in-two-namespaces
  base: *config-map
  previous: *of-shop
  object: {metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: shop, kustomize.toolkit.fluxcd.io/name: shop}}}
  write: *flux

- name: helm-releases
  base: *config-map
  previous: &release {metadata: {labels: {helm.toolkit.fluxcd.io/namespace: shop, helm.toolkit.fluxcd.io/name: web}}}
  object: {metadata: {labels: {helm.toolkit.fluxcd.io/namespace: shop, helm.toolkit.fluxcd.io/name: api}}}
  write: &helm-controller {how: update, manager: helm-controller}

- name: helm-releases-in-two-namespaces
  base: *config-map
  previous: *release
  object: {metadata: {labels: {helm.toolkit.fluxcd.io/namespace: till, helm.toolkit.fluxcd.io/name: web}}}
  write: *helm-controller

- name: argocd-to-flux
  base: *config-map
  previous: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:shop/argocd-to-flux"}}}
  previousWrite: *argocd-ssa
  object: *of-till
  write: *flux

- name: first-owner
  quiet: true
  base: *config-map
  previous: {}
  object: *of-shop
  write: *flux

- name: same-owner
  quiet: true
  base: *config-map
  previous: *of-shop
  object:
    metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: shop, tier: web}}
  write: *flux

- name: helms-own-instance-label
  quiet: true
  base: *config-map
  previous: *instance
  object: {metadata: {labels: {app.kubernetes.io/instance: till}}}
  write: {how: update, manager: helm}

- name: changed-by-a-controller
  quiet: true
  base: *config-map
  previous: *of-shop
  object: *of-till
  write: &operator-update {how: update, agent: operator, user: "system:serviceaccount:operators:operator"}
