//! What a rule is given to judge.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::{
    config::Config,
    facts::Facts,
    gitops::{
        markers::{self, Marker},
        writer::{ARGOCD_APPLIER, Writer, is_helm},
    },
    json,
    object::{Identity, LAST_APPLIED, Object, group_version},
};

/// One CREATE or UPDATE.
#[derive(Debug, Clone, Copy)]
pub struct Write<'a> {
    pub id: Identity<'a>,
    /// The API version that the object is given in.
    pub version: &'a str,
    pub object: &'a Object<'a>,
    /// `None` on CREATE.
    pub old: Option<&'a Object<'a>>,
    pub writer: Writer,
    /// Empty in an audit, since `managedFields` records no accounts.
    pub user: &'a str,
    pub field_manager: &'a str,
    pub dry_run: bool,
    pub evidence: Evidence,
}

/// How much of the object is still as the writer sent it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Evidence {
    /// Defaulted and no more, as in the mutating phase.
    AsSent,
    /// The server has since written status of its own.
    Final,
    /// Read back later, with `managedFields` as the record of who wrote what.
    Stored,
}

/// What the rules share while they judge one write.
pub struct Context<'a> {
    pub config: &'a Config,
    pub facts: &'a Facts,
    /// The manifest behind this write, where client-side apply left it readable.
    pub manifest: Option<LastApplied<'a>>,
}

/// A last-applied annotation that describes the object that carries it.
pub struct LastApplied<'a> {
    pub text: &'a str,
    pub object: Object<'a>,
}

impl Context<'_> {
    /// The Argo CD app that the object's markers name.
    pub fn argocd_app(&self, write: &Write<'_>) -> Option<String> {
        let markers = markers::find(&write.object.metadata, self.config, self.facts);
        markers.iter().find_map(Marker::app).map(str::to_owned)
    }
}

impl<'a> Write<'a> {
    pub fn is_by_argocd(&self) -> bool {
        self.writer == Writer::ArgoCd || self.field_manager == ARGOCD_APPLIER
    }

    /// Whether this write comes from kubectl's client-side apply, which Argo CD and others embed.
    pub fn is_client_side_apply(&self) -> bool {
        let manager = self.field_manager;
        let mut entries = self.object.metadata.managed_fields.iter();
        self.writer == Writer::Applier
            && !matches!(manager, "kubectl-create" | "kubectl-replace")
            && !is_helm(manager)
            && !entries.any(|entry| entry.manager == manager && entry.operation == "Apply")
    }

    /// The annotation rides along on everybody's later writes, so it counts only when this write changed it.
    pub(super) fn changed_last_applied(&self) -> Option<Cow<'a, str>> {
        if !self.writer.declares() {
            return None;
        }
        let raw = self.object.metadata.annotations.raw(LAST_APPLIED)?;
        let old = self.old.and_then(|old| old.metadata.annotations.raw(LAST_APPLIED));
        // One encoder wrote both objects, so equal values have equal text.
        if old == Some(raw) { None } else { json::string(raw) }
    }

    /// Whether the manifest behind this write can be read.
    pub fn shows_manifest(&self) -> bool {
        self.changed_last_applied().is_some_and(|text| LastApplied::parse(&text, &self.id).is_some())
    }

    pub(super) fn old_last_applied(&self) -> Option<Cow<'a, str>> {
        self.old?.metadata.annotation(LAST_APPLIED)
    }
}

impl<'a> LastApplied<'a> {
    /// `None` if it is not JSON, or was copied from another object.
    pub fn parse(text: &'a str, id: &Identity<'_>) -> Option<Self> {
        // Anybody can write any text here, so it is validated in full.
        serde_json::from_str::<IgnoredAny>(text).ok()?;
        let object = Object::parse(text).ok()?;
        let (api_version, kind) = (object.fields.get("apiVersion")?, object.fields.get("kind")?);
        let (name, namespace) = (&*object.metadata.name, &*object.metadata.namespace);
        let describes = id.is(group_version(&api_version).0, &kind)
            && name == id.name
            && (namespace == id.namespace || namespace.is_empty() || id.namespace.is_empty());
        describes.then_some(Self { text, object })
    }
}
