//! One look at Argo CD, for `audit`: its settings, and what its Applications say of their objects.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    sync::Arc,
};

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::ConfigMap};
use kube::{
    Client, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams, ObjectMeta},
};
use serde::Deserialize;

use super::{
    argocd::{self, CONTROLLERS, PARAMETERS, SETTINGS},
    listing::{Failure, Pager},
};
use crate::{
    gitops::argocd::{Apps, ArgoCd},
    object::Identity,
};

/// What an app says of an object that it tracks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Declared,
    ToBePruned,
}

#[derive(Default)]
pub struct Survey {
    pub argocd: ArgoCd,
    /// What could not be read, and why.
    pub failures: Vec<(&'static str, Failure)>,
    hasher: RandomState,
    /// By a hash of app and object, as there is one for every object that Argo CD manages.
    standings: HashMap<u64, Standing>,
    /// For each name of an Application, the namespaces that have one.
    namespaces: HashMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Application {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: serde_json::Value,
    status: Option<Status>,
}

#[derive(Deserialize)]
struct Status {
    resources: Option<Vec<Resource>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    group: String,
    kind: String,
    namespace: String,
    name: String,
    /// Empty for a hook, and for an object whose tracking id names another.
    status: String,
    requires_pruning: bool,
}

impl Survey {
    pub async fn take(client: &Client) -> Self {
        let mut survey = Self::default();
        let (config_maps, stateful_sets) =
            (ApiResource::erase::<ConfigMap>(&()), ApiResource::erase::<StatefulSet>(&()));
        let named = |name| {
            Pager::new(client, &config_maps, None, ListParams::default().fields(&format!("metadata.name={name}")))
        };
        let home = |object: &DynamicObject| object.namespace().unwrap_or_default();
        let ArgoCd { settings, versions, server_side_diff, .. } = &mut survey.argocd;

        let (settings, versions, diffs) =
            (Arc::make_mut(settings), Arc::make_mut(versions), Arc::make_mut(server_side_diff));
        let controllers = Pager::new(client, &stateful_sets, None, ListParams::default().labels(CONTROLLERS));
        let read = tokio::join!(
            named(SETTINGS).for_each(|object| drop(settings.insert(home(&object), argocd::settings(&object)))),
            named(PARAMETERS)
                .for_each(|object| diffs.extend(argocd::diffs_server_side(&object).then(|| home(&object)))),
            controllers
                .for_each(|object| versions.extend(argocd::version(&object).map(|major| (home(&object), major)))),
        );
        let apps = survey.read_apps(client).await;
        let outcomes =
            [(SETTINGS, read.0), (PARAMETERS, read.1), ("its controllers", read.2), ("its Applications", apps)];
        // 404: there is no such kind, and so no Argo CD.
        let failures = outcomes.into_iter().filter_map(|(what, outcome)| Some((what, outcome.err()?)));
        survey.failures = failures.filter(|(_, failure)| failure.code() != Some(404)).collect();
        survey
    }

    async fn read_apps(&mut self, client: &Client) -> Result<(), Failure> {
        let mut apps = Apps::new();
        let pager = Pager::new(client, &argocd::applications(), None, ListParams::default());
        let visit = |Application { metadata, spec, status }| {
            let [namespace, name, uid] =
                [metadata.namespace, metadata.name, metadata.uid].map(Option::unwrap_or_default);
            for resource in status.and_then(|status| status.resources).unwrap_or_default() {
                let standing = match resource {
                    Resource { requires_pruning: true, .. } => Standing::ToBePruned,
                    _ if resource.status.is_empty() => continue,
                    _ => Standing::Declared,
                };
                let id = Identity {
                    group: &resource.group,
                    kind: &resource.kind,
                    namespace: &resource.namespace,
                    name: &resource.name,
                };
                self.standings.insert(self.key(&namespace, &name, &id), standing);
            }
            self.namespaces.entry(name.clone()).or_default().push(namespace.clone());
            let mut options = spec["syncPolicy"]["syncOptions"].as_array().into_iter().flatten();
            if options.any(|option| option == "RespectIgnoreDifferences=true") {
                Arc::make_mut(&mut self.argocd.respecting_ignores).insert((namespace.clone(), name.clone()));
            }
            apps.insert((namespace, name), uid);
        };
        pager.for_each(visit).await?;
        self.argocd.apps = Some(Arc::new(apps));
        Ok(())
    }

    /// `app` as a marker names it: `<namespace>_<name>`, or the bare name of an app in Argo CD's own namespace.
    pub fn standing(&self, app: &str, id: &Identity<'_>) -> Option<Standing> {
        let lookup = |namespace: &str, name: &str| self.standings.get(&self.key(namespace, name, id)).copied();
        if let Some((namespace, name)) = app.split_once('_') {
            return lookup(namespace, name);
        }
        let homes = self.namespaces.get(app)?.iter().filter(|namespace| self.may_be_home(namespace));
        // Where the name fits several apps and one of them declares the object, it is left alone.
        homes.filter_map(|namespace| lookup(namespace, app)).min_by_key(|standing| *standing != Standing::Declared)
    }

    /// Whether Argo CD runs in `namespace`. If no installation could be seen, it may run anywhere.
    fn may_be_home(&self, namespace: &str) -> bool {
        let mut homes = self.argocd.settings.keys().chain(self.argocd.versions.keys()).peekable();
        homes.peek().is_none() || homes.any(|home| home == namespace)
    }

    fn key(&self, namespace: &str, app: &str, id: &Identity<'_>) -> u64 {
        self.hasher.hash_one((namespace, app, id))
    }
}
