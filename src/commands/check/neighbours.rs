//! Lets a rule find the other manifests of the same app that concern its subject.

use std::collections::{HashMap, hash_map::Entry};

use driftgate_core::{
    model::object::{Identity, ObjectKey},
    rules::contract::{Needs, Neighbour, Neighbours, RuleInfo},
};
use driftgate_repo::files::Item;
use serde_json::Value;

/// The objects of one app. `P` says where each is.
pub struct Index<'a, P> {
    /// The first match for each rule and target.
    first: HashMap<(&'static str, ObjectKey), (Identity<'a>, &'a Value, P)>,
}

impl<P> Default for Index<'_, P> {
    fn default() -> Self {
        Self { first: HashMap::new() }
    }
}

impl<'a, P: Clone> Index<'a, P> {
    pub fn add(&mut self, rules: &[&'static RuleInfo], item: &Item<'a>, position: &P) {
        for rule in rules {
            if let Needs::Neighbours(target_of) = rule.needs
                && let Some(target) = target_of(&item.id, item.value)
                && let Entry::Vacant(vacant) = self.first.entry((rule.id, target.into()))
            {
                vacant.insert((item.id, item.value, position.clone()));
            }
        }
    }
}

/// The index as one object sees it.
pub struct Around<'i, 'a, P> {
    pub index: &'i Index<'a, P>,
    pub own: &'i P,
    /// Gives `file:line`.
    pub describe: &'i dyn Fn(&P) -> String,
}

impl<P: PartialEq> Neighbours for Around<'_, '_, P> {
    fn first_match(&self, rule: &'static str, target: Identity<'_>) -> Option<Neighbour<'_>> {
        let (id, manifest, position) = self.index.first.get(&(rule, target.into()))?;
        (position != self.own).then(|| Neighbour { id: *id, manifest, place: (self.describe)(position) })
    }
}
