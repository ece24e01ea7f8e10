//! Past a limit comes a clear refusal, and ordinary reviews are still answered. Speed is for the benchmark.

use std::{io::Read, net::TcpStream};

use serde_json::json;
use testkit::{objects::*, raw::Connection, *};

use crate::env::*;

const REVIEW: &[u8] = include_bytes!("../../examples/review.json");

scenarios!(accepts_deep_objects_broken_annotations_and_null_labels);

fn accepts_deep_objects_broken_annotations_and_null_labels(env: &Env) {
    let object = env.custom("Odd", json!({}), env.namespace("odd"));
    let named = |name: &str| merged(&object, json!({"metadata": {"name": name}}));
    let deep = merged(&named("deep"), json!({"spec": (0..200).fold(json!(1), |inner, _| json!({"level": [inner]}))}));
    let mut null_labels = named("null-labels");
    null_labels["metadata"]["labels"] = json!(null);
    for manifest in [as_applied(&deep), annotated(&named("broken"), LAST_APPLIED, "{not json"), null_labels] {
        for writer in [env.api.manager("helm"), env.argocd(), env.operator()] {
            writer.dry_run().create(&manifest).admitted();
        }
    }
    // Depth hides nothing from the rules.
    env.api.manager("helm").create(&as_applied(&with_status(&deep, json!({"a": 1})))).denied_by("status-in-manifest");
}

#[test]
fn nulls_and_any_depth_are_understood() {
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let object = json!({"apiVersion": "v1", "kind": "Secret", "data": "DEEP", "metadata": {
        "name": "a", "namespace": "b", "labels": null, "annotations": {"x": null}, "ownerReferences": null, "managedFields": null,
    }});
    let body = review(&object, OPERATOR, "")
        .to_string()
        .replace("\"DEEP\"", &("[".repeat(1_000_000) + &"]".repeat(1_000_000)));
    assert_eq!(driftgate.post("/mutate", body).json()["response"], json!({"uid": "test-uid", "allowed": true}));
    assert_eq!(driftgate.metrics().sum("driftgate_errors_total", &[]), 0.0);
}

#[test]
fn slow_and_silent_clients_are_cut_off() {
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let mut silent = TcpStream::connect(driftgate.address).unwrap();
    let [mut idle, mut in_headers, mut in_body, mut long_headers] = [(); 4].map(|()| driftgate.connect());
    idle.post("/mutate", REVIEW).unwrap().succeeded();
    in_headers.post("/mutate", REVIEW).unwrap().succeeded();
    in_headers.send(b"POST /mutate HTTP/1.1\r\nHost: dri").unwrap();
    in_body.send((Connection::head("/mutate", 100) + "{").as_bytes()).unwrap();
    long_headers.send(format!("POST /mutate HTTP/1.1\r\nPadding: {}", "x".repeat(32 << 10)).as_bytes()).unwrap();

    assert_eq!(long_headers.receive().unwrap().code, 431);
    assert_eq!(in_body.receive().unwrap().failed_with("did not arrive within 5 s").code, 408);
    assert_eq!(in_headers.receive().unwrap_err().kind(), std::io::ErrorKind::UnexpectedEof);
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    // A connection that merely waits between calls, as the API server's do, has outlasted them all.
    idle.post("/mutate", REVIEW).unwrap().succeeded();
}

#[test]
fn large_bodies_are_shed_while_ordinary_reviews_go_on() {
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let mut large = REVIEW.to_vec();
    large.resize(8 << 20, b' ');
    // Each holds back its last byte, so that all are in flight at once.
    let mut senders: Vec<_> = (0..10).map(|_| driftgate.connect()).collect();
    for sender in &mut senders {
        sender.send(Connection::head("/mutate", large.len()).as_bytes()).unwrap();
        sender.send(&large[..large.len() - 1]).unwrap();
    }
    driftgate.post("/mutate", REVIEW).succeeded();
    driftgate.post("/mutate", &large[..900_000]).succeeded();
    let answers = senders.iter_mut().filter_map(|sender| sender.send(b" ").and_then(|()| sender.receive()).ok());
    let shed: Vec<_> = answers.filter(|answer| answer.code == 503).collect();
    assert!(!shed.is_empty() && shed.iter().all(|answer| answer.output.contains("too many large reviews")));
    // The budget has come back.
    driftgate.post("/mutate", &large).succeeded();
}

#[test]
fn a_body_of_undeclared_length_has_the_same_limit() {
    let driftgate = Driftgate::start(BINARY, "", &[]);
    for (length, code) in [(1000, 200), (8 << 20, 200), ((8 << 20) + 1, 413)] {
        let (mut body, mut connection) = (REVIEW.to_vec(), driftgate.connect());
        body.resize(length, b' ');
        let head =
            format!("POST /mutate HTTP/1.1\r\nHost: driftgate\r\nTransfer-Encoding: chunked\r\n\r\n{length:x}\r\n");
        connection.send(&[head.as_bytes(), &body, b"\r\n0\r\n\r\n"].concat()).unwrap();
        assert_eq!(connection.receive().unwrap().code, code);
    }
}

#[test]
fn connections_past_the_limit_are_closed_and_open_ones_still_served() {
    allow_many_connections();
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let mut open = driftgate.connect();
    let silent: Vec<_> = (0..2100).map(|_| TcpStream::connect(driftgate.address).unwrap()).collect();
    wait_until("refusals", || driftgate.metrics().sum("driftgate_errors_total", &[("reason", "overloaded")]) > 0.0);
    open.post("/mutate", REVIEW).unwrap().succeeded();
    drop(silent);
    wait_until("room", || driftgate.post("/mutate", REVIEW).ok);
}
