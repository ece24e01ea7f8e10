//! What `--render` does not do, and that it says so.

use std::{
    fs,
    io::{ErrorKind, Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    thread,
};

use super::*;

#[test]
fn a_missing_program_is_named() {
    let chart = repository(&[("shop/Chart.yaml", CHART_YAML)]);
    assert_eq!(
        with_programs(&chart, &[tools::KUSTOMIZE], "check --render .").failed_with("helm is not on PATH").code,
        2
    );
    let overlay = repository(&[("shop/kustomization.yaml", "resources: []")]);
    with_programs(&overlay, &[tools::HELM_4], "check --render .")
        .failed_with("neither kustomize nor kubectl is on PATH");
}

#[test]
fn the_network_is_used_only_on_request() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let chart = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [{"name": "db", "version": "1.0.0", "repository": url}]});
    let folder = repository(&[
        ("shop/Chart.yaml", &chart.to_string()),
        ("base/kustomization.yaml", &format!("resources: ['{url}/map.yaml']")),
    ]);
    let outcome = render(&folder).failed_with("nothing was rendered");
    assert_eq!(outcome.code, 2);
    assert_eq!(
        notes(&outcome, "not-rendered").iter().filter(|note| note.ends_with("takes --allow-network")).count(),
        2
    );
    assert_eq!(notes(&outcome, "rendered"), ["rendered 0 apps with 0 objects; 2 not rendered"]);
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);

    let served = repository(&[
        ("db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("db/templates/map.yaml", WITH_TYPO),
        ("map.yaml", WITH_TYPO),
    ]);
    for arguments in ["package db", &format!("repo index . --url {url}")] {
        run(tools::HELM_4.command().current_dir(served.root()).args(arguments.split(' ')), "").succeeded();
    }
    serve_files(listener, served.root().to_owned());
    let outcome = with_renderers(&folder, "check --render --allow-network --format=json .");
    assert_eq!(
        places(&outcome),
        ["base/kustomization.yaml:1 error pruned-field (base)", "shop/Chart.yaml:1 error pruned-field (shop)"]
    );
}

fn serve_files(listener: TcpListener, root: std::path::PathBuf) {
    listener.set_nonblocking(false).unwrap();
    thread::spawn(move || {
        for mut connection in listener.incoming().flatten() {
            let mut request = [0; 4096];
            let length = connection.read(&mut request).unwrap_or(0);
            let request = String::from_utf8_lossy(&request[..length]).into_owned();
            let body = fs::read(root.join(request.split(' ').nth(1).unwrap_or("/").trim_start_matches('/')))
                .unwrap_or_default();
            let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = connection.write_all(&[head.as_bytes(), &body].concat());
        }
    });
}

#[test]
fn no_plugin_runs_and_no_text_becomes_a_flag() {
    let function = "apiVersion: example.test/v1\nkind: Run\nmetadata:\n  name: run\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: ./run.sh}'\n";
    let source = json!({"repoURL": "https://git.example.test/gitops.git", "path": "chart", "helm": {"releaseName": "--post-renderer=./run.sh"}});
    let app =
        merged(&object("argoproj.io/v1alpha1", "Application", "argocd", "shop"), json!({"spec": {"source": source}}));
    let folder = repository(&[
        ("shop/kustomization.yaml", "generators: [function.yaml]"),
        ("shop/function.yaml", function),
        ("chart/Chart.yaml", CHART_YAML),
        ("app.yaml", &app.to_string()),
    ]);
    let script = folder.write("shop/run.sh", format!("#!/bin/sh\n: > {}\n", folder.path("ran")));
    fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    let outcome = render(&folder).failed_with("release name");
    assert!(
        notes(&outcome, "not-rendered")[0].ends_with("it needs a Kustomize plugin, and driftgate runs none"),
        "{outcome:?}"
    );
    assert!(!folder.root().join("ran").exists());
}

#[test]
fn an_app_cannot_read_outside_the_repository() {
    let outside = repository(&[("map.yaml", WITH_TYPO)]);
    let resources = format!("resources: [../../{}/map.yaml]", outside.root().file_name().unwrap().display());
    let outcome = render(&repository(&[("shop/kustomization.yaml", &resources)]));
    assert!(notes(&outcome, "not-rendered")[0].ends_with("it reads a file outside the repository"), "{outcome:?}");
}

#[test]
fn a_render_is_limited_in_time_and_output() {
    let endless = "{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}";
    let folder = repository(&[("shop/Chart.yaml", CHART_YAML), ("shop/templates/slow.yaml", endless)]);
    with_renderers(&folder, "check --render --render-timeout=1s .").failed_with("helm took longer than 1s");

    // No real chart gets that far without a gigabyte of memory.
    let helm = folder.write(".bin/helm", "#!/bin/sh\nexec /bin/cat /dev/zero\n");
    fs::set_permissions(helm, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new(BINARY);
    command.env_clear().env("PATH", folder.path(".bin")).current_dir(folder.root()).args(["check", "--render", "."]);
    run(&mut command, "").failed_with("helm wrote more than 128 MiB");
}

#[test]
fn an_app_that_cannot_be_rendered_fails_the_run_and_hides_no_other() {
    let source = json!({"repoURL": "https://git.example.test/gitops.git", "path": "broken"});
    let app =
        merged(&object("argoproj.io/v1alpha1", "Application", "argocd", "broken"), json!({"spec": {"source": source}}));
    let outcome = render(&repository(&[
        ("app.yaml", &app.to_string()),
        ("broken/kustomization.yaml", "resources: [gone.yaml]"),
        ("shop/kustomization.yaml", "resources: [map.yaml]"),
        ("shop/map.yaml", WITH_TYPO),
    ]));
    assert_eq!((outcome.code, places(&outcome).len()), (2, 1));
    let message = outcome.json()["errors"][0]["message"].to_string();
    assert!(message.contains("broken cannot be rendered") && message.contains("gone.yaml"), "{message}");
}
