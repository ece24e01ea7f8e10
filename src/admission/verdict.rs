//! From a request to findings, each with the action that is safe to take on it.

use json_patch::PatchOperation;

use super::{Phase, request::Request, writer};
use crate::{
    config::{Action, Config},
    facts::Facts,
    gitops::{SYNC_OPTIONS, has_option, writer::Writer},
    object::Object,
    rules::{self, Evidence, Finding, Unreadable, Write},
};

/// Flux's counterpart of Argo CD's `Force=true`.
const FLUX_FORCE: &str = "kustomize.toolkit.fluxcd.io/force";

#[derive(Default)]
pub struct Verdict {
    pub findings: Vec<(Finding, Action)>,
    pub patch: Vec<PatchOperation>,
}

pub fn reach(phase: Phase, request: &Request<'_>, config: &Config, facts: &Facts) -> Result<Verdict, Unreadable> {
    if !matches!(&*request.operation, "CREATE" | "UPDATE")
        || !request.sub_resource.is_empty()
        || config.exemptions.covers_user(&request.user)
    {
        return Ok(Verdict::default());
    }
    let object = request.object.as_ref().filter(|_| !request.kind.is_empty());
    let (object, old) = (object.ok_or(Unreadable("the object"))?, request.old_object.as_ref());
    if is_being_deleted(object, old) || is_stale(object, old) || is_nameless(object) {
        return Ok(Verdict::default());
    }
    let write = Write {
        id: request.identity(),
        version: &request.version,
        object,
        old,
        writer: writer::classify(request, &config.writers),
        evidence: if phase == Phase::Mutate { Evidence::AsSent } else { Evidence::Final },
    };
    let found = rules::review(&write, config, facts, |rule| match config.action(rule) {
        Action::Deny => true,
        Action::Fix | Action::Warn => phase == Phase::Mutate,
        Action::Off => false,
    })?;
    let with_action = |finding: Finding| match finding.action(config.action(finding.rule)) {
        Action::Deny if denial_would_harm(request, &write, config) => (finding, Action::Warn),
        action => (finding, action),
    };
    let mut findings: Vec<_> = found.into_iter().map(with_action).collect();
    // Warnings were given in the mutating phase, and a refused write gets no fix.
    if phase == Phase::Validate || findings.iter().any(|(_, action)| *action == Action::Deny) {
        findings.retain(|(_, action)| *action == Action::Deny || (*action, phase) == (Action::Warn, Phase::Mutate));
    }
    let fixes = findings.iter().filter(|(_, action)| *action == Action::Fix);
    let patch = rules::patch(&object.metadata, fixes.flat_map(|(finding, _)| &finding.edits));
    Ok(Verdict { findings, patch })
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

/// A GitOps controller's dry run is a diff, and one denial there blocks its whole app.
/// An object that is being re-created by force has already been deleted.
fn denial_would_harm(request: &Request<'_>, write: &Write<'_>, config: &Config) -> bool {
    let (manager, metadata) = (&*request.field_manager, &write.object.metadata);
    let is_gitops =
        write.writer == Writer::ArgoCd || config.writers.gitops_controllers.iter().any(|name| name == manager);
    let is_forced = manager == "kubectl-replace"
        || has_option(metadata, SYNC_OPTIONS, "Force=true")
        || metadata.annotation(FLUX_FORCE).is_some_and(|value| value.eq_ignore_ascii_case("enabled"));
    (request.dry_run && is_gitops) || (write.old.is_none() && is_forced && write.writer.declares())
}
