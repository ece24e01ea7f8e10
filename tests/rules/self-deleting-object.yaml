- name: time-to-live
  base: &job
    apiVersion: batch/v1
    kind: Job
    metadata: {namespace: shop}
    spec:
      manualSelector: true
      selector: {matchLabels: {job: migrate}}
      template: {metadata: {labels: {job: migrate}}, spec: {restartPolicy: Never, containers: [{name: migrate, image: migrate}]}}
  object: &short-lived {spec: {ttlSecondsAfterFinished: 0}}

- name: under-argo-cd
  base: *job
  object: *short-lived
  appliedBy: argocd

- name: a-hook
  quiet: true
  base: *job
  object: {metadata: {annotations: {argocd.argoproj.io/hook: PreSync}}, spec: {ttlSecondsAfterFinished: 60}}
  appliedBy: argocd

- name: kept
  quiet: true
  base: *job
  object: {}
  appliedBy: argocd
