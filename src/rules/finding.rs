//! What a rule reports.

use std::fmt;

use crate::{
    config::{Action, RuleId},
    object::{LAST_APPLIED, Map},
    path::Path,
    text::inline,
};

#[derive(Debug)]
pub struct Finding<Edit = MetadataEdit> {
    pub rule: RuleId,
    pub path: Path,
    /// What is wrong, naming the field. No final full stop.
    pub message: String,
    /// One sentence.
    pub cure: String,
    pub edits: Vec<Edit>,
    pub handling: Handling,
    /// The Argo CD app concerned, where the rule knows it.
    pub app: Option<String>,
}

/// How far a finding may be acted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Handling {
    /// As the rule's action says.
    Enforce,
    /// The same, but it rests on what is known of the kind's CRD, which may have changed a moment ago.
    EnforceIfCrdUnchanged,
    /// No more than a warning: a denial or a fix would do harm here.
    Advise,
    /// The write cannot succeed, so `fix` refuses it with the cure.
    Unfixable,
}

/// A change to a live object. By its type, the webhook can change nothing but metadata.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum MetadataEdit {
    RemoveNamespace,
    Remove(Map, String),
    Annotate(&'static str, String),
}

/// What the edit does, to follow "driftgate has" or "driftgate would have". It never shows a value.
impl fmt::Display for MetadataEdit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RemoveNamespace => f.write_str("removed metadata.namespace"),
            Self::Remove(Map::Labels, key) => write!(f, "removed the label {}", inline(key)),
            Self::Remove(Map::Annotations, key) => write!(f, "removed the annotation {}", inline(key)),
            Self::Annotate(LAST_APPLIED, _) => write!(f, "emptied the long strings in the annotation {LAST_APPLIED}"),
            Self::Annotate(key, _) => write!(f, "set the annotation {key}"),
        }
    }
}

impl<Edit> Finding<Edit> {
    pub fn new(rule: RuleId, path: impl Into<Path>, message: impl Into<String>, cure: impl Into<String>) -> Self {
        Self {
            rule,
            path: path.into(),
            message: message.into(),
            cure: cure.into(),
            edits: Vec::new(),
            handling: Handling::Enforce,
            app: None,
        }
    }

    pub fn fixed_by(self, edits: Vec<Edit>) -> Self {
        Self { edits, ..self }
    }

    pub fn advisory(self) -> Self {
        Self { handling: Handling::Advise, ..self }
    }

    pub fn unfixable(self) -> Self {
        Self { handling: Handling::Unfixable, ..self }
    }

    /// What becomes of this finding when its rule is set to `configured`.
    pub fn action(&self, configured: Action) -> Action {
        match (self.handling, configured) {
            (Handling::Advise, Action::Deny | Action::Fix) => Action::Warn,
            (Handling::Unfixable, Action::Fix) => Action::Deny,
            (Handling::Enforce, Action::Fix) if self.edits.is_empty() => Action::Warn,
            (_, action) => action,
        }
    }
}

impl<Edit> fmt::Display for Finding<Edit> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.rule, self.message, self.cure)
    }
}
