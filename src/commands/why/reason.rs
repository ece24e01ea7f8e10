//! Why a field differs, in as much detail as its cure needs.

use serde_json::Value;

use crate::model::{app::AppRef, difference::Cause, keyed_path::KeyedPath, ownership::Holder};

pub struct Diagnosis {
    /// Empty for the whole object.
    pub field: KeyedPath,
    pub reason: Reason,
}

/// Any text in it is safe to print, and holds no Secret's value.
#[derive(Clone)]
pub enum Reason {
    ChangedByHand(Writer),
    ChangedByController(Writer),
    ScaledBy {
        autoscaler: String,
        writer: Writer,
    },
    /// With the webhooks and policies that match the object.
    ChangedByAdmission(Vec<String>),
    Defaulted,
    DroppedAsUnknown,
    DroppedAsEmpty,
    DroppedStatus,
    Normalized,
    /// Two items of a list have this key, such as `name=MODE`.
    DuplicateItem(String),
    DuplicateYamlKey(String),
    UnstableRender,
    TwoOwners(AppRef),
    Immutable,
    /// With the server's words.
    Leftover(String),
    /// With what is wrong, and what to do.
    Invalid {
        problem: String,
        cure: String,
    },
    Pending,
    Missing,
    DeletedByTimeToLive,
    Extra {
        was_applied: bool,
    },
    /// With what is known, and how to learn more.
    Unknown {
        known: String,
        cure: String,
    },
}

#[derive(Clone)]
pub struct Writer {
    pub manager: String,
    pub time: Option<String>,
}

impl From<Holder<'_>> for Writer {
    fn from(holder: Holder<'_>) -> Self {
        Self { manager: holder.manager.to_owned(), time: Some(holder.time.to_owned()).filter(|time| !time.is_empty()) }
    }
}

impl Reason {
    pub fn at(self, field: KeyedPath) -> Diagnosis {
        Diagnosis { field, reason: self }
    }

    pub fn of_object(self) -> Diagnosis {
        self.at(KeyedPath::default())
    }

    pub fn invalid(problem: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Invalid { problem: problem.into(), cure: cure.into() }
    }

    pub fn unknown(known: impl Into<String>, cure: impl Into<String>) -> Self {
        Self::Unknown { known: known.into(), cure: cure.into() }
    }

    pub fn not_a_string() -> Self {
        Self::invalid(
            "the value is no string, as a label or an annotation must be",
            "Put it in quotes; in a chart, with `| quote`.",
        )
    }

    pub fn unset_variable(name: &str) -> Self {
        Self::invalid(
            format!("Flux takes ${{{name}}} for a variable of spec.postBuild, which is not set"),
            format!("Write $${{{name}}} to keep it as it is, or define it in spec.postBuild.substitute."),
        )
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::ChangedByHand(_) => Cause::ChangedByHand,
            Self::ChangedByController(_) | Self::ScaledBy { .. } => Cause::ChangedByController,
            Self::ChangedByAdmission(_) => Cause::ChangedByAdmission,
            Self::Defaulted => Cause::Defaulted,
            Self::DroppedAsUnknown | Self::DroppedAsEmpty | Self::DroppedStatus => Cause::Dropped,
            Self::Normalized => Cause::Normalized,
            Self::DuplicateItem(_) | Self::DuplicateYamlKey(_) => Cause::DuplicateKey,
            Self::UnstableRender => Cause::UnstableRender,
            Self::TwoOwners(_) => Cause::TwoOwners,
            Self::Immutable => Cause::Immutable,
            Self::Leftover(_) => Cause::Leftover,
            Self::Invalid { .. } => Cause::Invalid,
            Self::Pending => Cause::Pending,
            Self::Missing | Self::DeletedByTimeToLive => Cause::Missing,
            Self::Extra { .. } => Cause::Extra,
            Self::Unknown { .. } => Cause::Unknown,
        }
    }

    pub fn writer(&self) -> Option<&Writer> {
        match self {
            Self::ChangedByHand(writer) | Self::ChangedByController(writer) | Self::ScaledBy { writer, .. } => {
                Some(writer)
            }
            _ => None,
        }
    }
}

/// The versions of an object that a diagnosis is about. Each is null where there is none.
#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub manifest: &'a Value,
    pub live: &'a Value,
}

impl Versions<'_> {
    pub const NONE: Self = Self { manifest: &Value::Null, live: &Value::Null };
}
