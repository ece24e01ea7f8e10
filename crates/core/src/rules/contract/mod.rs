//! What a rule is, and what it is given to judge.

mod deployed;
mod effort;
mod rule;
mod subject;
pub mod trigger;

pub use deployed::{AppContents, AppManifest, Deployed};
pub use effort::{Effort, Gap, GapKind, Lookups};
pub use rule::{Command, Faults, IGNORE, Needs, OldFaults, Rule, RuleInfo, Setting, Unreadable};
pub use subject::{Desired, Detail, Neighbour, Neighbours, Operation, Phase, Subject, Surroundings, Write};
