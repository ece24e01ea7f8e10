- name: created
  crds: &application-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: applications.argoproj.io}
      spec:
        group: argoproj.io
        scope: Namespaced
        names: {kind: Application, plural: applications}
        versions:
          - name: v1alpha1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  base: &application {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd}}
  object: &ssa {spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}}

- name: option-added
  crds: *application-crd
  base: *application
  previous: {spec: {syncPolicy: {syncOptions: [CreateNamespace=true]}}}
  object: *ssa
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: sync-policy-added
  crds: *application-crd
  base: *application
  previous: {spec: {project: default}}
  object: *ssa
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: annotation-removed
  crds: *application-crd
  base: *application
  previous: &with-diff
    metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=true}}
    spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}
  object: *ssa
  write: *argocd-ssa

- name: other-compare-options
  crds: *application-crd
  base: *application
  object:
    metadata: {annotations: {argocd.argoproj.io/compare-options: IgnoreExtraneous}}
    spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}

- name: from-argocds-ui
  crds: *application-crd
  base: *application
  object: *ssa
  write: {how: create, agent: argocd-server, user: "system:serviceaccount:argocd:argocd-server"}

- name: from-an-application-set
  crds: *application-crd
  base: *application
  object: *ssa
  write: {how: create, user: "system:serviceaccount:argocd:argocd-applicationset-controller"}

- name: dry-run-by-flux
  crds: *application-crd
  base: *application
  object: *ssa
  write: &flux-diff {how: server-side-apply, manager: kustomize-controller, dryRun: true, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: fault-from-before
  crds: *application-crd
  base: *application
  previous: *ssa
  object: {spec: {project: shop, syncPolicy: {syncOptions: [ServerSideApply=true]}}}

- name: diffs-server-side
  quiet: true
  crds: *application-crd
  base: *application
  object: *with-diff

- name: opted-out
  quiet: true
  crds: *application-crd
  base: *application
  object:
    metadata: {annotations: {argocd.argoproj.io/compare-options: ServerSideDiff=false}}
    spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}

- name: applies-client-side
  quiet: true
  crds: *application-crd
  base: *application
  object: {spec: {syncPolicy: {syncOptions: [ServerSideApply=false]}}}

- name: no-spec
  quiet: true
  crds: *application-crd
  base: *application
  object: {}
