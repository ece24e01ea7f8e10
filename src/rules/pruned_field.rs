use std::cell::LazyCell;

use foldhash::{HashSet, HashSetExt};

use super::{Context, Finding, Findings, LastApplied, Manifest, ManifestFinding, Write};
use crate::{
    config::RuleId,
    json::{Route, Step, Token, walk},
    object::{METADATA_FIELDS, group_version},
    path::Path,
};

page! {
    /// A manifest declares a field that the server drops.
    ///
    /// **Why it matters.** The server discards a field that the kind's schema lacks: a typo, a wrong indentation, or
    /// a field of a newer CRD than the one installed. The setting has no effect, and Argo CD shows the difference
    /// for good.
    ///
    /// **In the webhook.** The rule compares a last-applied annotation that this write changed with the object, so
    /// it sees client-side apply only; server-side apply refuses unknown fields by itself. Zero values, which the
    /// server merely omits, are no finding. A field in a list counts only if no item has kept it. At most five
    /// fields are named, new ones first. One that the previous apply declared too gets no more than a warning.
    ///
    /// **In `check`.** A custom resource is compared with its CRD's schema. There is no fix.
    ///
    /// **Cure.** Correct or remove the field, or install a CRD that has it.
}

const MAX_FINDINGS: usize = 5;

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    // Another version of the kind has other fields.
    let is_of_this_version = |manifest: &&LastApplied<'_>| {
        manifest
            .object
            .fields
            .get("apiVersion")
            .is_some_and(|api_version| group_version(&api_version).1 == write.version)
    };
    let Some(manifest) = context.manifest.as_ref().filter(is_of_this_version) else {
        return Ok(Vec::new());
    };
    let kept = kept_routes(write);
    let is_kept = |step: &Step<'_>| kept.contains(&step.route);
    // A field that the previous apply declared too must not block a hotfix.
    let declared_before = LazyCell::new(|| {
        let mut routes = HashSet::new();
        add_routes(&mut routes, &write.old_last_applied().unwrap_or_default(), Route::default());
        routes
    });
    let mut reported = HashSet::new();
    let mut new_faults = Vec::new();
    let mut old_faults = Vec::new();
    walk(manifest.text, Route::default(), |path, token| {
        if let Token::Scalar(value) = token
            && !matches!(value, "null" | "false" | "0" | "\"\"")
            && new_faults.len() < MAX_FINDINGS
            && path.last().is_some_and(|leaf| !is_kept(leaf))
            && let Some(dropped) = path.get(..=path.partition_point(is_kept))
            && let Some(last) = dropped.last()
            && is_judged(dropped, write)
            && reported.insert(last.route)
        {
            if !declared_before.contains(&last.route) {
                new_faults.push(finding(dropped.into()));
            } else if old_faults.len() < MAX_FINDINGS {
                old_faults.push(finding(dropped.into()).advisory());
            }
        }
    });
    Ok(new_faults.into_iter().chain(old_faults).take(MAX_FINDINGS).collect())
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let metadata = manifest.value["metadata"].as_object().filter(|_| manifest.schema.is_some()).into_iter().flatten();
    let unknown = metadata.filter(|(name, value)| !value.is_null() && !METADATA_FIELDS.contains(&name.as_str()));
    let mut findings: Vec<_> = unknown.map(|(name, _)| finding(["metadata", name].into())).collect();
    manifest.each_object(|place| {
        if place.schema.prunes() && !place.is_preserved {
            let fields = place.fields.iter().filter(|(name, value)| !value.is_null() && !place.is_reserved(name));
            let unknown = fields.filter(|(name, _)| place.schema.field(name).is_none());
            findings.extend(unknown.map(|(name, _)| finding(place.path.join(name.as_str()))));
        }
    });
    findings
}

fn finding<E>(path: Path) -> Finding<E> {
    let message = format!("the manifest declares {path}, which the server drops");
    Finding::new(RuleId::PrunedField, path, message, "Correct or remove the field, or install a CRD that has it.")
}

/// The route of every key that the object has.
fn kept_routes(write: &Write<'_>) -> HashSet<Route> {
    let mut kept = HashSet::with_capacity(100);
    kept.insert(Route::default().to("metadata"));
    for (key, value) in write.object.fields.iter().filter(|(key, _)| *key != "status") {
        let root = Route::default().to(key);
        kept.insert(root);
        add_routes(&mut kept, value, root);
    }
    kept
}

fn add_routes(routes: &mut HashSet<Route>, json: &str, root: Route) {
    walk(json, root, |path, token| {
        if let (Token::Key(_), Some(step)) = (token, path.last()) {
            routes.insert(step.route);
        }
    });
}

fn is_judged(dropped: &[Step<'_>], write: &Write<'_>) -> bool {
    let [first, last] = [dropped.first(), dropped.last()].map(|step| step.and_then(Step::key).unwrap_or_default());
    match (first, last) {
        // The items of a list come without their type.
        ("status" | "apiVersion" | "kind", _) => false,
        // The server moves it into `data`.
        ("stringData", _) => !write.id.is("", "Secret"),
        ("metadata", field) => !METADATA_FIELDS.contains(&field),
        // `$patch` and its like are instructions, not fields.
        (_, field) => !field.starts_with('$'),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{gitops::writer::Writer::Applier, rules::testing::*};

    fn dropped(kind: &str, declared: Value, kept: Value) -> Vec<String> {
        let live = applied(&object("v1", kind, declared), &object("v1", kind, kept));
        Case::create(Applier, &live)
            .findings(RuleId::PrunedField)
            .iter()
            .map(|finding| finding.path.to_string())
            .collect()
    }

    #[test]
    fn names_the_outermost_dropped_field_once() {
        let declared = json!({
            "metadata": {"lables": {"a": "b"}, "labels": {"a": "b"}},
            "spec": {"items": [[], {"a": 1}, {"a": 1, "typo": {"x": 1, "y": [2]}}]}, "extra": true,
        });
        let kept = json!({"spec": {"items": [[], {"a": 1}, {"a": 1}]}});
        assert_eq!(dropped("Pod", declared, kept), ["metadata.lables", "spec.items[2].typo", "extra"]);
    }

    #[test]
    fn old_faults_do_not_hide_a_new_one() {
        let live = |count: usize| {
            let spec: Value = (0..count).map(|index| (format!("typo{index}"), 1)).collect();
            applied(&object("v1", "Pod", json!({"spec": spec})), &object("v1", "Pod", json!({"spec": {}})))
        };
        let findings = Case::update(Applier, &live(5), &live(6)).findings(RuleId::PrunedField);
        let enforced = findings.iter().filter(|finding| finding.handling == crate::rules::Handling::Enforce);
        assert_eq!(enforced.map(|finding| finding.path.to_string()).collect::<Vec<_>>(), ["spec.typo5"]);
        assert_eq!(findings.len(), MAX_FINDINGS);
    }

    #[test]
    fn zero_values_moved_items_and_write_only_fields_are_no_finding() {
        let zeros = json!({"a": 0, "b": "", "c": false, "d": {"e": []}, "$patch": "replace"});
        let declared = json!({"spec": merged(&zeros, json!({"list": [{"x": 1}, {"y": 1}]})), "stringData": {"k": "v"}, "status": {"z": 1}});
        let kept = json!({"spec": {"list": [{"injected": 1}, {"y": 1}, {"x": 1}]}});
        assert_eq!(dropped("Secret", declared, kept), [""; 0]);
    }
}
