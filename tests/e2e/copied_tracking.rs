//! `copied-tracking`.

use std::{collections::BTreeSet, sync::LazyLock};

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const RULE: &str = "copied-tracking";

scenarios!(
    strips_a_cilium_identity,
    only_warns_about_a_calico_backing_object,
    strips_a_marker_that_arrives_by_update,
    shields_an_object_that_loses_its_last_owner,
    keeps_a_shield_through_a_put_that_omits_it,
    lets_a_fighting_controller_cause_no_writes,
    leaves_real_controllers_making_the_same_objects,
);

fn shield() -> Value {
    json!({
        "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
        "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
        SHIELDED: "IgnoreExtraneous,Prune=false,Delete=false",
    })
}

fn strips_a_cilium_identity(env: &Env) {
    let identity = cilium_identity("40213", "shop");
    let live = env.api.user("system:serviceaccount:kube-system:cilium").create(&identity).admitted().json();
    assert_eq!(live["metadata"]["labels"], json!({"app.kubernetes.io/name": "web"}));
    assert_eq!(live["metadata"]["annotations"], json!(null));
    assert_eq!(live["security-labels"], identity["security-labels"]);
}

fn only_warns_about_a_calico_backing_object(env: &Env) {
    let created = env.operator().create(&calico_backing_object("security.isolate", "policies")).warned_by(RULE);
    assert!(created.remarks.contains("resource.exclusions"), "{created:?}");
    assert_eq!(created.json()["metadata"]["labels"], json!({INSTANCE: "policies"}));
    assert_eq!(created.json()["metadata"]["annotations"], json!(null));
}

fn strips_a_marker_that_arrives_by_update(env: &Env) {
    let secret = object("v1", "Secret", env.namespace("copy-update"), "db");
    env.operator().create(&secret).admitted();
    let copied = json!({"metadata": {"annotations": {
        TRACKING_ID: "shop:external-secrets.io/ExternalSecret:copy-update/db",
        "argocd.argoproj.io/installation-id": "prod",
        "note": "kept",
    }}});
    assert_eq!(
        env.operator().patch(&secret, copied).admitted().json()["metadata"]["annotations"],
        json!({"note": "kept"})
    );
    let label = json!({"metadata": {"labels": {ARGOCD_INSTANCE: "shop"}}});
    assert_eq!(env.operator().patch(&secret, label.clone()).admitted().json()["metadata"]["labels"], json!(null));
    assert_eq!(env.api.patch(&secret, label).admitted().json()["metadata"]["labels"], json!({ARGOCD_INSTANCE: "shop"}));
}

