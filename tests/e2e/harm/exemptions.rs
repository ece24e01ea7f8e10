//! Ways out for somebody who cannot edit a manifest, and tools other than kubectl.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use super::STATUS;
use crate::env::*;

scenarios!(leaves_terraform_and_pulumi_their_labels);

fn answer(config: &Value, manifest: &Value) -> Value {
    let review = review(manifest, "dev", "helm").to_string();
    Driftgate::start(BINARY, &config.to_string(), &[]).post("/mutate", review).json()["response"].take()
}

#[test]
fn the_exemption_that_a_denial_names_admits_that_object_only() {
    let denial = answer(&json!({}), &faulty("shop", "web"));
    let message = text(&denial["status"]["message"]);
    let entry = documents(&message[message.find('{').unwrap()..=message.find('}').unwrap()]);
    let config = json!({"exemptions": {"objects": entry}});
    assert_eq!(answer(&config, &faulty("shop", "web"))["allowed"], true);
    assert_eq!(answer(&config, &faulty("shop", "other"))["allowed"], false);
}

#[test]
fn an_exemption_names_a_rule_or_an_app_of_any_tool() {
    let manifest = faulty("shop", "web");
    let flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "vendor", "kustomize.toolkit.fluxcd.io/namespace": "flux"}}});
    let helm = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "vendor", "meta.helm.sh/release-namespace": "shop"}}});
    let of_argocd = annotated(&manifest, TRACKING_ID, "team_vendor:apps/Deployment:shop/web");
    for (entry, manifest, allowed) in [
        (json!({"app": "vendor"}), &of_argocd, true),
        (json!({"app": "team/vendor", "rules": [STATUS]}), &of_argocd, true),
        (json!({"app": "other/vendor"}), &of_argocd, false),
        (json!({"app": "vendor", "rules": ["two-owners"]}), &of_argocd, false),
        (json!({"app": "flux/ven*"}), &merged(&manifest, flux), true),
        (json!({"app": "vendor"}), &merged(&manifest, helm), true),
        (json!({"app": "vendor"}), &manifest, false),
    ] {
        assert_eq!(answer(&json!({"exemptions": {"objects": [entry]}}), manifest)["allowed"], allowed, "{entry}");
    }
}

fn leaves_terraform_and_pulumi_their_labels(env: &Env) {
    let namespace = env.namespace("other-tools");
    let runner = env.api.user("system:serviceaccount:ci:runner");
    for (index, tool) in [
        runner.manager("terraform-provider-helm_v2.17.0_x5"),
        runner.manager("Terraform"),
        runner.manager("pulumi-kubernetes-4f2a9c1e"),
        runner.agent("HashiCorp/1.0 Terraform/1.9.0"),
    ]
    .iter()
    .enumerate()
    {
        let manifest = labelled(&config_map(namespace, &format!("by-{index}")), INSTANCE, "shop");
        assert_eq!(tool.create(&manifest).admitted().json()["metadata"]["annotations"], Value::Null);
    }
    runner.manager("pulumi-kubernetes-4f2a9c1e").apply(&faulty(namespace, "web")).denied_by(STATUS);
}
