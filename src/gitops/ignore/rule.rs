//! One entry of Argo CD's `ignoreDifferences` or of Flux's `ignore`, and the fields that it covers in an object.

use std::time::Duration;

use json_patch::jsonptr::PointerBuf;
use regex_lite::RegexBuilder;
use serde_json::Value;

use super::{jq, labels};
use crate::model::{
    json::Fields,
    object::{Identity, Object},
    path::Path,
    tree::remove,
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct IgnoreRule {
    target: Target,
    pointers: Box<[Box<str>]>,
    jq_paths: Box<[Box<str>]>,
    /// Field managers whose changes do not count.
    managers: Box<[Box<str>]>,
}

/// An empty field fits every object, except for Argo CD's group and kind.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Target {
    /// The group and kind are globs.
    ArgoCd { group: Box<str>, kind: Box<str>, namespace: Box<str>, name: Box<str> },
    /// Regular expressions for the group, version, kind, namespace and name; selectors for labels and annotations.
    Flux { patterns: Box<[Box<str>; 5]>, labels: Box<str>, annotations: Box<str> },
}

/// What an app's rules leave alone in one object.
#[derive(Default)]
pub struct Ignored {
    pointers: Vec<PointerBuf>,
    managers: Vec<Box<str>>,
    /// A rule that may concern the object could not be evaluated, so more may be ignored.
    pub is_incomplete: bool,
    /// How long to wait for jq, where that is longer than a review can.
    patience: Option<Duration>,
}

/// Bounds what a user's regular expression may compile to.
const MAX_REGEX_BYTES: usize = 1 << 16;

impl IgnoreRule {
    /// From an entry of an Application's `ignoreDifferences`.
    pub fn of_argocd(entry: &Value) -> Self {
        Self::of_argocd_kind(&text(&entry["group"]), &text(&entry["kind"]), entry)
    }

    /// From `argocd-cm`, where a key names the group and kind.
    pub fn of_argocd_kind(group: &str, kind: &str, entry: &Value) -> Self {
        Self {
            target: Target::ArgoCd {
                group: group.into(),
                kind: kind.into(),
                namespace: text(&entry["namespace"]),
                name: text(&entry["name"]),
            },
            pointers: texts(&entry["jsonPointers"]),
            jq_paths: texts(&entry["jqPathExpressions"]),
            managers: texts(&entry["managedFieldsManagers"]),
        }
    }

    pub fn of_flux(entry: &Value) -> Self {
        let field = |name: &str| text(&entry["target"][name]);
        let patterns = Box::new(["group", "version", "kind", "namespace", "name"].map(field));
        Self {
            target: Target::Flux { patterns, labels: field("labelSelector"), annotations: field("annotationSelector") },
            pointers: texts(&entry["paths"]),
            jq_paths: Box::default(),
            managers: Box::default(),
        }
    }

    /// For one of Argo CD's rules, which select by an object's identity alone.
    pub fn may_concern(&self, id: &Identity<'_>) -> bool {
        self.selects(id, "", &Object::default()) != Some(false)
    }

    /// `None` if the target cannot be read.
    fn selects(&self, id: &Identity<'_>, version: &str, object: &Object<'_>) -> Option<bool> {
        match &self.target {
            Target::ArgoCd { group, kind, namespace, name } => {
                let is = |wanted: &str, actual| wanted.is_empty() || wanted == actual;
                Some(is(namespace, id.namespace) && is(name, id.name) && glob(kind, id.kind)? && glob(group, id.group)?)
            }
            Target::Flux { patterns, labels, annotations } => {
                for (pattern, actual) in patterns.iter().zip([id.group, version, id.kind, id.namespace, id.name]) {
                    if !pattern.is_empty() && !matches_whole(pattern, actual)? {
                        return Some(false);
                    }
                }
                let selects =
                    |selector, map: &Fields<'_>| labels::selects(selector, |key| map.get(key).map(String::from));
                Some(selects(labels, &object.metadata.labels)? && selects(annotations, &object.metadata.annotations)?)
            }
        }
    }
}

impl Ignored {
    /// For a command, which no write is waiting for.
    pub fn patient() -> Self {
        Self { patience: Some(Duration::from_secs(10)), ..Self::default() }
    }

    /// Adds what `rules` cover in `object`.
    pub fn add(&mut self, rules: &[IgnoreRule], id: &Identity<'_>, version: &str, object: &Object<'_>) {
        for rule in rules {
            let selects = rule.selects(id, version, object);
            self.is_incomplete |= selects.is_none();
            if selects != Some(true) {
                continue;
            }
            self.managers.extend_from_slice(&rule.managers);
            // Both tools pass over a pointer that is not valid.
            self.pointers.extend(rule.pointers.iter().filter_map(|pointer| PointerBuf::parse(&**pointer).ok()));
            if !rule.jq_paths.is_empty() {
                let paths = jq::paths(&rule.jq_paths, object.text, self.patience.unwrap_or(jq::REVIEW_TIME));
                self.is_incomplete |= paths.is_none();
                self.pointers.extend(paths.into_iter().flatten());
            }
        }
    }

