//! `make test-charts`: other people's charts and manifests install and upgrade under driftgate's default rules.

use serde_json::json;
use testkit::{charts::*, objects::*, *};

use crate::argo::*;

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn install_and_upgrade_under_argo_cd() {
    let charts = Chart::all();
    let argo = Argo::start("annotation", json!({}));
    // One of these stands in for a CRD that Calico's manifests bring.
    for crd in generator_crds() {
        argo.api.delete(&crd).succeeded();
    }
    let (driftgate, _release) = argo.protect(json!({}));
    try_each(&argo, &driftgate, &charts, |chart| {
        let app = argo.app(&chart.name, &[], json!({}));
        let result = chart.install_and_upgrade(|version| {
            argo.repository.copy_in(version, &chart.name);
            argo.repository.commit();
            // This strategy skips hooks, because no Job can run without nodes.
            app.sync_with(json!({"syncStrategy": {"apply": {}}}))
        });
        if result.is_ok() {
            println!("{} is {}", chart.name, app.refresh()["sync"]["status"]);
        }
        argo.api.delete(&app.object).succeeded();
        result
    });
}

/// `why` passes over what Argo CD shows Synced. So it also gets a copy of each such Application with no status, for
/// which it must find by itself that nothing differs.
#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn why_explains_what_is_out_of_sync_and_nothing_else() {
    let argo = Argo::start("annotation", json!({}));
    let server = argo.serve_api();
    prepare(&argo);
    argo.namespace("unwatched");
    let mut wrong = Vec::new();
    for chart in Chart::all() {
        let app = argo.app(&chart.name, &[], json!({}));
        argo.repository.copy_in(chart.versions.last().unwrap(), &chart.name);
        argo.repository.commit();
        let has_synced = app.sync_with(json!({"syncStrategy": {"apply": {}}})).ok;
        // Argo CD's cache of the cluster has to catch up with the sync, and until then it shows what `why` cannot find.
        let mut is_synced = false;
        let mut causes = Vec::new();
        for _ in 0..10 {
            is_synced = app.refresh()["sync"]["status"] == "Synced" && has_synced;
            causes = why::causes(&why::ask(server.why(&argo).args(["-n", "argocd"]), &chart.name, &[]));
            if causes.is_empty() == is_synced && !causes.iter().any(|cause| cause.starts_with("unknown")) {
                break;
            }
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        if is_synced {
            argo.api.create(&merged(&app.object, json!({"metadata": {"namespace": "unwatched"}}))).succeeded();
            let manifests = documents(&server.argocd(&["app", "manifests", &chart.name]).succeeded().output);
            causes.extend(why::causes(&why::ask(
                why::command(&argo, BINARY).args(["-n", "unwatched"]),
                &chart.name,
                &manifests,
            )));
        }
        println!("{}: Synced: {is_synced}; {causes:?}", chart.name);
        if causes.is_empty() != is_synced || causes.iter().any(|cause| cause.starts_with("unknown")) {
            wrong.push(chart.name.clone());
        }
        argo.api.delete(&app.object).succeeded();
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}
