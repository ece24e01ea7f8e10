//! What the objects of one run say of each other: duplicates and autoscalers.

use std::collections::{HashMap, hash_map::Entry};

use super::input::Item;
use crate::{
    object::{Identity, group_version},
    rules::can_collide,
};

/// Objects are compared only within a unit: the whole run (`None`), or one file.
pub type Unit = Option<usize>;

/// A file and a document, by index, and an object's path in that.
pub type Position = (usize, usize, crate::path::Path);

#[derive(Default)]
pub struct Neighbours<'a> {
    autoscalers: HashMap<(Unit, Identity<'a>), Identity<'a>>,
    declared: HashMap<(Unit, Identity<'a>), Position>,
}

impl<'a> Neighbours<'a> {
    pub fn note_autoscaler(&mut self, unit: Unit, item: &Item<'a>) {
        let (default_version, default_kind) = match (item.id.group, item.id.kind) {
            ("autoscaling", "HorizontalPodAutoscaler") => ("", ""),
            ("keda.sh", "ScaledObject") => ("apps/v1", "Deployment"),
            _ => return,
        };
        let field = |name: &str, default| item.value["spec"]["scaleTargetRef"][name].as_str().unwrap_or(default);
        let group = group_version(field("apiVersion", default_version)).0;
        let target = Identity {
            group,
            kind: field("kind", default_kind),
            namespace: item.id.namespace,
            name: field("name", ""),
        };
        self.autoscalers.insert((unit, target), item.id);
    }

    /// An autoscaler with no namespace goes wherever the app does.
    pub fn autoscaler(&self, unit: Unit, id: Identity<'a>) -> Option<Identity<'a>> {
        [id, Identity { namespace: "", ..id }].into_iter().find_map(|id| self.autoscalers.get(&(unit, id)).copied())
    }

    /// Records a declaration, and returns an earlier one of the same object.
    pub fn declare(&mut self, unit: Unit, item: &Item<'a>, position: Position) -> Option<Position> {
        if item.id.name.is_empty() || !can_collide(&item.value["metadata"]["annotations"]) {
            return None;
        }
        match self.declared.entry((unit, item.id)) {
            Entry::Occupied(earlier) => Some(earlier.get().clone()),
            Entry::Vacant(vacant) => {
                vacant.insert(position);
                None
            }
        }
    }
}
