//! What an audit must not overlook: a mistyped namespace, a bypass, and which Application is meant.

use serde_json::json;
use testkit::{objects::*, *};

use crate::{audit::*, env::*};

#[test]
fn a_namespace_that_does_not_exist_is_an_error() {
    let cluster = Cluster::start();
    audit(&cluster.kubeconfig, &["-n", "default"]).succeeded();
    for name in ["shpo", "default/pods", "a b"] {
        assert_eq!(audit(&cluster.kubeconfig, &["-n", name]).failed_with("does not exist").code, 2);
    }

    cluster.kubectl("create serviceaccount viewer").succeeded();
    let viewer = cluster.kubeconfig_for("viewer", &cluster.token("default", "viewer"), "default");
    let allow_listing = |resource: &str| {
        cluster.kubectl(&format!("create clusterrole {resource} --verb=list --resource={resource}")).succeeded();
        let binding = format!("{resource} --clusterrole={resource} --serviceaccount=default:viewer");
        cluster.kubectl(&format!("create clusterrolebinding {binding}")).succeeded();
    };
    allow_listing("configmaps");
    let unsure = wait_for("the permission", || Some(audit(&viewer, &["-n", "default"])).filter(|outcome| outcome.ok));
    assert!(notes(&unsure, "namespace-not-read").contains("forbidden"), "{unsure:?}");
    assert!(notes(&unsure, "bypass-not-read").contains("forbidden"), "{unsure:?}");
    allow_listing("namespaces");
    wait_until("the permission", || audit(&viewer, &["-n", "shpo"]).remarks.contains("does not exist"));
    audit(&viewer, &["-n", "default"]).succeeded();
}

#[test]
fn either_form_of_the_bypass_is_a_note() {
    for api_server in [tools::API_SERVER, tools::API_SERVER_1_23] {
        let cluster = Cluster::start_with(api_server, &[]);
        let _release = Release::install(&cluster, tools::HELM_3, json!({}));
        let note = || notes(&audit(&cluster.kubeconfig, &["-n", "default"]).succeeded(), "bypass-active");
        assert_eq!(note(), "");
        crate::outage::bypass(&cluster, tools::HELM_3);
        assert!(note().contains("mutatingwebhookconfiguration/driftgate and validatingwebhookconfiguration/driftgate"));
    }
}

#[test]
fn applications_of_one_name_in_two_namespaces_stay_apart() {
    let cluster = Cluster::start();
    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    cluster.api.create(&config_map(cluster.namespace("argocd"), "argocd-cm")).succeeded();
    cluster.api.create(&application_controller("argocd", "v2.14.0", 1, 1)).succeeded();
    cluster.namespace("team");
    // Each app is about to prune its own copy, and declares an object with the name of the other's.
    for (namespace, marker, own, other) in [("argocd", "shop", "a", "b"), ("team", "team_shop", "b", "a")] {
        let resource = |name, pruned| json!({"kind": "ConfigMap", "namespace": "default", "name": name, "status": "OutOfSync", "requiresPruning": pruned});
        let status = json!({"resources": [resource(own, true), resource(other, false)]});
        cluster.api.create(&with_status(&application(namespace, "shop", &[]), status)).succeeded();
        cluster.api.user(OPERATOR).create(&labelled(&config_map("default", own), INSTANCE, marker)).succeeded();
    }
    assert_eq!(
        rows(&audit(&cluster.kubeconfig, &[]), &["app", "namespace", "name", "toBePruned"]),
        ["shop default a true", "team_shop default b true"]
    );
}
