//! The sets of fields that `managedFields` records for each manager.
//!
//! A set is a tree of keys: `f:<name>` for a field, `k:<JSON>` for the list item with those key fields, `v:<JSON>` for
//! the list item with that value, `i:<number>` for an index, and `.` for the node itself. An atomic list is one leaf.

use serde_json::Value;

use super::path::{Path, Segment};

/// A field that one write has taken from a manager, by changing or removing it.
#[derive(Debug, PartialEq)]
pub struct TakenField<'a> {
    /// In the old object.
    pub path: Path,
    /// If the field is gone, how many segments of `path` lead to the outermost part that was removed.
    pub removed_at: Option<usize>,
    pub old_value: Option<&'a Value>,
}

/// The fields that have left the manager's set, and whose value has changed. No schema is needed, because the API
/// server has already worked out which fields the write touched.
///
/// `sets` and `objects` are before and after the write; afterwards the manager may have several entries. If `manifest`
/// is given, only its fields count, since the set of a client-side apply holds defaults too.
pub fn taken_fields<'a>(
    sets: (&Value, &[&Value]),
    objects: (&'a Value, &'a Value),
    manifest: Option<&Value>,
) -> Vec<TakenField<'a>> {
    let mut walk = Walk { path: Path::default(), taken: Vec::new() };
    walk.descend(sets.0, sets.1, Values { old: Some(objects.0), new: Some(objects.1), removed_at: None }, manifest);
    walk.taken
}

#[derive(Clone, Copy)]
struct Values<'a> {
    old: Option<&'a Value>,
    new: Option<&'a Value>,
    removed_at: Option<usize>,
}

struct Walk<'a> {
    path: Path,
    taken: Vec<TakenField<'a>>,
}

/// Finding an item by its key takes a pass over its list, so this bounds the work on one write.
const MAX_TAKEN: usize = 256;

impl<'a> Walk<'a> {
    fn descend(&mut self, old_set: &Value, new_sets: &[&Value], values: Values<'a>, manifest: Option<&Value>) {
        for (key, old_subset) in old_set.as_object().into_iter().flatten() {
            let new_subsets: Vec<&Value> = new_sets.iter().filter_map(|set| set.get(key)).collect();
            if new_subsets.contains(&old_subset) || self.taken.len() >= MAX_TAKEN {
                continue;
            }
            let Some(member) = Member::parse(key) else { continue };
            let declared = manifest.map(|manifest| member.find(manifest));
            let old = values.old.and_then(|old| member.find(old));
            let new = values.new.and_then(|new| member.find(new));
            let Some(segment) = old.as_ref().or(new.as_ref()).map(|(segment, _)| segment.clone()) else { continue };
            if declared.as_ref().is_some_and(Option::is_none) {
                continue;
            }
            self.path.0.push(segment);
            let removed_at = values.removed_at.or(new.is_none().then_some(self.path.0.len()));
            let values = Values { old: old.map(|(_, value)| value), new: new.map(|(_, value)| value), removed_at };
            let is_leaf = old_subset.as_object().is_none_or(|members| members.keys().all(|key| key == "."));
            if !is_leaf {
                self.descend(old_subset, &new_subsets, values, declared.flatten().map(|(_, value)| value));
            } else if new_subsets.is_empty() && values.old != values.new {
                self.taken.push(TakenField { path: self.path.clone(), removed_at, old_value: values.old });
            }
            self.path.0.pop();
        }
    }
}

/// One key of a set.
pub(super) enum Member<'a> {
    Field(&'a str),
    Keyed(serde_json::Map<String, Value>),
    Valued(Value),
    Index(usize),
}

impl<'a> Member<'a> {
    pub(super) fn parse(key: &'a str) -> Option<Self> {
        match key.split_once(':')? {
            ("f", name) => Some(Self::Field(name)),
            ("k", json) => serde_json::from_str(json).ok().map(Self::Keyed),
            ("v", json) => serde_json::from_str(json).ok().map(Self::Valued),
            ("i", index) => index.parse().ok().map(Self::Index),
            _ => None,
        }
    }

    pub(super) fn find<'v>(&self, parent: &'v Value) -> Option<(Segment, &'v Value)> {
        let index = match self {
            Self::Field(name) => return Some(((*name).into(), parent.get(name).filter(|value| !value.is_null())?)),
            Self::Index(index) => *index,
            Self::Valued(value) => parent.as_array()?.iter().position(|item| item == value)?,
            Self::Keyed(keys) => {
                let items = parent.as_array()?;
                // A manifest may leave out a key field that has a default, such as a port's protocol.
                let agrees =
                    |item: &Value| keys.iter().all(|(name, key)| item.get(name).is_none_or(|value| value == key));
                let has_all = |item: &Value| keys.iter().all(|(name, key)| item.get(name) == Some(key));
                items.iter().position(has_all).or_else(|| items.iter().position(agrees))?
            }
        };
        Some((index.into(), parent.get(index)?))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_what_left_the_set_and_changed() {
        let old_set = json!({
            "f:a": {}, "f:handedOver": {}, "f:defaulted": {}, "f:empty": {},
            "f:ports": {r#"k:{"port":80,"protocol":"TCP"}"#: {".": {}, "f:port": {}, "f:name": {}}},
        });
        let new_set = json!({"f:empty": {}});
        let port = json!({"port": 80, "protocol": "TCP", "name": "http"});
        let old = json!({"a": 1, "handedOver": 1, "defaulted": 1, "empty": {}, "ports": [{"port": 1}, port]});
        let new = json!({"a": 2, "handedOver": 1, "defaulted": 2, "empty": {"b": 1}, "ports": [{"port": 1}]});
        let manifest = json!({"a": 1, "handedOver": 1, "empty": {}, "ports": [{"port": 80}]});
        let taken = |manifest| {
            let taken = taken_fields((&old_set, &[&new_set]), (&old, &new), manifest);
            taken.iter().map(|field| format!("{} {:?}", field.path, field.removed_at)).collect::<Vec<_>>()
        };
        assert_eq!(taken(Some(&manifest)), ["a None", "ports[1].port Some(2)"]);
        assert_eq!(taken(None), ["a None", "defaulted None", "ports[1].port Some(2)", "ports[1].name Some(2)"]);
    }
}
