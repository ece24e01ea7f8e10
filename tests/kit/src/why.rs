//! Runs `driftgate why`, and reads its answer.

use std::process::Command;

use serde_json::Value;

use crate::{Cluster, Outcome, items, run, text};

/// With none of the user's own settings, and so with no Argo CD login.
pub fn command(cluster: &Cluster, binary: &str) -> Command {
    let mut command = Command::new(binary);
    command.env_clear().env("HOME", cluster.scratch.root()).env("KUBECONFIG", &cluster.kubeconfig).arg("why");
    command
}

/// Gives it `manifests` on standard input, if there are any.
pub fn ask(command: &mut Command, app: &str, manifests: &[Value]) -> Outcome {
    command.args([app, "--format=json"]).args(if manifests.is_empty() { &[][..] } else { &["-f", "-"] });
    run(command, manifests.iter().map(|manifest| format!("---\n{manifest}\n")).collect::<String>())
}

/// The differences of an answer, whose exit code must fit them.
#[track_caller]
pub fn differences(answer: &Outcome) -> Vec<Value> {
    let found = items(&answer.json()["differences"]).to_vec();
    assert_eq!(answer.code, i32::from(!found.is_empty()), "{}", answer.output);
    found
}

/// Each difference as `cause path`.
#[track_caller]
pub fn causes(answer: &Outcome) -> Vec<String> {
    let line = |found: &Value| format!("{} {}", text(&found["cause"]), text(&found["path"])).trim_end().to_owned();
    differences(answer).iter().map(line).collect()
}

/// Fails unless a note of this reason has these words.
#[track_caller]
pub fn assert_notes(answer: &Outcome, reason: &str, words: &str) {
    let is_it = |note: &Value| note["reason"] == reason && text(&note["message"]).contains(words);
    assert!(items(&answer.json()["notes"]).iter().any(is_it), "no {reason} note with {words:?}: {}", answer.output);
}
