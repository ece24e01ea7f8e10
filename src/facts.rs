//! What is known about the cluster: a small snapshot that watches replace and rules read.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

#[derive(Debug, Default, Clone)]
pub struct Facts {
    /// Empty until the CRD watch has synced.
    pub crds: Arc<Crds>,
}

/// For each custom kind, the status that its schemas fill in by themselves: one for each version that has any.
#[derive(Debug, Default)]
pub struct Crds(HashMap<String, HashMap<String, Arc<[Value]>>>);

impl Crds {
    pub fn insert(&mut self, group: &str, kind: &str, default_statuses: Arc<[Value]>) {
        let kinds = self.0.entry(group.to_owned()).or_default();
        kinds.insert(kind.to_owned(), default_statuses);
    }

    /// `None` when no such CRD is known.
    pub fn default_statuses(&self, group: &str, kind: &str) -> Option<&[Value]> {
        Some(self.0.get(group)?.get(kind)?)
    }
}
