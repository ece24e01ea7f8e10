# Installs driftgate with Flux. Replace the two addresses at example.com with your copy of this repository and with
# the image that you have pushed.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: driftgate
  namespace: flux-system
  labels:
    # Lets Flux change this object while driftgate is down, even under failurePolicy: Fail.
    driftgate.io/own: "true"
spec:
  interval: 1h
  url: https://git.example.com/platform/driftgate.git
  ref: {branch: main}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: driftgate
  namespace: flux-system
spec:
  interval: 1h
  releaseName: driftgate
  targetNamespace: driftgate
  storageNamespace: driftgate
  install: {createNamespace: true}
  driftDetection: {mode: enabled}
  chart:
    spec:
      chart: charts/driftgate
      reconcileStrategy: Revision
      sourceRef: {kind: GitRepository, name: driftgate}
  values:
    image:
      repository: registry.example.com/driftgate
    # Only report. Set this to false once you have read the findings.
    observe: true
