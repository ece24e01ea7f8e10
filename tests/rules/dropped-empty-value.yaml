- name: in-and-outside-the-schema
  base: &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: cases.example.test
      scope: Namespaced
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  object:
    metadata: {name: blanks.cases.example.test, labels: {}}
    spec:
      names: {kind: Blank, plural: blanks, shortNames: []}
      preserveUnknownFields: false
      versions:
        - name: v1
          served: true
          storage: true
          additionalPrinterColumns: [{name: Size, type: string, jsonPath: .size, priority: 0}]
          schema: {openAPIV3Schema: {type: object, properties: {size: {type: string, description: ""}}}}

- name: added-by-a-later-apply
  base: *crd
  previous:
    metadata: {name: laters.cases.example.test}
    spec: {names: {kind: Later, plural: laters}}
  object:
    metadata: {name: laters.cases.example.test}
    spec: {names: {kind: Later, plural: laters}, preserveUnknownFields: false}
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: empty-values-that-mean-something
  quiet: true
  base: *crd
  object:
    metadata: {name: zeros.cases.example.test}
    spec:
      names: {kind: Zero, plural: zeros}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties: {size: {type: integer, minimum: 0}, description: {type: string, default: ""}}

- name: not-a-crd
  quiet: true
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  object: {metadata: {labels: {}}}
