- name: twice
  setup: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: twice}}]
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  object: {}

- name: another-namespace
  quiet: true
  setup: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: till, name: another-namespace}}]
  base: *config-map
  object: {}

- name: another-kind
  quiet: true
  setup: [{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: another-kind}}]
  base: *config-map
  object: {}

- name: hooks
  quiet: true
  setup:
    - apiVersion: v1
      kind: ConfigMap
      metadata: {namespace: shop, name: hooks, annotations: {argocd.argoproj.io/hook: PreSync}}
  base: *config-map
  object: {metadata: {annotations: {argocd.argoproj.io/hook: PostSync}}}
