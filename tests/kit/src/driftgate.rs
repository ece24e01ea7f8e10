//! A running `driftgate serve`.

use std::{net::SocketAddr, path::Path, process::Command};

use serde_json::{Value, json};

use crate::{
    Cluster, Outcome, Process, Scratch, http, loopback_address, merged,
    objects::{object, with_status, workload},
    pki::{self, Authority},
    raw::Connection,
    wait_until,
};

pub struct Driftgate {
    pub process: Process,
    pub address: SocketAddr,
    pub admin: SocketAddr,
    /// What its certificate is signed by; empty when it manages that itself.
    pub ca: String,
    pub scratch: Scratch,
}

impl Driftgate {
    /// Serves with a certificate from files and the given configuration.
    pub fn start(binary: impl AsRef<Path>, config: &str, flags: &[&str]) -> Self {
        let (scratch, ip, authority) = (Scratch::default(), loopback_address(), Authority::default());
        let (address, admin) = (SocketAddr::from((ip, 28443)), SocketAddr::from((ip, 28080)));
        let pair = authority.issue(ip);
        let mut command = Command::new(binary.as_ref());
        command
            .env_clear()
            .args(["serve", "--listen", &address.to_string(), "--admin-listen", &admin.to_string()])
            .args([
                "--tls-cert",
                &scratch.write("tls.crt", pair.cert),
                "--tls-key",
                &scratch.write("tls.key", pair.key),
            ])
            .args(["--config", &scratch.write("config.yaml", config)])
            .args(flags);
        let process = Process::spawn(&mut command, scratch.path("driftgate.log"));
        let mut driftgate = Self { process, address, admin, ca: authority.pem(), scratch };
        driftgate.wait_until_ready();
        driftgate
    }

    /// Starts it and has the API server call it for every write to anything, failing closed.
    pub fn unfiltered(cluster: &Cluster, binary: impl AsRef<Path>, config: &str) -> Self {
        let driftgate = Self::start(binary, config, &["--kubeconfig", &cluster.kubeconfig]);
        driftgate.wait_until_synced();
        for (kind, path) in [("MutatingWebhookConfiguration", "mutate"), ("ValidatingWebhookConfiguration", "validate")]
        {
            let url = format!("https://{}/{path}", driftgate.address);
            register(cluster, kind, ["unfiltered", "everything.driftgate.io"], &url, &driftgate.ca);
            wait_until("the API server to call the webhook", || {
                cluster.api.dry_run().create(&with_status(&workload("Deployment", "default", "probe"), json!({})));
                driftgate.metrics().sum("driftgate_reviews_total", &[("endpoint", path)]) > 0.0
            });
        }
        driftgate
    }

    pub fn wait_until_ready(&mut self) {
        let url = format!("http://{}/readyz", self.admin);
        self.process.wait_until("driftgate to be ready", || http::get(&url).ok);
    }

    pub fn wait_until_synced(&self) {
        wait_until("the CRD watch", || self.metrics().sum("driftgate_watch_synced", &[("watch", "crds")]) > 0.0);
    }

    pub fn admin(&self, path: &str) -> Outcome {
        http::get(&format!("http://{}{path}", self.admin))
    }

    pub fn metrics(&self) -> Metrics {
        Metrics(self.admin("/metrics").succeeded().output)
    }

    pub fn try_connect(&self) -> std::io::Result<Connection> {
        Connection::open(self.address, &self.ca, &self.address.ip().to_string())
    }

    pub fn connect(&self) -> Connection {
        self.try_connect().expect("a handshake")
    }

    /// Posts on a new connection.
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Outcome {
        let url = format!("https://{}{path}", self.address);
        http::Client::new(Some(&self.ca), None).send(
            "POST",
            &url,
            &[("content-type", "application/json")],
            body.as_ref(),
        )
    }
}

/// Registers `url` for every operation on every resource and subresource, under the names of a configuration and a webhook.
pub fn register(cluster: &Cluster, kind: &str, [configuration, webhook]: [&str; 2], url: &str, ca: &str) {
    let webhook = json!({
        "name": webhook, "admissionReviewVersions": ["v1"], "sideEffects": "NoneOnDryRun",
        "failurePolicy": "Fail", "timeoutSeconds": 30,
        "clientConfig": {"url": url, "caBundle": pki::to_base64(ca)},
        "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*/*"], "operations": ["*"]}],
    });
    let configuration = object("admissionregistration.k8s.io/v1", kind, "", configuration);
    cluster.api.create(&merged(&configuration, json!({"webhooks": [webhook]}))).succeeded();
}

/// A review of a CREATE of `object`, as the API server would send it.
pub fn review(object: &Value, user: &str, field_manager: &str) -> Value {
    let api_version = crate::text(&object["apiVersion"]);
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "test-uid", "operation": "CREATE", "namespace": object["metadata"]["namespace"], "object": object,
        "kind": {"group": group, "version": version, "kind": object["kind"]},
        "userInfo": {"username": user}, "options": {"fieldManager": field_manager},
    }})
}

/// A scrape, in the text format.
pub struct Metrics(pub String);

impl Metrics {
    /// Each series with its value.
    pub fn series(&self) -> impl Iterator<Item = (&str, f64)> {
        let lines = self.0.lines().filter(|line| !line.starts_with('#'));
        lines.filter_map(|line| line.rsplit_once(' ')).map(|(series, value)| (series, value.parse().expect("a number")))
    }

    /// The sum over the series of one metric that have all these labels.
    #[track_caller]
    pub fn sum(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        let mut sum = 0.0;
        for (series, value) in self.series().filter(|(series, _)| series.split('{').next() == Some(name)) {
            // A mistyped label would always give 0, and a test that expects 0 could not fail.
            for (key, _) in labels {
                assert!(series.contains(&format!("{key}=\"")), "{series} has no label {key}");
            }
            if labels.iter().all(|(key, value)| series.contains(&format!("{key}=\"{value}\""))) {
                sum += value;
            }
        }
        sum
    }
}
