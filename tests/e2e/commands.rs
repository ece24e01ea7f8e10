//! The command line.

use std::process::Command;

use testkit::*;

use crate::env::BINARY;

pub fn driftgate(arguments: &[&str]) -> Outcome {
    run(Command::new(BINARY).env_clear().args(arguments), "")
}

#[test]
fn an_unknown_rule_is_named_beside_the_known_ones() {
    driftgate(&["explain", "copied"]).failed_with("'copied'").failed_with("status-in-manifest");
}

#[test]
fn bad_files_stop_start_up_with_the_cause() {
    let folder = Scratch::default();
    let config = folder.write("config.yaml", "\u{feff}rules:\r\n  copied-tracking:\r\n    action: strip\r\n");
    let failed = driftgate(&["serve", "--config", &config]).failed_with("rules.copied-tracking.action");
    assert_eq!(failed.failed_with("line 3").failed_with("deny, fix, warn").code, 2);

    let absent = folder.path("absent");
    let serve =
        |flags: &[&str]| driftgate(&[&["serve", "--listen=127.0.0.1:0", "--admin-listen=127.0.0.1:0"], flags].concat());
    serve(&["--config", &absent]).failed_with(&absent);
    serve(&["--kubeconfig", &absent]).failed_with(&absent);
    serve(&["--tls-cert", &absent, "--tls-key", &absent]).failed_with(&absent);
}
