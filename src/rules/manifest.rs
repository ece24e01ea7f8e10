//! What a rule is given to judge in `check` and `fix`: exactly what Git declares.

use serde_json::Value;

use super::Finding;
use crate::{object::Identity, path::Path, schema::Schema};

pub struct Manifest<'a> {
    /// Its namespace is empty if the kind is known to be cluster-scoped, whatever the manifest says.
    pub id: Identity<'a>,
    pub is_cluster_scoped: bool,
    pub value: &'a Value,
    /// The schema of this version, for a custom resource whose CRD is known.
    pub schema: Option<&'a Schema>,
    /// An autoscaler among the same manifests that targets this one.
    pub autoscaler: Option<Identity<'a>>,
    /// Where the same object was declared before.
    pub earlier: Option<String>,
}

/// A change to the field at a finding's path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FieldEdit {
    Remove,
    Set(Value),
}

pub type ManifestFinding = Finding<FieldEdit>;

impl Manifest<'_> {
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][key].as_str()
    }

    /// Visits each object below the root that has a schema, but not `metadata` and `status`.
    pub fn each_object(&self, mut visit: impl FnMut(&Place<'_>)) {
        if let Some(schema) = self.schema {
            descend(self.value, schema, &mut Path::default(), (false, false), &mut visit);
        }
    }
}

pub struct Place<'a> {
    pub path: &'a Path,
    pub fields: &'a serde_json::Map<String, Value>,
    pub schema: &'a Schema,
    pub in_atomic_list: bool,
    /// The list that this object is an item of preserves unknown fields.
    pub is_preserved: bool,
}

impl Place<'_> {
    /// Whether the server handles this field by its own rules, not by the schema.
    pub fn is_reserved(&self, name: &str) -> bool {
        let is_root = self.path.0.is_empty();
        ((is_root || self.schema.is_resource) && matches!(name, "apiVersion" | "kind" | "metadata"))
            || (is_root && name == "status")
    }
}

fn descend(
    value: &Value,
    schema: &Schema,
    path: &mut Path,
    (in_atomic_list, is_preserved): (bool, bool),
    visit: &mut impl FnMut(&Place<'_>),
) {
    match (value, &schema.items) {
        (Value::Array(items), Some(item_schema)) => {
            let state = (in_atomic_list || schema.has_atomic_items(), is_preserved || schema.preserves_unknown);
            for (index, item) in items.iter().enumerate() {
                path.within(index, |path| descend(item, item_schema, path, state, visit));
            }
        }
        (Value::Object(fields), _) => {
            let place = Place { path, fields, schema, in_atomic_list, is_preserved };
            visit(&place);
            let children: Vec<_> = fields.iter().filter(|(name, _)| !place.is_reserved(name)).collect();
            for (name, field) in children {
                if let Some(schema) = schema.field(name) {
                    path.within(name.as_str(), |path| descend(field, schema, path, (in_atomic_list, false), visit));
                }
            }
        }
        _ => {}
    }
}
