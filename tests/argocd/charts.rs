//! `make test-charts`: other people's charts and manifests install and upgrade under driftgate's default rules.

use serde_json::json;
use testkit::{charts::*, objects::*};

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
