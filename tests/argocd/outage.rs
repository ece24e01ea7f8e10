//! With `failurePolicy: Fail` and driftgate down, a commit can still repair driftgate.

use serde_json::json;
use testkit::{objects::*, *};

use crate::argo::*;

#[test]
fn an_app_of_apps_can_change_driftgates_own_application() {
    let argo = Argo::start("annotation", json!({}));
    argo.repository.copy_in(CHART, Release::NAME);
    let own = argo.child_app(Release::NAME, json!({}));
    let parent = argo.app("platform", &[], json!({}));
    let shop = argo.app("shop", &[config_map("shop", "declared")], json!({}));
    let set_policy = |policy: &str| {
        let helm = json!({"valuesObject": Release::values(json!({"failurePolicy": policy}))});
        parent.commit(&[merged(&own.object, json!({"spec": {"source": {"helm": helm}}}))]);
        parent.sync().succeeded();
        own.sync().succeeded();
    };
    set_policy("Fail");
    let release = Release::adopt(&argo);
    drop(release.start_serving(&argo, BINARY));

    shop.sync().failed_with("failed calling webhook");
    set_policy("Ignore");
    wait_until("other apps to recover", || shop.sync().ok);
}
