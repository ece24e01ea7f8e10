use serde_json::{Value, json};

use super::{
    Context, Evidence, FieldEdit, Finding, Findings, LastApplied, Manifest, ManifestFinding, Unreadable, Write,
};
use crate::{
    config::RuleId,
    gitops::writer::Writer,
    json::{Token, tokens},
    kinds,
    object::{Identity, Object},
};

page! {
    /// A manifest declares a top-level `status`.
    ///
    /// **Why it matters.** Controllers own `status`, so the live value never matches the one in Git. Argo CD
    /// shows the app OutOfSync wherever it compares status: by default on every kind but CRDs in 2.x, and in 3.x
    /// when `ignoreResourceStatusField` is set to anything but `all`. On a kind with no status subresource, each sync also
    /// overwrites what the controller reported. Flux drops `status` before it applies, except from CRDs.
    ///
    /// ```yaml
    /// kind: CustomResourceDefinition
    /// status:                      # a generator's stub
    ///   acceptedNames: {kind: "", plural: ""}
    ///   conditions: []
    /// ```
    ///
    /// **In the webhook.** The evidence is a last-applied annotation that this write changed, or else status
    /// content from an applier that is no zero value, no default, and not what the object already had. A status
    /// of only `null` and `{}` is none. When the evidence is unclear, as for a custom kind whose CRD is not known
    /// yet, the write is admitted. If the old last-applied declared the same status, the write only gets a warning,
    /// so that an old fault does not block a hotfix. Server-side apply and Helm leave no such record, so their
    /// re-apply of a manifest that still declares status is refused. The webhook has no `fix`: the difference is with Git.
    ///
    /// **In `check` and `fix`.** `fix` removes `status`.
    ///
    /// **Cure.** Remove `status` from the manifest.
}

/// A status is compared as a tree, which can be thirty times the size of its text.
const MAX_STATUS_BYTES: usize = 256 * 1024;

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    let declared = context.manifest.as_ref().and_then(|manifest| declared_status(&manifest.object));
    if declared.is_none() && !content_was_sent(write, context)? && !is_owned_by_applier(write, context) {
        return Ok(Vec::new());
    }
    let old_fault = is_old_fault(write, context, declared);
    Ok(vec![if old_fault { finding().advisory() } else { finding() }])
}

pub fn check(manifest: &Manifest<'_>) -> Vec<ManifestFinding> {
    let declares = manifest.value.get("status").is_some_and(|status| has_content(&status.to_string()));
    declares.then(|| finding().fixed_by(vec![FieldEdit::Remove])).into_iter().collect()
}

fn finding<Edit>() -> Finding<Edit> {
    Finding::new(
        RuleId::StatusInManifest,
        ["status"],
        "the manifest declares status, which controllers own",
        "Remove status from the manifest.",
    )
}

/// The text of a manifest's status, unless it holds only `null` and `{}`. kubectl's own generators
/// print such a status, and it matches every live one.
fn declared_status<'a>(manifest: &Object<'a>) -> Option<&'a str> {
    manifest.fields.raw("status").filter(|status| has_content(status))
}

fn has_content(status: &str) -> bool {
    tokens(status).any(|token| match token {
        Token::Scalar(text) => text != "null",
        token => token == Token::BeginArray,
    })
}

/// Whether the previous apply already declared this status.
fn is_old_fault(write: &Write<'_>, context: &Context<'_>, declared: Option<&str>) -> bool {
    let text = write.old_last_applied();
    let old = text.as_deref().and_then(|text| LastApplied::parse(text, &write.id));
    let Some(before) = old.and_then(|old| declared_status(&old.object)) else {
        return false;
    };
    match declared {
        Some(now) => now == before || matches!((tree(now), tree(before)), (Ok(a), Ok(b)) if a == b),
        // An unchanged annotation: the same manifest is being applied again.
        None => context.manifest.is_none(),
    }
}

/// Server-side apply records exactly what was declared, though not the status of a kind that has the subresource.
fn is_owned_by_applier(write: &Write<'_>, context: &Context<'_>) -> bool {
    write.evidence == Evidence::Stored
        && write.object.metadata.managed_fields.iter().any(|entry| {
            &*entry.operation == "Apply"
                && entry.subresource.is_empty()
                && Writer::of_manager(&entry.manager, &context.config.writers).declares()
                && entry.fields_at(&["status"]).is_some_and(|fields| fields != "{}")
        })
}

/// Whether the object's status holds something that only the applier can have put there.
fn content_was_sent(write: &Write<'_>, context: &Context<'_>) -> Result<bool, Unreadable> {
    if write.writer != Writer::Applier || write.evidence != Evidence::AsSent {
        return Ok(false);
    }
    let old = write.old.and_then(|old| old.fields.raw("status"));
    let Some(status) = write.object.fields.raw("status").filter(|&status| Some(status) != old) else {
        return Ok(false);
    };
    let built_in = server_default(&write.id);
    let defaults = match context.facts.crds.default_statuses(write.id.group, write.id.kind) {
        Some(defaults) => defaults,
        None if kinds::is_built_in(write.id.group) => built_in.as_slice(),
        None => return Ok(false),
    };
    let (mut status, old) = (tree(status)?, old.map(tree).transpose()?);
    if write.id.is("apiextensions.k8s.io", "CustomResourceDefinition") {
        if is_crd_stub(&status, old.as_ref()) {
            return Ok(true);
        }
        // The server's default is a list of the storage version alone.
        if let Some(Value::Array(versions)) = status.get_mut("storedVersions")
            && versions.len() == 1
        {
            versions.clear();
        }
    }
    let known: Vec<&Value> = defaults.iter().chain(&old).collect();
    Ok(is_novel(&status, &known))
}

