//! The names that Flux writes under.

pub const KUSTOMIZE_MANAGER: &str = "kustomize-controller";
pub const HELM_MANAGER: &str = "helm-controller";

/// The groups and kinds by which Flux declares an app.
pub const KINDS: [(&str, &str); 2] =
    [("kustomize.toolkit.fluxcd.io", "Kustomization"), ("helm.toolkit.fluxcd.io", "HelmRelease")];

/// As a label or an annotation, this lets Flux delete and re-create an object that it cannot update.
pub const FORCE: &str = "kustomize.toolkit.fluxcd.io/force";

pub const KUSTOMIZATION_NAME: &str = "kustomize.toolkit.fluxcd.io/name";
pub const KUSTOMIZATION_NAMESPACE: &str = "kustomize.toolkit.fluxcd.io/namespace";
pub const RELEASE_NAME: &str = "helm.toolkit.fluxcd.io/name";
pub const RELEASE_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";
