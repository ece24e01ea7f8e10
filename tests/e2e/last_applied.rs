//! `oversized-last-applied` and `pruned-field`, which read client-side apply's annotation.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const OVERSIZED: &str = "oversized-last-applied";
const PRUNED: &str = "pruned-field";

scenarios!(
    lets_a_large_crd_through_and_later_removals_still_happen,
    keeps_the_merge_keys_of_a_large_workload,
    rejects_a_manifest_whose_keys_alone_do_not_fit,
    names_a_field_that_the_server_drops,
    accepts_what_the_server_merely_omits_or_moves,
);

fn lets_a_large_crd_through_and_later_removals_still_happen(env: &Env) {
    let mut manifest = annotated(&large_crd("Large", 500), "leaving", "soon");
    env.submit("apply", &annotated(&manifest, "driftgate.io/ignore", OVERSIZED)).failed_with("Too long");
    let rehearsed = env.submit("apply --dry-run=server -o json", &manifest).admitted().json();
    env.submit("apply", &manifest).admitted();
    env.wait_until_served(&manifest);
    let live = env.api.get(&manifest);
    assert_eq!(live["spec"]["versions"], manifest["spec"]["versions"]);
    assert_eq!(live["metadata"]["annotations"], rehearsed["metadata"]["annotations"]);

    env.submit("apply", &manifest).admitted();
    let again = env.api.get(&manifest);
    assert!(["generation", "annotations"].iter().all(|field| again["metadata"][field] == live["metadata"][field]));
    manifest = merged(&manifest, json!({"metadata": {"annotations": {"leaving": null}}}));
    env.submit("apply", &manifest).admitted();
    assert_eq!(env.api.get(&manifest)["metadata"]["annotations"]["leaving"], Value::Null);
}

fn keeps_the_merge_keys_of_a_large_workload(env: &Env) {
    let namespace = env.namespace("oversized-lists");
    let with_variables = |count: usize| {
        let variable = |index| json!({"name": format!("{}_{index}", "LONG".repeat(80)), "value": "v".repeat(3000)});
        let mut manifest = workload("Deployment", namespace, "web");
        manifest["spec"]["template"]["spec"]["containers"][0]["env"] = (0..count).map(variable).collect();
        manifest
    };
    for manifest in [with_variables(100), with_variables(99), with_variables(1)] {
        env.submit("apply", &manifest).admitted();
        let variables = "/spec/template/spec/containers/0/env";
        assert!(env.api.get(&manifest).pointer(variables) == manifest.pointer(variables));
    }
}

fn rejects_a_manifest_whose_keys_alone_do_not_fit(env: &Env) {
    let data: Value = (0..3000).map(|index| (format!("{index:0>100}"), "hunter2")).collect();
    let manifest = merged(&object("v1", "ConfigMap", env.namespace("oversized-keys"), "keys"), json!({"data": data}));
    let denial = env.api.manager("argocd-controller").create(&as_applied(&manifest)).denied_by(OVERSIZED);
    assert!(
        denial.code == 403 && denial.remarks.contains("ServerSideApply=true") && !denial.output.contains("hunter2")
    );
    env.submit("apply --server-side", &manifest).admitted();
}

fn names_a_field_that_the_server_drops(env: &Env) {
    let namespace = env.namespace("pruned");
    let mut manifest = workload("Deployment", namespace, "web");
    manifest["spec"]["template"]["spec"]["containers"][0]["imagePullPolicyy"] = json!("hunter2");
    let warned = env.submit("apply --validate=false", &manifest).warned_by(PRUNED);
    assert!(
        warned.remarks.contains(" spec.template.spec.containers[0].imagePullPolicyy,")
            && !warned.remarks.contains("hunter2")
    );
    env.kubectl("label deployment web -n pruned old=fault").admitted();
    env.submit("apply --validate=false", &manifest).admitted();

    let spec = json!({"type": "object", "properties": {"size": {"type": "integer"}}});
    let custom =
        env.custom("Strict", json!({"schema": {"openAPIV3Schema": {"properties": {"spec": spec}}}}), namespace);
    let newer = merged(&custom, json!({"spec": {"colour": "red"}}));
    assert!(env.argocd().create(&as_applied(&newer)).warned_by(PRUNED).remarks.contains(" spec.colour,"));
}

fn accepts_what_the_server_merely_omits_or_moves(env: &Env) {
    let namespace = env.namespace("pruned-clean");
    let zeros = json!({"spec": {"paused": false, "minReadySeconds": 0, "template": {"spec": {"hostname": "", "volumes": [], "nodeSelector": {}}}}});
    let manifests = [
        merged(&workload("Deployment", namespace, "web"), zeros),
        merged(&object("v1", "Secret", namespace, "db"), json!({"stringData": {"password": "<&>"}})),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", namespace, "pruned-clean"),
    ];
    env.submit("apply", &list(&manifests)).admitted();
}
