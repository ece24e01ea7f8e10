//! Puts a diagnosis into words: what happened, and what to change. The change in Git comes first.

use serde_json::{Value, json};

use super::reason::{Diagnosis, Reason, Versions};
use crate::{
    gitops::{
        ignore::narrowest_entry,
        status::AppState,
        tool::{conventions, how_to_part},
    },
    model::{
        app::{AppRef, Tool},
        difference::Difference,
        equivalence::is_same_amount,
        keyed_path::KeyedPath,
        kinds,
        object::ObjectKey,
        ownership::Ownership,
        text::{inline, one_line},
    },
};

const HIDDEN: &str = "(hidden)";

pub struct Wording<'a> {
    app: &'a AppState,
    /// The app as reports name it.
    name: String,
}

/// One field, as a cure needs it.
struct Subject<'a> {
    key: &'a ObjectKey,
    field: &'a KeyedPath,
    versions: Versions<'a>,
    is_hidden: bool,
}

impl<'a> Wording<'a> {
    /// `is_at_home` tells whether an Application is in Argo CD's own namespace.
    pub fn new(app: &'a AppState, is_at_home: bool) -> Self {
        let namespace = if app.tool == Tool::ArgoCd && is_at_home { "" } else { app.namespace() };
        Self {
            app,
            name: AppRef { tool: app.tool, namespace: namespace.to_owned(), name: app.name().to_owned() }.key(),
        }
    }

    /// This is the only place where a value of an object enters the report.
    pub fn difference(&self, key: &ObjectKey, versions: Versions<'_>, diagnosis: Diagnosis) -> Difference {
        let Diagnosis { field, reason } = &diagnosis;
        let is_public = field.name_at(0) == "type" || (field.name_at(0), field.name_at(1)) == ("metadata", "labels");
        let subject = Subject { key, field, versions, is_hidden: key.id().is("", "Secret") && !is_public };
        let value = |version: &Value| match field.get(version) {
            Some(_) if field.0.is_empty() => Value::Null,
            Some(_) if subject.is_hidden => HIDDEN.into(),
            value => value.cloned().unwrap_or_default(),
        };
        let located_in = if field.get(versions.live).is_some() { versions.live } else { versions.manifest };
        let (message, change) = self.words(&subject, reason);
        let may_ignore = matches!(
            reason,
            Reason::ChangedByController(_)
                | Reason::ScaledBy { .. }
                | Reason::ChangedByAdmission(_)
                | Reason::UnstableRender
        );
        Difference {
            app: self.name.clone(),
            object: key.clone(),
            path: field.locate(located_in).pointer().to_string(),
            field: field.to_string(),
            cause: reason.cause(),
            manager: reason.writer().map(|writer| writer.manager.clone()),
            time: reason.writer().and_then(|writer| writer.time.clone()),
            desired: value(versions.manifest),
            live: value(versions.live),
            message,
            cure: if may_ignore { format!("{change} {}", self.how_to_ignore(&subject, reason)) } else { change },
            ignore: may_ignore.then(|| narrowest_entry(self.app.tool, key, field, located_in)),
            ignore_setting: conventions(self.app.tool).ignore_setting,
        }
    }

