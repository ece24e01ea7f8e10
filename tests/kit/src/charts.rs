//! Other people's charts and manifests, from the folder that `CHARTS_DIR` names.
//!
//! It holds `<name>/<version>/`, where a version is a Helm chart, a Kustomize folder or plain manifests.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use crate::{
    Cluster, Driftgate, Outcome,
    objects::{crd, object},
    text, wait_until,
};

pub struct Chart {
    pub name: String,
    /// In the order of their names. The first is installed, and each later one is an upgrade.
    pub versions: Vec<PathBuf>,
}

impl Chart {
    /// Everything in the folder.
    pub fn all() -> Vec<Self> {
        let folder = env::var_os("CHARTS_DIR").expect("set CHARTS_DIR to a folder that holds <name>/<version>/");
        let chart = |path: &PathBuf| Self { name: file_name(path), versions: subfolders(path) };
        subfolders(Path::new(&folder)).iter().map(chart).collect()
    }

    /// Those that Helm can install.
    pub fn for_helm() -> Vec<Self> {
        let is_helm = |chart: &Self| chart.versions.iter().all(|version| version.join("Chart.yaml").is_file());
        let charts: Vec<_> = Self::all().into_iter().filter(is_helm).collect();
        assert!(!charts.is_empty(), "CHARTS_DIR holds no Helm chart");
        charts
    }

    /// Has `deploy` apply each version, and then the last one again, unchanged. Stops at the first failure.
    pub fn install_and_upgrade(&self, mut deploy: impl FnMut(&Path) -> Outcome) -> Result<(), String> {
        for version in self.versions.iter().chain(self.versions.last()) {
            let outcome = deploy(version);
            if !outcome.ok {
                return Err(format!("{}: {:.1000}", file_name(version), outcome.remarks));
            }
        }
        Ok(())
    }
}

/// Charts with a webhook often ask cert-manager for its certificate.
pub fn prepare(cluster: &Cluster) {
    for kind in ["Certificate", "Issuer"] {
        cluster.define(&crd("cert-manager.io/v1", kind, "Namespaced", json!({})));
    }
}

/// Runs `scenario` for each chart, prints a line for each, and fails at the end if any failed or was refused.
pub fn try_each(
    cluster: &Cluster,
    driftgate: &Driftgate,
    charts: &[Chart],
    scenario: impl Fn(&Chart) -> Result<(), String>,
) {
    prepare(cluster);
    let count = |action| driftgate.metrics().sum("driftgate_findings_total", &[("action", action)]);
    let mut failed = Vec::new();
    for chart in charts {
        let crds_before = crd_names(cluster);
        let counts_before = ["deny", "warn", "fix"].map(count);
        let result = scenario(chart);
        let refused = count("deny") - counts_before[0];
        let warned = count("warn") - counts_before[1];
        let fixed = count("fix") - counts_before[2];
        println!("{}: {result:?}; {refused} refusals, {warned} warnings, {fixed} fixes", chart.name);
        if result.is_err() || refused > 0.0 {
            failed.push(&chart.name);
        }
        delete_crds_except(cluster, &crds_before);
    }
    assert!(failed.is_empty(), "these did not install and upgrade: {failed:?}");
}

/// Two charts may bring the same CRD, and each is to meet a cluster that lacks it.
pub fn delete_crds_except(cluster: &Cluster, kept: &[String]) {
    for name in crd_names(cluster).iter().filter(|name| !kept.contains(name)) {
        cluster.api.delete(&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name));
    }
    wait_until("a chart's CRDs to go", || crd_names(cluster).iter().all(|name| kept.contains(name)));
}

pub fn crd_names(cluster: &Cluster) -> Vec<String> {
    let only_metadata = [("accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")];
    let list = cluster.api.relay("GET", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &only_metadata, "");
    let name = |crd: &Value| text(&crd["metadata"]["name"]).to_owned();
    crate::items(&list.succeeded().json()["items"]).iter().map(name).collect()
}

fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut folders: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    assert!(!folders.is_empty(), "{} holds no folder", folder.display());
    folders.sort();
    folders
}

fn file_name(path: &Path) -> String {
    path.file_name().expect("a name").to_string_lossy().into_owned()
}
