- name: beside-an-unknown-field
  base: &pod
    apiVersion: v1
    kind: PodTemplate
    metadata: {namespace: shop}
  object: &respelled
    template: {spec: {containers: [{name: web, image: web, futureField: x, resources: {limits: {cpu: 1000m, memory: 1Gi}}}]}}
  appliedBy: argocd

- name: beside-a-field-that-server-side-apply-refuses
  base: *pod
  object: *respelled
  appliedBy: argocd-ssa
  write: {how: server-side-apply, manager: argocd-controller}

- name: with-the-refused-field-removed
  quiet: true
  base: *pod
  object: &known
    template: {spec: {containers: [{name: web, image: web, resources: {limits: {cpu: 1000m, memory: 1024Mi}}}]}}
  appliedBy: argocd-ssa
  write: {how: server-side-apply, manager: argocd-controller}

- name: certificate-duration
  crds: &crds
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: certificates.cert-manager.io}
      spec:
        group: cert-manager.io
        scope: Namespaced
        names: {kind: Certificate, plural: certificates}
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  base: &certificate {apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {namespace: shop}}
  object: {spec: {duration: 8760h, renewBefore: 360h0m0s}}

- name: evened-out-by-argo-cd
  quiet: true
  base: *pod
  object: *known
  appliedBy: argocd

- name: written-as-stored
  quiet: true
  crds: *crds
  base: *certificate
  object: {spec: {duration: 8760h0m0s}}
