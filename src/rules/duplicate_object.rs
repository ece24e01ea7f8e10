use super::{Finding, Manifest, ManifestFinding};
use crate::config::RuleId;

page! {
    /// One object is declared twice.
    ///
    /// **Why it matters.** kubectl and Argo CD keep only the last declaration, Argo CD with a
    /// `RepeatedResourceWarning`. Kustomize, and so Flux, refuse to build.
    ///
    /// **In `check`.** Objects are the same if group, kind, namespace and name are. Hooks, which may share a name,
    /// do not count. There is no fix.
    ///
    /// **Cure.** Within one app, keep one declaration. If two apps declare the object, removing either can get it
    /// pruned: follow the steps under `two-owners`.
}

const HOOKS: [&str; 2] = ["helm.sh/hook", "argocd.argoproj.io/hook"];

/// Whether an object with these annotations can be another's duplicate.
pub fn can_collide(annotations: &serde_json::Value) -> bool {
    HOOKS.iter().all(|hook| annotations[hook].is_null())
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let finding = manifest.earlier.as_ref().map(|earlier| {
        let message = format!("metadata.name repeats an object that is declared at {earlier}");
        Finding::new(
            RuleId::DuplicateObject,
            ["metadata", "name"],
            message,
            "If one app deploys both, keep one of them; if two apps do, see `driftgate explain two-owners` first.",
        )
    });
    finding.into_iter().collect()
}
