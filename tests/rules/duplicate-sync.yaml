- name: created
  base: &stateful-set
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object: &two-pods
    spec:
      replicas: 2
      template:
        spec:
          containers:
            - {name: controller, image: example.test/argocd, env: [{name: ARGOCD_CONTROLLER_REPLICAS, value: "1"}]}

- name: replicas-raised
  base: *stateful-set
  previous: &one-pod
    spec:
      replicas: 1
      template:
        spec:
          containers:
            - {name: controller, image: example.test/argocd, env: [{name: ARGOCD_CONTROLLER_REPLICAS, value: "1"}]}
  object: *two-pods
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: variable-lowered
  base: *stateful-set
  previous: &two-shards
    spec:
      replicas: 2
      template:
        spec:
          containers:
            - name: controller
              image: example.test/argocd
              env: [{name: ARGOCD_CONTROLLER_REPLICAS, value: "2"}]
  object: *two-pods
  write: &flux {how: server-side-apply, manager: kustomize-controller, user: "system:serviceaccount:flux-system:kustomize-controller"}

- name: variable-absent
  base: *stateful-set
  object:
    spec:
      replicas: 2
      template:
        spec:
          containers:
            - name: controller
              image: example.test/argocd
              args: [/usr/local/bin/argocd-application-controller]
  write: {how: create, manager: helm}

- name: replaced-by-argocd
  base: *stateful-set
  previous: *one-pod
  object: *two-pods
  write: &argocd-replace {how: update, agent: argocd-application-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: dry-run-by-flux
  base: *stateful-set
  object: *two-pods
  write: &flux-diff {how: server-side-apply, manager: kustomize-controller, dryRun: true, user: "system:serviceaccount:flux-system:kustomize-controller"}

# The webhook passes the next two, and `audit` finds them.
- name: excess-from-before
  base: *stateful-set
  previous: *two-pods
  object: *two-pods

- name: scaled
  base: *stateful-set
  previous: *one-pod
  object: *two-pods
  write: {how: scale, agent: kubectl}

- name: one-replica
  quiet: true
  base: *stateful-set
  object: *one-pod

- name: a-shard-for-each-pod
  quiet: true
  base: *stateful-set
  object: *two-shards

- name: dynamic-distribution
  quiet: true
  base: *stateful-set
  object:
    spec:
      replicas: 2
      template:
        spec:
          containers:
            - name: controller
              image: example.test/argocd
              env:
                - {name: ARGOCD_CONTROLLER_REPLICAS, value: "1"}
                - {name: ARGOCD_ENABLE_DYNAMIC_CLUSTER_DISTRIBUTION, value: "true"}

- name: another-stateful-set
  quiet: true
  base: *stateful-set
  object: {spec: {replicas: 3}}
