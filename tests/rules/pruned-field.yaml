- name: typo
  crds: &widget-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec:
                    type: object
                    properties:
                      size: {type: integer}
                      free: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      ports:
                        type: array
                        items: {type: object, properties: {port: {type: integer}}}
  base: &widget {apiVersion: example.test/v1, kind: Widget, metadata: {namespace: shop}}
  object: &typo {spec: {size: 1, colour: red}}

- name: in-a-list-and-in-metadata
  crds: *widget-crd
  base: *widget
  object: {metadata: {label: {app: web}}, spec: {ports: [{port: 80, protocol: TCP}]}}
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: added-by-a-later-apply
  crds: *widget-crd
  base: *widget
  previous: {spec: {size: 1}}
  object: *typo

- name: declared-before
  crds: *widget-crd
  base: *widget
  previous: *typo
  object: {spec: {size: 2, colour: red}}

- name: argocd-with-no-manager
  crds: *widget-crd
  base: *widget
  object: *typo
  write: {how: client-side-apply, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: dry-run-by-argocd
  crds: *widget-crd
  base: *widget
  object: *typo
  write: {how: client-side-apply, manager: argocd-controller, dryRun: true, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: built-in-kind
  base: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object: {spec: {replica: 2}}

- name: preserved-by-the-schema
  quiet: true
  crds: *widget-crd
  base: *widget
  object: {spec: {free: {colour: red}}}

- name: zero-value-that-the-server-omits
  quiet: true
  base: *deployment
  object: {spec: {paused: false, minReadySeconds: 0}}

- name: string-data
  quiet: true
  base: &secret {apiVersion: v1, kind: Secret, metadata: {namespace: shop}}
  object: {stringData: {key: value}}
