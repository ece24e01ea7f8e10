//! Status that a tool or the server adds to a clean manifest.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use super::STATUS;
use crate::env::*;

scenarios!(line_9_accepts_argo_cds_copy_of_the_live_status, line_9_accepts_a_default_status_that_has_just_changed);

fn line_9_accepts_argo_cds_copy_of_the_live_status(env: &Env) {
    let manifest = env.custom("Copied", status_subresource(), env.namespace("copied-status"));
    let argocd = env.api.manager("argocd-controller");
    let earlier = json!({"observedGeneration": 1, "phase": "Starting"});
    let current = json!({"observedGeneration": 2, "phase": "Ready", "ready": 1});
    argocd.create(&as_applied(&manifest)).admitted();
    env.operator().patch_status(&manifest, current.clone()).admitted();
    for copy in [current, earlier] {
        let sent = with_status(&manifest, copy);
        argocd.patch(&manifest, as_applied(&sent)).admitted();
        argocd.apply(&sent).admitted();
    }
    argocd.patch(&manifest, as_applied(&with_status(&manifest, json!({"phase": "Declared"})))).denied_by(STATUS);
}

fn line_9_accepts_a_default_status_that_has_just_changed(env: &Env) {
    let version = |generation: i32| {
        let status = json!({"type": "object", "default": {"generation": generation}, "x-kubernetes-preserve-unknown-fields": true});
        merged(&status_subresource(), json!({"schema": {"openAPIV3Schema": {"properties": {"status": status}}}}))
    };
    let manifest = env.custom("Changing", version(1), env.namespace("changing-default"));
    for generation in 2..8 {
        env.api
            .manager("test")
            .apply(&crd("example.test/v1", "Changing", "Namespaced", version(generation)))
            .succeeded();
        for _ in 0..5 {
            env.api.manager("helm").dry_run().create(&manifest).admitted();
        }
    }
}

#[test]
fn an_apps_sync_options_decide_whether_a_different_status_is_a_copy() {
    let cluster = Cluster::start();
    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    for object in [
        config_map("default", "argocd-cm"),
        application("default", "respecting", &["RespectIgnoreDifferences=true"]),
        application("default", "plain", &[]),
    ] {
        cluster.api.create(&object).succeeded();
    }
    let _driftgate = Driftgate::unfiltered(&cluster, BINARY, "");
    let argocd = cluster.api.manager("argocd-controller");
    let sync = |app: &str, status: Value| {
        let manifest = annotated(
            &workload("Deployment", "default", app),
            TRACKING_ID,
            &format!("{app}:apps/Deployment:default/{app}"),
        );
        argocd.apply(&manifest).admitted();
        cluster.api.patch_status(&manifest, json!({"replicas": 1})).succeeded();
        argocd.apply(&with_status(&manifest, status))
    };
    sync("respecting", json!({"readyReplicas": 1})).admitted();
    sync("plain", json!({"replicas": 3})).denied_by(STATUS);
}
