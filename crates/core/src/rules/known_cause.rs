//! The causes that both a rule and `why` can meet. Each has its explanation and its advice here, and nowhere else.

use serde_json::Value;

use super::contract::Subject;
use crate::{
    gitops::{
        app::{App, Reaction},
        argocd::options::COMPARE_OPTIONS,
        tool::{conventions, how_to_part},
    },
    model::{
        advice::{Advice, Deletion, Loss, Remedy, RemedyKind},
        app::{AppRef, Tool},
        finding::Fault,
        path::{Path, Segment},
        schema::Schema,
        text::inline,
    },
};

/// Any text in it is safe to print.
#[derive(Debug, Clone)]
pub enum KnownCause {
    /// The kind's schema lacks the field. `hint` is better advice than the general one, such as the likely spelling.
    UnknownField {
        hint: Option<String>,
    },
    EmptyValue {
        dropped_by: &'static str,
    },
    Status,
    /// `unknown_field` is the field that keeps Argo CD from normalising the value.
    Respelled {
        unknown_field: Option<Path>,
    },
    Defaulted,
    /// The item at `index` has the same values in the fields `keys` as an earlier one.
    DuplicateItem {
        index: usize,
        keys: Vec<String>,
    },
    DuplicateYamlKey {
        key: String,
    },
    UnstableRender,
    TwoOwners(AppRef),
    /// `deletes_claims` says that scaling the workload down deletes PersistentVolumeClaims.
    Autoscaled {
        autoscaler: String,
        deletes_claims: bool,
    },
    SetByController {
        controller: String,
        is_certain: bool,
    },
    TimeToLive,
    /// A number or a boolean stands where a string must. `found` is a phrase such as `a number`.
    Unquoted {
        found: &'static str,
    },
    UnsetVariable {
        name: String,
    },
    MalformedVariable {
        name: String,
    },
}

/// Where a cause was met.
pub struct FaultSite<'a> {
    /// What a sentence calls the field.
    pub field: String,
    /// What a sentence calls the value that the cluster has or would store, if that is known.
    pub stored: Option<String>,
    pub app: Option<&'a App>,
    pub lists: ListsAround,
}

/// The lists that a field is inside of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListsAround {
    None,
    /// Argo CD merges each of them by key.
    Merged,
    /// Argo CD may treat one of them as a single value.
    Atomic,
}

impl KnownCause {
    /// What is wrong, with no final full stop.
    pub fn message(&self, site: &FaultSite<'_>) -> String {
        let field = &site.field;
        match self {
            Self::UnknownField { .. } => format!("the manifest declares {field}, which the server drops"),
            Self::EmptyValue { dropped_by } => format!("{dropped_by} drops the empty value of {field}"),
            Self::Status => "the manifest declares status, which controllers own".to_owned(),
            Self::Respelled { unknown_field } => {
                let because = |unknown| format!(", which Argo CD sees because it does not know {unknown}");
                let because = unknown_field.as_ref().map(because).unwrap_or_default();
                format!("the server stores {field} as {}{because}", site.stored())
            }
            Self::Defaulted if site.lists == ListsAround::Atomic => {
                format!("the server fills in {field} inside an atomic list")
            }
            Self::Defaulted => format!("the server fills in {field}"),
            Self::DuplicateItem { keys, .. } => {
                format!("{field} has the same {} as an earlier item", inline(&keys.join(" and ")))
            }
            Self::DuplicateYamlKey { key } => format!("the key {key} stands twice in its map"),
            Self::UnstableRender => format!("{field} has another value in each render"),
            Self::TwoOwners(other) => format!("{other} declares this object too, for the same cluster"),
            Self::Autoscaled { autoscaler, .. } => format!("spec.replicas is declared, and {autoscaler} sets it too"),
            Self::SetByController { controller, is_certain } => {
                let verb = if *is_certain { "overwrites" } else { "is likely to overwrite" };
                format!("{field} is declared, and {controller} {verb} it")
            }
            Self::TimeToLive => {
                "spec.ttlSecondsAfterFinished deletes the finished Job, which a GitOps tool then misses and runs again"
                    .to_owned()
            }
            Self::Unquoted { found } => format!("{field} is {found}, and must be a string"),
            Self::MalformedVariable { name } => {
                format!("Flux cannot parse ${{{name}}} in {field} as a variable of spec.postBuild, so the build fails")
            }
            Self::UnsetVariable { name } => {
                format!("Flux takes ${{{name}}} in {field} for a variable of spec.postBuild")
            }
        }
    }

