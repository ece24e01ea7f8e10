//! The server's own output cannot harm it.

use std::process::{Command, Stdio};

use testkit::{objects::*, *};

use crate::env::*;

#[test]
fn a_log_that_nobody_reads_stops_nothing() {
    let folder = Scratch::default();
    let pipe = folder.path("pipe");
    run(Command::new("mkfifo").arg(&pipe).stdin(Stdio::null()), "").succeeded();
    // Opened for reading and writing, the pipe takes data until it is full, and is never read.
    let script = folder.write("serve", format!("#!/bin/sh\nexec '{BINARY}' \"$@\" 2<>'{pipe}'\n"));
    run(Command::new("chmod").args(["+x", &script]), "").succeeded();
    let mut pod = Driftgate::start(&script, "", &[]);

    let mut connection = pod.connect();
    let body = review(&faulty("shop", &"long".repeat(60)), "dev", "helm").to_string();
    for _ in 0..2000 {
        connection.post("/mutate", body.as_bytes()).unwrap().succeeded();
    }
    assert!(pod.admin("/healthz").ok && pod.metrics().sum("driftgate_log_lines_dropped_total", &[]) > 0.0);
    drop(connection);
    pod.process.terminate();
    assert!(pod.process.wait().success());
}

#[test]
fn a_control_character_in_a_kind_reaches_no_metric_label() {
    let pod = Driftgate::start(BINARY, "", &[]);
    let copy = labelled(&object("example.test/v1", "Odd\u{1b}\r", "shop", "web"), ARGOCD_INSTANCE, "shop");
    pod.post("/mutate", review(&copy, OPERATOR, "").to_string()).succeeded();
    let metrics = pod.metrics();
    assert_eq!(metrics.sum("driftgate_findings_total", &[("kind", "other")]), 1.0);
    assert!(!metrics.0.contains("Odd"));
}
