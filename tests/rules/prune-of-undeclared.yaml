- name: copied-label
  base: &labelled {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, labels: {app.kubernetes.io/instance: shop}}}
  previous: {}
  previousWrite: &operator {how: create, agent: operator, user: "system:serviceaccount:operators:operator"}
  object: {}
  write: &prune {how: delete, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: copied-id
  base: {apiVersion: v1, kind: Secret, metadata: {namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "shop:/Secret:source/copied-id"}}}
  previous: {}
  previousWrite: *operator
  object: {}
  write: *prune

- name: made-by-hand
  base: *labelled
  previous: {}
  previousWrite: {how: client-side-apply, manager: kubectl-client-side-apply}
  object: {}
  write: *prune

- name: applied
  quiet: true
  base: *labelled
  previous: {}
  previousWrite: {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}
  object: {}
  write: *prune

- name: tracks-itself
  quiet: true
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:shop/tracks-itself"}}}
  previous: {}
  previousWrite: *operator
  object: {}
  write: *prune

- name: deleted-by-its-maker
  quiet: true
  base: *labelled
  previous: {}
  object: {}
  write: {how: delete, agent: operator, user: "system:serviceaccount:operators:operator"}

- name: deleted-in-the-user-interface
  quiet: true
  base: *labelled
  previous: {}
  previousWrite: *operator
  object: {}
  write: {how: delete, user: "system:serviceaccount:argocd:argocd-server"}
