- name: instance-label
  base: &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {namespace: shop}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  object: &instance {metadata: {labels: {app.kubernetes.io/instance: shop}}}
  write: &operator-create {how: create, agent: operator, user: "system:serviceaccount:operators:operator"}

- name: argocd-label
  base: &config-map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}, data: {key: value}}
  object: {metadata: {labels: {argocd.argoproj.io/instance: shop}}}
  write: *operator-create

- name: tracking-id-of-another-object
  base: &secret {apiVersion: v1, kind: Secret, metadata: {namespace: shop}}
  object: &copied-id
    metadata:
      annotations:
        argocd.argoproj.io/tracking-id: shop:example.test/Database:shop/db
        argocd.argoproj.io/installation-id: main
  write: *operator-create

- name: label-added-by-update
  base: *secret
  previous: {}
  object: *instance
  write: &operator-update {how: update, agent: operator, user: "system:serviceaccount:operators:operator"}

- name: tracking-id-added-by-update
  base: *secret
  previous: {}
  object: *copied-id
  write: *operator-update

- name: tracking-id-changed
  base: *secret
  previous: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "till:example.test/Database:shop/db"}}}
  object: *copied-id
  write: *operator-update

- name: shield-removed
  base: *secret
  previous: &shielded
    metadata:
      labels: {app.kubernetes.io/instance: shop}
      annotations:
        argocd.argoproj.io/compare-options: IgnoreExtraneous
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
  object: *instance
  write: *operator-update

- name: last-owner-removed
  base: *secret
  previous: &owned
    metadata:
      labels: {app.kubernetes.io/instance: shop}
      ownerReferences: [{apiVersion: example.test/v1, kind: Database, name: db, uid: "1"}]
  object: *instance
  write: *operator-update

- name: controller-that-applies
  base: *config-map
  object: *instance
  write: {how: server-side-apply, manager: operator, user: "system:serviceaccount:operators:operator"}

- name: cilium-identity
  crds: &cilium-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: ciliumidentities.cilium.io}
      spec:
        group: cilium.io
        scope: Cluster
        names: {kind: CiliumIdentity, plural: ciliumidentities}
        versions:
          - name: v2
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  base: {apiVersion: cilium.io/v2, kind: CiliumIdentity}
  object: *instance
  write: *operator-create

- name: calico-backing-object
  crds: &calico-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: globalnetworkpolicies.crd.projectcalico.org}
      spec:
        group: crd.projectcalico.org
        scope: Cluster
        names: {kind: GlobalNetworkPolicy, plural: globalnetworkpolicies}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  base: {apiVersion: crd.projectcalico.org/v1, kind: GlobalNetworkPolicy}
  object: *instance
  write: *operator-create

# The webhook leaves a marker that was already there to `audit`.
- name: marker-from-before
  base: *config-map
  previous: *instance
  object: {metadata: {labels: {app.kubernetes.io/instance: shop}}, data: {key: changed}}
  write: *operator-update

- name: has-an-owner
  quiet: true
  base: *secret
  object: *owned
  write: *operator-create

- name: already-shielded
  quiet: true
  base: *secret
  object: *shielded
  write: *operator-create

- name: declared-in-git
  quiet: true
  base: *config-map
  object: *instance
  write: &argocd-apply {how: client-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: tracks-itself
  quiet: true
  base: *secret
  object: {metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/Secret:shop/tracks-itself"}}}
  write: *operator-create

- name: restored-by-velero
  quiet: true
  base: *secret
  object: {metadata: {labels: {app.kubernetes.io/instance: shop, velero.io/restore-name: monday}}}
  write: *operator-create

- name: replica-set
  quiet: true
  base: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object: {kind: ReplicaSet, metadata: {labels: {app.kubernetes.io/instance: shop}}}
  write: *operator-create

- name: deleted
  quiet: true
  base: *secret
  previous: *instance
  object: *instance
  write: {how: delete, agent: operator, user: "system:serviceaccount:operators:operator"}

# The settings below change the chart's filter too.
- name: configured-label
  values: &configured
    rules: {copied-tracking: {includeOwned: true, labels: [example.test/app], annotations: [example.test/source]}}
    argocd: {instanceLabelKey: example.test/instance}
  base: *secret
  object: {metadata: {labels: {example.test/app: shop}}}
  write: *operator-create

- name: configured-annotation
  values: *configured
  base: *secret
  object: {metadata: {annotations: {example.test/source: shop}}}
  write: *operator-create

- name: configured-instance-label-on-an-owned-object
  values: *configured
  base: *secret
  object:
    metadata:
      labels: {example.test/instance: shop}
      ownerReferences: [{apiVersion: example.test/v1, kind: Database, name: db, uid: "1"}]
  write: *operator-create

- name: label-that-argocd-does-not-track-by
  quiet: true
  values: *configured
  base: *secret
  object: *instance
  write: *operator-create
