//! Reviews as a real API server sends them.

use serde_json::{Value, json};
use testkit::{objects::*, *};

pub struct Recorded {
    pub title: &'static str,
    pub body: Vec<u8>,
    /// What driftgate must decide, so that the benchmark measures the path that it names.
    pub decision: &'static str,
}

/// A Deployment as a chart would make it; its size follows the number of variables.
pub fn deployment(name: &str, variables: usize, image_tag: u32) -> Value {
    let variable = |index| json!({"name": format!("SETTING_NUMBER_{index}"), "value": format!("https://service-{index}.example.test")});
    let probe = json!({"httpGet": {"path": "/healthz", "port": "http"}, "periodSeconds": 5});
    let container = json!({
        "name": "main", "image": format!("example.test/shop/web:1.{image_tag}"), "env": (0..variables).map(variable).collect::<Value>(),
        "ports": [{"name": "http", "containerPort": 8080}], "livenessProbe": probe, "readinessProbe": probe,
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/web"}],
    });
    let pod = json!({"containers": [container], "volumes": [{"name": "config", "configMap": {"name": name}}]});
    let manifest =
        merged(&workload("Deployment", "default", name), json!({"spec": {"replicas": 2, "template": {"spec": pod}}}));
    annotated(&labelled(&manifest, INSTANCE, "shop"), TRACKING_ID, &format!("shop:apps/Deployment:default/{name}"))
}

/// The CRD in the file that `BENCH_CRD` names, or a generated one.
fn crd_under_test() -> Value {
    match std::env::var("BENCH_CRD") {
        Ok(path) => documents(&std::fs::read_to_string(path).expect("the file in BENCH_CRD")).remove(0),
        Err(_) => large_crd("Large", 445),
    }
}

pub fn record() -> Vec<Recorded> {
    let cluster = Cluster::start_with_watch_cache().with_controllers();
    generator_crds().iter().for_each(|crd| cluster.define(crd));
    let recorder = Driftgate::start(std::env::current_exe().expect("a path"), "", &[]);
    let webhook = format!("https://{}/record", recorder.address);
    register(
        &cluster,
        "MutatingWebhookConfiguration",
        ["unfiltered", "everything.driftgate.io"],
        &webhook,
        &recorder.ca,
    );
    let only_dry_runs = json!({"webhooks": [{"name": "everything.driftgate.io", "matchConditions": [{"name": "dry", "expression": "request.dryRun"}]}]});
    cluster.kubectl(&format!("patch mutatingwebhookconfiguration unfiltered -p {only_dry_runs}")).succeeded();
    std::thread::sleep(std::time::Duration::from_secs(1));

    let take = |title, decision, object: &Value| {
        let body = std::fs::read(recorder.scratch.path(&format!("{}.review", text(&object["metadata"]["name"]))));
        Recorded { title, body: body.expect("a recorded review"), decision }
    };
    let update = |title, decision, way: &str, old: &Value, new: &Value| {
        cluster.submit(way, old).succeeded();
        wait_until("a status", || cluster.api.get(old)["status"]["conditions"].is_array());
        cluster.submit(&format!("{way} --dry-run=server"), new).succeeded();
        take(title, decision, new)
    };
    let (client_side, server_side) = ("apply", "apply --server-side");
    let faulty = with_status(&deployment("denied", 12, 2), json!({"replicas": 9}));
    let (large, small, identity) = (crd_under_test(), large_crd("Small", 43), cilium_identity("40213", "shop"));
    vec![
        update("Deployment update", "allowed", client_side, &deployment("web", 12, 1), &deployment("web", 12, 2)),
        update(
            "the same, ten times the size",
            "allowed",
            client_side,
            &deployment("wide", 365, 1),
            &deployment("wide", 365, 2),
        ),
        update("denial", "denied", client_side, &deployment("denied", 12, 1), &faulty),
        {
            cluster.api.user("system:serviceaccount:kube-system:cilium").dry_run().create(&identity).succeeded();
            take("strip", "patched", &identity)
        },
        {
            cluster.submit("apply --dry-run=server", &large).failed_with("Too long");
            take("large CRD, client-side, compacted", "patched", &large)
        },
        update("large CRD update", "allowed", server_side, &large, &annotated(&large, "revision", "2")),
        update("the same, a tenth the size", "allowed", server_side, &small, &annotated(&small, "revision", "2")),
    ]
}
