//! What `audit` and `check` print: one file for each format.

pub mod by_app;
pub mod diff;
pub mod github;
pub mod json;
pub mod sarif;
pub mod snippets;

use serde::Serialize;

use crate::{object::Identity, rules::Finding, text::one_line};

#[derive(Debug, Serialize)]
pub struct Report<Row> {
    pub findings: Vec<Row>,
    /// Remarks, and what could not be judged. They are no findings.
    pub notes: Vec<Note>,
}

/// What every door says of a finding.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Found {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub rule: &'static str,
    /// A JSON pointer.
    pub path: String,
    pub message: String,
    pub cure: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Note {
    /// A stable word for scripts.
    pub reason: &'static str,
    pub message: String,
}

impl Found {
    pub fn new<Edit>(id: &Identity<'_>, finding: &Finding<Edit>) -> Self {
        Self {
            group: id.group.to_owned(),
            kind: id.kind.to_owned(),
            namespace: id.namespace.to_owned(),
            name: id.name.to_owned(),
            rule: finding.rule.as_str(),
            path: finding.path.pointer().to_string(),
            message: finding.message.clone(),
            cure: finding.cure.clone(),
        }
    }

    /// The object, the fault and the cure, for a format that has one text for all three.
    fn summary(&self) -> String {
        format!("{}: {}. {}", self.identity(), self.message, self.cure)
    }

    pub fn identity(&self) -> Identity<'_> {
        Identity { group: &self.group, kind: &self.kind, namespace: &self.namespace, name: &self.name }
    }
}

impl Note {
    pub fn new(reason: &'static str, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }
}

fn notes(notes: &[Note]) -> String {
    notes.iter().map(|note| format!("note: {}\n", one_line(&note.message))).collect()
}

/// `1 object`, `2 objects`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
