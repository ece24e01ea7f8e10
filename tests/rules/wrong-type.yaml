- name: unquoted-annotation
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {metadata: {annotations: {example.test/scrape: true}}}

- name: unquoted-variable
  base: &pod
    apiVersion: v1
    kind: PodTemplate
    metadata: {namespace: shop}
  object: {template: {spec: {containers: [{name: web, image: web, env: [{name: PORT, value: 8080}]}]}}}
  appliedBy: argocd

- name: null-for-a-map
  crds: &crds
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: typeds.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: Typed, plural: typeds}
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
                      tls: {type: object, properties: {secret: {type: string}}}
                      optional: {type: object, nullable: true}
  object: {apiVersion: example.test/v1, kind: Typed, metadata: {namespace: shop}, spec: {size: 1, tls: null}}
  appliedBy: flux
  write: &server-side {how: server-side-apply, manager: kubectl}

- name: null-for-a-number
  crds: *crds
  object: {apiVersion: example.test/v1, kind: Typed, metadata: {namespace: shop}, spec: {size: null, tls: {secret: a}}}
  appliedBy: flux
  write: *server-side

- name: null-applied-client-side
  crds: *crds
  object: {apiVersion: example.test/v1, kind: Typed, metadata: {namespace: shop}, spec: {size: 1, tls: null}}
  appliedBy: argocd

- name: nullable
  quiet: true
  crds: *crds
  object: {apiVersion: example.test/v1, kind: Typed, metadata: {namespace: shop}, spec: {size: 1, optional: null}}
  appliedBy: flux
  write: *server-side

- name: fields-that-take-either
  quiet: true
  base: *pod
  object:
    template:
      spec:
        containers:
          - {name: web, image: web, resources: {limits: {cpu: 1}}, readinessProbe: {tcpSocket: {port: 80}}, livenessProbe: {tcpSocket: {port: web}}}