    pub fn advice(&self, site: &FaultSite<'_>) -> Advice {
        let tool = site.app.map(|app| app.tool);
        match self {
            Self::UnknownField { hint } => {
                Advice::in_git(hint.as_deref().unwrap_or("correct or remove the field, or install a CRD that has it"))
            }
            Self::EmptyValue { .. } => Advice::in_git("remove it"),
            Self::Status => Advice::in_git("remove status from the manifest"),
            Self::Respelled { unknown_field } => Advice::in_git(set_to(site.stored()))
                .or(unknown_field.as_ref().map(|unknown| RemedyKind::EditGit.saying(format!("remove {unknown}")))),
            Self::Defaulted => {
                let diff = format!("annotate the Application with {COMPARE_OPTIONS}: ServerSideDiff=true");
                Advice::in_git(set_to(site.stored()))
                    .or((tool == Some(Tool::ArgoCd)).then(|| RemedyKind::ChangeApp.saying(diff)))
            }
            Self::DuplicateItem { .. } => Advice::in_git("keep only one of them"),
            Self::DuplicateYamlKey { .. } => Advice::in_git("keep only one of them; kubectl takes the last"),
            Self::UnstableRender => {
                Advice::in_git("give the chart a fixed value or a Secret that exists").or(site.ignoring())
            }
            Self::TwoOwners(other) => parting([tool.unwrap_or(other.tool), other.tool]),
            Self::Autoscaled { deletes_claims, .. } => {
                let risk = "which may scale the workload to one replica for a moment";
                let remove = format!("remove it from the manifest, {risk}");
                let retain = "set persistentVolumeClaimRetentionPolicy.whenScaled to Retain, and once that is applied,";
                let loss = || Loss::of("the claims of its other replicas");
                match (site.ignoring().map(Advice::new), deletes_claims) {
                    (Some(ignore), true) => ignore.or_delete(Deletion::new(RemedyKind::EditGit, remove, loss())),
                    (Some(ignore), false) => ignore.or(RemedyKind::EditGit.saying(remove)),
                    (None, true) => Advice::in_git(format!("{retain} remove spec.replicas, {risk}")),
                    (None, false) => Advice::in_git(format!("{remove}; until then, each upgrade sets it back")),
                }
            }
            Self::SetByController { .. } => {
                let copy = |stored| format!("{}, which lasts only until the controller changes it", set_to(stored));
                Advice::in_git("remove it from the manifest, if the controller is to set it")
                    .or(site.stored.as_deref().map(|stored| RemedyKind::EditGit.saying(copy(stored))))
                    .or(site.ignoring())
            }
            // A Kustomization has no hooks.
            Self::TimeToLive => Advice::in_git("remove it from the manifest")
                .or((tool != Some(Tool::FluxKustomization)).then(|| RemedyKind::EditGit.saying("make the Job a hook"))),
            Self::Unquoted { .. } => Advice::in_git("put it in quotes; in a chart, with `| quote`"),
            Self::MalformedVariable { name } => Advice::in_git(format!("write $${{{name}}} to keep it as it is")),
            Self::UnsetVariable { name } => Advice::in_git(format!("write $${{{name}}} to keep it as it is"))
                .or(RemedyKind::ChangeApp.saying("define the variable in spec.postBuild.substitute")),
        }
    }

