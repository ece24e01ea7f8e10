//! `check --render` says what it did not see, and the flag that it names brings that in.

use testkit::git::Repository;

use super::{apps::*, *};

const ORIGIN: &str = "https://git.example.test/gitops.git";
const CLEAN: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: clean}}";

/// A Git checkout with one app that renders.
fn checkout(files: &[(&str, &str)]) -> Scratch {
    let folder = repository(files);
    folder.write("clean/map.yaml", CLEAN);
    folder.write("apps/clean.yaml", argo("clean", json!({"path": "clean"}), json!({})));
    let git = Repository::init(folder.root());
    git.set_origin(ORIGIN);
    git.commit();
    folder
}

/// Each as `app reason`.
fn left_out(outcome: &Outcome) -> Vec<String> {
    let entry = |entry: &Value| format!("{} {}", text(&entry["app"]), text(&entry["reason"]));
    items(&outcome.json()["coverage"]["leftOut"]).iter().map(entry).collect()
}

fn release(name: &str, spec: Value) -> String {
    let chart = json!({"spec": {"chart": "chart", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}});
    let spec = merged(&json!({"interval": "1h", "chart": chart}), spec);
    merged(&object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", name), json!({"spec": spec})).to_string()
}

#[test]
fn a_flux_app_with_no_source_waits_for_no_flag() {
    let folder = checkout(&[
        ("apps/release.yaml", &release("patch", json!({"chart": null}))),
        ("apps/sync.yaml", &kustomization("patch", json!({"path": "absent", "sourceRef": null}))),
    ]);
    let outcome = with_renderers(&folder, "check --render --format=json .").succeeded();
    assert_eq!(
        left_out(&outcome),
        ["helmrelease/shop/patch unsupported", "kustomization/flux-system/patch unsupported"]
    );
    assert!(items(&outcome.json()["coverage"]["leftOut"]).iter().all(|entry| entry["message"] == "it has no source"));
}

#[test]
fn what_is_left_out_is_grouped_by_the_flag_that_cures_it() {
    let from_cluster = json!({"substituteFrom": [{"kind": "Secret", "name": "in-cluster"}]});
    let folder = checkout(&[
        (
            "apps/other.yaml",
            &argo("other", json!({"repoURL": "git@git.example.test:team/other", "path": "."}), json!({})),
        ),
        ("apps/root.yaml", &kustomization("root", json!({"path": "root", "postBuild": from_cluster}))),
        ("root/child.yaml", &kustomization("child", json!({"path": "stages/${STAGE}"}))),
        ("stages/live/kustomization.yaml", "resources: [map.yaml]"),
        ("stages/live/map.yaml", CLEAN),
    ]);
    let output = with_renderers(&folder, "check --render .").succeeded().output;
    for line in [
        "give --source URL=PATH\n  other: its source is another repository, git.example.test/team/other\n",
        "give --var NAME=VALUE\n  kustomization/flux-system/child: it needs the variable STAGE\n",
    ] {
        assert!(output.contains(line), "{output}");
    }
    assert!(output.ends_with("Checked 2 of 4 declared apps, and 1 folder that no app names.\n"), "{output}");
    let strict = with_renderers(&folder, "check --render --require-all .").failed_with("2 of 4 declared apps");
    assert_eq!(strict.code, 2);

    let other = repository(&[("map.yaml", WITH_TYPO)]);
    let flags = format!("--var STAGE=live --source https://git.example.test/team/other.git={}", other.root().display());
    let outcome = with_renderers(&folder, &format!("check --render --require-all {flags} ."));
    assert!(outcome.output.ends_with("Checked 4 of 4 declared apps.\n"), "{outcome:?}");
    assert_eq!(outcome.failed_with("datta").code, 1);
}

#[test]
fn what_the_apps_own_repository_lacks_fails_the_run() {
    let helm = json!({"path": "chart", "helm": {"valueFiles": ["values-lvie.yaml"]}});
    for (app, cause) in [
        (argo("shop", json!({"path": "shopp"}), json!({})), "the repository has no folder shopp"),
        (argo("shop", helm, json!({})), "the repository has no values file values-lvie.yaml"),
        (kustomization("shop", json!({"path": "./shopp"})), "the repository has no folder shopp"),
    ] {
        let folder = checkout(&[("apps/shop.yaml", &app), ("chart/Chart.yaml", CHART_YAML)]);
        assert_eq!(render(&folder).failed_with(cause).code, 2);
    }
    // The original of a fork may have the folder.
    let of_original =
        argo("shop", json!({"repoURL": "https://git.example.test/up/gitops", "path": "shopp"}), json!({}));
    assert_eq!(left_out(&render(&checkout(&[("apps/shop.yaml", &of_original)])).succeeded()), ["shop source"]);
}

#[test]
fn a_run_that_renders_none_of_the_declared_apps_fails() {
    let remote = json!({"repoURL": "https://charts.example.test", "chart": "shop", "targetRevision": "1.0.0"});
    let folder = repository(&[
        ("shop.yaml", &argo("shop", remote, json!({}))),
        ("unrelated/kustomization.yaml", "resources: [map.yaml]"),
        ("unrelated/map.yaml", CLEAN),
    ]);
    assert_eq!(render(&folder).failed_with("none of the declared apps was rendered").code, 2);
}

#[test]
fn a_pull_requests_checkout_gives_the_answer_of_its_branch() {
    let app = argo("shop", json!({"path": "shop", "targetRevision": "develop"}), json!({}));
    let folder = checkout(&[("apps/shop.yaml", &app), ("shop/kustomization.yaml", "resources: [gone.yaml]")]);
    let git = |arguments: &str| run(Command::new("git").current_dir(folder.root()).args(arguments.split(' ')), "");
    let check = |variables: &[(&str, &str)]| {
        let mut path = tools::path_with(&[tools::KUSTOMIZE]);
        path.extend([":".into(), tools::on_path("git").unwrap().parent().unwrap().into()] as [std::ffi::OsString; 2]);
        let mut command = Command::new(BINARY);
        command.env_clear().env("PATH", path).envs(variables.iter().copied()).current_dir(folder.root());
        run(command.args(["check", "--render", "--format=json", "."]), "")
    };
    git("checkout --quiet --detach").succeeded();
    assert_eq!(left_out(&check(&[]).succeeded()), ["shop other-revision"]);
    assert_eq!(check(&[("GITHUB_BASE_REF", "develop")]).failed_with("gone.yaml").code, 2);
    git("update-ref refs/remotes/origin/develop HEAD").succeeded();
    assert_eq!(check(&[]).failed_with("gone.yaml").code, 2);
}

#[test]
fn unknown_settings_give_no_errors_that_depend_on_them() {
    let rules = json!({"aggregationRule": {"clusterRoleSelectors": [{}]}, "rules": []});
    let role = merged(&object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "all"), rules).to_string();
    let folder = checkout(&[("shop/kustomization.yaml", "resources: [role.yaml]"), ("shop/role.yaml", &role)]);
    assert_eq!(places(&render(&folder)), ["shop/role.yaml:1 error aggregated-role-rules (shop)"]);
    folder.write("apps/shop.yaml", argo("shop", json!({"path": "shop", "plugin": {"name": "own"}}), json!({})));
    assert_eq!(places(&render(&folder).succeeded()), ["shop/role.yaml:1 warning aggregated-role-rules (shop)"]);
}

