//! What is known about the cluster: a small snapshot that watches replace and rules read.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use arc_swap::ArcSwap;
use serde_json::Value;

use crate::gitops::{argocd::ArgoCd, flux};

/// How far a watch has got with the objects that it follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    /// The first list has not finished, so an object that is missing may still exist.
    NotYetKnown,
    /// The first list failed or took too long. Rules act as if there were no such objects.
    GivenUp,
    /// The watch is up to date.
    Current,
    /// The watch broke. What it knew is kept until it has listed again.
    Stale,
}

pub const CRD_WATCH: &str = "crds";

#[derive(Debug, Default, Clone)]
pub struct Facts {
    pub crds: Arc<Crds>,
    pub argocd: ArgoCd,
    /// The state of each watch, by name. Empty when driftgate runs with no cluster.
    pub watches: BTreeMap<&'static str, Listing>,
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

    pub fn set_listing(shared: &ArcSwap<Self>, watch: &'static str, listing: Listing) {
        Self::update(shared, |facts| _ = facts.watches.insert(watch, listing));
    }

    pub fn has_cluster(&self) -> bool {
        !self.watches.is_empty()
    }

    /// Whether every watch has listed once, or has given up.
    pub fn is_settled(&self) -> bool {
        self.watches.values().all(|listing| *listing != Listing::NotYetKnown)
    }

    pub fn crds_are_stale(&self) -> bool {
        self.watches.get(CRD_WATCH) == Some(&Listing::Stale)
    }

    /// Whether to assume that an Argo CD in another cluster manages this one, and tracks by label.
    pub fn suggests_remote_argocd(&self) -> bool {
        let has_flux = flux::KINDS.iter().any(|(group, kind)| self.crds.default_statuses(group, kind).is_some());
        self.is_settled() && !self.argocd.is_known() && !has_flux
    }
}

/// The cluster's custom kinds.
#[derive(Debug, Default)]
pub struct Crds {
    /// By group and kind: each status that the kind's schemas fill in by themselves, or lately did.
    default_statuses: HashMap<String, HashMap<String, Arc<[Value]>>>,
    names: HashSet<String>,
}

impl Crds {
    pub fn insert(&mut self, name: &str, group: &str, kind: &str, default_statuses: Arc<[Value]>) {
        let kinds = self.default_statuses.entry(group.to_owned()).or_default();
        kinds.insert(kind.to_owned(), default_statuses);
        self.names.insert(name.to_owned());
    }

    /// `None` when no such CRD is known.
    pub fn default_statuses(&self, group: &str, kind: &str) -> Option<&[Value]> {
        Some(self.default_statuses.get(group)?.get(kind)?)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}
