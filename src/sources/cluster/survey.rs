//! One look at Argo CD, for `audit`: its settings, and what its Applications say of their objects.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::ConfigMap};
use kube::{
    Client,
    api::{ApiResource, DynamicObject, ListParams, ObjectMeta},
};
use serde::Deserialize;

use super::{
    apps,
    argocd::{self, CONTROLLERS, PARAMETERS, SETTINGS},
    listing::{Pager, RequestError},
    mirror::namespace_and_name,
};
use crate::{
    gitops::{app::App, argocd::installations::Installations, table::Listing},
    model::{
        app::{AppRef, Tool},
        object::Identity,
    },
    rules::contract::SyncStatus,
};

#[derive(Default)]
pub struct Survey {
    /// What could not be read, and why.
    pub failures: Vec<(&'static str, RequestError)>,
    hasher: RandomState,
    /// By a hash of app and object, as there is one for every object that Argo CD manages.
    statuses: HashMap<u64, SyncStatus>,
    /// For each name of an Application, the namespaces that have one.
    namespaces: HashMap<String, Vec<String>>,
    /// The namespaces that Argo CD is seen to run in.
    homes: Vec<String>,
}

#[derive(Deserialize)]
struct ListedApp {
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
    /// Fills `installations` with what can be read.
    pub async fn take(client: &Client, installations: &Installations) -> Self {
        let mut survey = Self::of_settings(client, installations).await;
        let apps = survey.read_apps(client, installations).await;
        survey.note_failures([("its Applications", apps)]);
        survey
    }

    /// The same without the Applications.
    pub async fn of_settings(client: &Client, installations: &Installations) -> Self {
        let mut survey = Self::default();
        let config_maps = ApiResource::erase::<ConfigMap>(&());
        let named = |name| {
            Pager::new(client, &config_maps, None, ListParams::default().fields(&format!("metadata.name={name}")))
        };
        let stateful_sets = ApiResource::erase::<StatefulSet>(&());
        let controllers = Pager::new(client, &stateful_sets, None, ListParams::default().labels(CONTROLLERS));
        let key = namespace_and_name;
        let Installations { settings, server_side_diff, versions, .. } = installations;
        let read = tokio::join!(
            named(SETTINGS).for_each(|object: DynamicObject| settings.set(key(&object), argocd::settings(&object))),
            named(PARAMETERS).for_each(|object| server_side_diff.set(key(&object), argocd::server_side_diff(&object))),
            controllers.for_each(|object| versions.set(key(&object), argocd::version(&object))),
        );
        let homes = settings.all().into_iter().map(|(home, _)| home);
        survey.homes = homes.chain(versions.all().into_iter().map(|(home, _)| home)).collect();
        survey.note_failures([(SETTINGS, read.0), (PARAMETERS, read.1), ("its controllers", read.2)]);
        survey
    }

    fn note_failures(&mut self, outcomes: impl IntoIterator<Item = (&'static str, Result<(), RequestError>)>) {
        let failures = outcomes.into_iter().filter_map(|(what, outcome)| Some((what, outcome.err()?)));
        // 404: there is no such kind, and so no Argo CD.
        self.failures.extend(failures.filter(|(_, failure)| failure.code() != Some(404)));
    }

    async fn read_apps(&mut self, client: &Client, installations: &Installations) -> Result<(), RequestError> {
        let pager = Pager::new(client, &apps::resource(Tool::ArgoCd), None, ListParams::default());
        let visit = |ListedApp { metadata, spec, status }| {
            let [namespace, name] = [&metadata.namespace, &metadata.name].map(|text| text.clone().unwrap_or_default());
            for resource in status.and_then(|status| status.resources).unwrap_or_default() {
                let sync_status = match resource {
                    Resource { requires_pruning: true, .. } => SyncStatus::ToBePruned,
                    _ if resource.status.is_empty() => continue,
                    _ => SyncStatus::Declared,
                };
                let id = Identity {
                    group: &resource.group,
                    kind: &resource.kind,
                    namespace: &resource.namespace,
                    name: &resource.name,
                };
                self.statuses.insert(self.key(&namespace, &name, &id), sync_status);
            }
            self.namespaces.entry(name.clone()).or_default().push(namespace.clone());
            installations
                .apps
                .set((namespace, name), Some(App::of_application(metadata, &spec, &serde_json::Value::Null)));
        };
        pager.for_each(visit).await?;
        installations.apps.set_listing(Listing::Current);
        Ok(())
    }

    /// What an Argo CD app says of an object.
    pub fn sync_status(&self, app: &AppRef, id: &Identity<'_>) -> Option<SyncStatus> {
        let lookup = |namespace: &str| self.statuses.get(&self.key(namespace, &app.name, id)).copied();
        if !app.namespace.is_empty() {
            return lookup(&app.namespace);
        }
        // If no installation could be seen, Argo CD may run anywhere.
        let may_be_home = |namespace: &&String| self.homes.is_empty() || self.homes.contains(namespace);
        let homes = self.namespaces.get(&app.name)?.iter().filter(may_be_home);
        // Where the name fits several apps and one of them declares the object, it is left alone.
        homes.filter_map(|namespace| lookup(namespace)).min_by_key(|status| *status != SyncStatus::Declared)
    }

    fn key(&self, namespace: &str, app: &str, id: &Identity<'_>) -> u64 {
        self.hasher.hash_one((namespace, app, id))
    }
}
