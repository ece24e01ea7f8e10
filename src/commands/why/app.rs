//! Explains one app: examines its objects, and says what could not be seen.

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;

use super::{
    complaint,
    cure::Wording,
    desired::{self, Manifests},
    object::{Examined, Examiner, Limit},
    reason::{Reason, Versions},
    select,
    session::Session,
};
use crate::{
    gitops::{
        app::Reaction,
        argocd::installations::Comparison,
        status::{AppState, Listed, Verdict},
    },
    model::{
        app::Tool,
        difference::{Cause, Difference, Explained, NOT_COMPARED, NOT_READ},
        note::{Note, count},
        object::ObjectKey,
        text::inline,
    },
};

const OBJECTS_AT_A_TIME: usize = 16;

pub async fn explain(session: &Session, app: &AppState, is_named: bool, progress: &ProgressBar) -> Explained {
    let mut explained =
        Explained { title: app.title(), verdict: app.verdict(), differences: Vec::new(), notes: Vec::new() };
    if let Err(error) = fill(&mut explained, session, app, is_named, progress).await {
        explained.notes.push(Note::new(NOT_READ, format!("{error:#}")));
    }
    explained
}

async fn fill(
    explained: &mut Explained,
    session: &Session,
    app: &AppState,
    is_named: bool,
    progress: &ProgressBar,
) -> anyhow::Result<()> {
    let notes = &mut explained.notes;
    if app.is_synced() && app.failure().is_none() {
        notes.extend(
            session
                .given
                .as_ref()
                .map(|_| Note::new("synced", "Argo CD shows it Synced, so the manifests of -f were not compared")),
        );
        return Ok(());
    }
    let manifests = desired::find(session, app, notes).await?;
    let examiner = Examiner {
        session,
        app,
        comparison: if app.tool == Tool::ArgoCd {
            session.facts.argocd.comparison(app.namespace())
        } else {
            Comparison::default()
        },
        wording: Wording::new(app, session.facts.argocd.may_be_home(app.namespace())),
        has_manifests: manifests.is_some(),
        reapplied: if manifests.is_none() { select::reapplied(session, app).await? } else { Default::default() },
    };
    let objects = objects(app, manifests.as_ref());
    progress.inc_length(objects.len() as u64);
    let examine = async |listed: &Listed| {
        let examined =
            examiner.examine(listed, manifests.as_ref().and_then(|manifests| manifests.get(&listed.key))).await;
        progress.inc(1);
        examined.unwrap_or_else(|cause| {
            // The server's message may quote what was sent.
            let cause = if listed.key.kind == "Secret" && !cause.is_refusal() {
                "the request failed".to_owned()
            } else {
                cause.to_string()
            };
            Examined {
                notes: vec![Note::new(NOT_READ, format!("{}: {cause}", listed.key.id()))],
                ..Examined::default()
            }
        })
    };
    let examined: Vec<_> = stream::iter(&objects).map(examine).buffered(OBJECTS_AT_A_TIME).collect().await;

    if let Some(cluster) = app.remote_cluster()
        && !(is_named && session.hub.is_some())
        && !examined.iter().any(|object| object.is_tracked)
    {
        let message = format!(
            "it deploys to {}, and none of its objects is in this cluster; give that one as --context, and Argo CD's as --argocd-context",
            inline(cluster)
        );
        *notes = vec![Note::new(NOT_COMPARED, message)];
        return Ok(());
    }
    notes.extend(limits(app, manifests.is_some(), &examined));
    for object in examined {
        explained.differences.extend(object.differences);
        notes.extend(object.notes);
    }
    add_the_tools_complaint(explained, app, &examiner.wording, &objects);
    Ok(())
}

