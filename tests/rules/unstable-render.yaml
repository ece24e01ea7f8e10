- name: random-password
  base: &map {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {}
  appliedBy: argocd
  files: &random
    chart/Chart.yaml: &chart "{apiVersion: v2, name: shop, version: 1.0.0}"
    chart/templates/secret.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: login}
      stringData:
        user: admin
        password: {{ randAlpha 20 | quote }}

- name: rendered-only-for-an-upgrade
  base: *map
  object: {}
  appliedBy: flux
  files: *random

- name: the-date
  base: *map
  object: {}
  appliedBy: argocd
  files:
    chart/Chart.yaml: *chart
    chart/templates/map.yaml: |
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: built
        labels:
          day: {{ now | date "2006-01-02" | quote }}

- name: given-a-value-or-in-a-hook
  quiet: true
  base: *map
  object: {}
  appliedBy: argocd
  files:
    chart/Chart.yaml: *chart
    chart/values.yaml: "password: fixed"
    chart/templates/all.yaml: |
      apiVersion: v1
      kind: Secret
      metadata: {name: login}
      stringData: {password: {{ .Values.password | default (randAlpha 20) }}}
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: test-{{ randAlpha 5 | lower }}
        annotations: {helm.sh/hook: test}
