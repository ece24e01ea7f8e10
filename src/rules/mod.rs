//! The rules: pure functions from a write to findings.

/// Declares a rule's page. The doc comment is what `driftgate explain` and `docs/rules.md` show.
macro_rules! page {
    ($(#[doc = $line:literal])*) => {
        $(#[doc = $line])*
        pub const PAGE: &str = concat!($($line, "\n"),*);
    };
}

mod copied_tracking;
mod duplicate_sync;
mod finding;
mod namespace_on_cluster_scoped;
mod oversized_last_applied;
mod patch;
mod pruned_field;
mod server_side_apply_diff;
mod status_in_manifest;
#[cfg(test)]
pub mod testing;
mod two_owners;
mod write;

pub use finding::{Finding, MetadataEdit};
pub use patch::patch;
use write::{Context, LastApplied};
pub use write::{Evidence, Write};

use crate::{
    config::{Config, RuleId},
    facts::Facts,
    gitops::{
        has_option,
        markers::{self, Marker},
    },
};

/// Names the rules that do not apply to one object.
pub const IGNORE: &str = "driftgate.io/ignore";

/// A part of the object that a rule needs could not be read. The object is admitted.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {0}")]
pub struct Unreadable(pub &'static str);

type Findings = Result<Vec<Finding>, Unreadable>;

struct Rule {
    page: &'static str,
    review: fn(&Write<'_>, &Context<'_>) -> Findings,
}

fn rule(id: RuleId) -> Rule {
    macro_rules! from {
        ($module:ident) => {
            Rule { page: $module::PAGE, review: $module::review }
        };
    }
    match id {
        RuleId::StatusInManifest => from!(status_in_manifest),
        RuleId::NamespaceOnClusterScoped => from!(namespace_on_cluster_scoped),
        RuleId::CopiedTracking => from!(copied_tracking),
        RuleId::OversizedLastApplied => from!(oversized_last_applied),
        RuleId::PrunedField => from!(pruned_field),
        RuleId::TwoOwners => from!(two_owners),
        RuleId::DuplicateSync => from!(duplicate_sync),
        RuleId::ServerSideApplyDiff => from!(server_side_apply_diff),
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
    for finding in findings.iter_mut().filter(|finding| finding.app.is_none()) {
        let markers = markers::find(&write.object.metadata, config, &facts.argocd);
        finding.app = markers.iter().find_map(Marker::app).map(str::to_owned);
    }
    Ok(findings)
}
