//! Each reported failure: first without driftgate, to see it, then with it.

use serde_json::{Value, json};
use testkit::{gitops::is_alive, objects::*, *};

use crate::argo::*;

const OPERATOR: &str = "system:serviceaccount:operators:operator";

fn synced_app<'a>(argo: &'a Argo, name: &str) -> App<'a> {
    let app = argo.app(name, &[config_map(name, "declared")], json!({}));
    app.sync().succeeded();
    app.becomes("Synced");
    app
}

/// Has a controller make `generated`, syncs with pruning, and says whether it survived. A twin made
/// afterwards by a person, which driftgate leaves alone, shows that Argo CD had seen both.
fn survives_a_prune(app: &App<'_>, argo: &Argo, generated: &Value) -> bool {
    let twin = merged(generated, json!({"metadata": {"name": format!("{}-twin", app.name)}}));
    argo.api.user(OPERATOR).create(generated).succeeded();
    argo.api.create(&twin).succeeded();
    wait_until("Argo CD to see the twin", || app.would_prune(&twin));
    app.sync().succeeded();
    assert!(!is_alive(argo, &twin));
    app.becomes("Synced");
    is_alive(argo, generated)
}

#[test]
fn a_cilium_identity_is_pruned_under_label_tracking() {
    let argo = Argo::start("label", json!({}));
    assert!(!survives_a_prune(&synced_app(&argo, "without"), &argo, &cilium_identity("1", "without")));
    let _driftgate = argo.protect(json!({}));
    assert!(survives_a_prune(&synced_app(&argo, "with"), &argo, &cilium_identity("2", "with")));
}

#[test]
fn an_operators_disk_is_pruned_under_label_tracking() {
    let argo = Argo::start("label", json!({}));
    let disk = |app| labelled(&claim(app, "data"), INSTANCE, app);
    assert!(!survives_a_prune(&synced_app(&argo, "without"), &argo, &disk("without")));
    let _driftgate = argo.protect(json!({}));
    let app = synced_app(&argo, "with");
    assert!(survives_a_prune(&app, &argo, &disk("with")));
    app.delete();
    assert!(is_alive(&argo, &disk("with")) && !is_alive(&argo, &config_map("with", "declared")));
}

#[test]
fn a_calico_backing_object_is_pruned_until_it_is_excluded() {
    let argo = Argo::start("label", json!({}));
    assert!(!survives_a_prune(&synced_app(&argo, "without"), &argo, &calico_backing_object("a", "without")));
    let _driftgate = argo.protect(json!({}));
    let (app, policy) = (synced_app(&argo, "with"), calico_backing_object("b", "with"));
    assert!(!survives_a_prune(&app, &argo, &policy));

    assert!(
        argo.api.user(OPERATOR).create(&policy).warned_by("copied-tracking").remarks.contains("resource.exclusions")
    );
    app.becomes("OutOfSync");
    argo.configure(json!({"resource.exclusions": "- apiGroups: [crd.projectcalico.org]"}));
    app.becomes("Synced");
    app.sync().succeeded();
    assert!(is_alive(&argo, &policy));
}

#[test]
fn a_copied_tracking_id_is_deleted_with_its_app() {
    let argo = Argo::start("annotation", json!({}));
    let survives = |name: &str| {
        let declared = config_map(name, "declared");
        let app = argo.app(name, std::slice::from_ref(&declared), json!({}));
        let copy = annotated(&config_map(name, "copy"), TRACKING_ID, &format!("{name}:/ConfigMap:{name}/declared"));
        argo.api.user(OPERATOR).create(&labelled(&copy, INSTANCE, name)).succeeded();
        // Once Argo CD sees the declared object, the same watch has shown it the earlier copy.
        app.sync().succeeded();
        app.becomes("Synced");
        app.sync().succeeded();
        assert!(is_alive(&argo, &copy), "annotation tracking prunes no copy");
        app.delete();
        assert!(!is_alive(&argo, &declared));
        is_alive(&argo, &copy)
    };
    assert!(!survives("without"));
    let _driftgate = argo.protect(json!({}));
    assert!(survives("with"));
}

#[test]
fn a_manifest_with_status_stays_out_of_sync() {
    let argo = Argo::start("annotation", json!({}));
    let faulty = |name: &str| with_status(&workload("Deployment", name, "web"), json!({"replicas": 3}));
    let stub = with_status(&crd("example.test/v1", "Gauge", "Cluster", json!({})), crd_stub());

    // By default a CRD's status is ignored. Whether a Deployment's is depends on the version.
    let stubbed = argo.app("stub", &[stub], json!({}));
    stubbed.sync().succeeded();
    stubbed.becomes("Synced");
    let without = argo.app("without", &[faulty("without")], json!({}));
    without.sync().succeeded();
    without.sync().succeeded();
    println!("a Deployment with status, with default settings: {}", without.refresh()["sync"]["status"]);
    // 2.14 does not know `none`.
    argo.configure(json!({"resource.compareoptions": "ignoreResourceStatusField: 'off'"}));
    stubbed.stays_out_of_sync();
    without.stays_out_of_sync();

    let _driftgate = argo.protect(json!({}));
    let app = argo.app("with", &[faulty("with")], json!({}));
    app.sync().failed_with("status-in-manifest: ").failed_with("Remove status");
    let uid = argo.api.get(&app.object)["metadata"]["uid"].clone();
    // The selector by which Argo CD lists an app's Events.
    let selector = format!(
        "fieldSelector=involvedObject.name%3Dwith,involvedObject.namespace%3Dargocd,involvedObject.uid%3D{}",
        text(&uid)
    );
    wait_until("an Event on the app", || {
        argo.api
            .with(&selector)
            .list("/api/v1/namespaces/argocd/events")
            .iter()
            .any(|event| event["reason"] == "DriftDenied")
    });
    app.commit(&[workload("Deployment", "with", "web")]);
    app.sync().succeeded();
    app.becomes("Synced");
}

