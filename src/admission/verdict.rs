//! From a request to findings, each with the action that is safe to take on it.

use json_patch::PatchOperation;

use super::{
    Phase, Webhook,
    request::Request,
    restore::{self, RecentUpdates},
    writer,
};
use crate::{
    config::{Action, Config},
    gitops::{
        SYNC_OPTIONS, flux, has_option,
        writer::{Writer, is_helm},
    },
    object::Object,
    rules::{self, Evidence, Finding, Handling, Unreadable, Write},
};

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<Decided>,
    pub patch: Vec<PatchOperation>,
}

/// A finding, and what is done about it.
pub struct Decided {
    pub finding: Finding,
    pub action: Action,
    /// What would be done with `observe` off.
    pub when_enforcing: Action,
}

impl Decided {
    /// The finding, followed by what driftgate has changed, or would have done with `observe` off.
    pub fn message(&self) -> String {
        let edits = || self.finding.edits.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let outcome = match (self.action, self.when_enforcing) {
            (Action::Fix, _) => format!(" driftgate has {}.", edits()),
            (Action::Warn, Action::Fix) => format!(" With observe off, driftgate would have {}.", edits()),
            (Action::Warn, Action::Deny) => " With observe off, driftgate would have refused this write.".to_owned(),
            _ => String::new(),
        };
        format!("{}{outcome}", self.finding)
    }
}

impl Verdict {
    /// Whether it refuses a status that a CRD may have begun to fill in a moment ago.
    pub fn rests_on_a_crd(&self) -> bool {
        let mut findings = self.findings.iter();
        findings.any(|decided| {
            decided.action == Action::Deny && decided.finding.handling == Handling::EnforceIfCrdUnchanged
        })
    }
}

pub fn reach(phase: Phase, request: &Request<'_>, webhook: &Webhook) -> Result<Verdict, Unreadable> {
    let config = &*webhook.config;
    if !matches!(&*request.operation, "CREATE" | "UPDATE")
        || !request.sub_resource.is_empty()
        || config.exemptions.covers_user(&request.user)
    {
        return Ok(Verdict::default());
    }
    let object = request.object.as_ref().filter(|_| !request.kind.is_empty()).ok_or(Unreadable("the object"))?;
    let old = request.old_object.as_ref();
    if is_being_deleted(object, old) || is_stale(object, old) || is_nameless(object) {
        return Ok(Verdict::default());
    }
    let write = Write {
        id: request.identity(),
        version: &request.version,
        object,
        old,
        writer: writer::classify(request, &config.writers),
        user: &request.user,
        field_manager: &request.field_manager,
        dry_run: request.dry_run,
        evidence: if phase == Phase::Mutate { Evidence::AsSent } else { Evidence::Final },
    };
    let found = rules::review(&write, config, &webhook.facts.load(), |rule| match config.action(rule) {
        Action::Deny => true,
        Action::Fix | Action::Warn => phase == Phase::Mutate,
        Action::Off => false,
    })?;
    let mut findings: Vec<_> =
        found.into_iter().map(|finding| decide(finding, &write, config, &webhook.recent_updates)).collect();
    // A fix can be what lets the write through, so a restore still gets those.
    if !findings.is_empty() && restore::is_restore(&write) {
        findings.retain(|decided| decided.action == Action::Fix);
    }
    let is_refused = findings.iter().any(|decided| decided.action == Action::Deny);
    if let Some(old) = old.filter(|_| write.writer.declares() && !is_refused) {
        let is_tolerated = |decided: &Decided| config.action(decided.finding.rule) == Action::Deny;
        if findings.iter().any(is_tolerated) || restore::would_look_new(old) {
            webhook.recent_updates.remember(&write.id);
        }
    }
    // Warnings were given in the mutating phase, and a refused write gets no fix.
    findings.retain(|decided| match decided.action {
        Action::Deny => true,
        Action::Fix => phase == Phase::Mutate && !is_refused,
        Action::Warn | Action::Off => phase == Phase::Mutate,
    });
    let fixes = findings.iter().filter(|decided| decided.action == Action::Fix);
    let patch = rules::patch(&object.metadata, fixes.flat_map(|decided| &decided.finding.edits));
    Ok(Verdict { findings, patch })
}

fn decide(finding: Finding, write: &Write<'_>, config: &Config, recent_updates: &RecentUpdates) -> Decided {
    let when_enforcing = match finding.action(config.rules.action(finding.rule)) {
        Action::Deny if denial_would_harm(write, config, recent_updates) => Action::Warn,
        action => action,
    };
    Decided { finding, action: if config.observe { Action::Warn } else { when_enforcing }, when_enforcing }
}

fn is_being_deleted(object: &Object<'_>, old: Option<&Object<'_>>) -> bool {
    old.into_iter().chain([object]).any(|object| !object.metadata.deletion_timestamp.is_empty())
}

/// The server is about to answer 409, which the client knows how to retry.
fn is_stale(object: &Object<'_>, old: Option<&Object<'_>>) -> bool {
    let version = &object.metadata.resource_version;
    !version.is_empty() && old.is_some_and(|old| old.metadata.resource_version != *version)
}

/// The server is about to say that a name is required. There may be no `metadata` for a patch to apply to.
fn is_nameless(object: &Object<'_>) -> bool {
    object.metadata.name.is_empty() && object.metadata.generate_name.is_empty()
}

/// Whether the tool would answer a refusal with something worse than the fault.
fn denial_would_harm(write: &Write<'_>, config: &Config, recent_updates: &RecentUpdates) -> bool {
    let manager = write.field_manager;
    // A GitOps controller's dry run is a diff, and one denial there blocks its whole app.
    let is_diff = write.dry_run && (write.writer == Writer::ArgoCd || config.writers.is_gitops_controller(manager));
    // A failed upgrade is rolled back to a revision with the same fault, or uninstalled with its disks.
    let fails_a_release = manager == flux::HELM_MANAGER || (is_helm(manager) && write.old.is_some());
    let follows_a_deletion =
        write.old.is_none() && write.writer.declares() && (may_be_forced(write) || recent_updates.contains(&write.id));
    is_diff || fails_a_release || follows_a_deletion
}

/// Whether a CREATE may come from a tool that has deleted the object in order to create it again.
fn may_be_forced(write: &Write<'_>) -> bool {
    let metadata = &write.object.metadata;
    let is_enabled =
        |value: Option<_>| value.is_some_and(|value: std::borrow::Cow<'_, str>| value.eq_ignore_ascii_case("enabled"));
    // Argo CD's Replace sends no field manager, and its force may come from the operation, which no write shows.
    write.writer == Writer::ArgoCd
        || write.field_manager == "kubectl-replace"
        || has_option(metadata, SYNC_OPTIONS, "Force=true")
        || is_enabled(metadata.annotation(flux::FORCE))
        || is_enabled(metadata.labels.get(flux::FORCE))
}
