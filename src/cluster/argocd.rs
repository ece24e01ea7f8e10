//! Learns how the Argo CD installations in this cluster track their objects.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use arc_swap::ArcSwap;
use k8s_openapi::api::{apps::v1::StatefulSet, core::v1::ConfigMap};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::watcher,
};
use tokio::{sync::mpsc::Sender, time::sleep};

use super::mirror::{Digests, Mirror};
use crate::{
    admission::Report,
    config::{Action, Config, RuleId, TrackingMethod},
    facts::{CRD_WATCH, Facts, Listing},
    gitops::{
        argocd::{APPLICATION, ArgoCd, GROUP, Settings, major_version},
        markers,
    },
    metrics::Metrics,
    text::inline,
};

pub const SETTINGS: &str = "argocd-cm";
pub const PARAMETERS: &str = "argocd-cmd-params-cm";
pub const CONTROLLERS: &str = "app.kubernetes.io/part-of=argocd,app.kubernetes.io/component=application-controller";

const SETTINGS_WATCH: &str = "argocd-settings";
const PARAMETER_WATCH: &str = "argocd-parameters";
const CONTROLLER_WATCH: &str = "argocd-controllers";
const APP_WATCH: &str = "argocd-applications";
pub const WATCHES: [&str; 4] = [SETTINGS_WATCH, PARAMETER_WATCH, CONTROLLER_WATCH, APP_WATCH];

/// How often the snapshot of facts is looked at. No request is made.
const GLANCE: Duration = Duration::from_secs(1);
/// Events expire after an hour.
const REMIND_AFTER_GLANCES: u32 = 3000;

pub fn applications() -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(GROUP, "v1alpha1", APPLICATION))
}

pub fn settings(config_map: &DynamicObject) -> Settings {
    Settings::new(&config_map.data["data"], config_map.labels().get("app.kubernetes.io/version").map(String::as_str))
}

pub fn diffs_server_side(parameters: &DynamicObject) -> bool {
    parameters.data["data"]["controller.diff.server.side"] == "true"
}

pub fn version(controller: &DynamicObject) -> Option<u32> {
    let containers = controller.data["spec"]["template"]["spec"]["containers"].as_array()?;
    let is_controller = |container: &&serde_json::Value| {
        container["name"].as_str().is_some_and(|name| name.ends_with("application-controller"))
    };
    let image = containers.iter().find(is_controller)?["image"].as_str()?;
    major_version(image.split('@').next()?.rsplit_once(':')?.1)
}

pub async fn watch(client: Client, facts: &ArcSwap<Facts>, metrics: &Metrics) {
    let update = |change: &dyn Fn(&mut ArgoCd)| Facts::update(facts, |facts| change(&mut facts.argocd));
    let mirror = |name, resource, config| Mirror {
        name,
        api: Api::<DynamicObject>::all_with(client.clone(), &resource),
        config,
        metrics,
    };
    let config_map = |watch, name| {
        mirror(
            watch,
            ApiResource::erase::<ConfigMap>(&()),
            watcher::Config::default().fields(&format!("metadata.name={name}")),
        )
    };
    let controllers = mirror(
        CONTROLLER_WATCH,
        ApiResource::erase::<StatefulSet>(&()),
        watcher::Config::default().labels(CONTROLLERS),
    );
    let report = |watch| move |listing| Facts::set_listing(facts, watch, listing);
    tokio::join!(
        config_map(SETTINGS_WATCH, SETTINGS).run(
            |object| Some(settings(&object)),
            |found| update(&|argocd| argocd.settings = Arc::new(by_namespace(found))),
            report(SETTINGS_WATCH),
        ),
        config_map(PARAMETER_WATCH, PARAMETERS).run(
            |object| diffs_server_side(&object).then_some(()),
            |found| update(&|argocd| argocd.server_side_diff = Arc::new(by_namespace(found).into_keys().collect())),
            report(PARAMETER_WATCH),
        ),
        controllers.run(
            |object| version(&object),
            |found| update(&|argocd| argocd.versions = Arc::new(by_namespace(found))),
            report(CONTROLLER_WATCH),
        ),
        watch_apps(&client, facts, metrics),
    );
}

fn by_namespace<V: Clone>(digests: &Digests<V>) -> BTreeMap<String, V> {
    digests.iter().map(|((namespace, _), digest)| (namespace.clone(), digest.clone())).collect()
}

