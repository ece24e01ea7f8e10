//! What only `/validate` can catch: a fault that another mutating webhook brings in after `/mutate` has answered.

use serde_json::{Value, json};
use testkit::{
    mutator::{self, to_be_given},
    objects::*,
    *,
};

use crate::env::*;

fn to_be_marked(object: &Value) -> Value {
    to_be_given(object, "/metadata/labels", json!({ARGOCD_INSTANCE: "shop"}))
}

#[test]
fn rejects_what_a_later_webhook_brings_in() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, tools::HELM_4, json!({}));
    let pod = release.start_serving(&cluster, BINARY);
    mutator::start(&cluster);
    let denials = |pod: &Driftgate| {
        pod.metrics().sum("driftgate_reviews_total", &[("endpoint", "validate"), ("decision", "denied")])
    };

    let clean = crd("example.test/v1", "Widget", "Namespaced", json!({}));
    let declared = with_status(&clean, json!({"acceptedNames": {"kind": "Gadget"}}));
    let kubectl = cluster.api.manager("kubectl-client-side-apply");
    kubectl.create(&as_applied(&clean)).admitted();
    let update = to_be_given(&clean, "/metadata/annotations", json!({LAST_APPLIED: declared.to_string()}));
    kubectl.patch(&clean, update).denied_by("status-in-manifest");
    assert!(denials(&pod) > 0.0);

    // A rule that is set to deny widens the registration to what that rule judges.
    drop(pod);
    Release::upgrade(&cluster, tools::HELM_4, json!({"rules": {"copied-tracking": {"action": "deny"}}})).succeeded();
    let pod = release.start_serving(&cluster, BINARY);
    let operator = cluster.api.user(OPERATOR);
    operator.create(&config_map("default", "clean")).admitted();
    operator.create(&to_be_marked(&config_map("default", "marked"))).denied_by("copied-tracking");
    assert!(denials(&pod) > 0.0);
}
