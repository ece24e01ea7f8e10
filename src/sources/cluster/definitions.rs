//! Scope and CRDs from a cluster, for `check` and `fix`.

use std::collections::BTreeSet;

use anyhow::anyhow;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::{
    Client,
    api::{ApiResource, ListParams},
};
use serde_json::Value;

use super::listing::{self, Pager};
use crate::model::{
    catalog::Catalog,
    kinds::{self, Scope},
};

/// Learns the `wanted` groups and kinds. Only their CRDs are fetched.
pub async fn learn(client: &Client, wanted: &BTreeSet<(&str, &str)>, catalog: &mut Catalog) -> anyhow::Result<()> {
    let discovered = listing::discover(client).await.map_err(|cause| anyhow!("cannot reach the cluster: {cause}"))?;
    let crds = ApiResource::erase::<CustomResourceDefinition>(&());
    for kind in discovered.kinds {
        let ApiResource { group, kind: name, plural, .. } = &kind.resource;
        if !wanted.contains(&(group.as_str(), name.as_str())) {
            continue;
        }
        catalog.add_scope(group, name, if kind.namespaced { Scope::Namespaced } else { Scope::Cluster });
        if !kinds::is_built_in(group) {
            let pager = Pager::new(
                client,
                &crds,
                None,
                ListParams::default().fields(&format!("metadata.name={plural}.{group}")),
            );
            let read = pager.for_each(|crd: Value| catalog.add_crd(&crd)).await;
            read.map_err(|cause| anyhow!("cannot read the CRD {plural}.{group}: {cause}"))?;
        }
    }
    Ok(())
}
