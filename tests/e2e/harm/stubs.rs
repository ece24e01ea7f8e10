//! The rows of `status-in-manifest`'s table that only warn.

use serde_json::{Value, json};
use testkit::{objects::*, *};

use super::STATUS;
use crate::env::*;

scenarios!(
    accepts_a_stub_wherever_it_causes_no_drift,
    accepts_any_status_where_a_refusal_would_fail_a_release,
    accepts_helm_controllers_drift_detection,
);

fn stubbed(kind: &str) -> Value {
    with_status(&crd("stubs.test/v1", kind, "Cluster", json!({})), crd_stub())
}

fn accepts_a_stub_wherever_it_causes_no_drift(env: &Env) {
    let namespace = env.namespace("stubs");
    for (helm, kind) in [(tools::HELM_3, "Three"), (tools::HELM_4, "Four")] {
        for _install_and_upgrade in 0..2 {
            env.helm_release(helm, namespace, &kind.to_lowercase(), &stubbed(kind)).succeeded();
        }
    }
    env.api.manager("argocd-controller").create(&as_applied(&stubbed("Argo"))).warned_by(STATUS);
    env.api.manager("kustomize-controller").apply(&stubbed("Flux")).warned_by(STATUS);
    env.submit("apply --as=system:addon-manager --as-group=system:masters", &stubbed("Addon")).warned_by(STATUS);

    let mut spelled_with_null = stubbed("Null");
    spelled_with_null["status"]["conditions"] = Value::Null;
    env.submit("apply", &spelled_with_null).denied_by(STATUS);
    env.api.manager("argocd-controller").create(&as_applied(&spelled_with_null)).warned_by(STATUS);

    // The server says "already exists" only after admission, and that is the one error that Helm tolerates.
    wait_until("driftgate to know the CRD", || env.api.manager("kubectl-create").create(&stubbed("Argo")).code == 409);

    let with_content =
        with_status(&stubbed("Exported"), json!({"acceptedNames": {"kind": "Exported", "plural": "exporteds"}}));
    env.api.manager("argocd-controller").create(&as_applied(&with_content)).denied_by(STATUS);
    env.api.manager("helm").create(&with_content).denied_by(STATUS);
    env.api.manager("kustomize-controller").apply(&with_content).warned_by(STATUS);
}

fn accepts_any_status_where_a_refusal_would_fail_a_release(env: &Env) {
    let namespace = env.namespace("stubs-helm");
    env.api.manager("helm-controller").apply(&faulty(namespace, "web")).warned_by(STATUS);
    for manager in ["helm", "terraform-provider-helm_v2.17.0_x5"] {
        env.api.manager(manager).apply(&faulty(namespace, "web")).warned_by(STATUS);
        env.api.manager(manager).apply(&faulty(namespace, "new")).denied_by(STATUS);
    }
}

fn accepts_helm_controllers_drift_detection(env: &Env) {
    let clean = crd("stubs.test/v1", "Clean", "Cluster", json!({}));
    let helm_controller = env.api.manager("helm-controller");
    helm_controller.apply(&clean).admitted();
    env.wait_until_served(&clean);
    let mut normalized = stubbed("Clean");
    normalized["status"] =
        json!({"acceptedNames": {"kind": "", "plural": ""}, "conditions": null, "storedVersions": null});
    for sent in [normalized, stubbed("Clean")] {
        helm_controller.dry_run().apply(&sent).admitted();
    }
}

#[test]
fn rejects_a_new_stub_from_an_argo_cd_that_compares_a_crds_status() {
    let cluster = Cluster::start();
    let _driftgate = Driftgate::unfiltered(&cluster, BINARY, "");
    let settings = json!({"data": {"resource.compareoptions": "ignoreResourceStatusField: none"}});
    let sync = |kind: &str| cluster.api.manager("argocd-controller").create(&as_applied(&stubbed(kind)));
    cluster.api.create(&merged(&object("v1", "ConfigMap", "default", "argocd-cm"), settings)).succeeded();
    // Each attempt has a kind of its own, since the stub of a CRD that driftgate knows is not refused.
    let mut attempts = 0;
    wait_until("driftgate to learn the setting", || {
        attempts += 1;
        sync(&format!("Probe{attempts}")).code == 403
    });
    sync("Compared").denied_by(STATUS);
}
