//! How a manifest reaches a cluster, which decides what a fault in it does.

use serde_json::Value;

use super::{
    argocd::options::{HOOKS, SYNC_OPTIONS},
    ignore::IgnoreRule,
    status::annotation_lists,
    substitution::Variables,
};
use crate::model::app::Tool;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Way {
    /// `None` for kubectl.
    pub tool: Option<Tool>,
    pub is_server_side: bool,
    /// Whether Argo CD compares by a dry run.
    pub diffs_server_side: bool,
    /// Whether Argo CD replaces an object, and so writes no last-applied.
    pub replaces: bool,
}

impl Way {
    pub const KUBECTL: Self = Self { tool: None, is_server_side: false, diffs_server_side: false, replaces: false };
    pub const ARGOCD: Self = Self { tool: Some(Tool::ArgoCd), ..Self::KUBECTL };
    pub const ARGOCD_SERVER_SIDE: Self = Self { is_server_side: true, ..Self::ARGOCD };
    pub const KUSTOMIZATION: Self = Self { tool: Some(Tool::FluxKustomization), is_server_side: true, ..Self::KUBECTL };
    pub const HELM_RELEASE: Self = Self { tool: Some(Tool::FluxHelmRelease), ..Self::KUSTOMIZATION };
    /// Helm 4 applies server-side.
    pub const HELM: Self = Self { tool: Some(Tool::Helm), ..Self::KUSTOMIZATION };
    pub const ALL: [Self; 6] =
        [Self::KUBECTL, Self::ARGOCD, Self::ARGOCD_SERVER_SIDE, Self::KUSTOMIZATION, Self::HELM_RELEASE, Self::HELM];

    /// Flux applies a chart with a HelmRelease.
    pub fn for_chart(self, is_chart: bool) -> Self {
        if is_chart && self == Self::KUSTOMIZATION { Self::HELM_RELEASE } else { self }
    }

    pub fn is_argocd(self) -> bool {
        self.tool == Some(Tool::ArgoCd)
    }

    pub fn is_flux(self) -> bool {
        matches!(self.tool, Some(Tool::FluxKustomization | Tool::FluxHelmRelease))
    }

    /// Whether a controller keeps comparing the cluster with Git.
    pub fn reconciles(self) -> bool {
        self.is_argocd() || self.is_flux()
    }

    /// Whether the tool predicts the live object by itself, and so misses what the server drops or fills in.
    pub fn predicts(self) -> bool {
        self.is_argocd() && !self.diffs_server_side
    }

    pub fn writes_last_applied(self) -> bool {
        !self.is_server_side && !self.replaces
    }

    pub fn name(self) -> &'static str {
        match self.tool {
            None => "kubectl apply",
            Some(Tool::ArgoCd) if self.diffs_server_side => "Argo CD with server-side diff",
            Some(Tool::ArgoCd) if self.is_server_side => "Argo CD with server-side apply",
            Some(Tool::ArgoCd) => "Argo CD with client-side apply",
            Some(Tool::FluxKustomization | Tool::FluxHelmRelease) => "Flux",
            Some(Tool::Helm) => "Helm",
        }
    }
}

/// What is known of how one app's manifests are applied.
#[derive(Default, Clone)]
pub struct Delivery {
    pub way: Option<Way>,
    /// Whether they are what `--render` has built, and so whole.
    pub is_rendered: bool,
    pub ignore_rules: Vec<IgnoreRule>,
    /// Those of a Flux Kustomization that substitutes any.
    pub variables: Option<Variables>,
}

impl Delivery {
    /// A manifest may have sync options of its own.
    pub fn way_of(&self, manifest: &Value) -> Option<Way> {
        let way = self.way?;
        let has = |option| way.is_argocd() && annotation_lists(manifest, SYNC_OPTIONS, option);
        Some(Way {
            is_server_side: has("ServerSideApply=true") || (way.is_server_side && !has("ServerSideApply=false")),
            replaces: way.replaces || has("Replace=true"),
            ..way
        })
    }
}

/// A hook is created anew for each sync, and never compared.
pub fn is_hook(manifest: &Value) -> bool {
    HOOKS.iter().any(|key| manifest["metadata"]["annotations"][key].as_str().is_some_and(|hook| hook != "crd-install"))
}