    /// For a cause whose advice is the same for every app and value.
    pub fn fault(&self, path: Path) -> Fault {
        let site = FaultSite { field: path.to_string(), ..FaultSite::UNKNOWN };
        Fault::new(path, self.message(&site), self.advice(&site))
    }

    /// `stored` is the value that the server would store in the field.
    pub fn fault_of(&self, subject: &Subject<'_>, path: Path, stored: Option<&Value>) -> Fault {
        let site = FaultSite {
            field: path.to_string(),
            stored: stored.map(|value| inline(&value.to_string())),
            app: subject.app(),
            lists: ListsAround::by_schema(&path, subject.schema),
        };
        Fault::new(path, self.message(&site), self.advice(&site))
    }
}

impl FaultSite<'_> {
    pub const UNKNOWN: Self = Self { field: String::new(), stored: None, app: None, lists: ListsAround::None };

    fn stored(&self) -> &str {
        self.stored.as_deref().unwrap_or("the live value")
    }

    /// How to have the app ignore a field whose live value is to stay. `None` where nothing compares the field, as
    /// under a HelmRelease with drift detection off, so that an ignore rule would change nothing.
    pub fn ignoring(&self) -> Option<Remedy> {
        if self.app.is_some_and(|app| app.reaction() == Reaction::Overlooks) {
            return None;
        }
        let is_undone_by_a_sync = self.app.is_some_and(|app| app.tool == Tool::ArgoCd && !app.respects_ignores);
        let mut remedy = self.ignoring_in_the_diff();
        remedy.words += match self.lists {
            _ if self.app.is_some_and(|app| app.tool == Tool::FluxHelmRelease) => "; an upgrade will still undo it",
            _ if !is_undone_by_a_sync => "",
            ListsAround::Atomic => {
                "; a sync will still undo it, as RespectIgnoreDifferences=true could freeze the whole list"
            }
            _ => ", with the sync option RespectIgnoreDifferences=true so that a sync does not undo it",
        };
        Some(remedy)
    }

    /// The same for a field that a sync cannot change anyway.
    pub fn ignoring_in_the_diff(&self) -> Remedy {
        let Some(app) = self.app.filter(|app| app.reconciles()) else {
            return RemedyKind::ChangeApp.saying("have your GitOps tool ignore the field");
        };
        let conventions = conventions(app.tool);
        let (_, kind) = conventions.app_kind.unwrap_or_default();
        let is_by_index = app.tool != Tool::ArgoCd && self.lists != ListsAround::None;
        let caveat = if is_by_index { "; Flux can name a list item only by its index" } else { "" };
        RemedyKind::ChangeApp.saying(format!("ignore it in the {kind}'s {}{caveat}", conventions.ignore_setting))
    }
}

impl ListsAround {
    /// Argo CD knows the merge keys of Kubernetes' own kinds only.
    fn by_schema(path: &Path, root: Option<&Schema>) -> Self {
        let mut schema = root.filter(|root| !root.origin.is_custom());
        let mut lists = Self::None;
        for segment in &path.0 {
            schema = match segment {
                Segment::Key(name) => schema.and_then(|schema| schema.field(name)),
                Segment::Index(_) if schema.is_none_or(Schema::has_atomic_items) => return Self::Atomic,
                Segment::Index(_) => {
                    lists = Self::Merged;
                    schema.and_then(Schema::items)
                }
            };
        }
        lists
    }
}

/// The words for the edit that makes Git agree with the cluster.
pub fn set_to(value: &str) -> String {
    format!("set it to {value} in the manifest")
}

/// For an object that apps of these two tools both declare.
pub fn parting(tools: [Tool; 2]) -> Advice {
    Advice::in_git(how_to_part(tools))
}

/// For an object whose manifest does not fit the last-applied annotation.
pub fn applying_server_side() -> Advice {
    Advice::new(
        RemedyKind::ChangeApp
            .saying("apply this object server-side (in Argo CD, with the sync option ServerSideApply=true)"),
    )
}
