# Installs driftgate with Argo CD. Replace the two addresses at example.com with your copy of this repository and with
# the image that you have pushed. It needs no ignoreDifferences.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: driftgate
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/driftgate.git
    targetRevision: main
    path: charts/driftgate
    helm:
      valuesObject:
        image:
          repository: registry.example.com/driftgate
        # Only report. Set this to false once you have read the findings.
        observe: true
  destination:
    server: https://kubernetes.default.svc
    namespace: driftgate
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
