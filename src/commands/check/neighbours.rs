//! Lets a rule find the other manifests of a run that concern its subject.

use std::{
    cell::RefCell,
    collections::{HashMap, hash_map::Entry},
};

use crate::{
    model::{object::Identity, path::Path, text::inline},
    rules::contract::{Needs, Neighbours, RuleInfo},
    sources::{
        files::{File, Input, Item},
        manifest::Syntax,
    },
};

/// Where an object is in the input.
#[derive(Clone, PartialEq, Eq)]
pub struct Position {
    pub file: usize,
    pub document: usize,
    /// Within the document, which may be a list.
    pub path: Path,
}

/// Objects are compared only within a unit: one file, by its index, or else the whole run.
type Unit = Option<usize>;

pub struct Index<'a> {
    input: &'a Input,
    rules: Vec<&'static RuleInfo>,
    /// The first match for each rule, unit and target, by a key that owns its text so that any target can look it up.
    first: HashMap<(&'static str, Unit, [String; 4]), (Identity<'a>, Position)>,
    /// The documents whose lines have been needed, so that each is parsed at most once more.
    parsed: RefCell<HashMap<(usize, usize), Option<Syntax<'a>>>>,
}

impl<'a> Index<'a> {
    pub fn new(input: &'a Input, rules: Vec<&'static RuleInfo>) -> Self {
        Self { input, rules, first: HashMap::new(), parsed: RefCell::default() }
    }

    pub fn add(&mut self, item: &Item<'a>, position: &Position) {
        let unit = self.unit(position);
        for rule in &self.rules {
            if let Needs::Neighbours(target_of) = rule.needs
                && let Some(target) = target_of(&item.id, item.value)
                && let Entry::Vacant(vacant) = self.first.entry((rule.id, unit, owned(target)))
            {
                vacant.insert((item.id, position.clone()));
            }
        }
    }

    fn unit(&self, position: &Position) -> Unit {
        self.input.files[position.file].stands_alone.then_some(position.file)
    }

    /// `file:line`
    fn describe(&self, Position { file, document, path }: &Position) -> String {
        let File { source, stream, .. } = &self.input.files[*file];
        let mut parsed = self.parsed.borrow_mut();
        let syntax =
            parsed.entry((*file, *document)).or_insert_with(|| stream.documents[*document].syntax(&source.text));
        let at = syntax.as_ref().map_or(0, |syntax| syntax.locate(&path.join("metadata").join("name")).start);
        format!("{}:{}", inline(&source.origin.name()), source.line(at).0)
    }
}

fn owned(id: Identity<'_>) -> [String; 4] {
    [id.group, id.kind, id.namespace, id.name].map(str::to_owned)
}

/// The index as one object sees it.
pub struct Around<'i, 'a>(pub &'i Index<'a>, pub &'i Position);

impl Neighbours for Around<'_, '_> {
    fn first_match(&self, rule: &'static str, target: Identity<'_>) -> Option<(Identity<'_>, String)> {
        let Self(index, own) = self;
        let (id, position) = index.first.get(&(rule, index.unit(own), owned(target)))?;
        (position != *own).then(|| (*id, index.describe(position)))
    }
}
