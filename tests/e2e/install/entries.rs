//! Which webhook entries a write meets, and which it is sent to, under each pair of failure policies.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const ENTRIES: [&str; 2] = ["appliers", "controllers"];

/// What the API server did about one write, over both phases.
#[derive(Debug, PartialEq)]
struct Admission {
    /// The entries that were called, once for each call.
    called: Vec<&'static str>,
    /// How many entries evaluated their condition, which is what a write pays for.
    conditions: usize,
}

fn counts(cluster: &Cluster, metric: &str) -> [usize; 2] {
    let metrics = Metrics(cluster.api.read("/metrics").succeeded().output);
    // The API server's own housekeeping only updates, so creates are the test's alone.
    ENTRIES.map(|entry| {
        metrics.sum(metric, &[("name", &format!("{entry}.driftgate.io")), ("operation", "CREATE")]) as usize
    })
}

fn observe(cluster: &Cluster, create: impl FnOnce() -> Outcome) -> Admission {
    let calls = || counts(cluster, "apiserver_admission_webhook_admission_duration_seconds_count");
    let skips = || counts(cluster, "apiserver_admission_match_condition_exclusions_total").iter().sum::<usize>();
    let calls_before = calls();
    let skips_before = skips();
    create().succeeded();
    let changes = ENTRIES.into_iter().zip(calls()).zip(calls_before);
    let called: Vec<_> = changes.flat_map(|((entry, after), before)| vec![entry; after - before]).collect();
    Admission { conditions: called.len() + skips() - skips_before, called }
}

/// `for_controllers` is the entry that takes the writes which follow `controllerFailurePolicy`.
fn assert_routes(values: Value, for_controllers: &'static str, conditions: usize) {
    let cluster = Cluster::start();
    let controllers_fail_closed = values["controllerFailurePolicy"] == "Fail";
    // An Event is a create too, and would be counted.
    let release = Release::install(&cluster, tools::HELM_4, merged(&values, json!({"events": {"enabled": false}})));
    let _pod = release.start_serving(&cluster, BINARY);
    let namespace = cluster.namespace("shop");
    let helm = cluster.api.manager("helm");
    let flux = cluster.api.manager("kustomize-controller").dry_run();
    let operator = cluster.api.user(OPERATOR);
    let marked = |namespace| labelled(&config_map(namespace, "copy"), ARGOCD_INSTANCE, "shop");
    let create = |api: &Api, object: &Value| observe(&cluster, || api.create(object));
    let calls = |called: &[&'static str]| Admission { called: called.to_vec(), conditions };

    let pod = merged(&object("v1", "Pod", namespace, "web"), json!({"spec": pod_spec()}));
    assert_eq!(create(&operator, &pod), calls(&[]));
    // After a patch, the API server evaluates the conditions once more, so they are not counted here.
    assert_eq!(create(&operator, &marked(namespace)).called, [for_controllers]);
    assert_eq!(create(&helm, &as_applied(&workload("Deployment", namespace, "web"))), calls(&["appliers"]));
    assert_eq!(create(&flux, &faulty(namespace, "diffed")), calls(&[for_controllers]));
    assert_eq!(create(&flux, &config_map(namespace, "diffed")), calls(&[]));

    assert!(create(&helm, &faulty("kube-system", "applied")).called.is_empty());
    assert!(create(&flux, &faulty("kube-system", "diffed")).called.is_empty());
    let expected = if controllers_fail_closed { Vec::new() } else { vec![for_controllers] };
    assert_eq!(create(&operator, &marked("kube-system")).called, expected);

    // Flux's usual pass, over an object that is in sync and has a status.
    let manifest = workload("Deployment", namespace, "synced");
    cluster.api.manager("kustomize-controller").apply(&manifest).admitted();
    cluster.api.patch_status(&manifest, json!({"replicas": 1})).succeeded();
    let before = super::calls(&cluster, for_controllers);
    flux.apply(&manifest).admitted();
    assert_eq!(super::calls(&cluster, for_controllers), before);
    flux.apply(&faulty(namespace, "synced")).warned_by("status-in-manifest");
}

#[test]
fn with_default_values_a_write_meets_one_entry() {
    assert_routes(json!({}), "appliers", 1);
}

#[test]
fn with_equal_policies_and_time_outs_a_write_meets_one_entry() {
    assert_routes(
        json!({"failurePolicy": "Fail", "controllerFailurePolicy": "Fail", "timeoutSeconds": 2}),
        "appliers",
        1,
    );
}

#[test]
fn with_different_policies_a_write_goes_to_the_entry_with_its_own() {
    assert_routes(json!({"failurePolicy": "Fail"}), "controllers", 2);
}
