//! `status-in-manifest`.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const RULE: &str = "status-in-manifest";

scenarios!(
    rejects_status_however_it_is_applied,
    rejects_status_added_to_a_live_object,
    accepts_every_built_in_kind,
    accepts_a_status_that_the_schema_defaults,
    accepts_a_controllers_status,
    accepts_a_replaced_crd_and_a_new_storage_version,
    accepts_an_object_that_opts_out,
);

/// A clean and a faulty manifest of each sort of kind.
fn manifests(env: &Env, prefix: &str, namespace: &str) -> Vec<(Value, Value)> {
    let phase = json!({"phase": "Ready"});
    [
        (workload("Deployment", namespace, "web"), json!({"replicas": 3})),
        (env.custom(&format!("{prefix}Split"), status_subresource(), namespace), phase.clone()),
        (env.custom(&format!("{prefix}Whole"), json!({}), namespace), phase),
        (crd("example.test/v1", &format!("{prefix}Stub"), "Cluster", json!({})), crd_stub()),
    ]
    .map(|(clean, status)| (clean.clone(), with_status(&clean, status)))
    .to_vec()
}

fn rejects_status_however_it_is_applied(env: &Env) {
    let namespace = env.namespace("status-create");
    for (index, (_, manifest)) in manifests(env, "Fresh", namespace).iter().enumerate() {
        for way in ["apply", "apply --server-side", "create"] {
            env.submit(way, manifest).denied_by(RULE);
        }
        // A stub causes no drift under Helm. `harm/stubs.rs` has those cases.
        if manifest["kind"] != "CustomResourceDefinition" {
            env.helm_release(tools::HELM_3, namespace, &format!("three-{index}"), manifest).denied_by(RULE);
            env.helm_release(tools::HELM_4, namespace, &format!("four-{index}"), manifest).denied_by(RULE);
        }
        assert_eq!(env.api.find(manifest), None);
    }
    // Five attempts and at least one probe, each counted by one phase only.
    assert!(env.findings(RULE, "deny", "FreshSplit") >= 6.0);
}

fn rejects_status_added_to_a_live_object(env: &Env) {
    for (clean, manifest) in manifests(env, "Live", env.namespace("status-update")) {
        env.submit("apply", &clean).admitted();
        if clean["kind"] == "CustomResourceDefinition" {
            env.wait_until_served(&clean);
            env.submit("apply", &manifest).warned_by(RULE);
            env.api.manager("argocd-controller").apply(&manifest).warned_by(RULE);
            continue;
        }
        env.submit("apply", &manifest).denied_by(RULE);
        env.api.manager("argocd-controller").apply(&manifest).denied_by(RULE);
    }
}

fn kinds_with_status(api: &Api) -> BTreeSet<String> {
    let groups = api.read("/apis").json();
    let built_in = items(&groups["groups"]).iter().filter(|group| {
        let name = text(&group["name"]);
        !name.contains('.') || name.ends_with(".k8s.io")
    });
    let paths = built_in.map(|group| format!("/apis/{}", text(&group["preferredVersion"]["groupVersion"])));
    let resources =
        paths.chain(["/api/v1".to_owned()]).flat_map(|path| items(&api.read(&path).json()["resources"]).to_vec());
    resources
        .filter(|resource| text(&resource["name"]).ends_with("/status"))
        .map(|resource| text(&resource["kind"]).to_owned())
        .collect()
}

