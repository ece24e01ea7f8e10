- name: kubectl-apply
  base: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object: &faulty {status: {replicas: 3}}

- name: added-by-a-later-apply
  base: *deployment
  previous: {}
  object: *faulty

- name: declared-before
  base: *deployment
  previous: *faulty
  object: {spec: {replicas: 2}, status: {replicas: 3}}

- name: server-side-apply
  base: *deployment
  object: *faulty
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: server-side-diff
  base: *deployment
  object: *faulty
  write: &argocd-diff {how: server-side-apply, manager: argocd-controller, dryRun: true, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: helm-install
  base: *deployment
  object: *faulty
  write: {how: create, manager: helm}

- name: helm-upgrade
  base: *deployment
  previous: {}
  object: *faulty
  write: {how: update, manager: helm}

- name: terraform
  base: *deployment
  object: *faulty
  write: {how: server-side-apply, manager: terraform-provider-kubernetes}

- name: add-on-manager
  base: *deployment
  object: *faulty
  write: {how: client-side-apply, manager: kubectl-client-side-apply, user: "system:addon-manager"}

# Argo CD sends no field manager here, so only its account tells who writes.
- name: argocd-with-no-manager
  base: *deployment
  object: *faulty
  write: {how: client-side-apply, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: kind-with-no-subresource
  crds: &report-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: reports.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: Report, plural: reports}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  object: {apiVersion: example.test/v1, kind: Report, metadata: {namespace: shop}, status: {phase: Done}}

- name: stub-from-kubectl
  base: &crd
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    spec:
      group: cases.example.test
      scope: Namespaced
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  object:
    metadata: {name: stubs.cases.example.test}
    spec: {names: {kind: Stub, plural: stubs}}
    status: &stub {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}

- name: stub-from-flux
  base: *crd
  object:
    metadata: {name: fluxstubs.cases.example.test}
    spec: {names: {kind: Fluxstub, plural: fluxstubs}}
    status: *stub
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: no-status
  quiet: true
  base: *deployment
  object: {}

- name: empty-status
  quiet: true
  base: *deployment
  object: {status: {}}

- name: defaulted-by-the-server
  quiet: true
  base: &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  object: {}
  write: *argocd-ssa

- name: key-named-status
  quiet: true
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  object: {data: {status: ready}}

- name: ignored
  quiet: true
  base: *deployment
  object: {metadata: {annotations: {driftgate.io/ignore: status-in-manifest}}, status: {replicas: 3}}
