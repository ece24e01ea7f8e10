//! One object to judge, with whatever the command can see of it.

use std::collections::HashMap;

use serde_json::Value;

use super::{deployed::Deployed, effort::Effort};
use crate::{
    gitops::{
        Context,
        app::{App, ApplyMode, Noticed, ServerChange},
        helm,
        resource::Verdict,
        writer::{ARGOCD_API, ARGOCD_APPLIER, Writer},
    },
    model::{
        app::{AppRef, Tool},
        catalog::OtherVersions,
        finding::Impact,
        object::{Identity, ManagedFields, Object},
        path::Path,
        schema::Schema,
    },
};

/// | Command | `desired` | `live` | `write` |
/// | --- | --- | --- | --- |
/// | `check` | the file | | |
/// | `serve` | last-applied, if this write changed it | the object as it will be stored | the request |
/// | `audit` | last-applied | the stored object | |
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// Its namespace is empty if the kind is known to be cluster-scoped, whatever a manifest says.
    pub id: Identity<'a>,
    /// The API version that the object is given in.
    pub version: &'a str,
    pub is_cluster_scoped: bool,
    /// The live object if there is one, and otherwise the manifest.
    pub object: &'a Object<'a>,
    pub desired: Option<Desired<'a>>,
    /// How much of `object` was read from an API server. `None` if it is a manifest.
    pub live: Option<Detail>,
    pub write: Option<Write<'a>>,
    /// The schema of this version, for a manifest of a built-in kind or of a known CRD.
    pub schema: Option<&'a Schema>,
    pub neighbours: Option<&'a dyn Neighbours>,
    pub surroundings: Option<Surroundings<'a>>,
    /// What the object's Argo CD app says of it.
    pub sync_status: Option<Verdict>,
}

/// What Git declares.
#[derive(Clone, Copy)]
pub struct Desired<'a> {
    pub manifest: &'a Object<'a>,
    /// The same as a tree, if it was read from a file. Otherwise it comes from the last-applied annotation.
    pub file: Option<&'a Value>,
}

/// What else is known of a manifest in a file.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// The app that applies it, if that is known.
    pub app: Option<&'a App>,
    /// Whether `--render` has built it, so that it is whole.
    pub is_rendered: bool,
    /// Whether it may be only a part of an object, to which a kustomization or an app adds what it lacks.
    pub may_be_patched: bool,
    /// The versions of its kind that are served, if its own is not one of them.
    pub other_versions: Option<&'a OtherVersions<'a>>,
    /// `None` without `--render`.
    pub deployed: Option<&'a dyn Deployed>,
    /// The YAML keys that it has twice.
    pub duplicate_keys: &'a [Path],
    /// The text of an unquoted value.
    pub spelling: &'a dyn Fn(&Path) -> Option<String>,
    /// The same object from a second render of its chart.
    pub second_render: Option<&'a Value>,
    /// The same object before Flux filled in its variables, if it had any `${`.
    pub before_substitution: Option<&'a Value>,
    /// Another app that declares it for the same cluster.
    pub rival: Option<&'a AppRef>,
}

impl Surroundings<'_> {
    pub const UNKNOWN: Self = Self {
        app: None,
        is_rendered: false,
        may_be_patched: false,
        other_versions: None,
        deployed: None,
        duplicate_keys: &[],
        spelling: &|_| None,
        second_render: None,
        before_substitution: None,
        rival: None,
    };
}

/// How much of a live object was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Metadata,
    Whole,
}

/// One request to change the cluster.
#[derive(Debug, Clone, Copy)]
pub struct Write<'a> {
    pub operation: Operation,
    /// `None` unless this is an update.
    pub previous: Option<&'a Object<'a>>,
    pub writer: Writer,
    pub user: &'a str,
    /// The user's groups, as JSON text.
    pub groups: &'a str,
    pub field_manager: &'a str,
    pub dry_run: bool,
    /// Whether a deletion asks the garbage collector to leave what the object owns.
    pub orphans: bool,
    pub phase: Phase,
    pub effort: &'a Effort,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// A create or an update.
    Write,
    /// An update of the `scale` subresource. The subject is the workload if that could be read, and otherwise its Scale.
    Scale,
    /// The subject is the object that is being deleted.
    Delete,
}

impl Write<'_> {
    pub fn is_create(&self) -> bool {
        self.operation == Operation::Write && self.previous.is_none()
    }
}

/// Which of the API server's two rounds of admission is asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// The object has been defaulted, and is otherwise as the writer sent it.
    Mutate,
    /// Other webhooks have changed it, and the server has written status of its own.
    Validate,
}

/// The other manifests of one app.
pub trait Neighbours {
    /// The first manifest that the rule's `Needs::Neighbours` function matched to `target`, unless that is the
    /// subject itself.
    fn first_match(&self, rule: &'static str, target: Identity<'_>) -> Option<Neighbour<'_>>;
}

