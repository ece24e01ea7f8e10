//! The clusters that the rules' scenarios share.

use std::{ops::Deref, sync::LazyLock};

use serde_json::{Value, json};
use testkit::{objects::*, *};

pub const BINARY: &str = env!("CARGO_BIN_EXE_driftgate");
pub const OPERATOR: &str = "system:serviceaccount:operators:operator";
pub const ARGOCD: &str = "system:serviceaccount:argocd:argocd-application-controller";

pub struct Env {
    pub driftgate: Driftgate,
    _release: Option<Release>,
    pub cluster: Cluster,
}

pub static UNFILTERED: LazyLock<Env> = LazyLock::new(|| {
    let cluster = Cluster::start().with_controllers();
    generator_crds().iter().chain(&argocd_crds()).for_each(|crd| cluster.define(crd));
    Env { driftgate: Driftgate::unfiltered(&cluster, BINARY, ""), _release: None, cluster }
});

/// Fails closed throughout, so that a filter that errors or a call that fails cannot pass for an admission.
pub static CHARTED: LazyLock<Env> = LazyLock::new(|| {
    let cluster = Cluster::start().with_controllers();
    generator_crds().iter().chain(&argocd_crds()).for_each(|crd| cluster.define(crd));
    let release =
        Release::install(&cluster, tools::HELM_4, json!({"failurePolicy": "Fail", "controllerFailurePolicy": "Fail"}));
    Release::allow_slow_answers(&cluster);
    Env { driftgate: release.start_serving(&cluster, BINARY), _release: Some(release), cluster }
});

/// Makes tests of scenarios, which are functions of an [`Env`]. Each runs with and without the chart's filters.
macro_rules! scenarios {
    ($($name:ident),* $(,)?) => {
        mod charted {
            $(#[test] fn $name() { super::$name(&crate::env::CHARTED) })*
        }
        mod unfiltered {
            $(#[test] fn $name() { super::$name(&crate::env::UNFILTERED) })*
        }
    };
}

impl Deref for Env {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Env {
    pub fn operator(&self) -> Api {
        self.api.user(OPERATOR).agent("operator")
    }

    /// Argo CD at anything but applying.
    pub fn argocd(&self) -> Api {
        self.api.user(ARGOCD).agent("argocd-application-controller")
    }

    /// Defines a namespaced kind, waits until driftgate knows it, and returns an object of it.
    pub fn custom(&self, kind: &str, version: Value, namespace: &str) -> Value {
        self.define(&crd("example.test/v1", kind, "Namespaced", version));
        let object = merged(&object("example.test/v1", kind, namespace, "one"), json!({"spec": {"size": 1}}));
        let faulty = with_status(&object, json!({"phase": "Declared"}));
        wait_until("driftgate to know the CRD", || self.api.manager("helm").dry_run().create(&faulty).code == 403);
        object
    }

    pub fn findings(&self, rule: &str, action: &str, kind: &str) -> f64 {
        self.driftgate.metrics().sum("driftgate_findings_total", &[("rule", rule), ("action", action), ("kind", kind)])
    }

    /// `helm upgrade --install` of a chart that holds one manifest.
    pub fn helm_release(&self, helm: tools::Tool, namespace: &str, release: &str, manifest: &Value) -> Outcome {
        let chart = Scratch::default();
        chart.write("Chart.yaml", "apiVersion: v2\nname: fixture\nversion: 1.0.0\n");
        chart.write("templates/object.yaml", serde_json::to_string_pretty(manifest).unwrap());
        run(self.client(helm).args(["upgrade", "--install", release, "-n", namespace]).arg(chart.root()), "")
    }
}

pub fn status_subresource() -> Value {
    json!({"subresources": {"status": {}}})
}

/// A Deployment whose manifest declares status.
pub fn faulty(namespace: &str, name: &str) -> Value {
    with_status(&workload("Deployment", namespace, name), json!({"replicas": 3}))
}
