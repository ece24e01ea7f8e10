//! Watches CRDs for their default status. Schemas are skipped while parsing, and never held.

use std::{borrow::Cow, sync::Arc};

use arc_swap::ArcSwap;
use k8s_openapi::ClusterResourceScope;
use kube::{Api, Client, Resource, api::ObjectMeta, runtime::watcher};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};

use super::mirror::{Digests, Mirror};
use crate::{
    facts::{CRD_WATCH, Crds, Facts},
    metrics::Metrics,
    schema::Schema,
};

/// A page is held whole while it is parsed, and one CRD can be a megabyte.
const PAGE_SIZE: u32 = 10;

/// The API server serves with a CRD's old schema for a moment after the watch has shown the new one, so a kind's
/// earlier default statuses keep counting as defaults, up to this many in all.
const MAX_DEFAULTS: usize = 8;

pub async fn watch(client: Client, facts: &ArcSwap<Facts>, metrics: &Metrics) {
    let config = watcher::Config::default().page_size(PAGE_SIZE);
    let mirror = Mirror { name: CRD_WATCH, api: Api::<Crd>::all(client), config, metrics };
    let publish = |digests: &Digests<Digest>| {
        let earlier = Arc::clone(&facts.load().crds);
        let mut crds = Crds::default();
        for ((_, name), (group, kind, defaults)) in digests {
            let outdated = earlier.default_statuses(group, kind).unwrap_or_default();
            let outdated = outdated.iter().filter(|status| !defaults.contains(status));
            let room = MAX_DEFAULTS.saturating_sub(defaults.len());
            crds.insert(name, group, kind, defaults.iter().chain(outdated.take(room)).cloned().collect());
        }
        let crds = Arc::new(crds);
        Facts::update(facts, |facts| facts.crds = Arc::clone(&crds));
    };
    mirror.run(digest, publish, |listing| Facts::set_listing(facts, CRD_WATCH, listing)).await;
}

/// A CRD's group, kind and default statuses.
type Digest = (String, String, Vec<Value>);

/// `None` if a schema cannot be read, which leaves the kind unknown.
fn digest(crd: Crd) -> Option<Digest> {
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
    Some((crd.spec.group, crd.spec.names.kind, defaults))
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
