//! The server alone, with no cluster.

use std::process::Command;

use serde_json::json;
use testkit::*;

use crate::env::*;

#[test]
fn serves_the_readmes_example_with_a_development_certificate() {
    let (folder, admin) = (Scratch::default(), format!("{}:28080", loopback_address()));
    let mut command = Command::new(BINARY);
    command.env_clear().current_dir(folder.root()).args(["serve", "--listen=127.0.0.1:0", "--admin-listen", &admin]);
    let mut server = Process::spawn(&mut command, folder.path("log"));
    server.wait_until("readiness", || http::get(&format!("http://{admin}/readyz")).ok);

    let log = wait_for("its assumption", || Some(server.log()).filter(|log| log.contains("assuming label tracking")));
    let started = &documents(log.lines().find(|line| line.contains("\"serving\"")).unwrap())[0];
    let client = http::Client::new(Some(&std::fs::read_to_string(folder.path("certs/dev.crt")).unwrap()), None);
    let url = format!("https://{}/mutate", text(&started["listen"]));
    let answer = client.send("POST", &url, &[], include_bytes!("../../examples/review.json")).succeeded().json();
    assert!(text(&answer["response"]["status"]["message"]).starts_with("status-in-manifest: "), "{answer}");

    server.terminate();
    assert!(server.wait().success());
}

#[test]
fn answers_reviews_up_to_the_limit_and_refuses_the_rest_clearly() {
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let mut body = review(&objects::config_map("shop", "big"), "dev", "helm").to_string().into_bytes();
    body.resize(8 << 20, b' ');
    assert_eq!(
        driftgate.post("/validate", &body).succeeded().json()["response"],
        json!({"uid": "test-uid", "allowed": true})
    );

    body.push(b' ');
    assert_eq!(driftgate.post("/mutate", &body).failed_with("larger than 8 MiB").code, 413);
    assert_eq!(driftgate.post("/mutate", "{}").failed_with("not an AdmissionReview").code, 400);
    assert_eq!(driftgate.post("/mutate", "kind: x").failed_with("not JSON").code, 400);
    assert_eq!(driftgate.post("/other", "{}").code, 404);

    let metrics = driftgate.metrics();
    assert_eq!(metrics.sum("driftgate_errors_total", &[("reason", "too_large")]), 1.0);
    assert_eq!(metrics.sum("driftgate_errors_total", &[("reason", "bad_request")]), 2.0);
    assert_eq!(metrics.sum("driftgate_review_duration_seconds_bucket", &[("le", "+Inf")]), 1.0);
    assert_eq!(metrics.sum("driftgate_build_info", &[("version", env!("CARGO_PKG_VERSION"))]), 1.0);
    assert!(metrics.sum("process_resident_memory_bytes", &[]) > 0.0);
}
