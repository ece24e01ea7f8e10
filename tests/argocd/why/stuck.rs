//! Apps that are blocked, or Synced and wrong. Each printed step is taken, and the app ends healthy.

use testkit::{
    scenarios::{Event, FIXTURES, Recording, Scenario, side_by_side},
    steps::Controls,
};

use super::*;

fn with_controls<T>(argo: &Argo, server: &ApiServer, app: &App<'_>, act: impl FnOnce(&Controls<'_>) -> T) -> T {
    let why = || ask(&mut server.why(argo), &app.name, &[]);
    let sync = || {
        app.wait_for_controller("the last sync to end", |live| live["operation"].is_null().then_some(live));
        app.sync().succeeded();
    };
    act(&Controls { cluster: argo, app: &app.object, why: &why, sync: &sync })
}

#[test]
fn the_printed_steps_cure_each_scenario_that_ends_in_a_difference() {
    let argo = Argo::start("annotation", FIXTURES.argocd_cm.clone());
    let server = argo.serve_api();
    let sentinel = argo.app("sentinel", &[config_map("sentinel", "settings")], json!({}));
    let mut scenarios = Recording::ArgoCd.scenarios();
    scenarios.retain(|scenario| scenario.event != Event::DeleteApp);
    let commit = |manifests: fn(&Scenario) -> Vec<Value>| {
        scenarios
            .iter()
            .for_each(|it| argo.repository.write_manifests(&format!("{}/all.yaml", it.name), &manifests(it)));
        json!({"spec": {"source": {"targetRevision": argo.repository.commit()}}})
    };
    let [before, after] = [commit(Scenario::manifests), commit(Scenario::manifests_after_event)];
    let cure = |scenario: &Scenario| {
        let by_hand =
            merged(&merged(&scenario.settings, before.clone()), json!({"spec": {"syncPolicy": {"automated": null}}}));
        let app = argo.child_app(&scenario.name, by_hand);
        scenario.create_by_hand(&argo.api);
        argo.api.create(&app.object).succeeded();
        app.sync().succeeded();
        scenario.annotate_live_object(&argo.api);
        // Self-heal would leave nothing to cure, unless the app is suspended.
        if scenario.is_suspended {
            app.patch(scenario.suspension(true));
            // A refresh that is queued already would still heal. The answer to a later one shows that its turn has passed.
            sentinel.refresh();
            app.patch(json!({"spec": scenario.settings["spec"]}));
        }
        scenario.write(&argo.api).map(Outcome::succeeded);
        if scenario.event == Event::LeaveGit {
            app.patch(after.clone());
        }
        if !scenario.is_suspended {
            std::thread::sleep(std::time::Duration::from_secs(2));
            app.refresh();
        }
        let ignore = |entry: &Value| app.patch(json!({"spec": {"ignoreDifferences": [entry]}}));
        with_controls(&argo, &server, &app, |controls| controls.cure(scenario, &|| app.patch(before.clone()), &ignore))
    };
    let cured = side_by_side(&scenarios, 8, cure).into_iter().filter(|was_cured| *was_cured).count();
    println!("{cured} of {} scenarios had a difference", scenarios.len());
    assert!(cured > scenarios.len() / 3);
}

#[test]
fn what_blocks_an_app_and_what_it_hides_is_named() {
    let argo = Argo::start("annotation", json!({}));
    let server = argo.serve_api();
    a_wave_that_never_becomes_healthy(&argo, &server);
    a_failed_hook(&argo, &server);
    a_webhook_that_is_down(&argo, &server);
    an_entry_with_no_group(&argo, &server);
    an_entry_that_freezes_a_list(&argo, &server);
    a_key_that_outlives_its_removal(&argo, &server);
    changed_namespace_metadata(&argo, &server);
    somebody_with_no_kubeconfig(&argo, &server);
}

fn why_until(argo: &Argo, server: &ApiServer, app: &App<'_>, words: &str) -> Outcome {
    wait_for(words, || Some(ask(&mut server.why(argo), &app.name, &[])).filter(|answer| answer.output.contains(words)))
}

