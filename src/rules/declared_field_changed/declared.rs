//! Which fields a GitOps tool has declared, and which of those a write takes from it.

use serde_json::Value;

use crate::{
    gitops::{Context, tool::conventions, writer::is_argocd_controller},
    model::{
        app::Tool,
        defaults::is_server_default,
        field_set::{self, TakenField},
        object::{LAST_APPLIED, ManagedFields, Object},
        path::Segment,
    },
    rules::contract::Subject,
};

/// A tool's `managedFields` entry in the old object, which the write has changed or removed.
pub struct Declaration<'a> {
    pub tool: Tool,
    entry: &'a ManagedFields<'a>,
    previous: &'a Object<'a>,
}

/// A real object has a handful of entries. The bound keeps an absurd one from costing quadratic time.
const MAX_ENTRIES: usize = 64;

/// This only compares text, since most writes take nothing from any tool.
pub fn touched_by<'a>(subject: &Subject<'_>, previous: &'a Object<'a>, context: &Context<'_>) -> Vec<Declaration<'a>> {
    let new_entries = &subject.object.metadata.managed_fields;
    let is_unchanged = |entry: &ManagedFields<'_>| {
        new_entries.iter().any(|new| new.manager == entry.manager && new.fields == entry.fields)
    };
    let entries =
        previous.metadata.managed_fields.iter().take(MAX_ENTRIES).filter(|entry| entry.subresource.is_empty());
    let declarations =
        entries.filter_map(|entry| Some(Declaration { tool: tool_of(entry, previous, context)?, entry, previous }));
    declarations.filter(|declaration| !is_unchanged(declaration.entry)).collect()
}

fn tool_of(entry: &ManagedFields<'_>, object: &Object<'_>, context: &Context<'_>) -> Option<Tool> {
    let mut tools = [Tool::ArgoCd, Tool::FluxKustomization, Tool::FluxHelmRelease].into_iter();
    // Argo CD names no field manager for Replace and for RBAC, but neither does it for what it writes on Applications.
    let is_argocds_replace = || {
        is_argocd_controller(&entry.manager, &context.settings.writers)
            && context
                .markers(&object.metadata)
                .iter()
                .any(|marker| entry.fields_at(&["metadata", marker.map.field(), &marker.key]).is_some())
    };
    tools
        .find(|tool| conventions(*tool).field_manager == entry.manager)
        .or_else(|| is_argocds_replace().then_some(Tool::ArgoCd))
}

/// The field manager of this write. If the client named none, the server has derived one from its user agent.
pub fn manager_of_write<'a>(subject: &Subject<'a>, previous: &Object<'_>) -> &'a str {
    let named = subject.write.map_or("", |write| write.field_manager);
    let has_gained = |entry: &&ManagedFields<'_>| {
        let mut before = previous.metadata.managed_fields.iter().filter(|old| old.manager == entry.manager);
        !before.any(|old| old.time == entry.time && old.fields.len() >= entry.fields.len())
    };
    let derived = || subject.object.metadata.managed_fields.iter().take(MAX_ENTRIES).find(has_gained);
    if named.is_empty() { derived().map_or("", |entry| &entry.manager) } else { named }
}

impl Declaration<'_> {
    /// The declared fields that the write changes or removes, and whether Git certainly declares them.
    pub fn taken_fields<'v>(
        &self,
        subject: &Subject<'_>,
        old: &'v Value,
        new: &'v Value,
    ) -> (Vec<TakenField<'v>>, bool) {
        let parse = |entry: &ManagedFields<'_>| serde_json::from_str::<Value>(entry.fields).unwrap_or_default();
        let new_entries = subject.object.metadata.managed_fields.iter().take(MAX_ENTRIES);
        let new_sets: Vec<Value> = new_entries.filter(|entry| entry.manager == self.entry.manager).map(parse).collect();
        let new_sets: Vec<&Value> = new_sets.iter().collect();
        // Server-side apply records exactly what was declared. Any other write records defaults too.
        let is_exact = self.entry.operation == "Apply";
        let manifest = if is_exact || self.tool != Tool::ArgoCd { None } else { self.last_applied(subject) };

        let mut fields = field_set::taken_fields((&parse(self.entry), &new_sets), (old, new), manifest.as_ref());
        let are_certain = is_exact || manifest.is_some();
        fields.retain(|field| can_drift(&field.path.0) && (are_certain || !may_be_default(field)));
        (fields, are_certain)
    }

    fn last_applied(&self, subject: &Subject<'_>) -> Option<Value> {
        let text = self.previous.metadata.annotation(LAST_APPLIED)?;
        let mut manifest: Value = serde_json::from_str(Object::from_last_applied(&text, &subject.id)?.text).ok()?;
        // The server moves a Secret's `stringData` into `data`.
        if subject.id.is("", "Secret")
            && let Some(strings) = manifest.get("stringData").cloned()
        {
            json_patch::merge(&mut manifest, &serde_json::json!({"data": strings}));
        }
        Some(manifest)
    }
}

fn may_be_default(field: &TakenField<'_>) -> bool {
    matches!((field.path.0.last(), field.old_value), (Some(Segment::Key(name)), Some(value)) if is_server_default(name, value))
}

/// Whether the tools compare this field at all.
fn can_drift(path: &[Segment]) -> bool {
    let key = |depth: usize| match path.get(depth) {
        Some(Segment::Key(key)) => key.as_str(),
        _ => "",
    };
    match (key(0), key(1), key(2)) {
        ("status", ..) | ("metadata", "annotations", LAST_APPLIED) => false,
        ("metadata", map, key) => matches!(map, "labels" | "annotations") && !key.is_empty(),
        _ => true,
    }
}
