- name: disk-of-a-chart
  base: &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  object: &kept-for-flux {metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}}}
  appliedBy: helm

- name: no-data
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {metadata: {annotations: {argocd.argoproj.io/sync-options: Prune=false}}}
  appliedBy: flux

- name: read-by-the-tool
  quiet: true
  base: *claim
  object: *kept-for-flux
  appliedBy: flux

- name: one-for-each-tool
  quiet: true
  base: *claim
  object: {metadata: {annotations: {kustomize.toolkit.fluxcd.io/prune: disabled, helm.sh/resource-policy: keep}}}
  appliedBy: helm

- name: tool-unknown
  quiet: true
  base: *claim
  object: *kept-for-flux