#[test]
fn templates_scaffolds_and_unused_patches_fail_no_run() {
    let child = argo("child", json!({"path": "chart"}), json!({}));
    let folder = checkout(&[
        ("roles/templates/map.yaml", "apiVersion: v1\nkind: ConfigMap\ndata:\n  {% for a in b %}\n  a: b\n"),
        ("scaffold/kustomization.yaml", "resources: [map.yaml]"),
        ("scaffold/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ name }}\n  {{ more }}\n"),
        ("unused/live.yaml", CLEAN),
        ("unused/test.yaml", CLEAN),
        ("boot/Chart.yaml", CHART_YAML),
        ("boot/templates/child.yaml", &child),
        ("chart/Chart.yaml", CHART_YAML),
        ("chart/templates/map.yaml", "{{ required \"a stage\" .Values.stage }}"),
    ]);
    let outcome = render(&folder).succeeded();
    let mut all = left_out(&outcome);
    all.sort();
    assert_eq!(all, ["chart unknown-settings", "child unknown-settings", "scaffold unknown-settings"]);
    assert_eq!(places(&outcome), ["unused/test.yaml:1 warning duplicate-object ()"]);
}

#[test]
fn a_root_that_applies_itself_gives_its_variables_to_its_children() {
    let root = json!({"path": "clusters/${STAGE}", "postBuild": {"substitute": {"STAGE": "live"}}});
    let folder = checkout(&[
        ("common/kustomization.yaml", "resources: [root.yaml, child.yaml]"),
        ("common/root.yaml", &kustomization("root", root)),
        ("common/child.yaml", &kustomization("child", json!({"path": "shop/${STAGE}"}))),
        ("clusters/live/kustomization.yaml", "resources: [../../common]"),
        ("shop/live/map.yaml", WITH_TYPO),
    ]);
    assert_eq!(places(&render(&folder)), ["shop/live/map.yaml:4 error pruned-field (kustomization/flux-system/child)"]);
}

