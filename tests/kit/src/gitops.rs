//! What the scenarios for Argo CD and for Flux have in common.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use serde_json::{Value, json};

use crate::{
    Cluster, Driftgate, Release, merged,
    objects::{crd, crd_stub, object, with_status, workload},
    text, tools, wait_for,
};

/// Makes a service account that is a cluster administrator.
pub fn grant_everything(cluster: &Cluster, namespace: &str, account: &str) {
    cluster.api.create(&object("v1", "ServiceAccount", namespace, account)).succeeded();
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account}],
    });
    cluster
        .api
        .create(&merged(&object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", account), binding))
        .succeeded();
}

/// Installs driftgate's chart and starts a replica. It fails closed, so that no call can go missing.
pub fn protect(cluster: &Cluster, binary: &str, values: Value) -> (Driftgate, Release) {
    let values = merged(&json!({"failurePolicy": "Fail", "controllerFailurePolicy": "Fail"}), values);
    let release = Release::install(cluster, tools::HELM_4, values);
    (release.start_serving(cluster, binary), release)
}

/// `examples/values-strict.yaml`.
pub fn strict_values() -> Value {
    crate::documents(include_str!("../../../examples/values-strict.yaml")).remove(0)
}

/// An autoscaler that holds a Deployment at three replicas or more, which takes no metrics.
pub fn autoscaler(namespace: &str, name: &str) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
    let spec = json!({"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5});
    merged(&object("autoscaling/v2", "HorizontalPodAutoscaler", namespace, name), json!({"spec": spec}))
}

/// Waits for an Event of driftgate's on the object `kind/name` in `namespace` that has `words` in its message.
#[track_caller]
pub fn event_saying(cluster: &Cluster, namespace: &str, kind_and_name: &str, words: &str) -> String {
    wait_for(&format!("an Event on {kind_and_name} with {words:?}"), || {
        let api = cluster.api.with("fieldSelector=source%3Ddriftgate");
        let events = api.list(&format!("/api/v1/namespaces/{namespace}/events"));
        let is_about_it = |event: &&Value| {
            let subject = &event["involvedObject"];
            format!("{}/{}", text(&subject["kind"]), text(&subject["name"])) == kind_and_name
        };
        let mut messages = events.iter().filter(is_about_it).map(|event| text(&event["message"]).to_owned());
        messages.find(|message| message.contains(words))
    })
}

/// Whether `object` exists and is not being deleted.
pub fn is_alive(cluster: &Cluster, object: &Value) -> bool {
    cluster.api.find(object).is_some_and(|live| live["metadata"]["deletionTimestamp"].is_null())
}

/// The uid of each object, which changes if it is deleted and made again. Fails if one is not alive.
#[track_caller]
pub fn uids(cluster: &Cluster, objects: &[Value]) -> Vec<String> {
    let mut uids = Vec::new();
    for object in objects {
        assert!(is_alive(cluster, object), "the {} {} is gone", object["kind"], object["metadata"]["name"]);
        uids.push(text(&cluster.api.get(object)["metadata"]["uid"]).to_owned());
    }
    uids
}

/// A CRD in the group `<app>.example.test`, with no status.
pub fn clean_crd(app: &str) -> Value {
    crd(&format!("{app}.example.test/v1"), "Widget", "Namespaced", json!({}))
}

/// The same with the empty status that generators print.
pub fn stubbed_crd(app: &str) -> Value {
    with_status(&clean_crd(app), crd_stub())
}

/// The findings that driftgate has logged so far for the namespace `app` and for the CRD of [`clean_crd`].
pub fn findings(cluster: &Cluster, driftgate: &Driftgate, app: &str) -> Vec<Value> {
    // The log may lag behind the answers, so cause one more finding and wait for its line.
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let marker = format!("marker-{}-of-the-log", NEXT.fetch_add(1, Relaxed));
    let faulty = with_status(&workload("Deployment", "default", &marker), json!({"replicas": 3}));
    cluster.api.manager("kubectl").dry_run().apply(&faulty).denied_by("status-in-manifest");
    let log = wait_for("driftgate's log", || Some(driftgate.process.log()).filter(|log| log.contains(&marker)));

    let crd = clean_crd(app);
    let is_about_app = |line: &Value| line["namespace"] == app || line["name"] == crd["metadata"]["name"];
    let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.filter(|line| line["rule"].is_string() && is_about_app(line)).collect()
}

/// The [`findings`] for which a write was refused.
pub fn refusals(cluster: &Cluster, driftgate: &Driftgate, app: &str) -> Vec<Value> {
    findings(cluster, driftgate, app).into_iter().filter(|finding| finding["action"] == "deny").collect()
}

/// The distinct rules of some findings, in order of their ids.
pub fn rules_of(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| text(&finding["rule"])).collect::<BTreeSet<_>>().into_iter().collect()
}

/// What [`findings`] and [`refusals`] give when there are none.
pub const NONE: [Value; 0] = [];
