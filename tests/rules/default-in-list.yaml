- name: atomic-list
  crds: &monitor-crd
    - apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: monitors.example.test}
      spec:
        group: example.test
        scope: Namespaced
        names: {kind: Monitor, plural: monitors}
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
                      interval: {type: string, default: 30s}
                      relabelings:
                        type: array
                        items: {type: object, properties: {label: {type: string}, action: {type: string, default: replace}}}
                      ports:
                        type: array
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [name]
                        items:
                          type: object
                          required: [name]
                          properties: {name: {type: string}, protocol: {type: string, default: TCP}}
  base: &monitor {apiVersion: example.test/v1, kind: Monitor, metadata: {namespace: shop}}
  object: {spec: {relabelings: [{label: pod}, {label: node, action: drop}]}}
  write: &argocd-ssa {how: server-side-apply, manager: argocd-controller, user: "system:serviceaccount:argocd:argocd-application-controller"}

- name: claim-template
  base: &stateful-set
    apiVersion: apps/v1
    kind: StatefulSet
    metadata: {namespace: shop}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: example.test/web}]}
  object:
    spec:
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: &disk {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}

- name: default-declared
  quiet: true
  crds: *monitor-crd
  base: *monitor
  object: {spec: {relabelings: [{label: pod, action: replace}]}}

- name: keyed-list-and-plain-field
  quiet: true
  crds: *monitor-crd
  base: *monitor
  object: {spec: {ports: [{name: http}]}}

- name: claim-template-with-its-type
  quiet: true
  base: *stateful-set
  object: {spec: {volumeClaimTemplates: [{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: *disk}]}}
