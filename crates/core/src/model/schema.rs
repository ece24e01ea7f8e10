//! The parts of a kind's schema that decide what the server fills in, drops and refuses.

pub mod built_in;
pub mod gitops;
pub mod json_schema;
pub mod openapi;
pub mod walk;

use std::{collections::BTreeMap, sync::OnceLock};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::json::null_as_default;

/// The fields of a CRD's own schema that take a schema, or else a flag or a list. So Kubernetes has no type for them.
pub const UNTYPED_IN_CRD: [&str; 3] = ["additionalItems", "additionalProperties", "items"];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    #[serde(rename = "type", deserialize_with = "null_as_default")]
    pub kind: String,
    pub default: Option<Value>,
    #[serde(deserialize_with = "null_as_default")]
    pub nullable: bool,
    #[serde(deserialize_with = "null_as_default")]
    pub properties: BTreeMap<String, Schema>,
    /// The fields that this object must have.
    #[serde(deserialize_with = "null_as_default")]
    pub required: Vec<String>,
    /// The only values that the server takes here. Empty if it takes any.
    #[serde(rename = "enum", deserialize_with = "null_as_default")]
    pub allowed: Vec<Value>,
    items: Option<Box<Schema>>,
    #[serde(rename = "additionalProperties")]
    additional: Option<Additional>,
    #[serde(rename = "x-kubernetes-list-type", deserialize_with = "null_as_default")]
    list_type: String,
    /// The fields by which the items of this list are merged.
    #[serde(rename = "x-kubernetes-list-map-keys", deserialize_with = "null_as_default")]
    pub list_keys: Vec<String>,
    /// The type that this node refers to. Kubernetes' own types refer to one another, and some to themselves.
    #[serde(skip)]
    alias: Option<&'static OnceLock<Schema>>,
    #[serde(skip)]
    pub origin: SchemaOrigin,
    #[serde(rename = "x-kubernetes-preserve-unknown-fields", deserialize_with = "null_as_default")]
    pub preserves_unknown: bool,
    #[serde(rename = "x-kubernetes-embedded-resource", deserialize_with = "null_as_default")]
    pub is_resource: bool,
}

/// The `kind` of a resource quantity, which may be a string or a number.
pub const QUANTITY: &str = "quantity";

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum SchemaOrigin {
    #[default]
    Crd,
    /// One of Kubernetes' own kinds as of one release. A newer one may have more fields.
    Table,
    /// The same, from the very cluster that the manifests are for.
    Cluster,
    /// One of Argo CD's or Flux's own kinds as of one release. The user's may be newer or older.
    GitOpsTable,
}

impl SchemaOrigin {
    /// Whether the kind is a custom resource, and so has no Go type in the API server.
    pub fn is_custom(self) -> bool {
        matches!(self, Self::Crd | Self::GitOpsTable)
    }
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Additional {
    Schema(Box<Schema>),
    Flag(IgnoredAny),
}

impl Schema {
    /// The schema of one field of an object.
    pub fn field(&self, name: &str) -> Option<&Self> {
        match (self.properties.get(name), &self.additional) {
            (None, Some(Additional::Schema(schema))) => Some(schema.resolved()),
            (property, _) => property.map(Self::resolved),
        }
    }

    /// The schema of the items of a list.
    pub fn items(&self) -> Option<&Self> {
        self.items.as_deref().map(Self::resolved)
    }

    fn resolved(&self) -> &Self {
        self.alias.and_then(OnceLock::get).unwrap_or(self)
    }

    /// Whether this is a map, whose keys are the user's.
    pub fn is_map(&self) -> bool {
        self.additional.is_some()
    }

    /// Whether the server drops the fields of this object that have no schema.
    pub fn prunes(&self) -> bool {
        self.kind == "object" && !self.preserves_unknown && self.additional.is_none()
    }

    /// Whether server-side apply treats each item of this list as one value.
    pub fn has_atomic_items(&self) -> bool {
        self.list_type != "map"
    }

    /// What the server puts in place of `current`: the default, with its own defaults filled in.
    pub fn default_for(&self, current: Option<&Value>) -> Option<Value> {
        let mut value =
            self.default.as_ref().filter(|_| current.is_none_or(|value| value.is_null() && !self.nullable))?.clone();
        self.fill(&mut value);
        Some(value)
    }

    /// Fills in defaults from the top down, as the API server does.
    pub fn fill(&self, value: &mut Value) {
        match (value, self.items()) {
            (Value::Array(items), Some(schema)) => items.iter_mut().for_each(|item| schema.fill(item)),
            (Value::Object(fields), _) => {
                for (name, field) in fields.iter_mut() {
                    self.field(name).inspect(|schema| schema.fill(field));
                }
                for (name, schema) in &self.properties {
                    if let Some(default) = schema.default_for(fields.get(name)) {
                        fields.insert(name.clone(), default);
                    }
                }
            }
            _ => {}
        }
    }
}
