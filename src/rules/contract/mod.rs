//! What a rule is, and what it is given to judge.

mod rule;
mod subject;
pub mod trigger;

pub use rule::{Command, Faults, Needs, OldFaults, Rule, RuleInfo, Setting, Unreadable};
pub use subject::{Desired, Detail, Neighbours, Operation, Phase, Subject, Surroundings, SyncStatus, Write};