/// Follows Applications for as long as their CRD exists.
async fn watch_apps(client: &Client, facts: &ArcSwap<Facts>, metrics: &Metrics) {
    let is_defined = || facts.load().crds.default_statuses(GROUP, APPLICATION).is_some();
    let until = async |holds: &(dyn Fn() -> bool + Sync)| {
        while !holds() {
            sleep(Duration::from_millis(100)).await;
        }
    };
    let publish = |found: &Digests<(String, bool)>| {
        let apps = Arc::new(found.iter().map(|(key, (uid, _))| (key.clone(), uid.clone())).collect());
        let respecting = found.iter().filter(|(_, (_, respects))| *respects).map(|(key, _)| key.clone());
        let respecting = Arc::new(respecting.collect());
        Facts::update(facts, |facts| {
            facts.argocd.apps = Some(Arc::clone(&apps));
            facts.argocd.respecting_ignores = Arc::clone(&respecting);
        });
    };
    let digest = |app: DynamicObject| {
        let lists = [&app.data["spec"]["syncPolicy"]["syncOptions"], &app.data["operation"]["sync"]["syncOptions"]];
        let mut options = lists.into_iter().filter_map(|list| list.as_array()).flatten();
        Some((app.uid()?, options.any(|option| option == "RespectIgnoreDifferences=true")))
    };
    until(&|| facts.load().watches.get(CRD_WATCH) != Some(&Listing::NotYetKnown)).await;
    loop {
        if !is_defined() {
            Facts::update(facts, |facts| {
                facts.argocd.apps = None;
                facts.watches.remove(APP_WATCH);
            });
            until(&is_defined).await;
        }
        let api = Api::<DynamicObject>::all_with(client.clone(), &applications());
        let mirror = Mirror { name: APP_WATCH, api, config: watcher::Config::default().page_size(10), metrics };
        let is_gone = || !is_defined();
        tokio::select! {
            () = mirror.run(digest, publish, |listing| Facts::set_listing(facts, APP_WATCH, listing)) => {}
            () = until(&is_gone) => {}
        }
        metrics.watch_synced(APP_WATCH, false);
    }
}

/// Says what has been learned, and raises an Event for a label key that the chart's static filters would miss.
pub async fn announce(config: &Config, facts: &ArcSwap<Facts>, reports: Option<Sender<Report>>) {
    if config.argocd.tracking_method != TrackingMethod::Auto {
        return;
    }
    let (mut announced, mut glances) = (None, 0);
    loop {
        let snapshot = facts.load_full();
        let argocd = &snapshot.argocd;
        let trackers: Vec<_> =
            argocd.label_trackers().map(|(namespace, key)| (namespace.to_owned(), key.to_owned())).collect();
        let learned = Some((snapshot.suggests_remote_argocd(), trackers));
        if snapshot.is_settled() && learned != announced {
            match &learned {
                Some((false, trackers)) => {
                    tracing::info!(label_trackers = ?trackers, "learned what is tracked by label")
                }
                _ => tracing::info!("neither Argo CD nor Flux is in sight: assuming label tracking"),
            }
            (announced, glances) = (learned, 0);
        }
        if glances % REMIND_AFTER_GLANCES == 0 && config.action(RuleId::CopiedTracking) != Action::Off {
            for (namespace, key) in argocd.label_trackers().filter(|(_, key)| !markers::is_configured(key, config)) {
                let report = uncovered(namespace, key);
                tracing::warn!("{}", report.message);
                if let Some(reports) = &reports {
                    let _ = reports.try_send(report);
                }
            }
        }
        glances += 1;
        sleep(GLANCE).await;
    }
}

fn uncovered(namespace: &str, key: &str) -> Report {
    let (rule, key) = (RuleId::CopiedTracking, inline(key));
    Report {
        rule,
        action: Action::Warn,
        message: format!(
            "{rule}: Argo CD tracks by the label {key}, which the webhook's filters do not cover. \
             Set driftgate's value argocd.instanceLabelKey={key}."
        ),
        api_version: "v1".to_owned(),
        kind: "ConfigMap".to_owned(),
        namespace: namespace.to_owned(),
        name: SETTINGS.to_owned(),
        uid: String::new(),
        app: None,
    }
}
