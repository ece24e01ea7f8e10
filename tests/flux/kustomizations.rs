//! kustomize-controller's own work goes on while driftgate enforces, and a refusal deletes nothing.

use serde_json::{Value, json};
use testkit::{gitops::*, objects::*, *};

use crate::flux::*;

const FORCE: &str = "kustomize.toolkit.fluxcd.io/force";

/// Flux deletes and creates an object that it cannot update, if `spec` or what `mark` adds to the object says so.
fn force_replaces_only_what_cannot_be_updated(name: &str, spec: Value, mark: fn(&Value) -> Value) {
    let flux = &*PROTECTED;
    let app = flux.kustomization(name, spec);
    let web = |selector| mark(&merged(&workload("Deployment", name, selector), json!({"metadata": {"name": "web"}})));
    let kept = [mark(&stubbed_crd(name)), mark(&claim(name, "data"))];
    app.deploy(&[&kept[..], &[web("one")]].concat()).succeeded();
    let kept_before = uids(flux, &kept);
    let web_before = uids(flux, &[web("one")]);

    app.deploy(&[&kept[..], &[web("two")]].concat()).succeeded();
    assert_ne!(uids(flux, &[web("two")]), web_before);
    assert_eq!(flux.refusals(name), NONE);

    // A CRD is the one kind whose status Flux sends. It must not take the refusal for an immutable field.
    let status = json!({"conditions": [{"type": "Established", "status": "True", "reason": "CopiedFromACluster"}]});
    // The label makes Flux write: a change of status alone does not show in its dry run.
    let faulty = mark(&labelled(&with_status(&clean_crd(name), status), "revision", "two"));
    app.deploy(&[faulty, kept[1].clone(), web("two")]).failed_with("denied the request: status-in-manifest");
    assert_eq!(uids(flux, &kept), kept_before);
}

#[test]
fn force_in_the_spec_loses_nothing() {
    force_replaces_only_what_cannot_be_updated("force-spec", json!({"force": true}), Value::clone);
}

#[test]
fn force_by_label_loses_nothing() {
    force_replaces_only_what_cannot_be_updated("force-label", json!({}), |object| labelled(object, FORCE, "enabled"));
}

#[test]
fn force_by_annotation_loses_nothing() {
    force_replaces_only_what_cannot_be_updated("force-annotation", json!({}), |object| {
        annotated(object, FORCE, "enabled")
    });
}

#[test]
fn prune_deletes_what_left_git_and_nothing_else() {
    let flux = &*PROTECTED;
    let app = flux.kustomization("pruned", json!({}));
    let [staying, leaving] = ["staying", "leaving"].map(|name| labelled(&claim("pruned", name), INSTANCE, "pruned"));
    app.deploy(&[staying.clone(), leaving.clone()]).succeeded();
    let labels = flux.api.get(&leaving)["metadata"]["labels"].take();
    let copy = merged(&claim("pruned", "copy"), json!({"metadata": {"labels": labels}}));
    flux.api.user("system:serviceaccount:operators:operator").create(&copy).succeeded();

    app.deploy(std::slice::from_ref(&staying)).succeeded();
    assert!(!is_alive(flux, &leaving));
    assert!(is_alive(flux, &staying) && is_alive(flux, &copy));
    assert_eq!(rules_of(&flux.findings("pruned")), ["prune-of-data"]);
}

#[test]
fn a_clean_crd_is_no_finding() {
    let flux = &*PROTECTED;
    let app = flux.kustomization("clean", json!({}));
    for revision in ["one", "two"] {
        app.deploy(&[labelled(&clean_crd("clean"), "revision", revision)]).succeeded();
    }
    // Unlike helm-controller, it adds no status of its own.
    let dry_runs = flux.dry_runs_of_crd("kustomize-controller", &clean_crd("clean"));
    assert!(dry_runs[0]["spec"].is_object() && dry_runs[0]["status"].is_null(), "{}", dry_runs[0]);
    assert_eq!(flux.findings("clean"), NONE);
}

#[test]
fn a_stateful_sets_claims_get_no_argo_cd_annotations() {
    let flux = &*PROTECTED;
    let labels = json!({INSTANCE: "database"});
    let spec = json!({
        "replicas": 1,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim("", "")["spec"]}],
    });
    let database = merged(&workload("StatefulSet", "database", "db"), json!({"spec": spec}));
    flux.kustomization("database", json!({})).deploy(&[labelled(&database, INSTANCE, "database")]).succeeded();

    let disk = wait_for("the StatefulSet's claim", || flux.api.find(&claim("database", "data-db-0")));
    assert_eq!(disk["metadata"]["labels"][INSTANCE], "database");
    assert_eq!(disk["metadata"]["annotations"], Value::Null);
    assert_eq!(flux.findings("database"), NONE);
}