fn tree(status: &str) -> Result<Value, Unreadable> {
    if status.len() > MAX_STATUS_BYTES {
        return Err(Unreadable("status, which is over 256 KiB"));
    }
    serde_json::from_str(status).map_err(|_| Unreadable("status, which is nested too deeply"))
}

fn server_default(id: &Identity<'_>) -> Option<Value> {
    match (id.group, id.kind) {
        ("", "Namespace") => Some(json!({"phase": "Active"})),
        ("", "PersistentVolume" | "PersistentVolumeClaim") => Some(json!({"phase": "Pending"})),
        _ => None,
    }
}

/// The stub consists of zero values. What gives it away is a list of conditions, where a clean
/// CREATE or PUT has `null`, beside accepted names that it has emptied.
fn is_crd_stub(status: &Value, old: Option<&Value>) -> bool {
    let unnamed = |status: &Value| status["acceptedNames"]["plural"] == "";
    status["conditions"].is_array() && unnamed(status) && !old.is_some_and(unnamed)
}

/// Whether `value` has a part that is no Go zero value and is in none of the `known` values.
fn is_novel(value: &Value, known: &[&Value]) -> bool {
    if known.contains(&value) {
        return false;
    }
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !matches!(text.as_str(), "" | "0" | "0s" | "0001-01-01T00:00:00Z"),
        // A merged list keeps live items beside the applier's, in any order.
        Value::Array(items) => items.iter().any(|item| {
            let mut lists = known.iter().filter_map(|list| list.as_array());
            is_novel(item, &[]) && !lists.any(|list| list.iter().take(256).any(|known| known == item))
        }),
        Value::Object(fields) => fields.iter().any(|(key, field)| {
            let known: Vec<&Value> = known.iter().filter_map(|known| known.get(key)).collect();
            is_novel(field, &known)
        }),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        facts::Crds,
        gitops::writer::Writer::*,
        rules::{
            finding::Handling::{self, *},
            testing::*,
        },
    };

    fn verdict(case: &Case) -> Option<Handling> {
        case.findings(RuleId::StatusInManifest).first().map(|finding| finding.handling)
    }

    fn deployment(status: Value) -> Value {
        object("apps/v1", "Deployment", json!({"status": status}))
    }

    #[test]
    fn content_counts_only_from_an_applier() {
        let sent = deployment(json!({"replicas": 2}));
        assert_eq!(verdict(&Case::create(Applier, &sent)), Some(Enforce));
        for writer in [ArgoCd, Controller, Other] {
            assert_eq!(verdict(&Case::create(writer, &sent)), None);
        }
    }

    #[test]
    fn zero_values_and_live_content_are_no_evidence() {
        let live = deployment(json!({"replicas": 2, "conditions": [{"type": "A"}, {"type": "B"}]}));
        let zeros = deployment(json!({"replicas": 0, "a": {"b": ""}, "c": [], "d": false}));
        let part = deployment(json!({"conditions": [{"type": "B"}]}));
        for sent in [&live, &zeros, &part] {
            assert_eq!(verdict(&Case::update(Applier, &live, sent)), None);
        }
    }

    #[test]
    fn a_custom_kind_needs_its_crd() {
        let widget = |phase| object("example.test/v1", "Widget", json!({"status": {"phase": phase}}));
        assert_eq!(verdict(&Case::create(Applier, &widget("Ready"))), None);
        for (phase, expected) in [("New", None), ("Ready", Some(Enforce))] {
            let mut crds = Crds::default();
            crds.insert("example.test", "Widget", [json!({"phase": "New"})].into());
            let mut case = Case::create(Applier, &widget(phase));
            case.facts.crds = Arc::new(crds);
            assert_eq!(verdict(&case), expected);
        }
    }

    #[test]
    fn last_applied_counts_when_it_changed_and_describes_this_object() {
        let (clean, faulty) = (deployment(json!({})), deployment(json!({"replicas": 0})));
        let live = applied(&faulty, &clean);
        assert_eq!(verdict(&Case::create(ArgoCd, &live)), Some(Enforce));
        assert_eq!(verdict(&Case::update(Applier, &live, &live)), None);
        for other in
            [json!({"kind": "Job"}), json!({"metadata": {"name": "x"}}), json!({"metadata": {"namespace": "x"}})]
        {
            assert_eq!(verdict(&Case::create(Applier, &applied(&merged(&faulty, other), &clean))), None);
        }
    }

    #[test]
    fn an_old_fault_only_warns() {
        let faulty = deployment(json!({"replicas": 7}));
        let live = applied(&faulty, &deployment(json!({"replicas": 1})));
        let hotfix = merged(&faulty, json!({"spec": {"paused": true}}));
        let worse = deployment(json!({"replicas": 8}));
        for (manifest, expected) in [(&faulty, Advise), (&hotfix, Advise), (&worse, Enforce)] {
            assert_eq!(verdict(&Case::update(Applier, &live, &applied(manifest, manifest))), Some(expected));
        }
    }

    #[test]
    fn what_kubectl_generates_is_no_status() {
        let service = object("v1", "Service", json!({"status": {"loadBalancer": {}}}));
        assert_eq!(verdict(&Case::create(Applier, &applied(&service, &service))), None);
    }
}
