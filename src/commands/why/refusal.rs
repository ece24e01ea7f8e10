//! Why the server refuses an apply: the manifest is invalid, a field cannot change, or a live field is in the way.

use serde_json::Value;

use super::{
    case::Case,
    complaint::{FieldError, field_errors},
    reason::{Diagnosis, Reason},
    rehearsal::Rehearsal,
};
use crate::{
    model::{
        app::Tool,
        compare::{differences, keeps},
        defaults::is_server_default,
        equivalence::is_same_amount,
        keyed_path::KeyedPath,
        ownership::Ownership,
        text::inline,
        tree::is_empty,
    },
    sources::cluster::{listing::RequestError, objects::Verb},
};

/// What may change in the `spec` of kinds whose other fields cannot. The server names only `spec` for those.
const MUTABLE: [(&str, &[&str]); 2] = [
    (
        "StatefulSet",
        &[
            "replicas",
            "ordinals",
            "template",
            "updateStrategy",
            "revisionHistoryLimit",
            "persistentVolumeClaimRetentionPolicy",
            "minReadySeconds",
        ],
    ),
    ("PersistentVolumeClaim", &["resources", "volumeAttributesClassName"]),
];

impl Case<'_> {
    /// What is wrong with the manifest before any server sees it.
    pub fn faults_of_the_manifest(&self) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        for map in ["labels", "annotations"] {
            let entries = self.manifest["metadata"][map].as_object().into_iter().flatten();
            let wrong = entries.filter(|(_, value)| !value.is_string() && !value.is_null());
            found
                .extend(wrong.map(|(key, _)| Reason::not_a_string().at(KeyedPath::of_fields(&["metadata", map, key]))));
        }
        // Argo CD takes the last of two keys, unless Kustomize reads the file.
        if self.app.tool != Tool::ArgoCd || self.app.failure().is_some_and(|message| message.contains("already")) {
            let fields = self.declared.duplicate_keys.iter().map(|path| KeyedPath::keyed_in(path, &self.manifest));
            found.extend(fields.map(|field| Reason::DuplicateYamlKey(inline(field.name())).at(field)));
        }
        found
    }

    pub async fn causes_of_refusal(&self, message: &str) -> Result<Vec<Diagnosis>, RequestError> {
        let duplicates = self.duplicate_items();
        let errors = field_errors(message);
        if !duplicates.is_empty() && (errors.is_empty() || message.to_lowercase().contains("duplicate")) {
            return Ok(duplicates
                .into_iter()
                .map(|(list, key)| Reason::DuplicateItem(inline(&key)).at(list))
                .collect());
        }
        if errors.is_empty() {
            let words =
                if self.is_secret() { "its words are not shown for a Secret".to_owned() } else { inline(message) };
            let reason = Reason::invalid(
                format!("the server refuses it: {words}"),
                "Change the manifest so that it is admitted.",
            );
            return Ok(vec![reason.of_object()]);
        }
        let mut found = Vec::new();
        for error in &errors {
            found.extend(self.cause_of_error(error).await?);
        }
        // Where the manifest is wrong in itself, that must be cured first, and may be all there is.
        if found.iter().any(|diagnosis| matches!(diagnosis.reason, Reason::Invalid { .. })) {
            found.retain(|diagnosis| matches!(diagnosis.reason, Reason::Invalid { .. }));
        }
        Ok(found)
    }

    /// A fault that a new object has too is the manifest's. One that a replace does not have is the live object's.
    async fn cause_of_error(&self, error: &FieldError) -> Result<Vec<Diagnosis>, RequestError> {
        let field = KeyedPath::parse(&error.field, &self.manifest);
        let has_it_too = |rehearsal: Rehearsal| match rehearsal {
            Rehearsal::Refused(message) => {
                Some(field_errors(&message).iter().any(|other| other.field == error.field && other.kind == error.kind))
            }
            Rehearsal::Stored(_) => Some(false),
            Rehearsal::Forbidden => None,
        };
        let is_of_the_manifest = self.live.is_null() || error.field.starts_with('.') || error.kind == "Wrong type";
        if !error.says_immutable() {
            if is_of_the_manifest || has_it_too(self.rehearse_create(Verb::Create).await?) != Some(false) {
                return Ok(vec![error.as_invalid(self.is_secret()).at(field)]);
            }
            if !self.replaces() && has_it_too(self.rehearse_replace().await?) == Some(false) {
                return Ok(vec![Reason::Leftover(error.words(self.is_secret())).at(self.leftover_near(field))]);
            }
        }
        let reason = if self.app.forces(&self.manifest) { Reason::Pending } else { Reason::Immutable };
        Ok(self.changed_within(field).into_iter().map(|field| reason.clone().at(field)).collect())
    }

    /// The server names one of two fields that exclude each other. The one in the way is the one that is not declared.
    fn leftover_near(&self, field: KeyedPath) -> KeyedPath {
        if field.get(&self.manifest).is_none() {
            return field;
        }
        let parent = field.parent();
        let is_live_only = |other: &KeyedPath| {
            other.parent().is_within(&parent, self.live)
                && other.0.len() == field.0.len()
                && other.get(&self.manifest).is_none()
        };
        let is_default =
            |other: &KeyedPath| other.get(self.live).is_some_and(|value| is_server_default(other.name(), value));
        differences(&self.manifest, self.live)
            .into_iter()
            .find(|other| is_live_only(other) && !is_default(other))
            .unwrap_or(field)
    }

    /// The server names the whole of an immutable value. This finds the parts of it that the apply would change.
    fn changed_within(&self, immutable: KeyedPath) -> Vec<KeyedPath> {
        let mutable = MUTABLE.iter().find(|(kind, _)| *kind == self.key.kind && immutable.0.len() == 1);
        let is_changed = |field: &KeyedPath| match (field.get(&self.manifest), field.get(self.live)) {
            (Some(declared), Some(live)) => !keeps(declared, live) && !is_same_amount(declared, live),
            (Some(declared), None) => !is_empty(declared),
            (None, live) => self.would_be_removed(field, live),
        };
        let mut fields = differences(&self.manifest, self.live);
        fields.retain(|field| {
            field.is_within(&immutable, self.live)
                && mutable.is_none_or(|(_, names)| !names.contains(&field.name_at(1)))
                && is_changed(field)
        });
        if fields.is_empty() { vec![immutable] } else { fields }
    }

    fn would_be_removed(&self, field: &KeyedPath, live: Option<&Value>) -> bool {
        let is_others = Ownership(self.live).holders(field).iter().any(|holder| !self.is_tools(holder));
        let was_declared = self.last_applied.is_some_and(|previous| field.get(previous).is_some());
        live.is_some() && (was_declared || field.is_item() || (self.replaces() && is_others))
    }
}
