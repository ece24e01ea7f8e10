//! Whether the manifest behind a write declares a status. The server and the tools add status of their own, so most
//! of this file tells those apart.

use serde_json::{Value, json};

use crate::{
    gitops::writer::Writer,
    json::{Token, tokens},
    kinds,
    object::{Identity, Object},
    rules::{Context, Evidence, LastApplied, Unreadable, Write},
};

/// A status is compared as a tree, which can be thirty times the size of its text.
const MAX_STATUS_BYTES: usize = 256 * 1024;

/// A status that the manifest declares.
pub struct Declared {
    pub source: Source,
    /// It is the empty status that generators print on a CRD.
    pub is_stub: bool,
    /// The previous apply declared the same.
    pub is_repeat: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    LastApplied,
    /// Inferred from the status of the object that was sent.
    Object,
    ManagedFields,
}

pub fn find(write: &Write<'_>, context: &Context<'_>) -> Result<Option<Declared>, Unreadable> {
    let in_last_applied = context.manifest.as_ref().and_then(|manifest| declared_status(&manifest.object));
    let (source, is_stub) = if let Some(text) = in_last_applied {
        // A status that is too large to compare is certainly no stub.
        let status = tree(text).ok();
        let is_stub = write.id.is_crd() && status.as_ref().is_some_and(|status| !is_novel(status, &[]));
        if !is_stub && is_argocds_copy(status.as_ref(), Source::LastApplied, write, context) {
            return Ok(None);
        }
        (Source::LastApplied, is_stub)
    } else if let Some(is_stub) = sent_in_object(write, context)? {
        (Source::Object, is_stub)
    } else if is_owned_by_applier(write, context) {
        (Source::ManagedFields, false)
    } else {
        return Ok(None);
    };
    Ok(Some(Declared { source, is_stub, is_repeat: is_old_fault(write, context, in_last_applied) }))
}

/// The text of a manifest's status, unless it holds only `null` and `{}`. kubectl's own generators
/// print such a status, and it matches every live one.
fn declared_status<'a>(manifest: &Object<'a>) -> Option<&'a str> {
    manifest.fields.raw("status").filter(|status| has_content(status))
}

pub fn has_content(status: &str) -> bool {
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

/// If the object's status holds something that only the applier can have put there: whether that is a stub.
fn sent_in_object(write: &Write<'_>, context: &Context<'_>) -> Result<Option<bool>, Unreadable> {
    let shows_whole_manifest = context.manifest.is_some() && write.is_client_side_apply();
    if write.writer != Writer::Applier || write.evidence != Evidence::AsSent || shows_whole_manifest {
        return Ok(None);
    }
    let old = write.old.and_then(|old| old.fields.raw("status"));
    let Some(status) = write.object.fields.raw("status").filter(|&status| Some(status) != old) else {
        return Ok(None);
    };
    let built_in = server_default(&write.id);
    let defaults = match context.facts.crds.default_statuses(write.id.group, write.id.kind) {
        Some(defaults) => defaults,
        None if kinds::is_built_in(write.id.group) => built_in.as_slice(),
        None => return Ok(None),
    };
    let mut status = tree(status)?;
    let old = old.map(tree).transpose()?;
    // The server's default for a CRD is a list of the storage version alone.
    if write.id.is_crd()
        && let Some(Value::Array(versions)) = status.get_mut("storedVersions")
        && versions.len() == 1
    {
        versions.clear();
    }
    let known: Vec<&Value> = defaults.iter().chain(&old).collect();
    if is_novel(&status, &known) {
        return Ok((!is_argocds_copy(Some(&status), Source::Object, write, context)).then_some(false));
    }
    Ok((write.id.is_crd() && is_crd_stub(&status, old.as_ref())).then_some(true))
}

/// With `RespectIgnoreDifferences=true`, many Argo CD releases copy the live status into what they apply. A controller
/// may have changed the live one since, so the copy need not be equal.
fn is_argocds_copy(sent: Option<&Value>, source: Source, write: &Write<'_>, context: &Context<'_>) -> bool {
    let live = if write.evidence == Evidence::Stored { Some(write.object) } else { write.old };
    let Some(live) = live.filter(|_| write.is_by_argocd()) else {
        return false;
    };
    let respects_ignores = context.argocd_app(write).and_then(|app| context.facts.argocd.respects_ignores(&app));
    if respects_ignores == Some(true) {
        return true;
    }
    let Some(live) = live.fields.raw("status") else {
        return false;
    };
    // Only a controller writes a status that is too large to compare.
    let (Some(sent), Ok(live)) = (sent, tree(live)) else {
        return true;
    };
    if respects_ignores == Some(false) {
        // The option can also be given for a single sync, which the watch may not have seen yet.
        return *sent == live && write.evidence != Evidence::Stored;
    }
    resembles(sent, &live, source)
}

/// Whether `sent` could be an earlier state of `live`. This decides where Argo CD runs in another cluster.
fn resembles(sent: &Value, live: &Value, source: Source) -> bool {
    let mut live_fields = live.as_object().into_iter().flatten();
    if source == Source::Object {
        // Server-side apply has merged the two, so only the fields that differ tell anything.
        return live_fields.any(|(key, value)| sent.get(key).is_some_and(|sent| sent != value));
    }
    // A copy is whole, while people declare a field or two.
    let is_partial = live.get("observedGeneration").is_some() && sent.get("observedGeneration").is_none();
    !is_partial && live_fields.any(|(key, _)| sent.get(key).is_some())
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