fn a_wave_that_never_becomes_healthy(argo: &Argo, server: &ApiServer) {
    let web = |replicas: u32| merged(&workload("Deployment", "waves", "web"), json!({"spec": {"replicas": replicas}}));
    let later = annotated(&config_map("waves", "later"), "argocd.argoproj.io/sync-wave", "1");
    let app = argo.app("waves", &[web(1), later.clone()], json!({}));
    app.patch(json!({"operation": app.operation(json!({}))}));
    let answer = why_until(argo, server, &app, "waiting for healthy state of apps/Deployment/web");
    let blocked = &differences(&answer)[0];
    assert_eq!((&blocked["cause"], &blocked["name"]), (&json!("blocked"), &json!("web")));
    assert_advises(blocked, &["Find out why", "`argocd app terminate-op argocd/waves`", "sync the app"]);
    assert_advises(&the(&answer, "missing"), &["See first to what blocks the app"]);
    app.commit(&[web(0), later]);
    server.argocd(&["app", "terminate-op", "argocd/waves"]).succeeded();
    with_controls(argo, server, &app, |controls| {
        assert!(controls.follow(blocked));
        controls.ends_healthy();
    });
}

fn a_failed_hook(argo: &Argo, server: &ApiServer) {
    let pod = merged(
        &object("v1", "Pod", "hooked", "migrate"),
        json!({"spec": merged(&pod_spec(), json!({"restartPolicy": "Never"}))}),
    );
    let app = argo.app(
        "hooked",
        &[annotated(&pod, "argocd.argoproj.io/hook", "PreSync"), config_map("hooked", "settings")],
        json!({}),
    );
    app.patch(json!({"operation": app.operation(json!({}))}));
    why_until(argo, server, &app, "its sync waits for a hook");
    argo.api.patch_status(&pod, json!({"phase": "Failed", "message": "the schema is locked"})).succeeded();
    let blocked = differences(&why_until(argo, server, &app, "PreSync hook has failed")).remove(0);
    assert!(blocked["name"] == "migrate" && text(&blocked["message"]).contains("the schema is locked"), "{blocked}");
    app.commit(&[config_map("hooked", "settings")]);
    with_controls(argo, server, &app, |controls| {
        assert!(controls.follow(&blocked));
        controls.ends_healthy();
    });
}

fn a_webhook_that_is_down(argo: &Argo, server: &ApiServer) {
    let app = argo.app("refused", &[config_map("refused", "settings")], json!({}));
    let webhook = json!({
        "name": "down.example.test", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": format!("https://{}:1", loopback_address())},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "refused"}},
    });
    let configuration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "down");
    argo.api.create(&merged(&configuration, json!({"webhooks": [webhook]}))).succeeded();
    wait_until("the webhook", || !argo.api.dry_run().create(&config_map("refused", "probe")).ok);
    app.sync().failed_with("down.example.test");
    let blocked = the(&why_until(argo, server, &app, "cannot reach the webhook down.example.test"), "blocked");
    argo.api.delete(&configuration).succeeded();
    wait_until("the webhook to go", || argo.api.dry_run().create(&config_map("refused", "probe")).ok);
    with_controls(argo, server, &app, |controls| {
        assert!(controls.follow(&blocked));
        controls.ends_healthy();
    });
}

fn an_entry_with_no_group(argo: &Argo, server: &ApiServer) {
    let entry = json!({"kind": "Deployment", "name": "web", "jsonPointers": ["/spec/replicas"]});
    let app = argo.app(
        "ungrouped",
        &[workload("Deployment", "ungrouped", "web")],
        json!({"spec": {"ignoreDifferences": [entry]}}),
    );
    app.sync().succeeded();
    argo.kubectl("-n ungrouped scale deployment/web --replicas=2").succeeded();
    app.becomes("OutOfSync");
    assert_advises(
        &the(&ask(&mut server.why(argo), "ungrouped", &[]), "ineffective-ignore"),
        &["Set group: \"apps\" in that entry"],
    );
    app.patch(json!({"spec": {"ignoreDifferences": [merged(&entry, json!({"group": "apps"}))]}}));
    app.becomes("Synced");
}

