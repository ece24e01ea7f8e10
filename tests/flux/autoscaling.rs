//! What `replicas-with-autoscaler` claims and advises under a HelmRelease, on a real Flux.

use std::process::Command;

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::{app::App, flux::*};

/// A workload with one replica, and an autoscaler that may take it to five. With no metrics, it never acts by itself.
fn scaled(kind: &str, app: &str) -> [Value; 2] {
    let spec = json!({"minReplicas": 1, "scaleTargetRef": {"kind": kind}});
    [
        merged(&workload(kind, app, "web"), json!({"spec": {"replicas": 1}})),
        merged(&gitops::autoscaler(app, "web"), json!({"spec": spec})),
    ]
}

/// Writes as the autoscaler does.
fn scale_up(flux: &Flux, workload: &Value) {
    let [kind, namespace] = [&workload["kind"], &workload["metadata"]["namespace"]].map(text);
    let path = format!("/apis/apps/v1/namespaces/{namespace}/{}s/web/scale", kind.to_lowercase());
    let api = flux.api.manager("kube-controller-manager");
    api.send("PATCH", &path, "application/merge-patch+json", json!({"spec": {"replicas": 3}})).succeeded();
}

/// The cure of each finding of `check --render`.
fn cures(app: &App<'_>) -> Vec<String> {
    app.repository.write_manifests("release.yaml", std::slice::from_ref(&app.object));
    let mut check = Command::new(BINARY);
    check.env("PATH", tools::path_with(&[tools::HELM_4, tools::KUSTOMIZE])).current_dir(app.repository.root());
    let report = run(check.args(["check", "--render", "--format=json", "."]), "").json();
    let is_wanted = |finding: &&Value| finding["rule"] == "replicas-with-autoscaler";
    items(&report["findings"]).iter().filter(is_wanted).map(|finding| text(&finding["cure"]).to_owned()).collect()
}

#[test]
fn an_upgrade_scales_back_whatever_is_ignored_until_the_field_is_removed() {
    let flux = Flux::start();
    for (name, mode, words) in [
        (
            "undetected",
            "disabled",
            "Remove it from the manifest, which may scale the workload to one replica for a moment; until then, each upgrade sets it back.",
        ),
        (
            "detected",
            "enabled",
            "Ignore it in the HelmRelease's spec.driftDetection.ignore; an upgrade will still undo it. Or remove it",
        ),
    ] {
        let app = flux.helm_release(name, json!({"driftDetection": {"mode": mode}}));
        let [web, autoscaler] = scaled("Deployment", name);
        let upgrade = |web: &Value, revision: &str| {
            app.deploy(&[annotated(web, "revision", revision), autoscaler.clone()]).succeeded();
            flux.api.get(web)["spec"]["replicas"].take()
        };
        upgrade(&web, "1");
        let advised = cures(&app);
        assert!(matches!(&advised[..], [cure] if cure.starts_with(words)), "{advised:?}");

        let ignoring = json!({"spec": {"driftDetection": {"ignore": [{"paths": ["/spec/replicas"]}]}}});
        flux.api.patch(&app.object, ignoring).succeeded();
        app.reconcile().succeeded();
        scale_up(&flux, &web);
        app.reconcile().succeeded();
        assert_eq!(flux.api.get(&web)["spec"]["replicas"], 3);
        assert_eq!(upgrade(&web, "2"), 1);

        let web = merged(&web, json!({"spec": {"replicas": null}}));
        upgrade(&web, "3");
        scale_up(&flux, &web);
        assert_eq!(upgrade(&web, "4"), 3);
        assert_eq!(cures(&app), Vec::<String>::new());
    }
}

#[test]
fn the_advice_keeps_the_claims_that_a_stateful_set_would_delete() {
    let flux = Flux::start();
    let app = flux.helm_release("stateful", json!({}));
    let [set, autoscaler] = scaled("StatefulSet", "stateful");
    let policy = |action: &str| json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenScaled": action}}});
    let spec = json!({"podManagementPolicy": "Parallel", "volumeClaimTemplates": [claim("stateful", "data")]});
    let set = merged(&merged(&set, json!({"spec": spec})), policy("Delete"));
    let list = |resource: &str| flux.api.list(&format!("/api/v1/namespaces/stateful/{resource}"));
    let upgrade = |set: &Value| {
        app.deploy(&[set.clone(), autoscaler.clone()]).succeeded();
        wait_until("the pods to fit", || flux.api.get(set)["spec"]["replicas"] == list("pods").len());
    };
    upgrade(&set);
    assert!(cures(&app)[0].starts_with("Set persistentVolumeClaimRetentionPolicy.whenScaled to Retain, and once"));
    scale_up(&flux, &set);
    wait_until("three pods", || list("pods").len() == 3);
    let claims = list("persistentvolumeclaims");

    let retaining = merged(&set, policy("Retain"));
    upgrade(&retaining);
    upgrade(&merged(&retaining, json!({"spec": {"replicas": null}})));
    assert_eq!((claims.len(), list("pods").len()), (3, 1));
    // A claim that is about to go has its pod for an owner.
    assert_eq!(list("persistentvolumeclaims"), claims);
}
