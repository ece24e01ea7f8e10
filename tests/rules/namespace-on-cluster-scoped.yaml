# This API server clears the namespace before admission. tests/e2e/namespace.rs has the webhook's part, on 1.23.
- name: built-in-kind
  base: &role {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole}
  object: {metadata: {namespace: shop}}
  write: {how: create, manager: helm}

- name: custom-kind
  crds: &region-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: regions.example.test}
      spec:
        group: example.test
        scope: Cluster
        names: {kind: Region, plural: regions}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  object: {apiVersion: example.test/v1, kind: Region, metadata: {namespace: shop}}
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: no-namespace
  quiet: true
  base: *role
  object: {}

- name: empty-namespace
  quiet: true
  base: *role
  object: {metadata: {namespace: ""}}

- name: namespaced-kind-of-the-same-name
  quiet: true
  crds: &lookalike-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: clusterroles.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: ClusterRole, plural: clusterroles}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  object: {apiVersion: example.test/v1, kind: ClusterRole, metadata: {namespace: shop}}
