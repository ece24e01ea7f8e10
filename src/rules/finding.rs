//! What a rule reports.

use std::fmt;

use json_patch::jsonptr::PointerBuf;

use crate::{
    config::{Action, RuleId},
    object::Map,
};

#[derive(Debug)]
pub struct Finding {
    pub rule: RuleId,
    pub path: PointerBuf,
    /// What is wrong, naming the field. No final full stop.
    pub message: String,
    /// One sentence.
    pub cure: String,
    pub edits: Vec<MetadataEdit>,
    pub handling: Handling,
    /// The Argo CD app concerned, where the rule knows it.
    pub app: Option<String>,
}

/// How far a finding may be acted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    /// As the rule's action says.
    Enforce,
    /// No more than a warning: a denial or a fix would do harm here.
    Advise,
}

/// A change to a live object. By its type, the webhook can change nothing but metadata.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MetadataEdit {
    RemoveNamespace,
    Remove(Map, String),
    Annotate(&'static str, String),
}

impl Finding {
    pub fn new<'a>(
        rule: RuleId,
        path: impl IntoIterator<Item = &'a str>,
        message: impl Into<String>,
        cure: impl Into<String>,
    ) -> Self {
        Self {
            rule,
            path: PointerBuf::from_tokens(path),
            message: message.into(),
            cure: cure.into(),
            edits: Vec::new(),
            handling: Handling::Enforce,
            app: None,
        }
    }

    pub fn fixed_by(self, edits: Vec<MetadataEdit>) -> Self {
        Self { edits, ..self }
    }

    pub fn advisory(self) -> Self {
        Self { handling: Handling::Advise, ..self }
    }

    /// What becomes of this finding when its rule is set to `configured`.
    pub fn action(&self, configured: Action) -> Action {
        match (self.handling, configured) {
            (Handling::Advise, Action::Deny | Action::Fix) => Action::Warn,
            (_, action) => action,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.rule, self.message, self.cure)
    }
}
