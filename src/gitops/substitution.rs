//! Flux's `spec.postBuild`, which replaces `${NAME}` in a Kustomization's manifests.

use serde_json::Value;

use super::status::AppState;
use crate::model::{compare::each_value, keyed_path::KeyedPath, tree::is_empty};

const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// What could not be replaced in one field.
#[derive(Debug, PartialEq)]
pub enum Gap {
    /// No variable has this name.
    Unset(String),
    /// The value is in a ConfigMap or Secret, or the expression is more than a name with a default.
    Unknown,
}

/// Replaces what the Kustomization itself defines. Returns the fields in which there is more.
pub fn substitute(app: &AppState, manifest: &mut Value) -> Vec<(KeyedPath, Gap)> {
    let settings = &app.spec()["postBuild"];
    let is_off = ["labels", "annotations"].iter().any(|map| manifest["metadata"][map][SWITCH] == "disabled");
    if is_off || is_empty(settings) {
        return Vec::new();
    }
    let mut fields = Vec::new();
    each_value(manifest, &mut |path, value| {
        if let Some(text) = value.as_str().filter(|text| text.contains("${")) {
            fields.push((path.clone(), path.locate(manifest).pointer(), replace(text, settings)));
        }
    });
    let mut gaps = Vec::new();
    for (path, pointer, (replaced, gap)) in fields {
        if let Some(value) = manifest.pointer_mut(pointer.as_str()) {
            // Flux replaces in the YAML text, so a variable that stands alone can become a number or a boolean.
            let scalar =
                serde_json::from_str::<Value>(&replaced).ok().filter(|value| value.is_number() || value.is_boolean());
            *value = scalar.unwrap_or(Value::String(replaced));
        }
        gaps.extend(gap.map(|gap| (path, gap)));
    }
    gaps
}

fn replace(mut text: &str, settings: &Value) -> (String, Option<Gap>) {
    let has_other_sources = !is_empty(&settings["substituteFrom"]);
    let mut replaced = String::new();
    let mut gap = None;
    while let Some((before, rest)) = text.split_once("${") {
        let Some((expression, after)) = rest.split_once('}') else { break };
        text = after;
        if let Some(before) = before.strip_suffix('$') {
            replaced += &format!("{before}${{{expression}}}");
            continue;
        }
        replaced += before;
        let name_length = expression.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(expression.len());
        let (name, operation) = expression.split_at(name_length);
        let default = [":=", ":-", "="].into_iter().find_map(|operator| operation.strip_prefix(operator));
        match (settings["substitute"][name].as_str(), default) {
            _ if !operation.is_empty() && default.is_none() => gap = Some(Gap::Unknown),
            (Some(""), Some(default)) => replaced += default,
            (Some(value), _) => replaced += value,
            (None, _) if has_other_sources => gap = Some(Gap::Unknown),
            (None, Some(default)) => replaced += default,
            (None, None) => gap = gap.or(Some(Gap::Unset(name.to_owned()))),
        }
    }
    (replaced + text, gap)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn replaces_names_and_defaults_and_keeps_what_is_escaped() {
        let settings = json!({"substitute": {"A": "1"}});
        assert_eq!(replace("${A} ${B:=2} $${A} $A ${", &settings), ("1 2 ${A} $A ${".to_owned(), None));
        assert_eq!(replace("${B}", &settings), (String::new(), Some(Gap::Unset("B".to_owned()))));
        assert_eq!(replace("${A/1/2}", &settings).1, Some(Gap::Unknown));
        assert_eq!(replace("${B:=2}", &json!({"substituteFrom": [{"name": "vars"}]})).1, Some(Gap::Unknown));
    }
}
