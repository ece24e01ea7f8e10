//! `driftgate audit` beside `kubectl get`, on 20,000 objects.

use std::process::Command;

use serde_json::json;
use testkit::{measure::*, objects::*, *};

const OBJECTS: usize = 20_000;

fn main() {
    if !is_selected("audit") {
        return;
    }
    let cluster = Cluster::start_with_watch_cache();
    let (applier, operator) =
        (cluster.api.manager("argocd-controller"), cluster.api.user("system:operator").agent("operator"));
    let create = |index: usize| {
        let (name, data) = (format!("object-{index}"), json!({"data": {"key": "QUJD".repeat(250)}}));
        let of_app = |object| labelled(&object, INSTANCE, &format!("app-{}", index / 100));
        match index % 10 {
            0..4 => applier.create(&as_applied(&of_app(workload("Deployment", "default", &name)))),
            4..7 => applier.create(&as_applied(&of_app(merged(&config_map("default", &name), data)))),
            7..9 => applier.apply(&of_app(merged(&object("v1", "Secret", "default", &name), data))),
            _ => operator.create(&of_app(claim("default", &name))),
        }
        .succeeded();
    };
    std::thread::scope(|scope| {
        (0..4).for_each(|part| drop(scope.spawn(move || (part..OBJECTS).step_by(4).for_each(create))))
    });

    let kinds = cluster.kubectl("api-resources --verbs=list,delete -o name").succeeded().output;
    let kinds: Vec<_> = kinds.lines().filter(|kind| !kind.starts_with("events")).collect();
    let mut kubectl = cluster.client(tools::KUBECTL);
    kubectl.args(["get", &kinds.join(","), "-A", "-o", "json"]);
    let mut audit = Command::new(env!("CARGO_BIN_EXE_driftgate"));
    audit.args(["audit", "--format=json", "--kubeconfig", &cluster.kubeconfig]);
    assert_eq!(items(&run(&mut audit, "").json()["findings"]).len(), OBJECTS / 10);
    compare_commands(
        "20,000 objects",
        &mut [("`kubectl get -A -o json`", kubectl, 0), ("`driftgate audit`", audit, 1)],
    );
}
