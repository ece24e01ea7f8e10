//! The rules by which Argo CD and Flux leave a difference alone.

mod jq;
mod labels;
mod rule;

pub use rule::{IgnoreRule, Ignored};