fn an_entry_that_freezes_a_list(argo: &Argo, server: &ApiServer) {
    argo.define(&gitops::clean_crd("frozen"));
    let route = |listener: &str| {
        let parents = json!([{"kind": "Gateway", "name": "edge", "listener": listener}]);
        merged(&object("frozen.example.test/v1", "Widget", "frozen", "route"), json!({"spec": {"parents": parents}}))
    };
    let entry =
        json!({"group": "frozen.example.test", "kind": "Widget", "jqPathExpressions": [".spec.parents[].kind"]});
    let options = json!({"syncOptions": ["ServerSideApply=true", "RespectIgnoreDifferences=true"]});
    let app =
        argo.app("frozen", &[route("http")], json!({"spec": {"ignoreDifferences": [entry], "syncPolicy": options}}));
    app.sync().succeeded();
    app.commit(&[route("https")]);
    app.stays_out_of_sync();
    let found = the(&ask(&mut server.why(argo), "frozen", &[]), "ineffective-ignore");
    assert_eq!(found["path"], "/spec/parents/0/listener");
    app.patch(json!({"spec": {"ignoreDifferences": null}}));
    app.sync().succeeded();
    app.becomes("Synced");
}

fn a_key_that_outlives_its_removal(argo: &Argo, server: &ApiServer) {
    for (name, option) in [("retired-client", "ServerSideApply=false"), ("retired-server", "ServerSideApply=true")] {
        let login = |keys: Value| merged(&object("v1", "Secret", name, "login"), json!({"stringData": keys}));
        let app = argo.app(
            name,
            &[login(json!({"kept": "1", "retired": "old-password"}))],
            json!({"spec": {"syncPolicy": {"syncOptions": [option]}}}),
        );
        app.sync().succeeded();
        app.commit(&[login(json!({"kept": "1"}))]);
        app.sync().succeeded();
        app.becomes("Synced");
        let answer = ask(&mut server.why(argo), name, &[]).succeeded();
        let hidden = answer.json()["hidden"].take();
        assert!(
            matches!(items(&hidden), [found] if found["cause"] == "left-behind" && found["path"] == "/data/retired"),
            "{hidden}"
        );
        assert!(!answer.output.contains("b2xkLXBhc3N3b3Jk"));
        let strictly = || ask(server.why(argo).arg("--fail-on=hidden"), name, &[]).code;
        assert_eq!(strictly(), 1);
        run_advised(argo, &hidden[0], "kubectl patch");
        assert_eq!(strictly(), 0);
    }
}

fn changed_namespace_metadata(argo: &Argo, server: &ApiServer) {
    let policy = |tier: &str| json!({"spec": {"syncPolicy": {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"tier": tier}}}}});
    let app = argo.app("labelled", &[config_map("labelled", "settings")], policy("front"));
    app.sync().succeeded();
    app.patch(policy("back"));
    app.becomes("OutOfSync");
    let found = the(&ask(&mut server.why(argo), "labelled", &[]), "pending");
    with_controls(argo, server, &app, |controls| {
        assert!(found["kind"] == "Namespace" && controls.follow(&found));
        controls.ends_healthy();
    });
}

fn somebody_with_no_kubeconfig(argo: &Argo, server: &ApiServer) {
    let app = argo.app("developed", &[workload("Deployment", "developed", "web")], json!({}));
    app.sync().succeeded();
    argo.kubectl("-n developed set image deployment/web main=other").succeeded();
    app.becomes("OutOfSync");
    argo.api.create(&object("v1", "ServiceAccount", "developed", "developer")).succeeded();
    let powerless = argo.kubeconfig_for("developer", &argo.token("developed", "developer"), "developed");
    for kubeconfig in [powerless, argo.scratch.path("absent")] {
        let answer = ask(server.why(argo).env("KUBECONFIG", kubeconfig), "developed", &[]);
        assert_eq!(causes(&answer), ["changed-by-hand /spec/template/spec/containers/0/image"]);
        assert_notes(&answer, "api-only", "no dry run");
    }
}
