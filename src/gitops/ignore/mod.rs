//! The rules by which Argo CD and Flux leave a difference alone.

mod entry;
mod jq;
mod labels;
mod rule;

pub use entry::narrowest_entry;
pub use rule::{IgnoreRule, Ignored};
