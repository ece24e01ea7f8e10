- name: with-hpa
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: with-hpa}
      spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: with-hpa}}
  base: &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object: &replicas {spec: {replicas: 2}}

- name: with-keda
  crds: &keda-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: scaledobjects.keda.sh}
      spec:
        group: keda.sh
        scope: Namespaced
        names: {kind: ScaledObject, plural: scaledobjects}
        versions:
          - name: v1alpha1
            served: true
            storage: true
            schema:
              openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  setup:
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {namespace: shop, name: queue}
      spec: {scaleTargetRef: {name: with-keda}}
  base: *deployment
  object: *replicas

- name: pinned-to-another-number
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: pinned-to-another-number}
      spec: {minReplicas: 3, maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: pinned-to-another-number}}
  base: *deployment
  object: *replicas

- name: keda-pinned-but-idle
  crds: *keda-crd
  setup:
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {namespace: shop, name: keda-pinned-but-idle}
      spec: {minReplicaCount: 2, maxReplicaCount: 2, idleReplicaCount: 0, scaleTargetRef: {name: keda-pinned-but-idle}}
  base: *deployment
  object: *replicas

- name: pinned
  quiet: true
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: pinned}
      spec: {minReplicas: 2, maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: pinned}}
  base: *deployment
  object: *replicas

- name: keda-pinned
  quiet: true
  crds: *keda-crd
  setup:
    - apiVersion: keda.sh/v1alpha1
      kind: ScaledObject
      metadata: {namespace: shop, name: keda-pinned}
      spec: {minReplicaCount: 2, maxReplicaCount: 2, scaleTargetRef: {name: keda-pinned}}
  base: *deployment
  object: *replicas

- name: no-replicas
  quiet: true
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: no-replicas}
      spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: no-replicas}}
  base: *deployment
  object: {}

- name: another-namespace
  quiet: true
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: till, name: another-namespace}
      spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: another-namespace}}
  base: *deployment
  object: *replicas

- name: another-kind
  quiet: true
  setup:
    - apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {namespace: shop, name: another-kind}
      spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: another-kind}}
  base: *deployment
  object: *replicas
