//! A write by the GitOps tool: held fields are put back into it, unless Git has moved on or the hold has ended.

use serde_json::json;

use super::{HoldOutcome, changes, edits, versions::HeldObject};
use crate::{
    gitops::{
        holds::{FieldOrigin, KeptField},
        ignore::Ignored,
        writer::ARGOCD_APPLIER,
    },
    model::{
        app::Tool,
        held_fields::HeldFields,
        history::{HoldTerms, WriteOutcome},
        keyed_path::KeyedPath,
    },
};

/// What the tool's write means for one field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FieldVerdict {
    /// It leaves the field as it is.
    Untouched,
    /// It sets the value that Git had before the hand edit.
    Reverted,
    /// Git has another value now, which may be the held one.
    NewInGit,
    /// Git no longer declares it, and the apply leaves it only because a person has taken it over.
    DroppedFromGit,
}

pub fn review(mut object: HeldObject<'_>) -> HoldOutcome {
    if !object.has_record && !object.brings_a_record() {
        return HoldOutcome::default();
    }
    match object.in_force() {
        Some(terms) => keep_fields(&mut object, terms),
        None => clean_up(&mut object),
    }
    object.store();
    if object.result != *object.sent {
        spare_an_empty_write(&mut object);
    }
    object.finish()
}

/// Whether the write comes from the whole manifest. Otherwise it is a patch, which says nothing of the other fields.
fn is_whole_manifest(object: &HeldObject<'_>) -> bool {
    object.write.field_manager == ARGOCD_APPLIER || object.is_record_gone()
}

/// For a write of the whole manifest.
fn declares(object: &HeldObject<'_>, field: &KeptField, holders: &HeldFields<'_>) -> bool {
    let path = field.path();
    // Argo CD names no field manager for Replace, after which the object has nothing but the manifest.
    let is_replaced = object.write.field_manager.is_empty() && path.get(&object.sent).is_some();
    is_replaced
        || is_applied_server_side(object, field, holders)
        || object.is_in_manifest(&path, &object.last_applied[1], &object.sent)
}

fn is_applied_server_side(object: &HeldObject<'_>, field: &KeptField, holders: &HeldFields<'_>) -> bool {
    let path = field.path();
    let holders = if field.atomic { holders.holders(&path) } else { holders.own_holders(&path) };
    holders.iter().any(|holder| holder.is_apply && object.is_tools(holder))
}

/// A client-side apply reads the object, and then patches what differed. It leaves a field that was edited in between,
/// though Git still has the old value.
fn is_missed_by_the_patch(object: &HeldObject<'_>, field: &KeptField, holders: &HeldFields<'_>) -> bool {
    let path = field.path();
    let [before, now] = object.last_applied.each_ref().map(|manifest| path.get(manifest));
    now.is_some() && now == before && now != path.get(&object.sent) && !is_applied_server_side(object, field, holders)
}

fn verdict(object: &HeldObject<'_>, field: &KeptField, holders: &HeldFields<'_>) -> FieldVerdict {
    let path = field.path();
    if path.get(&object.sent) != path.get(&object.live) {
        let is_reverted = object.digest(&path, &object.sent) == field.git && edits::has_place_for(&object.sent, &path);
        return if is_reverted { FieldVerdict::Reverted } else { FieldVerdict::NewInGit };
    }
    match field.origin {
        _ if !is_whole_manifest(object) || is_missed_by_the_patch(object, field, holders) => FieldVerdict::Untouched,
        _ if declares(object, field, holders) => FieldVerdict::NewInGit,
        FieldOrigin::Git => FieldVerdict::DroppedFromGit,
        FieldOrigin::Nobody | FieldOrigin::Other => FieldVerdict::Untouched,
    }
}

/// A Kustomization leaves out of its apply what it is told to ignore, though Git still declares that.
fn left_out(object: &HeldObject<'_>) -> Ignored {
    let Some(applier) = object.applier.as_ref().filter(|applier| applier.tool == Tool::FluxKustomization) else {
        return Ignored::default();
    };
    let mut ignored = Ignored::default();
    match applier.app.as_ref().and_then(|app| object.context.model_of(app)) {
        Some(app) => ignored = app.ignored_in(&object.subject.id, object.subject.version, object.previous),
        None => ignored.is_incomplete = true,
    }
    ignored
}

