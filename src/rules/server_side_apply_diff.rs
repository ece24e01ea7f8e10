use serde::Deserialize;

use super::{Context, Finding, Findings, MetadataEdit, Write};
use crate::{
    config::RuleId,
    gitops::{
        COMPARE_OPTIONS,
        argocd::{APPLICATION, GROUP},
        has_option,
        writer::Writer,
    },
    object::Object,
};

page! {
    /// An Argo CD Application syncs with `ServerSideApply=true`, but without server-side diff.
    ///
    /// **Why it matters.** Argo CD then predicts the live object by itself, and misses the defaults that the server
    /// fills in inside atomic lists, such as a ServiceMonitor's relabelings. The app stays OutOfSync.
    ///
    /// **In the webhook.** `fix` adds the annotation below. It only warns where that annotation already has other
    /// options, which Git declares, and when a controller such as the ApplicationSet controller writes. An app with
    /// `ServerSideDiff=false`, or whose Argo CD diffs every app on the server side, is no finding.
    ///
    /// **Cure.** Annotate the Application with `argocd.argoproj.io/compare-options: ServerSideDiff=true` (Argo CD 2.10
    /// and later).
}

const ENABLED: &str = "ServerSideDiff=true";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    sync_policy: SyncPolicy,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SyncPolicy {
    sync_options: Vec<String>,
}

pub fn review(write: &Write<'_>, context: &Context<'_>) -> Findings {
    if !write.id.is(GROUP, APPLICATION)
        || write.writer == Writer::Other
        || context.config.argocd.server_side_diff
        || context.facts.argocd.diffs_server_side(write.id.namespace)
        || !lacks_diff(write.object)
        || write.old.is_some_and(lacks_diff)
    {
        return Ok(Vec::new());
    }
    let finding = Finding::new(
        RuleId::ServerSideApplyDiff,
        ["spec", "syncPolicy", "syncOptions"],
        "spec.syncPolicy.syncOptions has ServerSideApply=true without server-side diff, so defaults in lists show as drift",
        format!("Add {ENABLED} to the annotation {COMPARE_OPTIONS}."),
    );
    if write.writer == Writer::Controller {
        return Ok(vec![finding.advisory()]);
    }
    let metadata = &write.object.metadata;
    if metadata.annotations.contains(COMPARE_OPTIONS) || !metadata.has_room_for_options() {
        return Ok(vec![finding]);
    }
    Ok(vec![finding.fixed_by(vec![MetadataEdit::Annotate(COMPARE_OPTIONS, ENABLED.to_owned())])])
}

fn lacks_diff(app: &Object<'_>) -> bool {
    let spec = app.fields.raw("spec").and_then(|spec| serde_json::from_str::<Spec>(spec).ok());
    spec.is_some_and(|spec| spec.sync_policy.sync_options.iter().any(|option| option == "ServerSideApply=true"))
        && ![ENABLED, "ServerSideDiff=false"].iter().any(|option| has_option(&app.metadata, COMPARE_OPTIONS, option))
}
