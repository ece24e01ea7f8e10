//! `kubectl apply --force` deletes what it cannot update, and puts it back if it cannot create the new one either.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use super::STATUS;
use crate::env::*;

scenarios!(
    line_9_restores_a_clean_object,
    line_9_restores_an_object_with_an_old_fault,
    re_creates_an_object_with_an_old_fault,
    rejects_an_export_that_is_applied_as_new,
);

const MANAGERS: [&str; 2] = ["kubectl-client-side-apply", "argocd-controller"];

fn with_selector(manifest: &Value, app: &str) -> Value {
    merged(manifest, json!({"spec": {"selector": {"matchLabels": {"app": app}}}}))
}

#[track_caller]
fn survives_force(env: &Env, manager: &str, invalid: &Value) {
    let before = env.api.get(invalid);
    assert!(!env.submit(&format!("apply --force --validate=false --field-manager={manager}"), invalid).ok);
    let after = env.api.find(invalid).expect("the object is gone");
    assert_ne!(after["metadata"]["uid"], before["metadata"]["uid"], "kubectl did not force");
    assert_eq!((&after["spec"], &after["data"]), (&before["spec"], &before["data"]));
}

fn line_9_restores_a_clean_object(env: &Env) {
    let namespace = env.namespace("force-clean");
    for manager in MANAGERS {
        for way in ["apply", "create"] {
            let manifest = workload("Deployment", namespace, &format!("{way}-{manager}"));
            env.submit(&format!("{way} --field-manager={manager}"), &manifest).admitted();
            wait_until("a status", || env.api.get(&manifest)["status"]["conditions"].is_array());
            survives_force(env, manager, &with_selector(&manifest, "other"));
        }
    }
}

fn line_9_restores_an_object_with_an_old_fault(env: &Env) {
    let namespace = env.namespace("force-old");
    for manager in MANAGERS {
        let deployment = faulty(namespace, manager);
        // It has no generation and no status of its own, so nothing in the restored object shows its past.
        let data = merged(&config_map(namespace, manager), json!({"immutable": true, "status": {"phase": "Ready"}}));
        let invalid_data = merged(&data, json!({"data": {"no spaces": "x"}, "status": null}));
        for (manifest, invalid) in [(&deployment, with_selector(&deployment, "other")), (&data, invalid_data)] {
            let exempt = env.api.manager("before-driftgate").create(&as_applied(manifest));
            exempt.admitted();
            survives_force(env, manager, &invalid);
        }
    }
}

fn re_creates_an_object_with_an_old_fault(env: &Env) {
    let manifest = faulty(env.namespace("force-recreate"), "web");
    env.api.manager("before-driftgate").create(&as_applied(&manifest)).admitted();
    let moved = merged(
        &with_selector(&manifest, "new"),
        json!({"spec": {"template": {"metadata": {"labels": {"app": "new"}}}}}),
    );
    env.submit("apply --force", &moved).succeeded();
    assert_eq!(env.api.get(&manifest)["spec"]["selector"], moved["spec"]["selector"]);
}

fn rejects_an_export_that_is_applied_as_new(env: &Env) {
    let manifest = workload("Deployment", env.namespace("force-export"), "web");
    env.submit("apply", &manifest).admitted();
    wait_until("a status", || env.api.get(&manifest)["status"]["conditions"].is_array());
    let export = env.kubectl("get deployment web -n force-export -o json").succeeded().json();
    let copy = merged(&export, json!({"metadata": {"name": "copy", "resourceVersion": null, "uid": null}}));
    for way in ["apply", "apply --field-manager=argocd-controller", "apply --server-side", "create"] {
        let denial = env.submit(way, &copy).denied_by(STATUS).remarks;
        assert!(denial.contains("Deployment force-export/copy was refused"), "{denial}");
    }
}
