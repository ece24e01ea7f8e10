- name: created
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  object: &large {data: {key: {$bytes: 263000}}}

- name: grown
  base: *config-map
  previous: {}
  object: *large
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: keys-alone-too-large
  base: *config-map
  object: {data: {$keys: 1300}}

- name: just-fits
  quiet: true
  base: *config-map
  object: {data: {key: {$bytes: 261000}}}

- name: applied-server-side
  quiet: true
  base: *config-map
  object:
    metadata: {annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}
    data: {key: {$bytes: 263000}}
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}
