//! Learning from an Argo CD in the same cluster, with only the chart's RBAC.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

/// What becomes of a controller's object with this label.
fn fate(cluster: &Cluster, key: &str, app: &str) -> &'static str {
    let copy = labelled(&config_map("default", "copy"), key, app);
    let metadata = &cluster.api.user(OPERATOR).dry_run().create(&copy).admitted().json()["metadata"];
    match (metadata["labels"][key].is_string(), metadata["annotations"][SHIELDED].is_string()) {
        (false, _) => "stripped",
        (true, true) => "shielded",
        (true, false) => "left",
    }
}

fn configure(cluster: &Cluster, name: &str, data: Value) {
    cluster
        .api
        .manager("test")
        .apply(&merged(&object("v1", "ConfigMap", "gitops", name), json!({"data": data})))
        .succeeded();
}

fn events_about(cluster: &Cluster, selector: &str) -> String {
    json!(
        cluster
            .api
            .with(&format!("fieldSelector={}", selector.replace('=', "%3D")))
            .list("/api/v1/namespaces/gitops/events")
    )
    .to_string()
}

#[test]
fn follows_argo_cds_method_key_version_and_apps() {
    let cluster = Cluster::start_with_watch_cache();
    let release = Release::install(&cluster, tools::HELM_4, json!({"controllerFailurePolicy": "Fail"}));
    let pod = release.start_serving(&cluster, BINARY);
    let becomes = |key, app, expected| {
        wait_until(&format!("{key}={app} to be {expected}"), || fate(&cluster, key, app) == expected)
    };
    assert_eq!((fate(&cluster, INSTANCE, "any"), fate(&cluster, ARGOCD_INSTANCE, "any")), ("shielded", "stripped"));

    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    let uid = cluster.api.create(&application(cluster.namespace("gitops"), "shop", &[])).succeeded().json()["metadata"]
        ["uid"]
        .clone();
    cluster.api.create(&application(cluster.namespace("team"), "till", &[])).succeeded();
    configure(&cluster, "argocd-cm", json!({}));
    becomes(INSTANCE, "any", "left");
    let fates = [(INSTANCE, "shop"), (INSTANCE, "team_till"), (INSTANCE, "till"), (ARGOCD_INSTANCE, "shop")];
    assert_eq!(fates.map(|(key, app)| fate(&cluster, key, app)), ["shielded", "shielded", "left", "left"]);

    // The selector by which Argo CD lists an app's Events.
    cluster
        .api
        .manager("argocd-controller")
        .create(&labelled(&faulty("default", "web"), INSTANCE, "shop"))
        .denied_by("status-in-manifest");
    let of_app = format!("involvedObject.name=shop,involvedObject.namespace=gitops,involvedObject.uid={}", text(&uid));
    wait_until("an Event on the app", || {
        events_about(&cluster, &of_app).contains("Deployment default/web: status-in-manifest")
    });

    cluster.api.create(&application_controller("gitops", "v3.0.1@sha256:00", 1, 1)).succeeded();
    becomes(INSTANCE, "shop", "left");
    let by_label = |key| json!({"application.resourceTrackingMethod": "label", "application.instanceLabelKey": key});
    configure(&cluster, "argocd-cm", by_label(ARGOCD_INSTANCE));
    becomes(ARGOCD_INSTANCE, "shop", "stripped");
    configure(&cluster, "argocd-cm", by_label("example.test/app"));
    wait_until("an Event that names the value", || {
        events_about(&cluster, "involvedObject.name=argocd-cm").contains("argocd.instanceLabelKey=example.test/app")
    });

    let app = application("gitops", "server-side", &["ServerSideApply=true"]);
    cluster.api.manager("helm").dry_run().create(&app).warned_by("server-side-apply-diff");
    configure(&cluster, "argocd-cmd-params-cm", json!({"controller.diff.server.side": "true"}));
    wait_until("no more warning", || cluster.api.manager("helm").dry_run().create(&app).succeeded().remarks.is_empty());
    assert_eq!(pod.metrics().sum("driftgate_errors_total", &[("reason", "watch")]), 0.0);
    drop(pod);

    // The value that the Event named makes the filters cover the key.
    Release::upgrade(&cluster, tools::HELM_4, json!({"argocd": {"instanceLabelKey": "example.test/app"}})).succeeded();
    let pod = release.start_serving(&cluster, BINARY);
    becomes("example.test/app", "shop", "stripped");
    becomes("example.test/app", "any", "left");
    drop(pod);

    // Configuration overrides all that was learned.
    Release::upgrade(&cluster, tools::HELM_4, json!({"argocd": {"trackingMethod": "label"}})).succeeded();
    let pod = release.start_serving(&cluster, BINARY);
    wait_until("the apps", || pod.metrics().sum("driftgate_watch_synced", &[("watch", "argocd-applications")]) > 0.0);
    becomes(INSTANCE, "any", "shielded");
}
