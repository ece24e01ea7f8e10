//! The safety contract in `docs/architecture.md`, line by line. Line 8 is in `outage.rs`.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::env::*;

const STATUS: &str = "status-in-manifest";

scenarios!(
    line_1_never_changes_what_git_declares,
    line_2_judges_only_what_a_write_introduces,
    line_3_admits_deletions_subresources_and_stale_updates,
    line_4_denies_with_403_so_that_force_deletes_nothing,
    line_5_fixes_alike_for_a_dry_run_and_settles,
    line_5_warns_where_a_denial_would_do_harm,
    line_6_admits_and_counts_what_it_cannot_read,
    line_7_repeats_no_value_of_an_object,
);

fn line_1_never_changes_what_git_declares(env: &Env) {
    let namespace = env.namespace("safety-1");
    let writers = [
        env.api.user(OPERATOR).manager("argocd-controller"),
        env.api.user(OPERATOR).manager("kustomize-controller"),
        env.argocd(),
        env.api.user("system:serviceaccount:kube-system:argocd-manager"),
        env.api.user(OPERATOR).agent("argocd-application-controller"),
    ];
    for (index, writer) in writers.iter().enumerate() {
        let manifest = labelled(&config_map(namespace, &format!("declared-{index}")), INSTANCE, "shop");
        let manifest =
            annotated(&labelled(&manifest, ARGOCD_INSTANCE, "shop"), TRACKING_ID, "shop:apps/Deployment:x/y");
        let declared = |live: &Value| ["labels", "annotations"].map(|map| live["metadata"][map].clone());
        assert_eq!(declared(&writer.create(&manifest).admitted().json()), declared(&manifest));
        let touched = env.operator().patch(&manifest, json!({"data": {"more": "data"}})).admitted();
        assert_eq!(declared(&touched.json()), declared(&manifest));
    }
}

