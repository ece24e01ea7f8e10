//! Actions other than the defaults, on a real API server.

use serde_json::json;
use testkit::{objects::*, *};

use crate::env::*;

#[test]
fn observe_warns_once_and_changes_nothing() {
    let cluster = Cluster::start();
    let driftgate = Driftgate::unfiltered(&cluster, BINARY, "observe: true");
    cluster.submit("apply", &faulty("default", "web")).warned_by("status-in-manifest");
    let copy = labelled(&config_map("default", "copy"), ARGOCD_INSTANCE, "shop");
    let created = cluster.api.user(OPERATOR).create(&copy).warned_by("copied-tracking");
    assert_eq!(created.json()["metadata"]["labels"], copy["metadata"]["labels"]);
    cluster.submit("apply", &config_map("default", "clean")).admitted();

    assert_eq!(driftgate.metrics().sum("driftgate_findings_total", &[]), 2.0);
    assert_eq!(driftgate.metrics().sum("driftgate_findings_total", &[("action", "warn")]), 2.0);
    let log =
        wait_for("the last line", || Some(driftgate.process.log()).filter(|log| log.contains(r#""name":"copy""#)));
    let lines = documents(&log.lines().collect::<Vec<_>>().join("\n---\n"));
    let findings: Vec<_> =
        lines.iter().filter(|line| line["rule"].is_string()).map(|line| text(&line["name"])).collect();
    assert_eq!(findings, ["web", "copy"]);
    assert!(!log.contains("clean"));
    wait_until("Events that say what would have happened", || {
        let events = cluster.api.read("/api/v1/namespaces/default/events").output;
        events.contains("would have refused this write")
            && events.contains("would have removed the label argocd.argoproj.io/instance")
    });
}

#[test]
fn copies_can_be_refused_and_calico_can_be_shielded() {
    let cluster = Cluster::start();
    generator_crds().iter().for_each(|crd| cluster.define(crd));
    let (operator, policy) = (cluster.api.user(OPERATOR), calico_backing_object("isolate", "policies"));

    let config = "rules: {copied-tracking: {action: deny}, status-in-manifest: {action: off}}";
    let refusing = Driftgate::unfiltered(&cluster, BINARY, config);
    operator.create(&cilium_identity("1", "shop")).denied_by("copied-tracking");
    operator.dry_run().create(&policy).warned_by("copied-tracking");
    cluster.submit("apply", &faulty("default", "web")).admitted();
    cluster.kubectl("delete mutatingwebhookconfiguration,validatingwebhookconfiguration unfiltered").succeeded();
    drop(refusing);

    let config = "rules: {copied-tracking: {generators: [{group: crd.projectcalico.org, remedy: shield}]}}";
    let _shielding = Driftgate::unfiltered(&cluster, BINARY, config);
    let metadata = &operator.create(&policy).admitted().json()["metadata"];
    assert_eq!(metadata["labels"], json!({INSTANCE: "policies"}));
    assert!(metadata["annotations"][SHIELDED].is_string());
}
