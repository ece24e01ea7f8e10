//! A Kubernetes admission webhook that prevents GitOps drift at write time.
//!
//! The product is the `driftgate` command; this library exposes only its entry point.

#![cfg_attr(not(any(test, fuzzing)), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

mod admission;
mod audit;
mod check;
mod cli;
mod cluster;
mod config;
mod facts;
mod gitops;
mod json;
mod kinds;
mod manifest;
mod metrics;
mod object;
mod path;
mod pki;
mod report;
mod rules;
mod schema;
mod server;
mod text;

#[cfg(fuzzing)]
pub use admission::invariants::check as check_invariants;
pub use cli::run;
