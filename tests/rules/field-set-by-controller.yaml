- name: injected-ca
  base: &webhook {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration}
  object:
    metadata: &injected {annotations: {cert-manager.io/inject-ca-from: shop/serving}}
    webhooks: &with-ca
      - {name: a.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1", caBundle: eA==}}
  appliedBy: argocd

- name: istio-validator-shop
  base: *webhook
  object:
    webhooks: &ignoring
      - {name: a.example.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {url: "https://127.0.0.1:1"}, failurePolicy: Ignore}

- name: own-ca
  quiet: true
  base: *webhook
  object: {webhooks: *with-ca}

- name: left-to-the-injector
  quiet: true
  base: *webhook
  object: {metadata: *injected, webhooks: *ignoring}

- name: from-the-configuration
  base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop}}
  object: {data: {leader: none, size: "3"}}
  appliedBy: flux
  values:
    rules: {field-set-by-controller: {fields: [{group: "", kind: ConfigMap, path: /data/leader, setBy: our operator}]}}
