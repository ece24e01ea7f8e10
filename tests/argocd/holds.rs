//! Holds against real self-heal, and the way to keep a change where holds are off.

use serde_json::{Value, json};
use testkit::{gitops::*, holds::*, objects::*, *};

use crate::argo::*;

pub fn self_healing(options: &[&str]) -> Value {
    json!({"spec": {"syncPolicy": {"automated": {"selfHeal": true, "prune": true}, "syncOptions": options}}})
}

/// An ApplicationSet that generates this app.
pub fn set_of(app: &App<'_>) -> Value {
    let metadata = json!({"name": "{{name}}", "annotations": app.object["metadata"]["annotations"]});
    let template = merged(&json!({}), json!({"metadata": metadata, "spec": app.object["spec"]}));
    let spec = json!({"generators": [{"list": {"elements": [{"name": app.name}]}}], "template": template});
    merged(&object("argoproj.io/v1alpha1", "ApplicationSet", "argocd", &app.name), json!({"spec": spec}))
}

/// Waits for one attempt to heal, and asks for nothing, so that a hold has to end by itself.
fn heal(app: &App<'_>) {
    std::thread::sleep(std::time::Duration::from_secs(1));
    let before = app.live()["status"]["operationState"]["finishedAt"].take();
    wait_until("self-heal", || {
        let status = app.live()["status"].take();
        let finished = &status["operationState"]["finishedAt"];
        status["sync"]["status"] == "Synced" || (finished.is_string() && *finished != before)
    });
}

pub fn deploy(argo: &Argo, app: &App<'_>, manifests: &[Value]) {
    app.commit(manifests);
    let head = argo.repository.head();
    wait_until("the app", || argo.api.find(&app.object).is_some());
    wait_until("a sync of the commit", || {
        let operation = app.refresh()["operationState"].take();
        operation["syncResult"]["revision"] == head && operation["phase"] == "Succeeded"
    });
}

#[test]
fn a_hold_outlasts_self_heal_and_ends_in_each_way() {
    let mut argo = Argo::start("annotation", json!({}));
    argo.heal_without_backoff();
    argo.add_set_controller();
    let (driftgate, _release) = argo.protect(strict_values());
    let server_side = self_healing(&["ServerSideApply=true"]);
    let with_diff = annotated(&server_side, "argocd.argoproj.io/compare-options", "ServerSideDiff=true");
    let apps = [("client", self_healing(&[])), ("server", server_side), ("diff", with_diff)];
    let [client, server, diff] = apps.map(|(name, extra)| argo.child_app(name, extra));
    let parent = argo.app("parent", &[], self_healing(&[]));
    for app in [&client, &server, &diff] {
        match &*app.name {
            "client" => deploy(&argo, &parent, std::slice::from_ref(&app.object)),
            "server" => drop(argo.api.create(&set_of(app)).succeeded()),
            _ => drop(argo.api.create(&app.object).succeeded()),
        }
        let deploy = |manifests: &[Value]| deploy(&argo, app, manifests);
        HeldApp {
            cluster: &argo,
            driftgate: &driftgate,
            binary: BINARY,
            name: &app.name,
            deploy: &deploy,
            heal: &|| heal(app),
            only_patches: false,
        }
        .a_hold_outlasts_the_tool_and_ends_in_each_way();
        assert_eq!(refusals(&argo, &driftgate, &app.name).iter().filter(|finding| finding["user"] != "ada").count(), 0);
    }
}

#[test]
fn where_holds_are_off_the_printed_steps_keep_a_change_under_a_parent_and_a_set() {
    let mut argo = Argo::start("annotation", json!({}));
    argo.add_set_controller();
    let _driftgate = argo.protect(json!({"rules": {"declared-field-changed": {"action": "deny"}}}));
    let [child, generated] = ["child", "generated"].map(|name| argo.child_app(name, self_healing(&[])));
    let parent = argo.app("parent", &[], self_healing(&[]));
    deploy(&argo, &parent, std::slice::from_ref(&child.object));
    argo.api.create(&set_of(&generated)).succeeded();
    for app in [&child, &generated] {
        let settings = config_map(&app.name, "settings");
        deploy(&argo, app, std::slice::from_ref(&settings));
        let edit = || argo.api.manager("kubectl-edit").patch(&settings, json!({"data": {"key": "hotfix"}}));
        let message = edit().denied_by("declared-field-changed").json()["message"].take();
        assert_eq!(text(&message).contains("spec.preservedFields.annotations"), app.name == "generated");
        if app.name == "generated" {
            let preserved =
                json!({"spec": {"preservedFields": {"annotations": ["argocd.argoproj.io/skip-reconcile"]}}});
            // The new label shows that the set's controller has read this version.
            let seen = json!({"spec": {"template": {"metadata": {"labels": {"seen": "true"}}}}});
            argo.api.patch(&set_of(app), merged(&preserved, seen)).admitted();
            wait_until("the set's controller", || app.live()["metadata"]["labels"]["seen"] == "true");
        }
        guard::shell(&argo, guard::command_in(text(&message))).admitted();
        wait_until("driftgate to see the pause", || edit().ok);
        assert!(text(&message).contains("again if it is undone within a minute"));
        std::thread::sleep(std::time::Duration::from_secs(60));
        if argo.api.get(&settings)["data"]["key"] != "hotfix" {
            edit().admitted();
        }
        parent.sync().succeeded();
        std::thread::sleep(std::time::Duration::from_secs(8));
        assert_eq!(argo.api.get(&settings)["data"]["key"], "hotfix");

        argo.kubectl(&format!("annotate application/{} -n argocd argocd.argoproj.io/skip-reconcile-", app.name))
            .admitted();
        wait_until("self-heal", || app.refresh().is_object() && argo.api.get(&settings)["data"]["key"] == "value");
    }
}