fn shields_an_object_that_loses_its_last_owner(env: &Env) {
    let namespace = env.namespace("copy-orphan");
    let uid = env.api.create(&config_map(namespace, "owner")).succeeded().json()["metadata"]["uid"].clone();
    let owners = json!({"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]}});
    let child = merged(&labelled(&config_map(namespace, "child"), INSTANCE, "shop"), owners);
    assert_eq!(env.operator().create(&child).admitted().json()["metadata"]["annotations"], json!(null));
    env.kubectl("delete configmap owner -n copy-orphan --cascade=orphan").succeeded();
    assert_eq!(env.api.get(&child)["metadata"]["annotations"], shield());
}

fn keeps_a_shield_through_a_put_that_omits_it(env: &Env) {
    let copy = labelled(&config_map(env.namespace("copy-put"), "generated"), INSTANCE, "shop");
    let created = env.operator().create(&copy).admitted().json();
    assert_eq!(created["metadata"]["annotations"], shield());
    assert_eq!(created["metadata"]["labels"], copy["metadata"]["labels"]);
    let replaced = env.operator().replace(&merged(&copy, json!({"data": {"key": "new"}}))).admitted().json();
    assert_eq!((&replaced["metadata"]["annotations"], &replaced["data"]["key"]), (&shield(), &json!("new")));
}

fn lets_a_fighting_controller_cause_no_writes(env: &Env) {
    let namespace = env.namespace("copy-fight");
    let operator = env.operator().manager("operator");
    let custom = env.custom("Fought", json!({}), namespace);
    for base in [custom, config_map(namespace, "one")] {
        for (name, key) in [("stripped", ARGOCD_INSTANCE), ("shielded", INSTANCE)] {
            let desired = labelled(&merged(&base, json!({"metadata": {"name": name}})), key, "shop");
            let version = |outcome: Outcome| outcome.admitted().json()["metadata"]["resourceVersion"].clone();
            let created = version(operator.apply(&desired));
            // Times in managedFields have a resolution of one second.
            std::thread::sleep(std::time::Duration::from_millis(1100));
            assert_eq!(version(operator.apply(&desired)), created, "{desired}");

            let put = || {
                version(operator.replace(&merged(
                    &desired,
                    json!({"metadata": {"resourceVersion": env.api.get(&desired)["metadata"]["resourceVersion"]}}),
                )))
            };
            let settled = put();
            std::thread::sleep(std::time::Duration::from_millis(1100));
            assert_eq!(put(), settled, "{desired}");
        }
    }
    assert!(env.driftgate.metrics().sum("driftgate_fixed_updates_total", &[("kind", "Fought")]) >= 3.0);
}

/// Applies labelled workloads, and describes what the controllers make of them.
fn generated(env: &Cluster) -> Vec<Value> {
    let namespace = env.namespace("real-controllers");
    let selector = |name: &str| json!({"app": name, INSTANCE: "shop"});
    let scaled = |kind, name| {
        let spec = json!({"replicas": 2, "selector": {"matchLabels": selector(name)}, "template": {"metadata": {"labels": selector(name)}}});
        merged(&workload(kind, namespace, name), json!({"spec": spec}))
    };
    let template = json!({"metadata": {"name": "data"}, "spec": claim("", "")["spec"]});
    let job = json!({"metadata": {"labels": selector("job")}, "spec": merged(&pod_spec(), json!({"restartPolicy": "Never"}))});
    let manifests = [
        scaled("Deployment", "web"),
        merged(
            &scaled("StatefulSet", "db"),
            json!({"spec": {"podManagementPolicy": "Parallel", "volumeClaimTemplates": [template]}}),
        ),
        merged(&object("batch/v1", "Job", namespace, "job"), json!({"spec": {"template": job}})),
        merged(
            &object("v1", "Service", namespace, "web"),
            json!({"spec": {"selector": selector("web"), "ports": [{"port": 80}]}}),
        ),
    ];
    let tracked = manifests.map(|manifest| {
        let id = format!("shop:apps/{}:{namespace}/{}", text(&manifest["kind"]), text(&manifest["metadata"]["name"]));
        annotated(&labelled(&manifest, INSTANCE, "shop"), TRACKING_ID, &id)
    });
    env.submit("apply --field-manager=argocd-controller", &list(&tracked)).admitted();

    let kinds = "pods,replicasets,controllerrevisions,persistentvolumeclaims,endpoints,endpointslices";
    let fetch =
        || items(&env.kubectl(&format!("get {kinds} -n {namespace} -o json")).succeeded().json()["items"]).to_vec();
    wait_until("the controllers to make eleven objects", || fetch().len() >= 11);
    // A controller that had lost sight of its objects would make more in this time.
    std::thread::sleep(std::time::Duration::from_secs(2));
    let keys = |map: &Value| map.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<BTreeSet<_>>();
    let describe = |object: &Value| {
        let metadata = &object["metadata"];
        let mut annotations = keys(&metadata["annotations"]);
        annotations.retain(|key| !key.ends_with("last-change-trigger-time"));
        json!({"kind": object["kind"], "labels": keys(&metadata["labels"]), "annotations": annotations, "app": metadata["labels"][INSTANCE]})
    };
    let mut described: Vec<_> = fetch().iter().map(describe).collect();
    described.sort_by_key(Value::to_string);
    described
}

fn leaves_real_controllers_making_the_same_objects(env: &Env) {
    static WITHOUT_WEBHOOK: LazyLock<Vec<Value>> = LazyLock::new(|| generated(&Cluster::start().with_controllers()));
    let claims = WITHOUT_WEBHOOK.iter().filter(|object| object["kind"] == "PersistentVolumeClaim");
    assert_eq!(claims.map(|claim| &claim["annotations"]).collect::<Vec<_>>(), [&json!([]), &json!([])]);
    assert_eq!(generated(env), *WITHOUT_WEBHOOK);
    let audit = crate::audit::audit(&env.kubeconfig, &["--namespace=real-controllers"]);
    assert_eq!(crate::audit::rows(&audit, &["name", "harm"]), [""; 0]);
}
