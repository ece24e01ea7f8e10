use super::{FieldEdit, Finding, Manifest, ManifestFinding};
use crate::{config::RuleId, object::LAST_APPLIED, path::Path};

page! {
    /// A manifest has metadata that only the cluster may set.
    ///
    /// **Why it matters.** `kubectl get -o yaml` leaves these fields in an export. With any tool, a stale
    /// `resourceVersion` or `uid` makes an apply fail, `managedFields` makes a server-side apply fail, and the others
    /// differ from the live object as soon as it changes.
    ///
    /// **In `check` and `fix`.** The rule covers `uid`, `resourceVersion`, `generation`, `creationTimestamp`,
    /// `deletionTimestamp`, `deletionGracePeriodSeconds`, `selfLink` and `managedFields`, and the annotations for
    /// last-applied and a Deployment's revision. A `null`, as generators write, is harmless. `fix` removes the rest.
    ///
    /// **Cure.** Remove the field.
}

const FIELDS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "managedFields",
];
const ANNOTATIONS: [&str; 2] = [LAST_APPLIED, "deployment.kubernetes.io/revision"];

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let metadata = &manifest.value["metadata"];
    let mut paths: Vec<Path> =
        FIELDS.into_iter().filter(|name| !metadata[name].is_null()).map(|name| ["metadata", name].into()).collect();
    if let Some(annotations) = metadata["annotations"].as_object() {
        let owned: Vec<_> = ANNOTATIONS.into_iter().filter(|key| annotations.contains_key(*key)).collect();
        if !owned.is_empty() && owned.len() == annotations.len() {
            paths.push(["metadata", "annotations"].into());
        } else {
            paths.extend(owned.into_iter().map(|key| ["metadata", "annotations", key].into()));
        }
    }
    let finding = |path: Path| {
        let message = format!("{path} holds what the cluster sets by itself");
        Finding::new(RuleId::ServerOwnedMetadata, path, message, "Remove it.").fixed_by(vec![FieldEdit::Remove])
    };
    paths.into_iter().map(finding).collect()
}
