//! Argo CD's own work goes on unchanged while driftgate enforces.

use serde_json::{Value, json};
use testkit::{gitops::grant_everything, objects::*, *};

use crate::argo::*;

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";

/// One manifest for each way in which Argo CD writes, all with the label that Helm charts set.
fn manifests(app: &str, revision: &str) -> Vec<Value> {
    let rbac = "rbac.authorization.k8s.io/v1";
    let rules = json!({"rules": [{"apiGroups": [""], "resources": [revision], "verbs": ["get"]}]});
    let binding = json!({"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}, "subjects": [{"kind": "User", "apiGroup": "rbac.authorization.k8s.io", "name": revision}]});
    let hook = json!({"metadata": {"name": null, "generateName": "hook-", "annotations": {"argocd.argoproj.io/hook": "PreSync"}}});
    [
        config_map(app, "applied"),
        annotated(&config_map(app, "server-side"), SYNC_OPTIONS, "ServerSideApply=true"),
        annotated(&workload("Deployment", app, "replaced"), SYNC_OPTIONS, "Replace=true"),
        annotated(&config_map(app, "forced"), SYNC_OPTIONS, "Force=true,Replace=true"),
        merged(&config_map(app, ""), hook),
        merged(&object(rbac, "Role", app, "reader"), rules.clone()),
        merged(&object(rbac, "RoleBinding", app, "reader"), binding),
        merged(&object(rbac, "ClusterRole", "", app), rules),
    ]
    .map(|manifest| annotated(&labelled(&manifest, INSTANCE, app), "revision", revision))
    .to_vec()
}

/// Syncs two revisions, and checks that each arrives as declared.
fn sync_every_way(argo: &Argo, name: &str, extra: Value) {
    let server_side_diff =
        json!({"metadata": {"annotations": {"argocd.argoproj.io/compare-options": "ServerSideDiff=true"}}});
    let app = argo.app(name, &manifests(name, "one"), merged(&server_side_diff, extra));
    for revision in ["one", "two"] {
        app.commit(&manifests(name, revision));
        app.sync().succeeded();
        app.becomes("Synced");
        for manifest in manifests(name, revision).iter().filter(|manifest| manifest["metadata"]["name"].is_string()) {
            let metadata = &argo.api.get(manifest)["metadata"];
            assert_eq!(
                (text(&metadata["labels"][INSTANCE]), text(&metadata["annotations"]["revision"])),
                (name, revision)
            );
            assert_eq!(metadata["annotations"][SYNC_OPTIONS], manifest["metadata"]["annotations"][SYNC_OPTIONS]);
        }
    }
    let hooks = argo.api.list(&format!("/api/v1/namespaces/{name}/configmaps"));
    assert!(hooks.iter().any(|hook| text(&hook["metadata"]["name"]).starts_with("hook-")));
}

fn own_writes_are_untouched(method: &str) {
    let argo = Argo::start(method, json!({}));
    // Configured, so that every marker counts, and refusing, so that no mistaken fix can pass unseen.
    let (pod, _release) =
        argo.protect(json!({"argocd": {"trackingMethod": "label"}, "rules": {"copied-tracking": {"action": "deny"}}}));
    sync_every_way(&argo, "itself", json!({}));

    grant_everything(&argo, "kube-system", "argocd-manager");
    let credentials = json!({"bearerToken": argo.token("kube-system", "argocd-manager"), "tlsClientConfig": {"caData": pki::to_base64(argo.ca())}});
    let remote = json!({"stringData": {"name": "remote", "server": argo.url(), "config": credentials.to_string()}});
    let secret = labelled(&object("v1", "Secret", "argocd", "remote"), "argocd.argoproj.io/secret-type", "cluster");
    argo.api.create(&merged(&secret, remote)).succeeded();
    sync_every_way(&argo, "managed", json!({"spec": {"destination": {"server": argo.url()}}}));

    grant_everything(&argo, "default", "deployer");
    let accounts = json!([{"server": "*", "namespace": "*", "defaultServiceAccount": "default:deployer"}]);
    argo.api.patch(&project(), json!({"spec": {"destinationServiceAccounts": accounts}})).succeeded();
    argo.configure(json!({"application.sync.impersonation.enabled": "true"}));
    sync_every_way(&argo, "impersonated", json!({}));

    assert_eq!(pod.metrics().sum("driftgate_findings_total", &[]), 0.0, "{}", pod.process.log());
    assert_eq!(pod.metrics().sum("driftgate_errors_total", &[]), 0.0, "{}", pod.process.log());

    // A faulty manifest shows which account wrote, and that the webhook was listening.
    let faulty = with_status(&workload("Deployment", "faulty", "web"), json!({"replicas": 3}));
    argo.app("faulty", &[faulty], json!({})).sync().failed_with("status-in-manifest");
    assert!(pod.process.log().contains("system:serviceaccount:default:deployer"));
}

#[test]
fn own_writes_are_untouched_under_label_tracking() {
    own_writes_are_untouched("label");
}

#[test]
fn own_writes_are_untouched_under_annotation_tracking() {
    own_writes_are_untouched("annotation");
}

fn installs_the_chart(method: &str, sync_options: &[&str]) {
    let argo = Argo::start(method, json!({}));
    argo.repository.copy_in(CHART, Release::NAME);
    let source = json!({"helm": {"valuesObject": Release::values(json!({"failurePolicy": "Fail"}))}});
    let app =
        argo.app(Release::NAME, &[], json!({"spec": {"source": source, "syncPolicy": {"syncOptions": sync_options}}}));
    app.sync().succeeded();
    let release = Release::adopt(&argo);
    let _pod = release.start_serving(&argo, BINARY);
    let secret = || argo.api.get(&object("v1", "Secret", Release::NAME, "driftgate-tls"))["data"].clone();
    let written = secret();
    assert!(written["tls.crt"].is_string());

    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_eq!(app.refresh()["sync"]["status"], "Synced");
    app.sync().succeeded();
    app.becomes("Synced");
    assert!(secret() == written && Release::is_reached(&argo));

    let bypass = include_str!("../../docs/operations.md")
        .lines()
        .find(|line| line.contains("\"expression\":\"false\""))
        .unwrap();
    argo.kubectl(&bypass.trim_start_matches("kubectl ").replace('\'', "")).succeeded();
    wait_until("the bypass", || !Release::is_reached(&argo));
    app.sync().succeeded();
    app.becomes("Synced");
    assert!(!Release::is_reached(&argo));
}

#[test]
fn installs_the_chart_client_side_under_label_tracking() {
    installs_the_chart("label", &[]);
}

#[test]
fn installs_the_chart_server_side_under_annotation_tracking() {
    installs_the_chart("annotation", &["ServerSideApply=true"]);
}
