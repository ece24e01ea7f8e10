//! Every change between the modes of certificates.

use serde_json::{Value, json};
use testkit::{pki::Authority, tools::Tool, *};

use crate::{cert_manager::CertManager, chart::Chart, node, writes};

crate::with_each_helm!(
    changes_to_and_from_the_users_secret,
    #[ignore = "needs CERT_MANAGER_BIN"]
    changes_to_and_from_cert_manager,
);

fn self_managed() -> Value {
    json!({"certificates": {"mode": "selfManaged"}})
}

fn cert_manager() -> Value {
    json!({"certificates": {"mode": "certManager"}})
}

/// Stores a certificate for `dns_name` from a new CA.
fn users_secret(cluster: &Cluster, name: &str, dns_name: &str) -> Value {
    Release::store_own_certificate(cluster, name, &Authority::default(), dns_name)
}

fn may_patch(cluster: &Cluster) -> bool {
    cluster
        .kubectl(
            "auth can-i patch mutatingwebhookconfigurations/driftgate --as=system:serviceaccount:driftgate:driftgate",
        )
        .ok
}

/// The upgrade that changes the mode, and the next one, which ends the handover.
fn change(chart: &Chart<'_>, what: &str, values: &Value) {
    writes::none_fails(chart.cluster, what, || {
        chart.roll_out(values);
        chart.roll_out(values);
    });
    let certificates = &values["certificates"];
    assert_eq!(may_patch(chart.cluster), certificates["mode"] == "selfManaged");
    if certificates["mode"] == "existingSecret" {
        assert_eq!(Release::ca_bundle(chart.cluster), certificates["existingSecret"]["caBundle"]);
    }
}

fn changes_to_and_from_the_users_secret(helm: Tool) {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, helm));
    let (own, wrong) = (users_secret(cluster, "own", Release::DNS_NAME), users_secret(cluster, "wrong", "other.svc"));
    chart.roll_out(&self_managed());
    change(&chart, "selfManaged to existingSecret", &own);
    change(&chart, "existingSecret to selfManaged", &self_managed());

    writes::none_fails(cluster, "to a certificate for another name, and on to the right one", || {
        chart.apply(&wrong).succeeded();
        let logs = || cluster.kubectl("logs -n driftgate -l driftgate.io/server --tail=-1 --ignore-errors").output;
        wait_until("the new pod to refuse it", || logs().contains("not valid for name"));
        // An upgrade in the middle of the roll-out must not end the handover.
        chart.apply(&own).succeeded();
        chart.roll_out(&own);
    });
    writes::none_fails(cluster, "an uninstall", || chart.uninstall(&["secret/own", "secret/wrong"]));
}

fn changes_to_and_from_cert_manager(helm: Tool) {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, helm));
    let _cert_manager = CertManager::start(cluster);
    chart.roll_out(&cert_manager());
    writes::none_fails(cluster, "an uninstall with cert-manager", || chart.uninstall(&[]));

    // With no hooks, as under Argo CD, the Secrets take the runbook's command.
    chart.roll_out(&cert_manager());
    chart.helm("uninstall --no-hooks").succeeded();
    let deleted = cluster.kubectl("delete secrets -n driftgate -l driftgate.io/issued-for -o name").succeeded();
    assert_eq!(deleted.output.lines().count(), 2);
    chart.wait_until_only(&[]);

    let own = users_secret(cluster, "own", Release::DNS_NAME);
    chart.roll_out(&self_managed());
    change(&chart, "selfManaged to certManager", &cert_manager());
    change(&chart, "certManager to existingSecret", &own);
    change(&chart, "existingSecret to certManager", &cert_manager());
    change(&chart, "certManager to selfManaged", &self_managed());
    writes::none_fails(cluster, "an uninstall after cert-manager", || chart.uninstall(&["secret/own"]));
}

/// The steps under "Your own Secret" in certs/README.md.
#[test]
fn the_users_secret_moves_to_another_ca() {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, tools::HELM_4));
    let [old, new] = [(); 2].map(|()| Authority::default());
    let values = Release::store_own_certificate(cluster, "own", &old, Release::DNS_NAME);
    let trusting = |cas: String| merged(&values, json!({"certificates": {"existingSecret": {"caBundle": cas}}}));
    chart.roll_out(&values);

    writes::none_fails(cluster, "a move to another CA", || {
        chart.roll_out(&trusting(old.pem() + &new.pem()));
        Release::store_own_certificate(cluster, "own", &new, Release::DNS_NAME);
        wait_until("the pods to read the new certificate", || {
            let log = |pod: &String| cluster.kubectl(&format!("logs -n driftgate {pod}")).output;
            chart.ready_pods().iter().all(|pod| log(pod).matches("serving a new certificate").count() == 2)
        });
        // New pods, so that no connection from before hides a certificate that is not trusted.
        chart.roll_out(&merged(&trusting(new.pem()), json!({"logLevel": "warn"})));
    });
    assert_eq!(Release::ca_bundle(cluster), new.pem());
}

/// The steps for a tool whose Helm cannot read the cluster, with the commands that Argo CD runs.
#[test]
fn without_a_handover_the_mode_changes_under_ignore() {
    let node = node::take();
    let (cluster, chart) = (&node.cluster, Chart::new(&node.cluster, tools::HELM_3));
    let own = users_secret(cluster, "own", Release::DNS_NAME);
    let ignoring = |values: &Value| merged(values, json!({"failurePolicy": "Ignore"}));
    chart.sync(&self_managed());
    for (what, from, to) in [("to existingSecret", &self_managed(), &own), ("to selfManaged", &own, &self_managed())] {
        writes::none_fails(cluster, &format!("{what}, from templates"), || {
            [ignoring(from), ignoring(to), to.clone()].iter().for_each(|values| chart.sync(values));
        });
    }
    run(cluster.client(tools::KUBECTL).args(["delete", "--filename=-"]), chart.template(&self_managed())).succeeded();
}
