//! The API server first tries an update on the object in its watch cache, which may lag behind etcd.

use std::thread;

use testkit::{objects::*, *};

use crate::env::*;

/// Moves an object to another Kustomization, as the rule allows, and at once applies it again without the annotation.
/// Only against the object from before the move does the second write look like a move that is not allowed.
fn move_and_apply_again(cluster: &Cluster, name: &str, kustomization: &str) {
    let flux = cluster.api.manager("kustomize-controller");
    let manifest = labelled(&config_map("default", name), "kustomize.toolkit.fluxcd.io/namespace", "flux");
    let manifest = labelled(&manifest, "kustomize.toolkit.fluxcd.io/name", kustomization);
    flux.apply(&annotated(&manifest, "driftgate.io/ignore", "two-owners")).succeeded();
    flux.apply(&manifest).succeeded();
}

#[test]
fn a_denial_that_rests_on_a_stale_object_refuses_no_write() {
    let cluster = &Cluster::start_with_watch_cache();
    let driftgate = Driftgate::unfiltered(cluster, BINARY, "rules: {two-owners: {action: deny}}");
    // Nothing can hold the cache back, but many writers at once soon make it lag.
    wait_until("driftgate to deny a write against a stale object", || {
        thread::scope(|scope| {
            for writer in 0..16 {
                scope.spawn(move || {
                    for kustomization in ["apps", "infra"].repeat(5) {
                        move_and_apply_again(cluster, &format!("moved-{writer}"), kustomization);
                    }
                });
            }
        });
        driftgate.metrics().sum("driftgate_findings_total", &[("rule", "two-owners"), ("action", "deny")]) > 0.0
    });
}