#[test]
fn a_release_waits_only_for_a_variable_that_may_change_a_type() {
    let from_cluster = json!({"substituteFrom": [{"kind": "Secret", "name": "in-cluster"}]});
    let folder = checkout(&[
        ("apps/root.yaml", &kustomization("root", json!({"path": "root", "postBuild": from_cluster}))),
        ("root/whole.yaml", &release("whole", json!({"values": {"enabled": "${ENABLED}"}}))),
        ("root/part.yaml", &release("part", json!({"values": {"host": "web.${DOMAIN}"}}))),
        ("chart/Chart.yaml", CHART_YAML),
    ]);
    assert_eq!(left_out(&render(&folder)), ["helmrelease/shop/whole variable"]);
}

#[test]
fn a_chart_is_told_of_the_crds_that_another_app_of_its_cluster_renders() {
    let template =
        format!("{{{{ if .Capabilities.APIVersions.Has \"example.test/v1/Widget\" }}}}\n{WITH_TYPO}{{{{ end }}}}");
    let app = argo("shop", json!({"path": "chart"}), json!({}));
    let folder =
        checkout(&[("apps/a.yaml", &app), ("chart/Chart.yaml", CHART_YAML), ("chart/templates/map.yaml", &template)]);
    assert_eq!(places(&render(&folder)), [""; 0]);
    folder.write("clean/crd.yaml", crd("example.test/v1", "Widget", "Namespaced", json!({})).to_string());
    assert_eq!(places(&render(&folder)), ["chart/templates/map.yaml:5 error pruned-field (shop)"]);
}

#[test]
fn applications_of_one_name_in_two_namespaces_are_two_apps() {
    let twin = argo("clean", json!({"path": "clean"}), json!({})).replace("\"argocd\"", "\"team\"");
    let outcome = render(&checkout(&[("apps/twin.yaml", &twin)]));
    assert_eq!(places(&outcome), ["clean/map.yaml:1 error two-owners (team_clean)"]);
}

#[test]
fn the_repo_servers_build_options_and_the_hydrators_source_are_read() {
    let source = json!({"repoURL": ORIGIN, "targetRevision": "HEAD", "path": "shop"});
    let hydrator = json!({"drySource": source, "syncSource": {"targetBranch": "live", "path": "out"}});
    let app = argo("shop", json!({}), json!({"source": null, "sourceHydrator": hydrator}));
    let folder = checkout(&[
        ("apps/shop.yaml", &app),
        ("shop/kustomization.yaml", "resources: [../map.yaml]"),
        ("map.yaml", WITH_TYPO),
    ]);
    assert_eq!(render(&folder).failed_with("is not in or below").code, 2);
    folder.write("values.yaml", "configs: {cm: {kustomize.buildOptions: --load-restrictor LoadRestrictionsNone}}");
    assert_eq!(places(&render(&folder)), ["map.yaml:4 error pruned-field (shop)"]);
}

#[test]
fn identical_renders_run_once() {
    let folder = repository(&[("shop/kustomization.yaml", "resources: [map.yaml]"), ("shop/map.yaml", CLEAN)]);
    for cluster in ["north", "south", "west"] {
        folder.write(&format!("clusters/{cluster}/shop.yaml"), kustomization("shop", json!({"path": "shop"})));
    }
    let script =
        format!("#!/bin/sh\necho >> {}\nexec {} \"$@\"\n", folder.path(".runs"), tools::KUSTOMIZE.path().display());
    let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(folder.write(".bin/kustomize", script), permissions).unwrap();
    let mut command = Command::new(BINARY);
    command.env_clear().env("PATH", folder.path(".bin")).current_dir(folder.root()).args(["check", "--render", "."]);
    assert!(run(&mut command, "").succeeded().output.ends_with("Checked 3 of 3 declared apps.\n"));
    assert_eq!(std::fs::read_to_string(folder.path(".runs")).unwrap(), "\n");
}

#[test]
fn an_older_flux_leaves_empty_a_variable_that_only_another_cluster_sets() {
    let with = |name: &str, variables: Value| {
        kustomization(name, json!({"path": "shop", "postBuild": {"substitute": variables}}))
    };
    let folder = checkout(&[
        ("north/shop.yaml", &with("north", json!({"SUFFIX": "-a"}))),
        ("south/shop.yaml", &with("south", json!({"OTHER": "b"}))),
        ("shop/map.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: shop${SUFFIX}\n"),
    ]);
    for (version, findings) in [("v1.8.5", 0), ("v1.9.0", 1)] {
        let image = format!("registry.example.test/kustomize-controller:{version}");
        folder.write(
            "flux.yaml",
            merged(&config_map("flux-system", "images"), json!({"data": {"image": image}})).to_string(),
        );
        assert_eq!(places(&render(&folder)).len(), findings, "{version}");
    }
}