    fn words(&self, subject: &Subject<'_>, reason: &Reason) -> (String, String) {
        let Subject { field, versions, .. } = *subject;
        let sync = if self.app.tool == Tool::ArgoCd { "sync the app" } else { "let Flux reconcile" };
        let stored = subject.live_value();
        let is_declared = field.get(versions.manifest).is_some();
        let adopt = match field.get(versions.live) {
            Some(_) => format!("Set it to {stored} in the manifest"),
            None => "Remove it from the manifest".to_owned(),
        };
        let words = |message: &str, cure: &str| (message.to_owned(), cure.to_owned());
        match reason {
            Reason::ChangedByHand(writer) => (
                format!("changed by hand, with {}", inline(&writer.manager)),
                format!("{adopt} to keep the change, or {sync} to undo it."),
            ),
            Reason::ScaledBy { autoscaler, .. } => (
                format!("changed by the HorizontalPodAutoscaler {autoscaler}"),
                "Remove spec.replicas from the manifest; the first apply without it may scale to one for a moment."
                    .to_owned(),
            ),
            Reason::ChangedByController(writer) => {
                let is_respelled = field
                    .get(versions.manifest)
                    .zip(field.get(versions.live))
                    .is_some_and(|(a, b)| is_same_amount(a, b));
                let cure = if is_respelled {
                    format!("{adopt}, which is the same amount.")
                } else {
                    format!("Remove it from the manifest if the controller is to set it, or else set it to {stored}.")
                };
                (format!("changed by {}", inline(&writer.manager)), cure)
            }
            Reason::ChangedByAdmission(mutators) => (
                format!("changed on the way in; the object is matched by {}", mutators.join(", and ")),
                format!("{adopt}, or exempt the object from the mutation."),
            ),
            Reason::Defaulted => (
                "the server fills it in, in a value that Argo CD expects to be stored as it is declared".to_owned(),
                format!(
                    "{adopt}, or annotate the Application with argocd.argoproj.io/compare-options: ServerSideDiff=true."
                ),
            ),
            Reason::DroppedAsUnknown => words(
                "the server drops it, as it does a field that the kind lacks or whose feature gate is off",
                "Remove it from the manifest, or correct its name or its indentation.",
            ),
            Reason::DroppedAsEmpty => words("an empty value is not kept", "Remove it from the manifest."),
            Reason::DroppedStatus => {
                words("an apply cannot set it, and this Argo CD compares status", "Remove status from the manifest.")
            }
            Reason::Normalized => ("the server stores it in another form".to_owned(), format!("{adopt}.")),
            Reason::DuplicateItem(key) => {
                (format!("two items have {key}"), "Keep only one of them in the manifest.".to_owned())
            }
            Reason::DuplicateYamlKey(key) => (
                format!("the key {key} stands twice in one map, which Kustomize and Flux refuse"),
                "Keep only one of them in the manifest or template.".to_owned(),
            ),
            Reason::UnstableRender => words(
                "it was applied from this very revision, which now renders another value",
                "Give the chart a fixed value, or a Secret that exists: Argo CD renders anew with no `lookup`, so a random value, a new certificate or the time never settles.",
            ),
            Reason::TwoOwners(other) => (
                format!("{other} declares this object too"),
                format!("Declare it in one app only. {}", how_to_part([self.app.tool, other.tool])),
            ),
            Reason::Immutable => {
                ("it cannot be changed once the object exists".to_owned(), self.how_to_recreate(subject, &adopt))
            }
            Reason::Leftover(problem) => (
                format!("the live object has it, and the new manifest conflicts with that: {problem}"),
                format!(
                    "An apply leaves a field that it does not hold, so take it out once{}",
                    subject.patch_command()
                ),
            ),
            Reason::Invalid { problem, cure } => words(problem, cure),
            Reason::Unknown { known, cure } => words(known, cure),
            Reason::Pending if field.0.is_empty() || is_declared => {
                ("Git has a change that is not applied yet".to_owned(), format!("To apply it, {sync}."))
            }
            Reason::Pending => {
                ("it has left the manifest, and that is not applied yet".to_owned(), format!("To apply that, {sync}."))
            }
            Reason::Missing => ("it is not in the cluster".to_owned(), format!("To create it, {sync}.")),
            Reason::DeletedByTimeToLive => (
                "the Job is not in the cluster; it deletes itself when it has finished, and is then run again"
                    .to_owned(),
                format!(
                    "Remove the field from the manifest{}.",
                    if self.app.tool == Tool::FluxKustomization { "" } else { ", or make the Job a hook" }
                ),
            ),
            Reason::Extra { was_applied: true } => {
                let prune = if self.app.tool == Tool::ArgoCd {
                    "sync with pruning"
                } else {
                    "let Flux prune it, with spec.prune: true"
                };
                ("it is no longer in Git".to_owned(), format!("Put it back into Git, or {prune}."))
            }
            Reason::Extra { was_applied: false } => words(
                "it is not in Git and was never applied, but has the app's tracking label or annotation",
                "Do not prune it before you know who needs it. `driftgate audit` names the safe way to stop the app from claiming it.",
            ),
        }
    }

