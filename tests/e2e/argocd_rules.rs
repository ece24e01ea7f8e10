//! `two-owners`, `duplicate-sync` and `server-side-apply-diff`.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const OWNERS: &str = "two-owners";
const DUPLICATE: &str = "duplicate-sync";
const DIFF: &str = "server-side-apply-diff";
const COMPARE: &str = "argocd.argoproj.io/compare-options";
const SERVER_SIDE: &[&str] = &["ServerSideApply=true"];

scenarios!(
    names_both_owners_of_a_moved_object,
    accepts_a_first_owner_and_a_new_tracking_method,
    reports_more_controllers_than_shards,
    reports_server_side_apply_without_its_diff,
);

fn tracked(object: &Value, app: &str) -> Value {
    let metadata = &object["metadata"];
    annotated(
        object,
        TRACKING_ID,
        &format!("{app}:/ConfigMap:{}/{}", text(&metadata["namespace"]), text(&metadata["name"])),
    )
}

fn of_flux(object: &Value, name: &str) -> Value {
    labelled(
        &labelled(object, "kustomize.toolkit.fluxcd.io/name", name),
        "kustomize.toolkit.fluxcd.io/namespace",
        "flux",
    )
}

fn names_both_owners_of_a_moved_object(env: &Env) {
    let namespace = env.namespace("owners");
    let (argocd, flux) = (env.api.manager("argocd-controller"), env.api.manager("kustomize-controller"));
    let says = |outcome: Outcome, text: &str| assert!(outcome.warned_by(OWNERS).remarks.contains(text));
    let [by_id, by_label] = ["by-id", "by-label"].map(|name| config_map(namespace, name));

    argocd.apply(&tracked(&by_id, "shop")).admitted();
    says(argocd.apply(&tracked(&by_id, "till")), "from Argo CD app shop to Argo CD app till");
    says(env.argocd().replace(&tracked(&by_id, "shop")), "from Argo CD app till to Argo CD app shop");
    says(flux.apply(&of_flux(&by_id, "apps")), "from Argo CD app shop to Flux Kustomization flux/apps");
    says(flux.apply(&of_flux(&by_id, "infra")), "from Flux Kustomization flux/apps to Flux Kustomization flux/infra");
    flux.apply(&labelled(&of_flux(&by_id, "infra"), "unrelated", "change")).admitted();
    let of_release = json!({"metadata": {"labels": {"helm.toolkit.fluxcd.io/name": "db", "helm.toolkit.fluxcd.io/namespace": "flux"}}});
    let shared = config_map(namespace, "of-two-kinds");
    flux.apply(&of_flux(&shared, "apps")).admitted();
    let warning = env.api.manager("helm-controller").apply(&merged(&shared, of_release)).warned_by(OWNERS).remarks;
    for words in
        ["flux/apps to Flux HelmRelease flux/db", "fluxcd.io/prune: disabled and helm.sh/resource-policy: keep"]
    {
        assert!(warning.contains(words), "{warning}");
    }

    argocd.apply(&labelled(&by_label, INSTANCE, "shop")).admitted();
    says(argocd.apply(&labelled(&by_label, INSTANCE, "till")), "from Argo CD app shop to Argo CD app till");
}

fn accepts_a_first_owner_and_a_new_tracking_method(env: &Env) {
    let (object, argocd) = (config_map(env.namespace("owners-clean"), "adopted"), env.api.manager("argocd-controller"));
    env.api.manager("helm").apply(&labelled(&object, INSTANCE, "release")).admitted();
    env.api.manager("helm").apply(&labelled(&object, INSTANCE, "renamed")).admitted();
    argocd.apply(&labelled(&object, INSTANCE, "shop")).admitted();
    argocd.apply(&tracked(&labelled(&object, INSTANCE, "release"), "shop")).admitted();
}

fn reports_more_controllers_than_shards(env: &Env) {
    let namespace = env.namespace("shards");
    let controller = |replicas, shards| application_controller(namespace, "v3.5.1", replicas, shards);
    env.submit("apply", &controller(1, 1)).admitted();
    env.submit("apply", &controller(2, 1)).warned_by(DUPLICATE);
    env.submit("apply", &labelled(&controller(2, 1), "old", "fault")).admitted();
    env.submit("apply", &controller(2, 2)).admitted();
    env.argocd().replace(&controller(3, 2)).warned_by(DUPLICATE);
}

fn reports_server_side_apply_without_its_diff(env: &Env) {
    let namespace = env.namespace("diff");
    let app = application(namespace, "shop", SERVER_SIDE);
    env.submit("apply", &application(namespace, "shop", &["CreateNamespace=true"])).admitted();
    env.submit("apply", &app).warned_by(DIFF);
    env.argocd().patch(&app, json!({"status": {"sync": {"status": "Synced"}}})).admitted();
    for options in ["IncludeMutationWebhook=true, ServerSideDiff=true", "ServerSideDiff=false"] {
        env.submit("apply", &annotated(&app, COMPARE, options)).admitted();
    }
    env.operator().create(&application(namespace, "generated", SERVER_SIDE)).warned_by(DIFF);
}

#[test]
fn fix_and_deny_keep_the_safety_contract() {
    let cluster = Cluster::start();
    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    let deny = json!({"action": "deny"});
    let rules = json!({DIFF: {"action": "fix"}, OWNERS: deny, DUPLICATE: deny, "pruned-field": deny, "oversized-last-applied": deny});
    let release = Release::install(&cluster, tools::HELM_4, json!({"failurePolicy": "Fail", "rules": rules}));
    Release::allow_slow_answers(&cluster);
    let _pod = release.start_serving(&cluster, BINARY);
    let argocd = cluster.api.manager("argocd-controller");

    let app = application("default", "shop", SERVER_SIDE);
    let rehearsed = argocd.dry_run().apply(&app).admitted().json();
    let created = argocd.apply(&app).admitted().json();
    assert_eq!(created["metadata"]["annotations"], json!({COMPARE: "ServerSideDiff=true"}));
    assert_eq!(created["metadata"]["annotations"], rehearsed["metadata"]["annotations"]);
    assert_eq!(argocd.apply(&app).admitted().json(), created);
    let declared = annotated(&application("default", "declared", SERVER_SIDE), COMPARE, "IncludeMutationWebhook=true");
    assert_eq!(
        argocd.apply(&declared).warned_by(DIFF).json()["metadata"]["annotations"],
        declared["metadata"]["annotations"]
    );

    let owned = config_map("default", "owned");
    argocd.apply(&tracked(&owned, "shop")).admitted();
    for (rule, manifest) in
        [(OWNERS, tracked(&owned, "till")), (DUPLICATE, application_controller("default", "v3.5.1", 2, 1))]
    {
        argocd.dry_run().apply(&manifest).warned_by(rule);
        assert_eq!(argocd.apply(&manifest).denied_by(rule).code, 403);
    }
    let typo = as_applied(&merged(&config_map("default", "typo"), json!({"dta": {"a": "b"}})));
    argocd.dry_run().create(&typo).warned_by("pruned-field");
    assert_eq!(argocd.create(&typo).denied_by("pruned-field").code, 403);
    cluster.api.create(&typo).admitted();
    let hotfix = merged(&config_map("default", "typo"), json!({"dta": {"a": "b"}, "data": {"key": "fixed"}}));
    argocd.replace(&as_applied(&hotfix)).warned_by("pruned-field");
    assert_eq!(argocd.create(&as_applied(&large_crd("Large", 300))).denied_by("oversized-last-applied").code, 403);
}
