//! Watches CRDs for their default status. Schemas are skipped while parsing, and never held.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use arc_swap::ArcSwap;
use k8s_openapi::ClusterResourceScope;
use kube::{Api, Client, Resource, api::ObjectMeta, runtime::watcher};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::mirror::Mirror;
use crate::{
    facts::{Crds, Facts},
    metrics::Metrics,
    schema::Schema,
};

/// A page is held whole while it is parsed, and one CRD can be a megabyte.
const PAGE_SIZE: u32 = 10;

pub async fn watch(client: Client, facts: &ArcSwap<Facts>, metrics: &Metrics) {
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let mirror = Mirror { name: "crds", api: Api::<Crd>::all(client), config, metrics };
    mirror
        .run(digest, |digests| {
            let mut crds = Crds::default();
            for (group, kind, defaults) in digests.into_iter().flat_map(BTreeMap::values) {
                crds.insert(group, kind, Arc::clone(defaults));
            }
            let crds = Arc::new(crds);
            Facts::update(facts, |facts| facts.crds = Arc::clone(&crds));
        })
        .await;
}

/// `None` if a schema cannot be read, which leaves the kind unknown.
fn digest(crd: Crd) -> Option<(String, String, Arc<[Value]>)> {
    let mut defaults = Vec::new();
    let versions = crd.spec.versions.into_iter();
    for status in versions.filter_map(|version| version.schema.root.properties.status) {
        let schema: Schema = serde_json::from_str(status.get()).ok()?;
        let mut status = schema.default.clone().unwrap_or_else(|| json!({}));
        schema.fill(&mut status);
        if status != json!({}) && !defaults.contains(&status) {
            defaults.push(status);
        }
    }
    Some((crd.spec.group, crd.spec.names.kind, defaults.into()))
}

#[derive(Debug, Clone, Deserialize)]
struct Crd {
    metadata: ObjectMeta,
    spec: Spec,
}

#[derive(Debug, Clone, Deserialize)]
struct Spec {
    group: String,
    names: Names,
    versions: Vec<Version>,
}

#[derive(Debug, Clone, Deserialize)]
struct Names {
    kind: String,
}

#[derive(Debug, Clone, Deserialize)]
struct Version {
    #[serde(default)]
    schema: Validation,
}

#[derive(Debug, Default, Clone, Deserialize)]
struct Validation {
    #[serde(default, rename = "openAPIV3Schema")]
    root: Root,
}

#[derive(Debug, Default, Clone, Deserialize)]
struct Root {
    #[serde(default)]
    properties: RootProperties,
}

#[derive(Debug, Default, Clone, Deserialize)]
struct RootProperties {
    /// Parsed apart, so that one schema that is too deep does not fail the whole list.
    status: Option<Box<RawValue>>,
}

impl Resource for Crd {
    type DynamicType = ();
    type Scope = ClusterResourceScope;

    fn kind(_: &()) -> Cow<'_, str> {
        "CustomResourceDefinition".into()
    }

    fn group(_: &()) -> Cow<'_, str> {
        "apiextensions.k8s.io".into()
    }

    fn version(_: &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural(_: &()) -> Cow<'_, str> {
        "customresourcedefinitions".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
