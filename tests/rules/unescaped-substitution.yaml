- name: not-among-the-variables
  base: &map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {data: {run.sh: "echo ${REGION} ${HOME}"}}
  files: &substituting
    kustomization.yaml: "resources: [app.yaml]"
    flux/shop.yaml: |
      apiVersion: kustomize.toolkit.fluxcd.io/v1
      kind: Kustomization
      metadata: {name: shop, namespace: flux-system}
      spec:
        sourceRef: {kind: GitRepository, name: flux-system}
        path: ./
        postBuild: {substitute: {REGION: north}}

- name: assigned-by-the-script
  base: *map
  object: {data: {run.sh: "count=3; echo ${count}"}}
  appliedBy: flux

- name: defined-escaped-or-with-a-default
  quiet: true
  base: *map
  object: {data: {run.sh: "echo ${REGION} $${HOME} ${SIZE:=small} $PATH"}}
  files: *substituting

- name: turned-off
  quiet: true
  base: *map
  object: {metadata: {annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}}, data: {run.sh: "echo ${HOME}"}}
  files: *substituting

- name: under-argo-cd
  quiet: true
  base: *map
  object: {data: {run.sh: "count=3; echo ${count}"}}
  appliedBy: argocd
