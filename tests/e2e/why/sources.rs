//! Where the desired state comes from, and what is added to it.

use super::*;

fn edit(object: &Value) {
    CLUSTER.api.manager("kubectl-edit").patch(object, json!({"data": {"key": "edited"}})).succeeded();
}

#[test]
fn a_kustomize_folder_is_built_and_gets_the_apps_namespace() {
    let mut app = App::kustomization("built", json!({"targetNamespace": "built"}));
    let settings = config_map("built", "shop-settings");
    app.deploy(std::slice::from_ref(&settings));
    edit(&settings);
    let folder = Scratch::default();
    folder.write("kustomization.yaml", "namePrefix: shop-\nresources: [settings.yaml]\n");
    folder.write("settings.yaml", config_map("", "settings").to_string());
    let with_path = |path: &std::path::Path| {
        run(why().env("PATH", path).args(["built", "--format=json", "-f"]).arg(folder.root()), "")
    };
    for tool in [tools::KUSTOMIZE, tools::KUBECTL] {
        assert_eq!(causes(&with_path(tool.path().parent().unwrap())), ["changed-by-hand /data/key"]);
    }
    with_path(folder.root()).failed_with("neither kustomize nor kubectl is on PATH");

    app.patch(json!({"spec": {"images": [{"name": "a", "newTag": "b"}]}}));
    let answer = app.ask();
    assert_eq!(answer.code, 2);
    assert_notes(&answer, "not-read", "flux build kustomization");
}

#[test]
fn fluxs_variables_are_substituted_and_an_unset_one_is_named() {
    let mut app = App::kustomization("variables", json!({"postBuild": {"substitute": {"KEY": "value"}}}));
    let script = |text: &str| merged(&config_map("variables", "script"), json!({"data": {"key": text}}));
    app.deploy(&[script("value")]);
    app.commit(&[script("${KEY}")]);
    assert!(causes(&app.ask()).is_empty());

    app.commit(&[script("${STAMP}")]);
    let message = r#"post build failed for 'ConfigMap.v1.[noGrp]/script.variables': envsubst error: variable substitution failed: variable not set (strict mode): "STAMP""#;
    app.patch(json!({"status": {"conditions": [{"type": "Ready", "status": "False", "message": message}]}}));
    let answer = app.ask();
    assert_eq!(causes(&answer), ["invalid /data/key"]);
    assert!(answer.output.contains("Write $${STAMP}"));
    assert_eq!(differences(&ask(&mut why(), "variables", &[]))[0]["name"], "script");
}

#[test]
fn a_key_that_stands_twice_and_a_label_that_is_no_string_are_found_in_the_file() {
    App::kustomization("written", json!({}));
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {namespace: written, name: a, labels: {ha: true}}\ndata: {key: a, key: b}\n";
    let answer = run(why().args(["written", "--format=json", "-f", "-"]), manifest);
    assert_eq!(causes(&answer), ["invalid /metadata/labels/ha", "duplicate-key /data/key"]);
}

#[test]
fn a_helm_release_is_read_from_helms_secret() {
    let release = object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "flux-system", "released");
    let status =
        json!({"storageNamespace": "released", "history": [{"name": "shop", "version": 1, "status": "deployed"}]});
    let spec = json!({"targetNamespace": "released", "driftDetection": {"mode": "enabled"}});
    App::new(merged(&release, json!({"spec": spec, "status": status})));
    let labels = json!({"helm.toolkit.fluxcd.io/name": "released", "helm.toolkit.fluxcd.io/namespace": "flux-system"});
    let chart = Scratch::default();
    chart.write("Chart.yaml", "apiVersion: v2\nname: fixture\nversion: 1.0.0\n");
    chart.write(
        "templates/settings.yaml",
        format!("{:#}", merged(&config_map("", "settings"), json!({"metadata": {"labels": labels}}))),
    );
    run(CLUSTER.client(tools::HELM_4).args(["install", "shop", "-n", "released"]).arg(chart.root()), "").succeeded();
    let settings = config_map("released", "settings");
    CLUSTER.api.manager("helm-controller").apply(&settings).succeeded();

    let answer = ask(&mut why(), "helmrelease/released", &[]);
    assert!(causes(&answer).is_empty());
    assert_notes(&answer, "source", "Helm's release Secret, revision 1");
    CLUSTER
        .api
        .manager("helm-controller")
        .apply(&labelled(&settings, "helm.toolkit.fluxcd.io/name", "released"))
        .succeeded();
    edit(&settings);
    assert_eq!(causes(&ask(&mut why(), "helmrelease/released", &[])), ["changed-by-hand /data/key"]);
}

#[test]
fn with_no_manifests_it_says_who_holds_which_field_and_how_to_get_the_rest() {
    let settings = config_map("unseen", "settings");
    App::kustomization("unseen", json!({})).deploy(std::slice::from_ref(&settings));
    edit(&settings);
    let answer = ask(&mut why(), "unseen", &[]);
    assert_eq!((answer.code, &answer.json()["differences"]), (2, &json!([])));
    assert_notes(&answer, "held-fields", "ConfigMap unseen/settings: kubectl-edit holds data.key");
    assert_notes(&answer, "not-compared", "flux build kustomization unseen -n flux-system");
}

#[test]
fn a_login_that_cannot_be_used_is_named_and_last_applied_takes_its_place() {
    let mut app = App::argocd("logged-out", &[]);
    app.deploy(&[config_map("logged-out", "settings")]);
    edit(&app.manifests[0]);
    app.show("OutOfSync");
    let server = format!("{}:1", loopback_address());
    let answer = ask(why().env("ARGOCD_SERVER", &server).env("ARGOCD_AUTH_TOKEN", "private-token"), "logged-out", &[]);
    assert_eq!(causes(&answer), ["changed-by-hand /data/key"]);
    assert_notes(&answer, "source-not-read", &format!("Argo CD's API at {server} was not used"));
    assert!(!answer.output.contains("private-token"));
}
