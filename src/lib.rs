//! A Kubernetes admission webhook that prevents GitOps drift at write time.
//!
//! The product is the `driftgate` command; this library exposes only its entry point.

#![cfg_attr(not(any(test, fuzzing)), deny(clippy::unwrap_used, clippy::expect_used, clippy::panic))]

// `docs/architecture.md` gives the order of these layers. Each imports only from those below it.
mod cli;
mod commands;
mod engine;
mod gitops;
mod model;
mod platform;
mod rules;
mod sinks;
mod sources;
mod telemetry;

pub use cli::run;
#[cfg(fuzzing)]
pub use commands::serve::webhook::invariants::check as check_invariants;