fn accepts_every_built_in_kind(env: &Env) {
    env.namespace("kinds");
    let yaml = include_str!("fixtures/built-in-kinds.yaml")
        .replace("SIGNING_REQUEST", &pki::to_base64(pki::signing_request()));
    let fixtures = documents(&yaml);
    let covered: BTreeSet<_> = fixtures.iter().map(|fixture| text(&fixture["kind"]).to_owned()).collect();
    assert_eq!(covered, kinds_with_status(&env.api));

    let clean: Vec<_> = fixtures.iter().map(|fixture| with_status(fixture, Value::Null)).collect();
    let revision = |name| list(&clean.iter().map(|manifest| annotated(manifest, "revision", name)).collect::<Vec<_>>());
    env.submit("create --dry-run=server", &list(&clean)).admitted();
    env.submit("apply --server-side --dry-run=server", &list(&clean)).admitted();
    env.submit("apply", &list(&clean)).admitted();
    for fixture in &fixtures {
        env.api.patch_status(fixture, fixture["status"].clone()).admitted();
    }
    env.submit("apply", &revision("two")).admitted();
    env.submit("apply --server-side --force-conflicts", &revision("three")).admitted();
    for manifest in &clean {
        // Some kinds cannot be replaced at all, which the server says after the mutating phase.
        let version = json!({"metadata": {"resourceVersion": env.api.get(manifest)["metadata"]["resourceVersion"]}});
        let replaced = env.api.manager("kubectl-replace").dry_run().replace(&merged(manifest, version));
        assert!(matches!(replaced.code, 200 | 409 | 422) && !replaced.remarks.contains(RULE), "{replaced:?}");
    }
}

fn accepts_a_status_that_the_schema_defaults(env: &Env) {
    let status = json!({"type": "object", "default": {"observedGeneration": -1, "conditions": [{"type": "Accepted"}]}, "properties": {
        "observedGeneration": {"type": "integer"},
        "phase": {"type": "string", "default": "Pending"},
        "conditions": {"type": "array", "items": {"type": "object", "properties": {
            "type": {"type": "string"}, "status": {"type": "string", "default": "Unknown"},
        }}},
    }});
    let schema = json!({"schema": {"openAPIV3Schema": {"properties": {"status": status}}}});
    let object = env.custom("Defaulted", merged(&status_subresource(), schema), env.namespace("status-default"));
    for way in ["create --dry-run=server", "apply --server-side --dry-run=server", "apply"] {
        env.submit(way, &object).admitted();
    }
    env.operator().patch_status(&object, json!({"observedGeneration": 1, "phase": "Ready"})).admitted();
    for way in ["apply", "apply --server-side", "replace"] {
        env.submit(way, &annotated(&object, "way", way)).admitted();
    }
}

fn accepts_a_controllers_status(env: &Env) {
    let object = env.custom("Reported", json!({}), env.namespace("status-controller"));
    env.submit("apply", &object).admitted();
    env.operator().patch(&object, json!({"status": {"phase": "Ready"}})).admitted();
    env.operator().manager("operator").apply(&with_status(&object, json!({"phase": "Busy"}))).admitted();
    env.argocd().patch(&object, json!({"status": {"sync": "Synced"}})).admitted();
    let changed = merged(&object, json!({"spec": {"size": 2}}));
    env.submit("apply", &changed).admitted();
    env.api.manager("argocd-controller").apply(&changed).admitted();
    assert_eq!(env.api.get(&object)["status"], json!({"phase": "Busy", "sync": "Synced"}));
}

fn accepts_a_replaced_crd_and_a_new_storage_version(env: &Env) {
    for (kind, way) in [("Moved", "apply"), ("Shifted", "apply --server-side"), ("Swapped", "replace")] {
        let mut manifest = crd("example.test/v1", kind, "Cluster", json!({}));
        env.submit(&way.replace("replace", "create"), &manifest).admitted();
        env.wait_until_served(&manifest);
        env.submit(way, &annotated(&manifest, "revision", "two")).admitted();

        let v1 = manifest["spec"]["versions"][0].clone();
        manifest["spec"]["versions"] =
            json!([merged(&v1, json!({"storage": false})), merged(&v1, json!({"name": "v2"}))]);
        env.submit(way, &manifest).admitted();
        env.submit(way, &annotated(&manifest, "revision", "three")).admitted();
        assert_eq!(env.api.get(&manifest)["status"]["storedVersions"], json!(["v1", "v2"]));
    }
}

fn accepts_an_object_that_opts_out(env: &Env) {
    let manifest = faulty(env.namespace("status-ignore"), "web");
    env.submit("apply", &annotated(&manifest, "driftgate.io/ignore", "copied-tracking")).denied_by(RULE);
    env.submit("apply", &annotated(&manifest, "driftgate.io/ignore", "copied-tracking, status-in-manifest")).admitted();
}