/// The objects that may differ or fail. What Argo CD shows Synced, and has not failed to apply, does neither.
fn objects(app: &AppState, manifests: Option<&Manifests>) -> Vec<Listed> {
    let mut objects: BTreeMap<_, _> = app.listed().into_iter().map(|listed| (listed.key.clone(), listed)).collect();
    let has_verdicts = objects.values().any(|listed| listed.verdict != Verdict::None);
    // A release's inventory also has what Helm installs once from `crds/`.
    if manifests.is_some() && app.tool == Tool::FluxHelmRelease {
        objects.clear();
    }
    for (key, declared) in manifests.into_iter().flatten() {
        // Argo CD passes over the kinds of its `resource.exclusions`.
        if objects.contains_key(key) || !has_verdicts || app.failure().is_some() {
            let listed = || Listed { key: key.clone(), version: String::new(), verdict: Verdict::None };
            declared.version().clone_into(&mut objects.entry(key.clone()).or_insert_with(listed).version);
        }
    }
    objects
        .into_values()
        .filter(|listed| listed.verdict != Verdict::Synced || app.failed_to_sync(&listed.key))
        .collect()
}

fn limits(app: &AppState, has_manifests: bool, examined: &[Examined]) -> Vec<Note> {
    let with = |limit| examined.iter().filter(|object| object.limit == Some(limit)).count();
    let how_to_give = desired::how_to_give(app);
    let mut notes = Vec::new();
    if examined.iter().any(|object| object.used_last_applied) {
        let message = format!(
            "the desired state is from last-applied annotations, which lack what Git has had since the last sync. {how_to_give}"
        );
        notes.push(Note::new("source", message));
    }
    if with(Limit::NoManifest) > 0 {
        notes.push(Note::new(
            NOT_COMPARED,
            format!("there is no manifest for {}. {how_to_give}", count(with(Limit::NoManifest), "object")),
        ));
    } else if examined.is_empty() && !has_manifests && !app.is_synced() {
        notes.push(Note::new(NOT_COMPARED, format!("it lists no objects, and there are no manifests. {how_to_give}")));
    }
    if with(Limit::NoDryRun) > 0 {
        let message = format!(
            "a dry run takes the right to patch, which is missing for {}; so what the server drops, rewrites, fills in or refuses there could not be told",
            count(with(Limit::NoDryRun), "object")
        );
        notes.push(Note::new(NOT_COMPARED, message));
    }
    let reaction = match app.settings().reaction {
        Reaction::Suspended => Some("it is suspended, so nothing is applied"),
        Reaction::Overlooks => {
            Some("its drift detection is off, so Flux notices no difference before the next upgrade")
        }
        Reaction::Reverts | Reaction::Reports => None,
    };
    notes.extend(reaction.map(|words| Note::new("not-corrected", words)));
    notes
}

/// Where the app fails and no dry run has shown why, the tool's own message is all there is.
fn add_the_tools_complaint(explained: &mut Explained, app: &AppState, wording: &Wording<'_>, objects: &[Listed]) {
    let Some(message) = app.failure() else { return };
    if explained.differences.iter().any(|difference| difference.cause.fails_an_apply()) {
        return;
    }
    let words = if complaint::may_quote_a_secret(message) {
        "(not shown, as it may quote a Secret)".to_owned()
    } else {
        inline(message)
    };
    let complaints = complaint::read(message);
    let is_compared = !explained.notes.iter().any(|note| note.reason == NOT_COMPARED);
    let has_a_cause = explained.differences.iter().any(|difference| difference.cause != Cause::Unknown);
    // The fault has been cured since, lies in a hook, or follows from what was found.
    if (app.is_synced() && is_compared) || (complaints.is_empty() && (has_a_cause || app.is_synced())) {
        return explained.notes.push(Note::new("tool-message", format!("its tool says: {words}")));
    }
    let mut found: Vec<Difference> = Vec::new();
    for complaint in complaints {
        let listed = objects
            .iter()
            .map(|listed| &listed.key)
            .find(|key| key.kind == complaint.kind && key.name == complaint.name);
        let key = listed.cloned().unwrap_or_else(|| ObjectKey::new("", &complaint.kind, "", &complaint.name));
        explained.differences.retain(|difference| {
            difference.object != key || ![Cause::Unknown, Cause::Missing].contains(&difference.cause)
        });
        found.push(wording.difference(&key, Versions::NONE, complaint.reason.at(complaint.field)));
    }
    if found.is_empty() {
        let reason =
            Reason::unknown(format!("its tool says: {words}"), "driftgate has found no field that is at fault.");
        found.push(wording.difference(&ObjectKey::default(), Versions::NONE, reason.of_object()));
    }
    explained.differences.splice(0..0, found);
}
