//! A rule that reached a command after its release is a warning there: it fails no run, and changes no write.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::{
    audit::{audit, rows},
    check::in_folder,
    env::*,
};

#[test]
fn a_warning_fails_check_only_on_request() {
    let folder = Scratch::default();
    folder.write("a.json", application_controller("argocd", "v3.5.1", 2, 1).to_string());
    folder.write("config.yaml", "rules: {duplicate-sync: {action: deny}}");
    let run = |arguments: &str| in_folder(&folder, &format!("{arguments} --config config.yaml a.json"), "");
    assert_eq!(rows(&run("check --format=json").succeeded(), &["rule", "severity"]), ["duplicate-sync warning"]);
    assert_eq!(run("check --fail-on warning").failed_with("warning[duplicate-sync]").code, 1);
    assert!(run("check --format=github").succeeded().output.starts_with("::warning file=a.json"));
    run("fix").succeeded();

    let sarif = &run("check --format=sarif").succeeded().json()["runs"][0];
    assert_eq!(sarif["results"][0]["level"], "warning");
    let level = |id: &str| {
        let rule = items(&sarif["tool"]["driver"]["rules"]).iter().find(|rule| rule["id"] == id).unwrap();
        assert!(text(&rule["fullDescription"]["text"]).len() > text(&rule["shortDescription"]["text"]).len());
        rule["defaultConfiguration"]["level"].clone()
    };
    assert_eq!(["duplicate-sync", "status-in-manifest"].map(level), ["warning", "error"].map(Value::from));
}

#[test]
fn a_manifest_rule_only_warns_in_the_webhook_and_in_an_audit() {
    let cluster = Cluster::start();
    let _driftgate = Driftgate::unfiltered(&cluster, BINARY, "rules: {server-owned-metadata: {action: deny}}");
    let manifest = merged(&config_map("default", "exported"), json!({"metadata": {"selfLink": "/somewhere"}}));
    cluster.submit("apply", &manifest).warned_by("server-owned-metadata");
    let found = audit(&cluster.kubeconfig, &[]).succeeded();
    assert_eq!(rows(&found, &["rule", "severity"]), ["server-owned-metadata warning"]);
    assert_eq!(audit(&cluster.kubeconfig, &["--fail-on=warning"]).code, 1);
}
