//! What Helm and the pods do to `caBundle` when the certificate mode changes. `make test-node` counts the writes meanwhile.

use serde_json::{Value, json};
use testkit::{pki::Authority, tools::Tool, *};

use crate::env::*;

/// There are no controllers to say so.
fn finish_roll_out(cluster: &Cluster) {
    let deployment = cluster.api.get(&Release::object("apps/v1", "Deployment"));
    let status =
        json!({"observedGeneration": deployment["metadata"]["generation"], "replicas": 2, "updatedReplicas": 2});
    cluster.api.patch_status(&deployment, status).succeeded();
}

fn the_serving_ca_is_always_trusted(helm: Tool) {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, helm, json!({}));
    drop(release.start_serving(&cluster, BINARY));
    let (first, users) = (Release::ca_bundle(&cluster), Authority::default());
    let own = Release::store_own_certificate(&cluster, "own", &users, Release::DNS_NAME);
    let upgrade = |values: &Value| {
        Release::upgrade(&cluster, helm, values.clone()).succeeded();
        Release::ca_bundle(&cluster)
    };

    assert_eq!(upgrade(&own), first);
    drop(release.start_serving(&cluster, BINARY));
    assert_eq!(upgrade(&own), first + &users.pem());
    finish_roll_out(&cluster);
    assert_eq!(upgrade(&own), users.pem());

    assert_eq!(upgrade(&json!({})), users.pem());
    drop(release.start_serving(&cluster, BINARY));
    let both = Release::ca_bundle(&cluster);
    assert!(both.ends_with(&users.pem()) && both != users.pem());
    finish_roll_out(&cluster);
    assert_eq!(upgrade(&json!({})), both);
}

#[test]
fn under_helm_3() {
    the_serving_ca_is_always_trusted(tools::HELM_3);
}

#[test]
fn under_helm_4() {
    the_serving_ca_is_always_trusted(tools::HELM_4);
}
