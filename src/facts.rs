//! What is known about the cluster: a small snapshot that watches replace and rules read.

use std::{collections::HashMap, sync::Arc};

use arc_swap::ArcSwap;
use serde_json::Value;

use crate::gitops::argocd::ArgoCd;

#[derive(Debug, Default, Clone)]
pub struct Facts {
    /// Empty until the CRD watch has synced.
    pub crds: Arc<Crds>,
    pub argocd: ArgoCd,
}

impl Facts {
    /// Changes one part, whatever other watches are doing to theirs.
    pub fn update(shared: &ArcSwap<Self>, change: impl Fn(&mut Self)) {
        shared.rcu(|current| {
            let mut next = Self::clone(current);
            change(&mut next);
            next
        });
    }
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
