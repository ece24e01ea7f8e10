//! Installing, upgrading well and badly, draining and uninstalling.

use std::process::Command;

use serde_json::{Value, json};
use testkit::{objects::*, tools::Tool, *};

use crate::{chart::Chart, node, writes};

crate::with_each_helm!(from_install_to_uninstall, a_bad_upgrade_breaks_no_earlier_revision);

fn from_install_to_uninstall(helm: Tool) {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, helm));
    // The API server learns of the webhook before a pod can be ready. That these fail shows that the writes are called for.
    let first = writes::count(cluster, "a first install under Fail", || chart.roll_out(&json!({})));
    assert!(!first.failures.is_empty() && first.failures.iter().all(|(_, message)| message.contains("driftgate.io")));
    assert!(chart.helm("test --logs").succeeded().output.contains("reaches /mutate and /validate"));

    let values = json!({"rules": {"status-in-manifest": {"action": "off"}}});
    writes::none_fails(cluster, "an upgrade", || chart.roll_out(&values));
    assert!(passes_with_the_saved_configuration(cluster));
    writes::none_fails(cluster, "a rollback", || {
        chart.helm("rollback").succeeded();
        chart.wait_until_rolled();
    });
    assert!(!passes_with_the_saved_configuration(cluster));
    writes::none_fails(cluster, "a drain", || {
        // There is no other node, so the budget must keep the last pod.
        drain(cluster).failed_with("disruption budget");
        assert_eq!(chart.ready_pods().len(), 1);
        cluster.kubectl(&format!("uncordon {}", node::NAME)).succeeded();
        chart.wait_until_rolled();
    });
    writes::none_fails(cluster, "an uninstall", || chart.uninstall(&[]));

    writes::none_fails(cluster, "a first install under Ignore, and then Fail", || {
        chart.roll_out(&json!({"failurePolicy": "Ignore"}));
        chart.roll_out(&json!({}));
    });

    // A test's pod that never starts outlives the release. docs/operations.md gives this command for it.
    cluster.kubectl(&format!("cordon {}", node::NAME)).succeeded();
    chart.helm("test --timeout=3s").failed_with("driftgate-selftest");
    chart.uninstall(&["pod/driftgate-selftest"]);
    cluster.kubectl("delete pod -n driftgate driftgate-selftest").succeeded();
    chart.wait_until_only(&[]);
}

/// Whether `check` takes a manifest with a status, under the settings that docs/configuration.md saves from the cluster.
fn passes_with_the_saved_configuration(cluster: &Cluster) -> bool {
    let saved = cluster.kubectl(r"get configmap driftgate -n driftgate -o jsonpath={.data.config\.yaml}").succeeded();
    let config = cluster.scratch.write("driftgate.yaml", saved.output);
    let manifest = with_status(&workload("Deployment", "default", "web"), json!({"replicas": 1}));
    run(Command::new(env!("CARGO_BIN_EXE_driftgate")).args(["check", "--config", &config, "-"]), manifest.to_string())
        .ok
}

fn drain(cluster: &Cluster) -> Outcome {
    cluster.kubectl(&format!("drain {} --timeout=20s", node::NAME))
}

fn crashed_pods(chart: &Chart<'_>) -> usize {
    let has_crashed = |pod: &&Value| pod["status"]["containerStatuses"][0]["restartCount"].as_u64() > Some(0);
    chart.pods().iter().filter(has_crashed).count()
}

fn a_bad_upgrade_breaks_no_earlier_revision(helm: Tool) {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, helm));
    chart.roll_out(&json!({}));
    // The schema cannot see that this is no certificate.
    let bad = json!({"certificates": {"clientCA": "-----BEGIN CERTIFICATE-----\njunk\n"}});

    writes::none_fails(cluster, "a bad upgrade", || {
        let pods = chart.ready_pods();
        chart.apply(&json!({"exemptions": {"objects": [{"rules": ["status-in-manifets"]}]}})).failed_with("exemptions");
        assert_eq!(cluster.api.get(&Release::object("apps/v1", "Deployment"))["metadata"]["generation"], 1);

        let upgrade_badly = || {
            chart.apply(&bad).succeeded();
            wait_until("the new pod to crash", || crashed_pods(&chart) == 1);
        };
        upgrade_badly();
        chart.helm("rollback").succeeded();
        chart.wait_until_rolled();

        upgrade_badly();
        cluster.kubectl(&format!("delete pod {} -n driftgate --wait=false", pods[0])).succeeded();
        wait_until("an old pod to be replaced", || chart.ready_pods().len() == 2);
        cluster.kubectl("rollout undo deployment/driftgate -n driftgate").succeeded();
        chart.wait_until_rolled();
    });

    // With every pod crashed, the test fails, and the node can still be drained.
    chart.uninstall(&[]);
    chart.apply(&bad).succeeded();
    wait_until("both pods to crash", || crashed_pods(&chart) == 2);
    drain(cluster).succeeded();
    cluster.kubectl(&format!("uncordon {}", node::NAME)).succeeded();
    chart.helm("test --logs").failed_with("the API server refused a dry run");
    chart.uninstall(&[]);
}

#[test]
fn the_host_network_needs_privileges_and_a_spare_node_or_another_strategy() {
    let node = node::take();
    let chart = Chart::new(&node.cluster, tools::HELM_4);
    let values = |more| merged(&json!({"hostNetwork": true, "securePort": 10260, "replicaCount": 1}), more);
    let shows = |kind, words| node.cluster.kubectl(&format!("get {kind} -n driftgate -o json")).output.contains(words);
    assert!(chart.apply(&values(json!({}))).succeeded().output.contains("waits for a spare node"));
    wait_until("Pod Security to refuse", || shows("replicasets", "hostNetwork=true"));
    chart.uninstall(&[]);

    chart.enforce("privileged");
    chart.roll_out(&values(json!({})));
    chart.apply(&values(json!({"logLevel": "warn"}))).succeeded();
    wait_until("the new pod to find no node", || shows("pods", "free ports"));
    chart.roll_out(&values(json!({"logLevel": "warn", "strategy": {"rollingUpdate": {"maxUnavailable": 1}}})));
}
