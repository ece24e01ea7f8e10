//! With `failurePolicy: Fail` and driftgate down, a commit can still repair driftgate.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use crate::{app::FOLDER, flux::*};

/// Installs driftgate from a HelmRelease that a Kustomization applies, stops it, and commits `repair` to that
/// HelmRelease's spec, together with `failurePolicy: Ignore`.
fn a_commit_goes_through(repair: Value) {
    let flux = Flux::start();
    let own = flux.helm_release(Release::NAME, json!({"driftDetection": {"mode": "enabled"}}));
    own.repository.copy_in(CHART, FOLDER);
    own.repository.copy_in(CHART, "other-version");
    own.commit();
    let parent = flux.kustomization("platform", json!({}));
    let commit = |policy: &str, spec: Value| {
        let spec = merged(&spec, json!({"values": Release::values(json!({"failurePolicy": policy}))}));
        // Flux dry-runs the unchanged neighbour too, and applies nothing if that fails.
        let neighbour = config_map("platform", "neighbour");
        parent.deploy(&[neighbour, merged(&own.object, json!({"spec": spec}))]).succeeded();
        own.reconcile().succeeded();
    };
    commit("Fail", json!({}));
    let release = Release::adopt(&flux);
    drop(release.start_serving(&flux, BINARY));

    let shop = flux.kustomization("shop", json!({}));
    shop.deploy(&[config_map("shop", "declared")]).failed_with("failed calling webhook");
    commit("Ignore", repair);
    wait_until("other apps to recover", || shop.reconcile().ok);
}

#[test]
fn a_commit_can_change_the_values_of_driftgates_own_helm_release() {
    a_commit_goes_through(json!({}));
}

/// For this, helm-controller must also write the HelmChart that it keeps beside the source.
#[test]
fn a_commit_can_change_the_chart_of_driftgates_own_helm_release() {
    a_commit_goes_through(json!({"chart": {"spec": {"chart": "other-version"}}}));
}
