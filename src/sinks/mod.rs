//! Where findings go: the answer to a review, Events, and one file for each output format.

pub mod by_app;
pub mod diff;
pub mod differences;
pub mod events;
#[cfg(test)]
mod generated;
pub mod github;
pub mod json;
pub mod report;
pub mod response;
pub mod sarif;
pub mod snippets;
