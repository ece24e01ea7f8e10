//! What is known about the cluster. Watches keep it current for the webhook, and `audit` lists it once.

use serde_json::Value;

use super::{
    argocd::installations::Installations,
    table::{Listing, Table},
    tool::conventions,
};
use crate::model::{app::Tool, object::group_version};

#[derive(Default)]
pub struct Facts {
    /// By group and kind.
    pub crds: Table<CustomKind>,
    pub argocd: Installations,
}

/// What is kept of a CRD. Its schema is not.
#[derive(Default)]
pub struct CustomKind {
    pub plural: String,
    /// Each status that the kind's schemas fill in by themselves, or lately did.
    pub default_statuses: Vec<Value>,
}

impl Facts {
    pub fn has_cluster(&self) -> bool {
        self.crds.listing() != Listing::NotWatched
    }

    /// Whether every watch has listed once, or has given up.
    pub fn is_settled(&self) -> bool {
        self.crds.listing() != Listing::NotYetKnown && !self.argocd.listings().contains(&Listing::NotYetKnown)
    }

    /// Whether a CRD of this name, `<plural>.<group>`, exists.
    pub fn has_crd(&self, name: &str) -> bool {
        let (plural, group) = name.split_once('.').unwrap_or_default();
        self.crds.within(group).iter().any(|kind| kind.plural == plural)
    }

    /// Whether the cluster defines the kind by which this tool declares its apps.
    pub fn has_app_kind(&self, tool: Tool) -> bool {
        let kind = conventions(tool).app_kind;
        kind.is_some_and(|(api_version, kind)| self.crds.get(group_version(api_version).0, kind).is_some())
    }

    /// Whether to assume that an Argo CD in another cluster manages this one, and tracks by label.
    pub fn suggests_remote_argocd(&self) -> bool {
        self.is_settled()
            && !self.argocd.is_known()
            && !self.has_app_kind(Tool::FluxKustomization)
            && !self.has_app_kind(Tool::FluxHelmRelease)
    }
}
