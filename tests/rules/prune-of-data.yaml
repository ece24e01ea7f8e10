- name: by-argocd
  base: &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  previous: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/PersistentVolumeClaim:shop/by-argocd"}}}
  object: {}
  write: &argocd {how: delete, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: by-flux
  base: *claim
  previous: {metadata: {labels: {kustomize.toolkit.fluxcd.io/namespace: flux-system, kustomize.toolkit.fluxcd.io/name: shop}}}
  object: {}
  write: {how: delete, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: by-an-operator
  quiet: true
  base: *claim
  previous: {metadata: {labels: {helm.toolkit.fluxcd.io/namespace: shop, helm.toolkit.fluxcd.io/name: database}}}
  object: {}
  write: {how: delete, user: "system:serviceaccount:shop:operator"}

- name: by-a-person
  quiet: true
  base: *claim
  previous: {}
  object: {}
  write: {how: delete}

- name: released
  quiet: true
  base: *claim
  previous: {metadata: {annotations: {driftgate.io/ignore: prune-of-data}}}
  object: {}
  write: *argocd

- name: holds-no-data
  quiet: true
  base: &secret {apiVersion: v1, kind: Secret, metadata: {namespace: shop}}
  previous: {}
  object: {}
  write: *argocd

- name: listed-kind
  values: {rules: {prune-of-data: {kinds: [{group: "", kind: Secret}]}}}
  base: *secret
  previous: {}
  object: {}
  write: *argocd