fn keep_fields(object: &mut HeldObject<'_>, terms: HoldTerms) {
    let (before, after) = (HeldFields::of(&object.live), HeldFields::of(&object.sent));
    let (held, mut unchanged): (Vec<_>, Vec<_>) =
        object.record.fields.iter().cloned().partition(|field| object.is_held(field, &before));
    let verdicts: Vec<_> = held.iter().map(|field| (field.path(), verdict(object, field, &after))).collect();
    // A field may have been removed to make way for one beside it, as `value` for `valueFrom`. If only one of the two
    // were still held, the server would refuse Git's change.
    let is_back = |(path, verdict): &&(KeyedPath, FieldVerdict)| {
        *verdict == FieldVerdict::NewInGit && path.get(&object.live).is_none() && !path.is_item() && path.0.len() > 2
    };
    let parents = verdicts.iter().filter(is_back).map(|(path, _)| path.parent());
    let given_up: Vec<_> = parents.filter(|parent| !changes::is_string_map(parent)).collect();

    let ignored =
        verdicts.iter().any(|(_, verdict)| *verdict == FieldVerdict::DroppedFromGit).then(|| left_out(object));
    let may_be_left_out =
        |path: &KeyedPath| ignored.iter().any(|it| it.is_incomplete || it.covers(&path.locate(&object.live)));

    let (mut kept, mut taken_over) = (Vec::new(), Vec::new());
    for (field, (path, verdict)) in held.into_iter().zip(verdicts) {
        let is_given_up = given_up.contains(&path.parent());
        let is_left_over = match verdict {
            FieldVerdict::DroppedFromGit => field.held.is_some() && !may_be_left_out(&path),
            FieldVerdict::Untouched => is_given_up && field.origin == FieldOrigin::Nobody,
            FieldVerdict::Reverted | FieldVerdict::NewInGit => false,
        };
        if is_left_over {
            edits::remove(&mut object.result, &path);
        }
        if is_given_up || matches!(verdict, FieldVerdict::NewInGit | FieldVerdict::DroppedFromGit) {
            unchanged.extend(
                field.held.is_none().then(|| KeptField::new(&path, field.origin, object.digest(&path, &object.sent))),
            );
            taken_over.push(path);
        } else {
            edits::put_back(&mut object.result, &path, &object.live);
            kept.push(field);
        }
    }
    // The count of replicas follows Git until somebody scales.
    for field in unchanged.iter_mut().filter(|field| field.path().get(&object.sent) != field.path().get(&object.live)) {
        field.git = object.digest(&field.path(), &object.sent);
    }
    let is_over = kept.is_empty() && !taken_over.is_empty();
    // The order is kept, so that an unchanged record has the same text.
    let remaining = |old: &KeptField| kept.iter().chain(&unchanged).find(|field| field.path() == old.path()).cloned();
    object.record.fields = object.record.fields.iter().filter_map(remaining).collect();
    if is_over {
        object.end();
    }
    if !taken_over.is_empty() {
        let until = if is_over { object.now } else { terms.until };
        object.report(WriteOutcome::GitTookOver, HoldTerms { until, ..terms }, taken_over);
    }
}

/// After a hold, the tool undoes by itself what Git declares. What was added under the hold is removed here.
fn clean_up(object: &mut HeldObject<'_>) {
    object.end();
    // A HelmRelease that applies client-side only ever patches. Its dry run has the whole manifest, and leads to a correction.
    if is_whole_manifest(object) || object.write.dry_run {
        let holders = HeldFields::of(&object.sent);
        let fields = std::mem::take(&mut object.record.fields);
        let added: Vec<_> = fields.iter().filter(|field| !declares(object, field, &holders)).collect();
        added.iter().for_each(|field| edits::remove(&mut object.result, &field.path()));
    }
}

/// If nothing is left of the tool's write but a change of field ownership, that is undone too, so nothing is stored.
fn spare_an_empty_write(object: &mut HeldObject<'_>) {
    let Some(entries) = object.result.pointer_mut("/metadata/managedFields") else { return };
    let sent = std::mem::replace(entries, object.live["metadata"]["managedFields"].clone());
    if object.result != *object.live {
        json_patch::merge(&mut object.result, &json!({"metadata": {"managedFields": sent}}));
    }
}
