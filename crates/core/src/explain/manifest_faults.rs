//! Finds the faults that a manifest has whatever the cluster holds, with the rules' own detection.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    object_comparison::ObjectComparison,
    reason::{Diagnosis, Reason},
};
use crate::{
    model::{
        app::Tool, compare::each_value, keyed_path::KeyedPath, ownership::Ownership, path::Path, text::inline,
        tree::items,
    },
    rules::{
        duplicate_key::{RepeatedItem, repeated_in, repeated_items},
        known_cause::KnownCause,
        non_canonical_value::first_unknown_field,
        pruned_field::unknown::{self, NOT_IN_CLUSTER},
        wrong_type::mismatches,
    },
};

impl ObjectComparison<'_> {
    /// What makes the tool fail before it sends the manifest to a server.
    pub fn faults_of_the_manifest(&self) -> Vec<Diagnosis> {
        let mut found = Vec::new();
        for mismatch in mismatches(self.manifest, None, &self.key.id()) {
            let reason = mismatch.as_unquoted().map(Reason::Known).unwrap_or_else(|| {
                let (problem, cure) = mismatch.in_words("this field");
                Reason::invalid(problem, cure)
            });
            found.push(reason.at(self.keyed(&mismatch.path)));
        }
        // Argo CD takes the last of two keys, unless Kustomize reads the file.
        if self.app.tool != Tool::ArgoCd || self.app.failure().is_some_and(|message| message.contains("already")) {
            for field in self.declared.duplicate_keys.iter().map(|path| self.keyed(path)) {
                found.push(Reason::Known(KnownCause::DuplicateYamlKey { key: inline(field.name()) }).at(field));
            }
        }
        found
    }

    /// The numbers and booleans that stand where one of Kubernetes' own kinds has a string.
    pub fn unquoted_values(&self) -> Vec<Diagnosis> {
        let found = mismatches(self.manifest, self.schema(), &self.key.id()).into_iter();
        found
            .filter_map(|mismatch| Some(Reason::Known(mismatch.as_unquoted()?).at(self.keyed(&mismatch.path))))
            .collect()
    }

    /// One diagnosis for each list in which two items have the same key.
    pub fn duplicate_items(&self) -> Vec<Diagnosis> {
        let repeated = match self.schema() {
            Some(schema) => repeated_items(self.manifest, schema, &self.key.id()),
            None => self.repeated_items_of_a_custom_resource(),
        };
        let mut lists = HashSet::new();
        let diagnose = |RepeatedItem { list, index, keys }| {
            Reason::Known(KnownCause::DuplicateItem { index, keys }).at(self.keyed(&list))
        };
        repeated.into_iter().filter(|item| lists.insert(item.list.pointer())).map(diagnose).collect()
    }

    /// The live object's `managedFields` names the keys of each list, which saves reading the CRD.
    fn repeated_items_of_a_custom_resource(&self) -> Vec<RepeatedItem> {
        let tcp = Value::from("TCP");
        let mut found = Vec::new();
        each_value(self.manifest, &mut |list, value| {
            if items(value).len() > 1
                && let Some(keys) = Ownership(self.live).list_keys(list)
            {
                let default = |key: &str| (key == "protocol").then_some(&tcp);
                found.extend(repeated_in(&list.locate(self.manifest), items(value), &keys, default));
            }
        });
        found
    }

    /// For a declared field that a dry run has dropped.
    pub fn dropped_field(&self, field: &KeyedPath) -> KnownCause {
        let hint = self.schema().map(|schema| {
            let by_pointer = |(path, hint): (Path, _)| (path.pointer().to_string(), hint);
            let find = || unknown::fields(self.manifest, schema).into_iter().map(by_pointer).collect();
            match self.cache.unknown_fields.get_or_init(find).get(field.locate(self.manifest).pointer().as_str()) {
                Some(hint) => hint.as_deref().unwrap_or(NOT_IN_CLUSTER).to_owned(),
                None => "remove it; this cluster may be too old for it, or have its feature gate off".to_owned(),
            }
        });
        KnownCause::UnknownField { hint }
    }

    /// For an amount that the server stores in another spelling.
    pub fn respelled_amount(&self) -> KnownCause {
        let find = || first_unknown_field(self.manifest, self.schema().filter(|_| self.diff_mode().predicts())?);
        KnownCause::Respelled { unknown_field: self.cache.first_unknown_field.get_or_init(find).clone() }
    }

    fn keyed(&self, path: &Path) -> KeyedPath {
        KeyedPath::keyed_in(path, self.manifest)
    }
}
