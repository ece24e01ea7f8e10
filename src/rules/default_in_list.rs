use serde_json::{Value, json};

use super::{FieldEdit, Finding, Manifest, ManifestFinding};
use crate::{config::RuleId, path::Path};

page! {
    /// The server fills in a default inside an atomic list.
    ///
    /// **Why it matters.** Server-side apply treats most lists as one value, so an item with a default filled in
    /// differs from the declared item. Argo CD with `ServerSideApply=true` and no server-side diff shows the object
    /// OutOfSync for good. A webhook cannot tell a defaulted value from a declared one.
    ///
    /// **In `check` and `fix`.** Defaults come from the CRD's schema, at any depth. `apiVersion` and `kind` of a
    /// StatefulSet's claim templates count too. `fix` declares them. Argo CD 2.14 also expects a
    /// `creationTimestamp: null` in a claim template, which Kubernetes 1.34 omits; no manifest can cure that.
    ///
    /// **Cure.** Declare the default, or see `server-side-apply-diff`.
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let mut findings = Vec::new();
    manifest.each_object(|place| {
        let absent = place.schema.properties.keys().filter(|name| !place.fields.contains_key(*name));
        for name in place.fields.keys().chain(absent).filter(|name| place.in_atomic_list && !place.is_reserved(name)) {
            let default = place.schema.field(name).and_then(|schema| schema.default_for(place.fields.get(name)));
            findings.extend(default.map(|default| finding(place.path.join(name.as_str()), default)));
        }
    });
    if manifest.id.is("apps", "StatefulSet") {
        let templates = manifest.value["spec"]["volumeClaimTemplates"].as_array().into_iter().flatten();
        for (index, template) in templates.enumerate().filter(|(_, template)| template.is_object()) {
            for (name, default) in [("apiVersion", "v1"), ("kind", "PersistentVolumeClaim")] {
                if template[name].is_null() {
                    findings.push(finding(
                        Path::from(["spec", "volumeClaimTemplates"]).join(index).join(name),
                        json!(default),
                    ));
                }
            }
        }
    }
    findings
}

fn finding(path: Path, default: Value) -> ManifestFinding {
    let message = format!("the server fills in {path} inside an atomic list");
    let cure = format!("Declare it as {}.", crate::text::inline(&default.to_string()));
    Finding::new(RuleId::DefaultInList, path, message, cure).fixed_by(vec![FieldEdit::Set(default)])
}
