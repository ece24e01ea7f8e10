//! A Kubernetes object, parsed in one pass and only as far as the rules read it.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::json::{Fields, MapOnly, Text, null_as_default};

/// Where client-side apply keeps the manifest that it sent.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The API server's limit on the keys and values of all annotations together.
pub const ANNOTATION_BYTES: usize = 256 * 1024;

/// Every field of ObjectMeta.
pub const METADATA_FIELDS: &[&str] = &[
    "name",
    "generateName",
    "namespace",
    "labels",
    "annotations",
    "ownerReferences",
    "finalizers",
    "uid",
    "selfLink",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
];

#[derive(Debug, Default)]
pub struct Object<'a> {
    pub metadata: Metadata<'a>,
    /// Every other top-level field, unparsed.
    pub fields: Fields<'a>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct Metadata<'a> {
    pub name: Text<'a>,
    pub generate_name: Text<'a>,
    pub namespace: Text<'a>,
    pub uid: Text<'a>,
    pub resource_version: Text<'a>,
    pub deletion_timestamp: Text<'a>,
    pub labels: Fields<'a>,
    pub annotations: Fields<'a>,
    #[serde(deserialize_with = "null_as_default")]
    pub owner_references: Vec<IgnoredAny>,
    #[serde(deserialize_with = "null_as_default")]
    pub managed_fields: Vec<ManagedFields<'a>>,
}

/// One entry of `metadata.managedFields`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ManagedFields<'a> {
    pub manager: Text<'a>,
    pub operation: Text<'a>,
    pub subresource: Text<'a>,
    pub time: Text<'a>,
    #[serde(rename = "fieldsV1")]
    fields: Option<&'a RawValue>,
}

/// The two string maps of `metadata`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Map {
    Labels,
    Annotations,
}

impl Map {
    pub fn field(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }
}

impl<'a> Metadata<'a> {
    pub fn map(&self, map: Map) -> &Fields<'a> {
        match map {
            Map::Labels => &self.labels,
            Map::Annotations => &self.annotations,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<Cow<'a, str>> {
        self.annotations.get(key)
    }

    /// An upper bound on the annotations' size that needs no decoding: escapes only make text longer.
    pub fn annotation_bytes_at_most(&self) -> usize {
        self.annotations.iter().map(|(key, raw)| key.len() + raw.len()).sum()
    }

    /// Whether a few short annotations can be added without making the server refuse the write.
    pub fn has_room_for_options(&self) -> bool {
        self.annotation_bytes_at_most() + 512 <= ANNOTATION_BYTES
    }

    /// The field managers that own one label or annotation.
    pub fn managers_of(&self, map: Map, key: &str) -> impl Iterator<Item = &str> {
        let entries = self.managed_fields.iter();
        entries.filter(move |entry| entry.owns(&["metadata", map.field(), key])).map(|entry| &*entry.manager)
    }
}

impl ManagedFields<'_> {
    /// Whether this entry holds the field at `path`, or anything below it.
    pub fn owns(&self, path: &[&str]) -> bool {
        let found = self.fields.and_then(|root| {
            path.iter().try_fold(root.get(), |level, name| {
                let fields: Fields<'_> = serde_json::from_str(level).ok()?;
                fields.raw(&format!("f:{name}"))
            })
        });
        found.is_some()
    }
}

/// Splits an `apiVersion` into group and version.
pub fn group_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Which object is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Identity<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// Empty for a cluster-scoped object.
    pub namespace: &'a str,
    pub name: &'a str,
}

impl Identity<'_> {
    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Object<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct ObjectVisitor;

        impl<'de> Visitor<'de> for ObjectVisitor {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a Kubernetes object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut object = Object::default();
                while let Some(key) = map.next_key::<Text<'de>>()? {
                    if &*key == "metadata" {
                        object.metadata = map.next_value::<MapOnly<_>>()?.0;
                    } else {
                        object.fields.push(key, map.next_value()?);
                    }
                }
                Ok(object)
            }
        }

        deserializer.deserialize_map(ObjectVisitor)
    }
}
