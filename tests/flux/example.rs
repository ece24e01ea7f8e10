//! The HelmRelease in `examples/` installs driftgate.

use serde_json::json;
use testkit::{objects::*, *};

use crate::flux::*;

#[test]
fn the_example_installs_driftgate_and_shows_no_drift() {
    let flux = Flux::start();
    let mut app = flux.helm_release(Release::NAME, json!({}));
    // The example creates its namespace by itself.
    flux.kubectl("delete namespace driftgate").succeeded();
    app.repository.write("charts/README", "");
    app.repository.copy_in(CHART, "charts/driftgate");
    let [source, release] = &documents(include_str!("../../examples/flux-helmrelease.yaml"))[..] else { panic!() };
    flux.submit("apply", &merged(source, json!({"spec": {"url": flux.git.url(Release::NAME)}}))).succeeded();
    // There are no nodes, so the Deployment never becomes ready.
    app.object =
        merged(release, json!({"spec": {"install": {"disableWait": true}, "values": Release::values(json!({}))}}));
    app.commit();
    app.reconcile().succeeded();

    let release = Release::adopt(&flux);
    let _pod = release.start_serving(&flux, BINARY);
    let faulty = with_status(&workload("Deployment", "default", "web"), json!({"replicas": 1}));
    flux.submit("apply", &faulty).warned_by("status-in-manifest");
    let versions = || {
        flux.kubectl("get secret/driftgate-tls mutatingwebhookconfiguration/driftgate -n driftgate -o jsonpath={.items[*].metadata.resourceVersion}").succeeded().output
    };
    let before = versions();
    app.reconcile().succeeded();
    assert_eq!(versions(), before);
    assert_ne!(app.condition("Drifted")["status"], "True");
}