fn line_2_judges_only_what_a_write_introduces(env: &Env) {
    let manifest = labelled(&faulty(env.namespace("safety-2"), "web"), ARGOCD_INSTANCE, "shop");
    env.submit("apply --field-manager=from-before-driftgate", &manifest).admitted();

    env.kubectl("label deployment web -n safety-2 tier=front").admitted();
    env.kubectl("scale deployment web -n safety-2 --replicas=0").admitted();
    let touched = env.operator().patch(&manifest, json!({"metadata": {"labels": {"seen": "yes"}}})).admitted();
    assert_eq!(touched.json()["metadata"]["labels"][ARGOCD_INSTANCE], "shop");
    env.submit("apply", &manifest).warned_by(STATUS);
    env.submit("apply", &merged(&manifest, json!({"spec": {"minReadySeconds": 5}}))).warned_by(STATUS);
    env.submit("apply", &with_status(&manifest, Value::Null)).admitted();
    env.kubectl("delete deployment web -n safety-2").admitted();

    // The exception: with no last-applied, nothing shows that the fault is old.
    env.api.manager("from-before-driftgate").apply(&manifest).admitted();
    env.api.manager("argocd-controller").apply(&manifest).denied_by(STATUS);
    let exempt = annotated(&faulty("safety-2", "charted"), "driftgate.io/ignore", STATUS);
    env.helm_release(tools::HELM_3, "safety-2", "old", &exempt).admitted();
    env.helm_release(tools::HELM_3, "safety-2", "old", &faulty("safety-2", "charted")).succeeded();
    wait_until("a warning for Helm's update", || {
        let log = env.driftgate.process.log();
        log.lines().any(|line| line.contains(r#""name":"charted""#) && line.contains(r#""action":"warn""#))
    });
}

fn line_3_admits_deletions_subresources_and_stale_updates(env: &Env) {
    let object = env.custom("Guarded", status_subresource(), env.namespace("safety-3"));
    let (helm, status) = (env.api.manager("helm"), json!({"phase": "Declared"}));
    let first =
        helm.create(&merged(&object, json!({"metadata": {"finalizers": ["example.test/hold"]}}))).admitted().json();

    let nameless = merged(&with_status(&object, status.clone()), json!({"metadata": {"name": ""}}));
    assert_eq!(helm.create(&nameless).code, 422);
    helm.patch_status(&object, json!({"phase": "Ready"})).admitted();
    assert_eq!(helm.replace(&with_status(&first, status.clone())).code, 409);
    env.api.manager("kubectl-replace").replace(&with_status(&env.api.get(&object), status.clone())).denied_by(STATUS);
    helm.delete(&object).admitted();
    helm.patch(&object, json!({"metadata": {"finalizers": null}, "status": status})).admitted();
    assert_eq!(env.api.find(&object), None);
}

fn line_4_denies_with_403_so_that_force_deletes_nothing(env: &Env) {
    let manifest = faulty(env.namespace("safety-4"), "web");
    env.submit("apply", &with_status(&manifest, Value::Null)).admitted();
    let uid = env.api.get(&manifest)["metadata"]["uid"].clone();

    env.submit("apply --force", &manifest).denied_by(STATUS);
    let denial = env.api.manager("kustomize-controller").apply(&manifest).denied_by(STATUS);
    assert_eq!((denial.code, &denial.json()["reason"]), (403, &json!("Forbidden")));
    assert!(["map[", "immutable"].iter().all(|phrase| !denial.remarks.contains(phrase)));
    assert_eq!(env.api.get(&manifest)["metadata"]["uid"], uid);
}

fn line_5_fixes_alike_for_a_dry_run_and_settles(env: &Env) {
    let copy =
        labelled(&labelled(&config_map(env.namespace("safety-5"), "copy"), INSTANCE, "shop"), ARGOCD_INSTANCE, "shop");
    let maps = |live: &Value| ["labels", "annotations"].map(|map| live["metadata"][map].clone());
    let rehearsed = env.operator().dry_run().create(&copy).admitted().json();
    let created = env.operator().create(&copy).admitted().json();
    assert_ne!(maps(&created), maps(&copy));
    assert_eq!(maps(&created), maps(&rehearsed));
    assert_eq!(env.operator().replace(&created).admitted().json(), created);
}

fn line_5_warns_where_a_denial_would_do_harm(env: &Env) {
    let manifest = faulty(env.namespace("safety-5-harm"), "web");
    for manager in ["argocd-controller", "kustomize-controller", "helm-controller"] {
        env.api.manager(manager).dry_run().apply(&manifest).warned_by(STATUS);
    }
    env.submit("apply --dry-run=server", &manifest).denied_by(STATUS);
    env.api.manager("argocd-controller").create(&as_applied(&manifest)).denied_by(STATUS);
    // Argo CD's Replace may have deleted the object already, by a force that only its operation shows.
    env.argocd().create(&as_applied(&faulty("safety-5-harm", "replaced"))).warned_by(STATUS);
    let labelled = labelled(&faulty("safety-5-harm", "labelled"), "kustomize.toolkit.fluxcd.io/force", "enabled");
    env.api.manager("kustomize-controller").apply(&labelled).warned_by(STATUS);

    let forced = annotated(&manifest, "argocd.argoproj.io/sync-options", "Replace=true,Force=true");
    env.api.manager("argocd-controller").create(&as_applied(&forced)).warned_by(STATUS);
    env.submit("replace --force", &manifest).warned_by(STATUS);
    assert!(env.api.find(&manifest).is_some());
}

fn line_6_admits_and_counts_what_it_cannot_read(env: &Env) {
    let object = env.custom("Abyss", json!({}), env.namespace("safety-6"));
    let errors = || env.driftgate.metrics().sum("driftgate_errors_total", &[("reason", "unreadable_object")]);
    let before = errors();
    let deep = (0..200).fold(json!(1), |inner, _| json!({"level": inner}));
    env.api.manager("helm").create(&with_status(&object, deep)).admitted();
    assert_eq!(errors(), before + 1.0);
}

fn line_7_repeats_no_value_of_an_object(env: &Env) {
    const PRIVATE: &str = "hunter2-hunter2";
    let namespace = env.namespace("safety-7");
    let secret =
        merged(&object("v1", "Secret", namespace, "private-copy"), json!({"stringData": {"password": PRIVATE}}));
    let secret = annotated(&labelled(&secret, "other", PRIVATE), "note", PRIVATE);
    let declared = merged(&secret, json!({"metadata": {"name": "private-manifest"}, "status": {"token": PRIVATE}}));

    let denial = env.api.manager("argocd-controller").create(&as_applied(&declared)).denied_by(STATUS);
    let copy = env.operator().create(&labelled(&secret, INSTANCE, "shop")).admitted();
    let log = wait_for("both log lines", || {
        Some(env.driftgate.process.log()).filter(|log| log.contains("private-manifest") && log.contains("private-copy"))
    });
    let events = wait_for("both Events", || {
        let events = json!(env.api.list("/api/v1/namespaces/safety-7/events")).to_string();
        (events.contains("private-manifest") && events.contains("private-copy")).then_some(events)
    });
    assert!(events.contains("driftgate has set the annotation argocd.argoproj.io/compare-options"), "{events}");
    for said in [events, denial.output, copy.remarks, log, env.driftgate.metrics().0] {
        assert!(!said.contains(PRIVATE) && !said.contains(&pki::to_base64(PRIVATE)), "{said}");
    }
}
