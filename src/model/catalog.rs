//! The scope and schemas of kinds, always by group and kind, and never guessed.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::{
    kinds::{self, Scope},
    object::Identity,
    schema::Schema,
};

#[derive(Default)]
pub struct Catalog(HashMap<String, HashMap<String, Known>>);

struct Known {
    scope: Scope,
    /// By version; `None` for a kind that is no custom resource.
    schemas: Option<HashMap<String, Schema>>,
}

impl Catalog {
    /// What is added later takes precedence.
    pub fn add_crd(&mut self, crd: &Value) {
        let spec = &crd["spec"];
        let scope = match spec["scope"].as_str() {
            Some("Cluster") => Scope::Cluster,
            Some("Namespaced") => Scope::Namespaced,
            _ => return,
        };
        let schema = |version: &Value| {
            let root = version["schema"].get("openAPIV3Schema").filter(|_| spec["preserveUnknownFields"] != true)?;
            Some((version["name"].as_str()?.to_owned(), Schema::deserialize(root).ok()?))
        };
        let schemas = spec["versions"].as_array().into_iter().flatten().filter_map(schema).collect();
        if let (Some(group), Some(kind)) = (spec["group"].as_str(), spec["names"]["kind"].as_str()) {
            self.insert(group, kind, Known { scope, schemas: Some(schemas) });
        }
    }

    pub fn add_scope(&mut self, group: &str, kind: &str, scope: Scope) {
        self.insert(group, kind, Known { scope, schemas: None });
    }

    fn insert(&mut self, group: &str, kind: &str, known: Known) {
        self.0.entry(group.to_owned()).or_default().insert(kind.to_owned(), known);
    }

    fn get(&self, id: &Identity<'_>) -> Option<&Known> {
        self.0.get(id.group)?.get(id.kind)
    }

    pub fn scope(&self, id: &Identity<'_>) -> Option<Scope> {
        self.get(id).map(|known| known.scope).or_else(|| kinds::scope(id.group, id.kind))
    }

    pub fn schema(&self, id: &Identity<'_>, version: &str) -> Option<&Schema> {
        self.get(id)?.schemas.as_ref()?.get(version)
    }

    /// What is missing to judge this kind in full.
    pub fn gap(&self, id: &Identity<'_>, version: &str) -> Option<&'static str> {
        match self.get(id) {
            None if self.scope(id).is_none() => Some("scope and schema are"),
            Some(Known { schemas: Some(schemas), .. }) if !schemas.contains_key(version) => Some("schema is"),
            _ => None,
        }
    }
}