    fn how_to_recreate(&self, subject: &Subject<'_>, adopt: &str) -> String {
        let keep = if subject.versions.live.is_null() { "Put the old value back" } else { adopt };
        let is_replaced = self.app.has_sync_option("Replace", subject.versions.manifest);
        let force = match self.app.tool {
            Tool::ArgoCd => {
                "annotate it with argocd.argoproj.io/sync-options: Force=true,Replace=true, which does so at each sync"
            }
            Tool::FluxKustomization => "annotate it with kustomize.toolkit.fluxcd.io/force: enabled",
            Tool::FluxHelmRelease | Tool::Helm => "give it a new name",
        };
        match &*subject.key.kind {
            _ if is_replaced && subject.field.get(subject.versions.manifest).is_none() => {
                format!(
                    "Replace=true would blank it. {keep}, or have only the objects that need Replace=true annotated with it."
                )
            }
            "PersistentVolumeClaim" | "PersistentVolume" | "CustomResourceDefinition" | "Namespace" => {
                format!("{keep}. Deleting the object to create it anew would lose its data.")
            }
            "StatefulSet" => {
                format!("{keep}, or delete the StatefulSet once with --cascade=orphan, which keeps its pods and disks.")
            }
            _ => format!("{keep}, or have the object deleted and created anew: {force}."),
        }
    }

    fn how_to_ignore(&self, subject: &Subject<'_>, reason: &Reason) -> String {
        let kind = self.app.kind();
        let setting = conventions(self.app.tool).ignore_setting;
        let mut lists = subject.field.lists();
        let rest = if self.app.tool != Tool::ArgoCd {
            lists.next().map_or("", |_| "; Flux can name a list item only by its index")
        } else if matches!(reason, Reason::ChangedByAdmission(_)) || self.app.settings().respects_ignores {
            ""
        } else if lists.all(|list| {
            kinds::is_built_in(&subject.key.group)
                && !subject.key.id().is_crd()
                && Ownership(subject.versions.live).is_keyed(&list)
        }) {
            ", with the sync option RespectIgnoreDifferences=true so that a sync does not undo it"
        } else {
            "; a sync will still undo it, as RespectIgnoreDifferences=true could freeze the whole list"
        };
        format!("Or ignore it in the {kind}'s {setting}{rest}.")
    }
}

impl Subject<'_> {
    /// The live value for a sentence, if it is short and may be shown.
    fn live_value(&self) -> String {
        let value =
            self.field.get(self.versions.live).filter(|_| !self.is_hidden).map(|value| one_line(&value.to_string()));
        value.filter(|text| text.len() <= 100).unwrap_or_else(|| "the live value".to_owned())
    }

    /// The end of a sentence, with a command that puts the declared parent of the field in the place of the live one.
    fn patch_command(&self) -> String {
        let parent = self.field.parent();
        let Some(declared) = parent.get(self.versions.manifest).filter(|_| !self.is_hidden && !parent.0.is_empty())
        else {
            return ", with `kubectl edit`.".to_owned();
        };
        let patch =
            json!([{"op": "replace", "path": parent.locate(self.versions.live).pointer().as_str(), "value": declared}]);
        let ObjectKey { group, kind, namespace, name } = self.key;
        let object = format!("{}/{name}", format!("{}.{group}", kind.to_lowercase()).trim_end_matches('.'));
        let place = if namespace.is_empty() { String::new() } else { format!(" -n {}", shell_word(namespace)) };
        format!(": kubectl patch {}{place} --type=json -p {}", shell_word(&object), shell_word(&patch.to_string()))
    }
}

fn shell_word(text: &str) -> String {
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-./:".contains(&byte)) {
        return text.to_owned();
    }
    format!("'{}'", one_line(text).replace('\'', r"'\''"))
}
