- name: with-rules
  base: &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  object:
    aggregationRule: &aggregation {clusterRoleSelectors: [{matchLabels: {example.test/aggregate: "true"}}]}
    rules: &rules [{apiGroups: [""], resources: [pods], verbs: [get]}]

- name: empty-rules-added-by-a-later-apply
  base: *role
  previous: {aggregationRule: *aggregation}
  object: &empty-rules {aggregationRule: *aggregation, rules: []}
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: argocd-with-no-manager
  base: *role
  object: *empty-rules
  write: {how: client-side-apply, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: applied-server-side
  base: *role
  object: *empty-rules
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: only-aggregated
  quiet: true
  base: *role
  object: {aggregationRule: *aggregation}

- name: only-rules
  quiet: true
  base: *role
  object: {rules: *rules}
