//! A throw-away Kubernetes control plane on loopback, and driftgate beside it.
//!
//! This is test code: whatever goes wrong panics, with the cause.

mod api;
pub mod chart_servers;
pub mod charts;
pub mod claims;
mod cluster;
pub mod drift;
mod driftgate;
pub mod git;
mod git_server;
pub mod gitops;
pub mod guard;
pub mod holds;
pub mod http;
pub mod measure;
pub mod merges;
pub mod mutator;
pub mod objects;
mod outcome;
pub mod pki;
mod pod;
mod process;
pub mod raw;
mod release;
pub mod scenarios;
mod service;
pub mod steps;
pub mod tools;
pub mod web;
pub mod why;

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

pub use api::Api;
pub use cluster::Cluster;
pub use driftgate::{Driftgate, Metrics, register, review};
pub use outcome::Outcome;
pub use process::{Process, Scratch, allow_many_connections, loopback_address, run};
pub use release::{CHART, Release};
use serde_json::Value;

/// Generous, because it only decides how soon a broken test fails.
const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `attempt` gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// Polls until `holds` does.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// Sets its flag when it is dropped, so that the threads of a scope end even if the test panics.
pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// `base` with a JSON merge patch applied.
pub fn merged(base: &Value, patch: Value) -> Value {
    let mut merged = base.clone();
    json_patch::merge(&mut merged, &patch);
    merged
}

/// The documents of a YAML stream.
pub fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).expect("valid YAML")
}

/// The items of a JSON array; none for anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A JSON string; empty for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
