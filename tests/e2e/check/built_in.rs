//! What `check` knows of Kubernetes' own kinds.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use super::in_folder;

/// Each finding on a Deployment with this container, as `severity field: cure`.
fn judged(container: Value, flags: &str) -> Vec<String> {
    let container = merged(&json!({"name": "web", "image": "web"}), container);
    let deployment = merged(
        &workload("Deployment", "shop", "web"),
        json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
    );
    let report =
        in_folder(&Scratch::default(), &format!("check --format=json {flags}-"), deployment.to_string()).json();
    let row = |found: &Value| {
        let field = text(&found["path"]).trim_start_matches("/spec/template/spec/containers/0/");
        format!("{} {field}: {}", text(&found["severity"]), text(&found["cure"]))
    };
    items(&report["findings"]).iter().map(row).collect()
}

#[test]
fn an_unknown_field_is_an_error_only_where_it_is_surely_a_mistake() {
    let unknown =
        json!({"imagePullPolicyy": "Always", "terminationGracePeriodSeconds": 5, "runAsUser": 1, "fromTheFuture": 1});
    let expected = [
        "error imagePullPolicyy: Did you mean imagePullPolicy?",
        "error terminationGracePeriodSeconds: It belongs one level up; check its indentation.",
        "error runAsUser: It belongs one level down, in securityContext.",
        "warning fromTheFuture: Remove it, unless your cluster is newer; --kubeconfig tells.",
    ];
    assert_eq!(judged(unknown, ""), expected);
}

#[test]
fn the_given_cluster_decides_which_fields_exist() {
    let old = Cluster::start_with(tools::API_SERVER_1_23, &[]);
    let newer_field = || json!({"resizePolicy": [{"resourceName": "cpu", "restartPolicy": "NotRequired"}]});
    assert_eq!(judged(newer_field(), ""), [""; 0]);
    let found = judged(newer_field(), &format!("--kubeconfig={} ", old.kubeconfig));
    assert_eq!(found, ["error resizePolicy: Remove it; this cluster has no such field."]);
}

#[test]
fn a_missing_divisor_matters_only_under_argo_cds_server_side_apply() {
    let variable = || json!({"env": [{"name": "CPUS", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]});
    let found = judged(variable(), "--applied-by=argocd-ssa ");
    assert!(found.len() == 1 && found[0].starts_with("error env/0/valueFrom/resourceFieldRef/divisor"), "{found:?}");
    assert!(judged(variable(), "--applied-by=flux ").iter().all(|found| found.starts_with("warning")));
}
