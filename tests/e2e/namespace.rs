//! `namespace-on-cluster-scoped`.

use serde_json::json;
use testkit::{objects::*, *};

use crate::env::*;

const RULE: &str = "namespace-on-cluster-scoped";

scenarios!(has_nothing_to_strip_on_a_current_server);

fn post_role(api: &Api, name: &str) -> Outcome {
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", "default", name);
    api.send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterroles", "application/json", role)
}

fn has_nothing_to_strip_on_a_current_server(env: &Env) {
    assert_eq!(post_role(&env.api, "stamped").admitted().json()["metadata"]["namespace"], json!(null));
    assert_eq!(env.findings(RULE, "fix", "ClusterRole"), 0.0);
}

#[test]
fn strips_and_counts_on_kubernetes_1_23() {
    let cluster = Cluster::start_with(tools::API_SERVER_1_23, &[]);
    assert_eq!(cluster.api.read("/version").json()["minor"], "23");
    let driftgate = Driftgate::unfiltered(&cluster, BINARY, "");

    assert_eq!(post_role(&cluster.api, "stamped").admitted().json()["metadata"]["namespace"], json!(null));
    cluster.namespace("plain");
    let role = cluster.api.create(&object("rbac.authorization.k8s.io/v1", "Role", "plain", "reader")).admitted();
    assert_eq!(role.json()["metadata"]["namespace"], "plain");

    let metrics = driftgate.metrics();
    assert_eq!(
        metrics.sum("driftgate_findings_total", &[("rule", RULE), ("action", "fix"), ("kind", "ClusterRole")]),
        1.0
    );
    assert_eq!(metrics.sum("driftgate_reviews_total", &[("decision", "patched")]), 1.0);
}
