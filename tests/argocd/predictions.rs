//! `make test-charts`: how well `check --render --applied-by` predicts what Argo CD makes of other people's charts.

use std::{collections::BTreeSet, path::Path, process::Command, thread, time::Duration};

use serde_json::{Value, json};
use testkit::{charts::*, *};

use crate::argo::*;

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn of_charts_under_client_side_apply() {
    compare("argocd", &[]);
}

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn of_charts_under_server_side_apply() {
    compare("argocd-ssa", &["ServerSideApply=true"]);
}

fn compare(applied_by: &str, sync_options: &[&str]) {
    let argo = Argo::start("annotation", json!({}));
    prepare(&argo);
    let crds_before = crd_names(&argo);
    let charts = Chart::for_helm();
    let [mut errors, mut real_errors, mut drifting, mut caught] = [0; 4];
    for chart in &charts {
        let folder = chart.versions.last().unwrap();
        let actual = drifting_objects(&argo, &chart.name, folder, sync_options);
        delete_crds_except(&argo, &crds_before);
        let predicted = objects_with_errors(folder, applied_by);
        let real = predicted.iter().filter(|object| actual.contains(*object)).count();
        println!("{applied_by} {}: Argo CD {actual:?}, check {:?}", chart.name, BTreeSet::from_iter(&predicted));
        errors += predicted.len();
        real_errors += real;
        drifting += usize::from(!actual.is_empty());
        caught += usize::from(real > 0);
    }
    println!(
        "{applied_by}, {} charts: {real_errors} of {errors} errors are real; {caught} of {drifting} charts that drift or fail get one",
        charts.len()
    );
    assert!(real_errors * 100 >= errors * 95 && caught * 100 >= drifting * 95);
}

fn name(object: &Value) -> String {
    format!("{}/{}", text(&object["kind"]), text(&object["name"]))
}

/// One entry for each error.
fn objects_with_errors(chart: &Path, applied_by: &str) -> Vec<String> {
    let mut check = Command::new(BINARY);
    check.env("PATH", tools::path_with(&[tools::HELM_3, tools::KUSTOMIZE])).current_dir(chart);
    check.args(["check", "--render", "--format=json", "--applied-by", applied_by, "--exclude=values-*.yaml", "."]);
    let report = run(&mut check, "").json();
    items(&report["findings"]).iter().filter(|finding| finding["severity"] == "error").map(name).collect()
}

/// Those that Argo CD cannot apply or, if it applies all, that are OutOfSync when it has rendered the chart again.
fn drifting_objects(argo: &Argo, name_of_chart: &str, folder: &Path, sync_options: &[&str]) -> BTreeSet<String> {
    // `check` gives this name to the release of a chart that no app names.
    let settings = json!({"source": {"helm": {"releaseName": "release"}}, "syncPolicy": {"syncOptions": sync_options}});
    let app = argo.app(name_of_chart, &[], json!({"spec": settings}));
    argo.repository.copy_in(folder, name_of_chart);
    argo.repository.commit();
    // This strategy skips hooks, because no Job can run without nodes.
    let sync = app.sync_with(json!({"syncStrategy": {"apply": {}}}));
    let results = sync.json()["syncResult"]["resources"].take();
    let mut drifting: BTreeSet<_> =
        items(&results).iter().filter(|result| result["status"] == "SyncFailed").map(name).collect();
    if !sync.ok {
        println!("{name_of_chart} failed: {:.300}", sync.remarks);
        assert!(!results.is_null(), "Argo CD cannot render {name_of_chart}: {}", sync.remarks);
    }
    // Argo CD's cache of the cluster has to catch up with the sync, so an object counts only if it never matches.
    let out_of_sync = || -> BTreeSet<_> {
        let status = app.refresh();
        let is_applied = |object: &&Value| sync.ok || items(&results).iter().any(|result| name(result) == name(object));
        items(&status["resources"])
            .iter()
            .filter(|object| object["status"] == "OutOfSync")
            .filter(is_applied)
            .map(name)
            .collect()
    };
    let mut differing = out_of_sync();
    for _ in 0..3 {
        if !differing.is_empty() {
            thread::sleep(Duration::from_secs(2));
            differing = &differing & &out_of_sync();
        }
    }
    drifting.extend(differing);
    app.delete();
    drifting
}