    pub fn covers(&self, path: &Path) -> bool {
        let field = path.pointer();
        self.pointers.iter().any(|ignored| field.starts_with(ignored))
    }

    /// Whether a part of the value at `path` is ignored, as when a rule points into an atomic list.
    pub fn covers_part_of(&self, path: &Path) -> bool {
        let field = path.pointer();
        self.pointers.iter().any(|ignored| ignored.starts_with(&field))
    }

    /// The value at `path` in `object`, with the ignored parts of it taken out.
    pub fn without_ignored(&self, path: &Path, object: &Value) -> Option<Value> {
        let field = path.pointer();
        let mut value = object.pointer(field.as_str())?.clone();
        let mut parts: Vec<_> = self.pointers.iter().filter_map(|ignored| ignored.strip_prefix(&field)).collect();
        // Later list items go first, so that the indexes of the others still hold.
        parts.sort_by_cached_key(|part| {
            part.tokens().map(|token| token.decoded().parse::<usize>().ok()).collect::<Vec<_>>()
        });
        parts.dedup();
        for part in parts.iter().rev() {
            remove(&mut value, part);
        }
        Some(value)
    }

    pub fn trusts_somebody(&self) -> bool {
        !self.managers.is_empty()
    }

    pub fn trusts(&self, manager: &str) -> bool {
        self.managers.iter().any(|trusted| **trusted == *manager)
    }
}

fn text(value: &Value) -> Box<str> {
    value.as_str().unwrap_or_default().into()
}

fn texts(list: &Value) -> Box<[Box<str>]> {
    list.as_array().into_iter().flatten().map(text).collect()
}

/// `None` for a glob with sets or alternatives, which are not read.
fn glob(pattern: &str, name: &str) -> Option<bool> {
    match pattern {
        "*" => Some(true),
        _ if pattern.contains(['[', '{', '\\']) => None,
        _ if !pattern.contains(['*', '?']) => Some(pattern == name),
        _ => matches_whole(&regex_lite::escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name),
    }
}

fn matches_whole(pattern: &str, name: &str) -> Option<bool> {
    let regex = RegexBuilder::new(&format!("^(?:{pattern})$")).size_limit(MAX_REGEX_BYTES).build().ok()?;
    Some(regex.is_match(name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ignored(rule: IgnoreRule) -> Ignored {
        let object = Object::parse(r#"{"metadata": {"labels": {"tier": "front"}}, "spec": {"replicas": 1}}"#).unwrap();
        let id = Identity { group: "apps", kind: "Deployment", namespace: "shop", name: "web" };
        let mut ignored = Ignored::default();
        ignored.add(&[rule], &id, "v1", &object);
        ignored
    }

    #[test]
    fn targets_select_as_each_tool_does() {
        let argocd = |mut entry: Value| {
            entry["jsonPointers"] = json!(["/spec"]);
            IgnoreRule::of_argocd(&entry)
        };
        let flux = |target: Value| IgnoreRule::of_flux(&json!({"paths": ["/spec/replicas"], "target": target}));
        for (rule, expected) in [
            (argocd(json!({"group": "apps", "kind": "Deployment"})), Some(true)),
            (argocd(json!({"group": "*", "kind": "Dep*", "name": "web"})), Some(true)),
            (argocd(json!({"kind": "Deployment"})), Some(false)),
            (argocd(json!({"group": "apps", "kind": "Deployment", "name": "w*"})), Some(false)),
            (argocd(json!({"group": "{apps,batch}", "kind": "*"})), None),
            (flux(Value::Null), Some(true)),
            (flux(json!({"kind": "(Deployment|StatefulSet)", "labelSelector": "tier in (front, back)"})), Some(true)),
            (flux(json!({"name": "we"})), Some(false)),
            (flux(json!({"annotationSelector": "tier"})), Some(false)),
            (flux(json!({"kind": "("})), None),
        ] {
            let ignored = ignored(rule.clone());
            let covers = (!ignored.is_incomplete).then(|| ignored.covers(&["spec", "replicas"].into()));
            assert_eq!(covers, expected, "{rule:?}");
        }
    }

    #[test]
    fn a_pointer_covers_whole_segments_only() {
        let ignored = ignored(IgnoreRule::of_flux(&json!({"paths": ["/spec/replica", "/list/0", "/list/2"]})));
        assert!(!ignored.covers(&["spec", "replicas"].into()) && ignored.covers_part_of(&["list"].into()));
        assert_eq!(ignored.without_ignored(&["list"].into(), &json!({"list": [0, 1, 2, 3]})), Some(json!([1, 3])));
        assert_eq!(ignored.without_ignored(&["list"].into(), &json!({"list": [0, 1]})), Some(json!([1])));
    }
}
