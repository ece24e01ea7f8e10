- name: variable-twice
  base: &pod
    apiVersion: v1
    kind: PodTemplate
    metadata: {namespace: shop}
  object: &twice
    template: {spec: {containers: [{name: web, image: web, env: [{name: MODE, value: a}, {name: MODE, value: b}]}]}}

- name: refused-by-server-side-apply
  base: *pod
  object: *twice
  appliedBy: flux
  write: &server-side {how: server-side-apply, manager: kubectl}

- name: port-with-the-default-protocol
  base: *pod
  object:
    template: {spec: {containers: [{name: web, image: web, ports: [{containerPort: 53}, {containerPort: 53, protocol: TCP}]}]}}
  appliedBy: argocd-ssa
  write: *server-side

- name: yaml-key-twice
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {}
  appliedBy: flux
  files:
    chart/Chart.yaml: "{apiVersion: v2, name: shop, version: 1.0.0}"
    chart/templates/map.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: twice
        labels:
          app: shop
          app: web

- name: one-port-with-two-protocols
  quiet: true
  base: *pod
  object:
    template: {spec: {containers: [{name: web, image: web, args: [-v, -v], ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]}}
  write: *server-side

- name: validation-twice-in-a-crd
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: twices.example.test}
    spec:
      group: example.test
      scope: Namespaced
      names: {kind: Twice, plural: twices}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-validations: [{rule: "true"}, {rule: "true"}]}}
  appliedBy: flux
  write: *server-side

# The server's answer is in the snapshot: it refuses this one, and takes the next.
- name: validation-twice-in-a-property-named-items
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: nameds.example.test}
    spec:
      group: example.test
      scope: Namespaced
      names: {kind: Named, plural: nameds}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                items: &validated-twice {type: object, x-kubernetes-validations: [{rule: "true"}, {rule: "true"}]}
  appliedBy: flux
  write: *server-side

- name: validation-twice-below-a-list-or-a-map
  quiet: true
  object:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: belows.example.test}
    spec:
      group: example.test
      scope: Namespaced
      names: {kind: Below, plural: belows}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                list: {type: array, items: *validated-twice}
                map: {type: object, additionalProperties: *validated-twice}
  appliedBy: flux
  write: *server-side
