//! The Application in `examples/` installs driftgate.

use serde_json::json;
use testkit::{objects::*, *};

use crate::argo::*;

#[test]
fn the_example_installs_driftgate_and_stays_synced() {
    let argo = Argo::start("annotation", json!({}));
    argo.repository.write("charts/README", "");
    argo.repository.copy_in(CHART, "charts/driftgate");
    let mut app = argo.app("placeholder", &[], json!({}));
    let source = json!({"repoURL": app.object["spec"]["source"]["repoURL"], "helm": {"valuesObject": Release::values(json!({}))}});
    let example = &documents(include_str!("../../examples/argocd-application.yaml"))[0];
    app.object = merged(example, json!({"spec": {"source": source}}));
    argo.submit("apply", &app.object).succeeded();
    app.becomes("Synced");

    let release = Release::adopt(&argo);
    let _pod = release.start_serving(&argo, BINARY);
    let faulty = with_status(&workload("Deployment", "default", "web"), json!({"replicas": 1}));
    argo.submit("apply", &faulty).warned_by("status-in-manifest");
    app.becomes("Synced");
}