#[test]
fn an_oversized_crd_fails_to_sync() {
    let argo = Argo::start("annotation", json!({}));
    let manifest = large_crd("Large", 500);
    let app = argo.app("large", &[annotated(&manifest, "leaving", "soon")], json!({}));
    app.sync().failed_with("Too long");

    let _driftgate = argo.protect(json!({}));
    app.sync().succeeded();
    app.becomes("Synced");
    app.commit(std::slice::from_ref(&manifest));
    app.becomes("OutOfSync");
    app.sync().succeeded();
    app.becomes("Synced");
    assert_eq!(argo.api.get(&manifest)["metadata"]["annotations"]["leaving"], Value::Null);
}

#[test]
fn a_default_in_a_list_stays_out_of_sync_under_server_side_apply() {
    let argo = Argo::start("annotation", json!({}));
    let item = json!({"type": "object", "properties": {"target": {"type": "string"}, "action": {"type": "string", "default": "replace"}}});
    let spec = json!({"type": "object", "properties": {"relabelings": {"type": "array", "items": item}}});
    let schema = json!({"x-kubernetes-preserve-unknown-fields": null, "properties": {"spec": spec}});
    let definition = crd("example.test/v1", "Monitor", "Namespaced", json!({"schema": {"openAPIV3Schema": schema}}));
    // Argo CD reads schemas when it first meets a cluster, which is with its first app.
    argo.define(&definition);
    let monitor = |namespace| {
        merged(
            &object("example.test/v1", "Monitor", namespace, "logs"),
            json!({"spec": {"relabelings": [{"target": "origin"}]}}),
        )
    };
    let without = argo.app("without", &[monitor("without")], server_side_apply());
    without.stays_out_of_sync();

    let crds = Scratch::default();
    without.commit(&[fixed(&monitor("without"), &["--crds", &crds.write("crd.json", definition.to_string())])]);
    without.sync().succeeded();
    without.becomes("Synced");

    let _driftgate = argo.protect(json!({"rules": {"server-side-apply-diff": {"action": "fix"}}}));
    let with = argo.app("with", &[monitor("with")], server_side_apply());
    with.sync().succeeded();
    with.becomes("Synced");
}

#[test]
fn a_claim_template_stays_out_of_sync_under_server_side_apply() {
    let argo = Argo::start("annotation", json!({}));
    let template = json!({"metadata": {"name": "data"}, "spec": claim("", "")["spec"]});
    let manifest = |namespace| {
        merged(&workload("StatefulSet", namespace, "logs"), json!({"spec": {"volumeClaimTemplates": [template]}}))
    };
    let without = argo.app("without", &[manifest("without")], server_side_apply());
    without.stays_out_of_sync();

    // Whether this is enough depends on the version: 2.14 predicts a `creationTimestamp: null` that 1.34 omits.
    without.commit(&[fixed(&manifest("without"), &[])]);
    without.sync().succeeded();
    println!("a claim template, after `driftgate fix`: {}", without.refresh()["sync"]["status"]);

    let _driftgate = argo.protect(json!({"rules": {"server-side-apply-diff": {"action": "fix"}}}));
    let with = argo.app("with", &[manifest("with")], server_side_apply());
    with.sync().succeeded();
    with.becomes("Synced");
}

fn server_side_apply() -> Value {
    json!({"spec": {"syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}})
}

fn fixed(manifest: &Value, options: &[&str]) -> Value {
    run(std::process::Command::new(BINARY).args(["fix", "-"]).args(options), manifest.to_string()).succeeded().json()
}

#[test]
fn two_controllers_race_to_create_the_same_objects() {
    let mut argo = Argo::start("annotation", json!({}));
    argo.add_controller(1, 0);
    // Whether one sync collides is chance, and the slower controller may lose only after that sync has ended.
    let collides = |argo: &Argo, round: &str, attempts: u32| {
        let conflicts = || {
            let labels = [("resource", "configmaps"), ("verb", "POST"), ("code", "409"), ("dry_run", "")];
            Metrics(argo.api.read("/metrics").output).sum("apiserver_request_total", &labels)
        };
        let before = conflicts();
        (0..attempts).any(|attempt| {
            let name = format!("{round}-{attempt}");
            let manifests: Vec<_> = (0..20).map(|index| config_map(&name, &format!("object-{index}"))).collect();
            argo.app(&name, &manifests, json!({})).sync();
            conflicts() > before
        })
    };
    assert!(collides(&argo, "without", 20));
    assert!(argo.controllers.iter().any(|controller| controller.log().contains("already exists")));

    let _driftgate = argo.protect(json!({}));
    argo.submit("apply", &application_controller("argocd", "latest", 2, 1)).warned_by("duplicate-sync");
    assert!(collides(&argo, "with", 20));

    argo.submit("apply", &application_controller("argocd", "latest", 2, 2)).admitted();
    argo.controllers.clear();
    argo.add_controller(2, 0);
    argo.add_controller(2, 1);
    assert!(!collides(&argo, "cured", 8));
}
