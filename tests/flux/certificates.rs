//! helm-controller lets the chart read the cluster, so a change of certificate mode keeps the old CA trusted, as with Helm.

use serde_json::{Value, json};
use testkit::{pki::Authority, *};

use crate::{app::FOLDER, flux::*};

#[test]
fn a_change_of_mode_keeps_the_serving_ca_trusted() {
    let flux = Flux::start();
    let app = flux.helm_release(Release::NAME, json!({"driftDetection": {"mode": "enabled"}}));
    app.repository.copy_in(CHART, FOLDER);
    app.commit();
    let deploy = |values: Value| {
        let values = Release::values(merged(&values, json!({"failurePolicy": "Fail"})));
        flux.api.manager("test").apply(&merged(&app.object, json!({"spec": {"values": values}}))).succeeded();
        app.reconcile().succeeded();
    };
    deploy(json!({}));
    let release = Release::adopt(&flux);
    let old_pod = release.start_serving(&flux, BINARY);
    let (first, users) = (Release::ca_bundle(&flux), Authority::default());

    deploy(Release::store_own_certificate(&flux, "own", &users, Release::DNS_NAME));
    assert!(Release::ca_bundle(&flux) == first && Release::is_reached(&flux));
    let new_pod = release.start_serving(&flux, BINARY);
    drop(old_pod);
    // Drift detection must not take back what the new pod has added.
    app.reconcile().succeeded();
    assert_eq!(Release::ca_bundle(&flux), first + &users.pem());

    deploy(json!({}));
    assert!(Release::ca_bundle(&flux).contains(&users.pem()) && Release::is_reached(&flux));
    let _pod = release.start_serving(&flux, BINARY);
    drop(new_pod);
    app.reconcile().succeeded();
    wait_until("the new pod to answer", || Release::is_reached(&flux));
}
