//! The chart, installed by real Helm, with its pods run as the installed objects say.

use std::{net::SocketAddr, path::Path, thread};

use serde_json::{Value, json};

use crate::{
    Cluster, Driftgate, Outcome, Process, Scratch, items, loopback_address, merged,
    objects::{labelled, object},
    pki::{Authority, from_base64, to_base64},
    pod, run,
    service::Service,
    text,
    tools::Tool,
    wait_for, wait_until,
};

pub const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../charts/driftgate");
const CONFIGURATIONS: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

pub struct Release {
    service: Service,
    target_port: Value,
}

impl Release {
    /// The name of the release, its namespace and most of its objects.
    pub const NAME: &str = "driftgate";

    /// The name that its certificate must be for.
    pub const DNS_NAME: &str = "driftgate.driftgate.svc";

    /// `values` on top of what a test needs: ports that take no privileges, and a short wait at shutdown.
    pub fn values(values: Value) -> Value {
        merged(
            &json!({"service": {"port": 20443}, "securePort": 20250, "adminPort": 28080, "shutdownDelaySeconds": 3}),
            values,
        )
    }

    /// Installs into a namespace that enforces the restricted Pod Security Standard.
    pub fn install(cluster: &Cluster, helm: Tool, values: Value) -> Self {
        let namespace =
            labelled(&object("v1", "Namespace", "", Self::NAME), "pod-security.kubernetes.io/enforce", "restricted");
        cluster.api.manager("test").apply(&namespace).succeeded();
        Self::upgrade(cluster, helm, values).succeeded();
        Self::adopt(cluster)
    }

    /// Takes over a release that something else has installed.
    pub fn adopt(cluster: &Cluster) -> Self {
        let service = &cluster.api.get(&Self::object("v1", "Service"))["spec"];
        let labels = &Self::template(cluster)["metadata"]["labels"];
        assert!(service["selector"].as_object().expect("a selector").iter().all(|(key, value)| labels[key] == *value));
        let address = format!("{}:{}", text(&service["clusterIP"]), service["ports"][0]["port"]);
        Self {
            service: Service::listen(address.parse().expect("an address")),
            target_port: service["ports"][0]["targetPort"].clone(),
        }
    }

    pub fn upgrade(cluster: &Cluster, helm: Tool, values: Value) -> Outcome {
        let arguments = ["upgrade", "--install", Self::NAME, CHART, "-n", Self::NAME, "--values", "-"];
        run(cluster.client(helm).args(arguments), Self::values(values).to_string())
    }

    /// Gives the webhook's entries the longest time-out that Kubernetes allows. On a busy machine, a debug build may
    /// need more than the chart's few seconds for a very large object.
    pub fn allow_slow_answers(cluster: &Cluster) {
        for kind in CONFIGURATIONS {
            let configuration = object("admissionregistration.k8s.io/v1", kind, "", Self::NAME);
            let live = cluster.api.get(&configuration);
            let slow = |webhook: &Value| json!({"name": webhook["name"], "timeoutSeconds": 30});
            let webhooks: Value = items(&live["webhooks"]).iter().map(slow).collect();
            cluster.api.patch_as(&configuration, "strategic-merge-patch", json!({"webhooks": webhooks})).succeeded();
        }
    }

    /// A Helm command that takes the release's name.
    pub fn helm(cluster: &Cluster, helm: Tool, command: &str) -> Outcome {
        run(cluster.client(helm).args([command, Self::NAME, "-n", Self::NAME]), "")
    }

    pub fn object(api_version: &str, kind: &str) -> Value {
        object(api_version, kind, Self::NAME, Self::NAME)
    }

    pub fn template(cluster: &Cluster) -> Value {
        cluster.api.get(&Self::object("apps/v1", "Deployment"))["spec"]["template"].take()
    }

    /// The `caBundle` of each entry of both webhook configurations, in PEM.
    pub fn ca_bundles(cluster: &Cluster) -> Vec<String> {
        let configurations = CONFIGURATIONS
            .map(|kind| cluster.api.get(&object("admissionregistration.k8s.io/v1", kind, "", Self::NAME)));
        let webhooks = configurations.iter().flat_map(|configuration| items(&configuration["webhooks"]));
        webhooks.map(|webhook| from_base64(text(&webhook["clientConfig"]["caBundle"]))).collect()
    }

