- id: driftgate-check
  name: driftgate check
  description: Find GitOps drift in Kubernetes manifests
  entry: driftgate check
  language: rust
  types: [yaml]
  # Helm's templates must be rendered first.
  exclude: (^|/)templates/
  # A CRD in one file tells the schema of objects in another.
  require_serial: true
- id: driftgate-fix
  name: driftgate fix
  description: Correct what would drift in Kubernetes manifests
  entry: driftgate fix
  language: rust
  types: [yaml]
  exclude: (^|/)templates/
  require_serial: true