/// Another manifest of the subject's app.
pub struct Neighbour<'a> {
    pub id: Identity<'a>,
    pub manifest: &'a Value,
    /// Its file and line.
    pub place: String,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mutate => "mutate",
            Self::Validate => "validate",
        }
    }
}

impl<'a> Subject<'a> {
    /// An object from an API server. The engine adds its last-applied manifest.
    pub fn live(id: Identity<'a>, version: &'a str, object: &'a Object<'a>, detail: Detail) -> Self {
        Self {
            id,
            version,
            is_cluster_scoped: id.namespace.is_empty(),
            object,
            desired: None,
            live: Some(detail),
            write: None,
            schema: None,
            neighbours: None,
            surroundings: None,
            sync_status: None,
        }
    }

    /// The manifest as a tree, if it was read from a file.
    pub fn file(&self) -> Option<&'a Value> {
        self.desired?.file
    }

    /// The app that applies a manifest in a file, if that is known.
    pub fn app(&self) -> Option<&'a App> {
        self.surroundings?.app
    }

    /// Where the app is not known, whether any tool would take the manifest for a hook.
    pub fn is_hook(&self) -> bool {
        let metadata = &self.object.metadata;
        self.app().map_or_else(|| App::of_tool(Tool::ArgoCd).is_hook(metadata), |app| app.is_hook(metadata))
    }

    pub fn apply_mode(&self, app: &App) -> ApplyMode {
        app.apply_mode(&self.object.metadata)
    }

    pub fn notices(&self, app: &App, change: ServerChange<'_>) -> Noticed {
        app.notices(&self.id, &self.object.metadata, change)
    }

    /// What a fault does, given what it does under any app. Where the app is not known, only a fault of a rendered
    /// manifest that does the same under every tool has a stated impact.
    pub fn impact(&self, under: impl Fn(&App) -> Impact) -> Impact {
        match self.surroundings {
            Some(Surroundings { app: Some(app), .. }) => under(app),
            Some(Surroundings { is_rendered: true, .. }) => {
                let impacts = App::of_each_tool().map(|app| under(&app));
                impacts
                    .reduce(|one, other| if one == other { one } else { Impact::Unstated })
                    .unwrap_or(Impact::Unstated)
            }
            _ => Impact::Unstated,
        }
    }

    /// The object before this write.
    pub fn previous(&self) -> Option<&'a Object<'a>> {
        self.write?.previous
    }

    /// Whether this is a write by somebody who does not act for Git.
    pub fn is_written_out_of_band(&self) -> bool {
        self.write.is_some_and(|write| !write.writer.declares())
    }

    /// The field manager of this write. For a stored object, that of the applier that wrote last.
    pub fn field_manager(&self, context: &Context<'_>) -> &'a str {
        if let Some(write) = self.write {
            return write.field_manager;
        }
        let entries = self.object.metadata.managed_fields.iter();
        let appliers =
            entries.filter(|entry| entry.subresource.is_empty() && context.writer(&entry.manager).declares());
        appliers.max_by_key(|entry| &entry.time).map_or("", |entry| &entry.manager)
    }

    pub fn is_by_argocd(&self, context: &Context<'_>) -> bool {
        self.write.is_some_and(|write| write.writer == Writer::ArgoCd) || self.field_manager(context) == ARGOCD_APPLIER
    }

    /// The field manager of this write. If the client named none, the server has derived one from its user agent.
    pub fn manager_of_write(&self) -> &'a str {
        if let Some(write) = self.write.filter(|write| !write.field_manager.is_empty()) {
            return write.field_manager;
        }
        let mut lengths_before = HashMap::new();
        for old in self.previous().iter().flat_map(|previous| &previous.metadata.managed_fields) {
            let length = lengths_before.entry((&*old.manager, &*old.time)).or_insert(0);
            *length = old.fields.len().max(*length);
        }
        let has_gained = |entry: &&ManagedFields<'_>| {
            lengths_before.get(&(&*entry.manager, &*entry.time)).is_none_or(|length| *length < entry.fields.len())
        };
        self.object.metadata.managed_fields.iter().find(has_gained).map_or("", |entry| &entry.manager)
    }

    /// Whether somebody makes this request with Argo CD's web page or its command.
    pub fn is_through_argocds_api(&self) -> bool {
        self.write.is_some_and(|write| {
            write.writer == Writer::ArgoCd
                && (write.user.ends_with(ARGOCD_API)
                    || (write.previous.is_some() && self.manager_of_write() == ARGOCD_API))
        })
    }

    /// Whether this write comes from kubectl's client-side apply, which Argo CD and others embed.
    pub fn is_client_side_apply(&self) -> bool {
        let Some(Write { writer: Writer::Applier, field_manager, .. }) = self.write else {
            return false;
        };
        let mut entries = self.object.metadata.managed_fields.iter();
        !matches!(field_manager, "kubectl-create" | "kubectl-replace")
            && !helm::is_manager(field_manager)
            && !entries.any(|entry| entry.manager == field_manager && entry.operation == "Apply")
    }
}
