//! `make test-charts`: other people's Helm charts install and upgrade under driftgate's default rules.
//!
//! Hooks are skipped, because no Job can run without nodes.

use serde_json::json;
use testkit::{charts::*, tools::Tool, *};

use crate::{app::FOLDER, flux::*};

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn install_and_upgrade_under_flux() {
    let charts = Chart::for_helm();
    let flux = Flux::start();
    let (driftgate, _release) = flux.protect(json!({}));
    try_each(&flux, &driftgate, &charts, |chart| {
        let no_hooks = json!({"disableHooks": true});
        let release = flux.helm_release(&chart.name, json!({"install": no_hooks, "upgrade": no_hooks}));
        chart.install_and_upgrade(|version| {
            release.repository.copy_in(version, FOLDER);
            release.commit();
            release.reconcile()
        })
    });
}

fn install_and_upgrade_under(helm: Tool) {
    let charts = Chart::for_helm();
    let cluster = Cluster::start_with_watch_cache();
    let (driftgate, _release) = gitops::protect(&cluster, BINARY, json!({}));
    try_each(&cluster, &driftgate, &charts, |chart| {
        let arguments = ["upgrade", "--install", "--no-hooks", "-n", cluster.namespace(&chart.name), &chart.name];
        chart.install_and_upgrade(|version| run(cluster.client(helm).args(arguments).arg(version), ""))
    });
}

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn install_and_upgrade_under_helm_3() {
    install_and_upgrade_under(tools::HELM_3);
}

#[test]
#[ignore = "needs CHARTS_DIR; see `make test-charts`"]
fn install_and_upgrade_under_helm_4() {
    install_and_upgrade_under(tools::HELM_4);
}
