use super::{Context, Finding, Findings, Manifest, ManifestFinding, MetadataEdit, Write};
use crate::{
    config::RuleId,
    gitops::{SYNC_OPTIONS, options},
    json::{self, Route, Step, Token, walk},
    object::{ANNOTATION_BYTES, LAST_APPLIED},
};

page! {
    /// A manifest is too large for client-side apply's annotation.
    ///
    /// **Why it matters.** Client-side apply, the default of kubectl and Argo CD, stores the whole manifest in an
    /// annotation, and annotations may total 256 KiB. A large CRD or ConfigMap fails with
    /// `metadata.annotations: Too long`.
    ///
    /// **In the webhook.** `fix` empties the long strings in the annotation, never in the object. It keeps every
    /// key, list item and merge key, which is all that a later apply needs to remove what has left the manifest. If
    /// the keys alone do not fit, the write is refused with the cure. Afterwards `kubectl apply view-last-applied`
    /// shows empty strings, and a later move to server-side apply may need `--force-conflicts`.
    ///
    /// **In `check`.** It is a note that does not fail the run, since how the object is applied is not in the manifest.
    ///
    /// **Cure.** Apply the object server-side (`ServerSideApply=true` in Argo CD).
}

const CURE: &str = "Apply this object server-side (in Argo CD, with the sync option ServerSideApply=true).";

/// Strings up to the first length that makes it fit are kept.
const KEPT_LENGTHS: [usize; 3] = [256, 32, 0];

/// The string fields by which Kubernetes' own kinds merge lists.
const MERGE_KEYS: &[&str] =
    &["name", "type", "key", "ip", "uid", "protocol", "mountPath", "devicePath", "topologyKey", "whenUnsatisfiable"];

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    let annotations = &write.object.metadata.annotations;
    let may_be_over = || write.object.metadata.annotation_bytes_at_most() > ANNOTATION_BYTES;
    let Some(manifest) = context.manifest.as_ref().filter(|_| may_be_over()) else {
        return Ok(Vec::new());
    };
    let others = annotations.iter().filter(|(key, _)| *key != LAST_APPLIED);
    let others: usize = others.map(|(key, raw)| key.len() + json::string(raw).map_or(0, |value| value.len())).sum();
    let room = ANNOTATION_BYTES.checked_sub(others + LAST_APPLIED.len());
    // With no room at all the fault lies elsewhere, and the server's own message is right.
    let Some(room) = room.filter(|&room| manifest.text.len() > room) else {
        return Ok(Vec::new());
    };
    let finding =
        |message| Finding::new(RuleId::OversizedLastApplied, ["metadata", "annotations", LAST_APPLIED], message, CURE);
    let mut attempts = KEPT_LENGTHS.iter().map(|&kept| compact(manifest.text, kept));
    Ok(vec![match attempts.find(|compacted| compacted.len() <= room) {
        Some(compacted) => finding("the last-applied annotation takes metadata.annotations past 256 KiB")
            .fixed_by(vec![MetadataEdit::Annotate(LAST_APPLIED, compacted)]),
        None => finding("the last-applied annotation takes metadata.annotations past 256 KiB, even when compacted")
            .unfixable(),
    }])
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let mut sync_options = options(manifest.annotation(SYNC_OPTIONS).unwrap_or_default());
    if sync_options.any(|option| matches!(option, "ServerSideApply=true" | "Replace=true")) {
        return Vec::new();
    }
    // The other annotations count twice: by themselves, and as part of the manifest.
    let parts = [manifest.value, &manifest.value["metadata"]["annotations"]];
    let bytes: usize = parts.iter().map(|part| serde_json::to_vec(part).map_or(0, |json| json.len())).sum();
    let finding = || {
        Finding::new(
            RuleId::OversizedLastApplied,
            ["metadata"],
            "client-side apply would take metadata.annotations past 256 KiB",
            CURE,
        )
    };
    (bytes + LAST_APPLIED.len() > ANNOTATION_BYTES).then(finding).into_iter().collect()
}

/// `manifest` with every string that is longer than `kept`, and that no later apply needs, emptied.
fn compact(manifest: &str, kept: usize) -> String {
    let (mut compacted, mut copied) = (String::new(), 0);
    walk(manifest, Route::default(), |path, token| {
        if let Token::Scalar(text) = token
            && text.starts_with('"')
            && text.len() - 2 > kept
            && !is_needed(path, text)
        {
            let start = text.as_ptr().addr() - manifest.as_ptr().addr();
            compacted.extend([&manifest[copied..start], "\"\""]);
            copied = start + text.len();
        }
    });
    compacted + &manifest[copied..]
}

fn is_needed(path: &[Step<'_>], text: &str) -> bool {
    let key = |depth: usize| path.get(depth).and_then(Step::key);
    match (key(0), key(1), path) {
        (Some("metadata"), Some("annotations"), _) => text.len() <= KEPT_LENGTHS[0],
        // What identifies the object, and what tells `status-in-manifest` that a fault is old.
        (Some("apiVersion" | "kind" | "metadata" | "status"), ..) => true,
        // An item of a list of strings is its own merge key.
        (.., [.., parent, last]) => last.key().is_none_or(|key| parent.key().is_none() && MERGE_KEYS.contains(&key)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{gitops::writer::Writer::Applier, rules::testing::*};

    #[test]
    fn keeps_keys_merge_keys_and_list_items() {
        let manifest = |value: &str| {
            json!({
                "kind": "Pod", "metadata": {"name": "web", "annotations": {"a": "short"}}, "data": {"name": value},
                "spec": {"env": [{"name": "A", "value": value}], "ports": [{"port": 80}], "finalizers": ["x"], "é\"": value},
            })
        };
        assert_eq!(compact(&manifest("é\\\"").to_string(), 0), manifest("").to_string());
    }

    #[test]
    fn acts_from_the_first_byte_past_the_limit() {
        let sized = |length| {
            let manifest = object("v1", "ConfigMap", json!({"data": {"big": "x".repeat(length), "small": "kept"}}));
            applied(&manifest, &manifest)
        };
        let stored = |object: &Value| object["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap().to_owned();
        let fits = ANNOTATION_BYTES - LAST_APPLIED.len() - stored(&sized(0)).len();
        assert!(Case::create(Applier, &sized(fits)).findings(RuleId::OversizedLastApplied).is_empty());
        let fixed = Case::create(Applier, &sized(fits + 1)).fixed(RuleId::OversizedLastApplied);
        assert_eq!((stored(&fixed), &fixed["data"]), (stored(&sized(0)), &sized(fits + 1)["data"]));
    }
}
