//! Where an app's manifests come from.

use std::collections::BTreeMap;

use anyhow::Context;
use serde_json::Value;

use super::{additions, session::Session};
use crate::{
    gitops::status::AppState,
    model::{
        app::Tool,
        difference::NOT_COMPARED,
        note::Note,
        object::{ObjectKey, group_version},
        path::Path,
        tree::text,
    },
    sources::{
        cluster::{argocd_api::Compared, helm_storage},
        files::{
            given::{self, Manifest},
            is_encrypted,
        },
    },
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Given,
    ArgoCdApi,
    /// A revision that Helm has applied.
    HelmRelease,
    FailedHelmRelease,
    LastApplied,
}

/// What an app declares of one object.
pub struct Declared {
    pub source: Source,
    pub manifest: Value,
    pub duplicate_keys: Vec<Path>,
    /// The two sides of Argo CD's own diff: what a sync would give, and the live object.
    pub argocd_diff: Option<(Value, Value)>,
}

pub type Manifests = BTreeMap<ObjectKey, Declared>;

impl Declared {
    pub fn new(source: Source, manifest: Value) -> Self {
        Self { source, manifest, duplicate_keys: Vec::new(), argocd_diff: None }
    }

    pub fn version(&self) -> &str {
        group_version(text(&self.manifest["apiVersion"])).1
    }
}

/// `None` if there are no manifests but those in last-applied annotations.
pub async fn find(session: &Session, app: &AppState, notes: &mut Vec<Note>) -> anyhow::Result<Option<Manifests>> {
    let mut say = |source: String| notes.push(Note::new("source", format!("the desired state is from {source}")));
    if let Some(manifests) = &session.given {
        additions::check_that_none_is_missing(app, manifests)?;
        say("the manifests given with -f".to_owned());
        return keyed(session, app, Source::Given, manifests.clone(), notes).await.map(Some);
    }
    let obstacle = match app.tool {
        Tool::ArgoCd => match session.argocd_api().await {
            Ok(Some(api)) => match api.compared(app).await {
                Ok(compared) => {
                    say(format!("Argo CD's API at {}", api.server));
                    return Ok(Some(compared.into_iter().filter_map(of_argocd).collect()));
                }
                Err(error) => format!("Argo CD's API at {} was not used: {error:#}", api.server),
            },
            Ok(None) => return Ok(None),
            Err(cause) => format!("Argo CD's API was not used: {cause}"),
        },
        Tool::FluxHelmRelease => match helm_storage::release(&session.cluster, app).await {
            Ok(Some(release)) => {
                let failed = if release.has_failed { ", which failed" } else { "" };
                say(format!("Helm's release Secret, revision {}{failed}", release.version));
                let source = if release.has_failed { Source::FailedHelmRelease } else { Source::HelmRelease };
                let manifests = given::parse(&release.manifest).context("cannot read the release's manifest")?;
                return keyed(session, app, source, manifests, notes).await.map(Some);
            }
            Ok(None) => return Ok(None),
            Err(error) => format!("{error:#}"),
        },
        Tool::FluxKustomization | Tool::Helm => return Ok(None),
    };
    notes.push(Note::new("source-not-read", obstacle));
    Ok(None)
}

fn of_argocd(compared: Compared) -> Option<(ObjectKey, Declared)> {
    let Compared { key, manifest, predicted, live } = compared;
    let argocd_diff = Some((predicted, live)).filter(|(predicted, live)| predicted.is_object() && live.is_object());
    manifest.is_object().then(|| (key, Declared { argocd_diff, ..Declared::new(Source::ArgoCdApi, manifest) }))
}

/// Gives each manifest the namespace that the tool would, and leaves out what the tool does not apply.
async fn keyed(
    session: &Session,
    app: &AppState,
    source: Source,
    manifests: Vec<Manifest>,
    notes: &mut Vec<Note>,
) -> anyhow::Result<Manifests> {
    let mut found = Manifests::new();
    for Manifest { value, duplicate_keys } in manifests {
        let (group, version) = group_version(text(&value["apiVersion"]));
        let kind = text(&value["kind"]);
        let served = session.target_of(app).served(group, version, kind).await.context("cannot reach the cluster")?;
        let namespace =
            if served.is_none_or(|served| served.is_namespaced) { additions::namespace(app, &value) } else { "" };
        let key = ObjectKey::new(group, kind, namespace, text(&value["metadata"]["name"]));
        if key.name.is_empty() || additions::is_left_out(app, &value) {
            continue;
        }
        if is_encrypted(&value) {
            notes.push(Note::new(NOT_COMPARED, format!("{} is encrypted with SOPS, and was not compared", key.id())));
            found.insert(key, Declared::new(source, Value::Null));
            continue;
        }
        found.insert(key, Declared { duplicate_keys, ..Declared::new(source, value) });
    }
    Ok(found)
}

/// What to do where the manifests are missing.
pub fn how_to_give(app: &AppState) -> String {
    let (name, namespace) = (app.name(), app.namespace());
    let again = format!("driftgate why {}/{name} -n {namespace} -f -", app.kind().to_lowercase());
    match app.tool {
        Tool::ArgoCd => format!("Run `argocd login`, or pipe the app's manifests into `{again}`."),
        Tool::FluxKustomization => {
            format!("Run `flux build kustomization {name} -n {namespace} --path FOLDER | {again}`.")
        }
        Tool::FluxHelmRelease | Tool::Helm => format!("Pipe the output of `helm template` into `{again}`."),
    }
}