    /// The `caBundle` that all entries have.
    pub fn ca_bundle(cluster: &Cluster) -> String {
        wait_for("the entries to agree on caBundle", || {
            let mut bundles = Self::ca_bundles(cluster);
            bundles.dedup();
            bundles.pop().filter(|_| bundles.is_empty())
        })
    }

    /// Stores a certificate for `dns_name` from `authority` in the Secret `name`. Returns the values that have it served.
    pub fn store_own_certificate(cluster: &Cluster, name: &str, authority: &Authority, dns_name: &str) -> Value {
        let pair = authority.issue(dns_name);
        let data = json!({"data": {"tls.crt": to_base64(pair.cert), "tls.key": to_base64(pair.key)}});
        cluster.api.manager("test").apply(&merged(&object("v1", "Secret", Self::NAME, name), data)).succeeded();
        json!({"certificates": {"mode": "existingSecret", "existingSecret": {"name": name, "caBundle": authority.pem()}}})
    }

    /// Starts a replica. The Service routes to it while its readiness probe passes.
    pub fn start_pod(&self, cluster: &Cluster, binary: impl AsRef<Path>) -> Driftgate {
        let (template, ip, scratch) = (Self::template(cluster), loopback_address(), Scratch::default());
        let spec = &template["spec"];
        let mut command = pod::command(cluster, &absolute(binary), Self::NAME, &template, ip, &scratch);
        let process = Process::spawn(&mut command, scratch.path("driftgate.log"));
        let probe = &spec["containers"][0]["readinessProbe"]["httpGet"];
        let [address, admin] =
            [&self.target_port, &probe["port"]].map(|port| SocketAddr::from((ip, pod::port(spec, port))));
        self.service.add(address, format!("http://{admin}{}", text(&probe["path"])));
        Driftgate { process, address, admin, ca: String::new(), scratch }
    }

    pub fn wait_until_routed(&self, pod: &mut Driftgate) {
        pod.process.wait_until("the Service to route to a pod", || self.service.routes_to(pod.address));
    }

    /// Starts a replica, and waits until the API server gets answers.
    pub fn start_serving(&self, cluster: &Cluster, binary: impl AsRef<Path>) -> Driftgate {
        let mut pod = self.start_pod(cluster, binary);
        self.wait_until_routed(&mut pod);
        pod.wait_until_synced();
        wait_until("the API server to reach the webhook", || Self::is_reached(cluster));
        pod
    }

    /// Whether both phases answer a dry run.
    pub fn is_reached(cluster: &Cluster) -> bool {
        let probe = crate::objects::annotated(&object("v1", "Namespace", "", "probe"), "driftgate.io/probe", "true");
        cluster.api.manager("helm").dry_run().create(&probe).remarks.matches("was reached").count() == 2
    }

    /// Brings a pod's mounted files up to date, as the kubelet does from time to time.
    pub fn remount(cluster: &Cluster, pod: &Driftgate) {
        pod::mount(cluster, Self::NAME, &Self::template(cluster), &pod.scratch);
    }

    /// Runs `helm test`, and its pod. Returns what came of each.
    pub fn test(cluster: &Cluster, helm: Tool, binary: impl AsRef<Path>, extra: &[&str]) -> (Outcome, Outcome) {
        thread::scope(|scope| {
            let helm = scope.spawn(|| Self::helm(cluster, helm, "test"));
            let name = object("v1", "Pod", Self::NAME, "driftgate-selftest");
            let pod = wait_for("the test's pod", || {
                cluster.api.find(&name).filter(|pod| pod["status"]["phase"] == "Pending")
            });
            let root = Scratch::default();
            let mut command = pod::command(cluster, &absolute(binary), Self::NAME, &pod, loopback_address(), &root);
            let container = run(command.args(extra), "");
            cluster
                .api
                .patch_status(&pod, json!({"phase": if container.ok { "Succeeded" } else { "Failed" }}))
                .succeeded();
            (helm.join().expect("no panic"), container)
        })
    }
}

fn absolute(binary: impl AsRef<Path>) -> std::path::PathBuf {
    std::path::absolute(binary).expect("a path")
}
