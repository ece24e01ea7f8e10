//! The rules: pure functions from a write or a manifest to findings.

/// Declares a rule's page. The doc comment is what `driftgate explain` and `docs/rules.md` show.
macro_rules! page {
    ($(#[doc = $line:literal])*) => {
        $(#[doc = $line])*
        pub const PAGE: &str = concat!($($line, "\n"),*);
    };
}

mod aggregated_role_rules;
mod copied_tracking;
mod default_in_list;
mod dropped_empty_value;
mod duplicate_object;
mod duplicate_sync;
mod finding;
mod manifest;
mod namespace_on_cluster_scoped;
mod oversized_last_applied;
mod patch;
mod pruned_field;
mod replicas_with_autoscaler;
mod server_owned_metadata;
mod server_side_apply_diff;
mod status_in_manifest;
#[cfg(test)]
pub mod testing;
mod two_owners;
mod write;

pub use duplicate_object::can_collide;
pub use finding::{Finding, Handling, MetadataEdit};
use manifest::ManifestFinding;
pub use manifest::{FieldEdit, Manifest};
pub use patch::patch;
use write::Context;
pub use write::{Evidence, LastApplied, Write};

use crate::{
    config::{Action, Config, RuleId},
    facts::Facts,
    gitops::{
        apps, has_option,
        markers::{self, Marker},
        options,
    },
};

/// Names the rules that do not apply to one object.
pub const IGNORE: &str = "driftgate.io/ignore";

/// A part of the object that a rule needs could not be read. The object is admitted.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {0}")]
pub struct Unreadable(pub &'static str);

type Findings = Result<Vec<Finding>, Unreadable>;

/// A rule judges writes, manifests or both.
struct Rule {
    page: &'static str,
    review: fn(&Write<'_>, &Context<'_>) -> Findings,
    check: fn(&Manifest<'_>) -> Vec<ManifestFinding>,
}

fn rule(id: RuleId) -> Rule {
    const NONE: Rule = Rule { page: "", review: |_, _| Ok(Vec::new()), check: |_| Vec::new() };
    macro_rules! from {
        ($module:ident: review, check) => {
            Rule { check: $module::check, ..from!($module: review) }
        };
        ($module:ident: $door:ident) => {
            Rule { page: $module::PAGE, $door: $module::$door, ..NONE }
        };
    }
    match id {
        RuleId::StatusInManifest => from!(status_in_manifest: review, check),
        RuleId::NamespaceOnClusterScoped => from!(namespace_on_cluster_scoped: review, check),
        RuleId::CopiedTracking => from!(copied_tracking: review),
        RuleId::OversizedLastApplied => from!(oversized_last_applied: review, check),
        RuleId::PrunedField => from!(pruned_field: review, check),
        RuleId::TwoOwners => from!(two_owners: review),
        RuleId::DuplicateSync => from!(duplicate_sync: review),
        RuleId::ServerSideApplyDiff => from!(server_side_apply_diff: review),
        RuleId::DefaultInList => from!(default_in_list: check),
        RuleId::DroppedEmptyValue => from!(dropped_empty_value: check),
        RuleId::ServerOwnedMetadata => from!(server_owned_metadata: check),
        RuleId::AggregatedRoleRules => from!(aggregated_role_rules: check),
        RuleId::ReplicasWithAutoscaler => from!(replicas_with_autoscaler: check),
        RuleId::DuplicateObject => from!(duplicate_object: check),
    }
}

/// A rule's page, in Markdown. Its first line is a summary.
pub fn page(id: RuleId) -> String {
    let lines = rule(id).page.lines();
    lines.flat_map(|line| [line.strip_prefix(' ').unwrap_or(line), "\n"]).collect()
}

/// Runs the `selected` rules on a write, apart from those that the object is exempt from.
pub fn review(write: &Write<'_>, config: &Config, facts: &Facts, selected: impl Fn(RuleId) -> bool) -> Findings {
    let mut findings: Vec<Finding> = Vec::new();
    if config.exemptions.covers_object(&write.id) {
        return Ok(findings);
    }
    let text = write.changed_last_applied();
    let manifest = text.as_deref().and_then(|text| LastApplied::parse(text, &write.id));
    let context = Context { config, facts, manifest };
    for &id in RuleId::ALL {
        if selected(id) && !has_option(&write.object.metadata, IGNORE, id.as_str()) {
            findings.extend((rule(id).review)(write, &context)?);
        }
    }
    if findings.is_empty() {
        return Ok(findings);
    }
    let markers = markers::find(&write.object.metadata, config, facts);
    let apps = apps::named_by(&write.object.metadata, &markers);
    let apps: Vec<_> = apps.iter().map(|app| (&*app.namespace, &*app.name)).collect();
    findings.retain(|finding| !config.exemptions.covers_finding(finding.rule, &write.id, &apps));
    for finding in findings.iter_mut().filter(|finding| finding.app.is_none()) {
        finding.app = markers.iter().find_map(Marker::app).map(str::to_owned);
    }
    Ok(findings)
}

/// Runs the rules on a manifest, apart from those that are off or that it is exempt from.
pub fn check(manifest: &Manifest<'_>, config: &Config) -> Vec<ManifestFinding> {
    if config.exemptions.covers_object(&manifest.id) {
        return Vec::new();
    }
    let is_ignored = |id: RuleId| {
        options(manifest.annotation(IGNORE).unwrap_or_default()).any(|name| name == id.as_str())
            || config.exemptions.covers_finding(id, &manifest.id, &[])
    };
    let active = RuleId::ALL.iter().filter(|&&id| config.action(id) != Action::Off && !is_ignored(id));
    active.flat_map(|&id| (rule(id).check)(manifest)).collect()
}
