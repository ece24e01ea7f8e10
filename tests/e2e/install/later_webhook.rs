//! What only `/validate` can catch: a fault that another mutating webhook brings in after `/mutate` has answered.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::Arc,
    thread,
};

use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use testkit::{objects::*, pki::Authority, *};

use crate::env::*;

/// The later webhook applies the JSON patch that it finds in this annotation.
const PATCH: &str = "example.test/patch";

/// Starts the webhook. Its configuration's name sorts after the chart's, which is the order of the calls.
fn start_later_webhook(cluster: &Cluster) {
    let listener = TcpListener::bind((loopback_address(), 0)).unwrap();
    let address = listener.local_addr().unwrap();
    let authority = Authority::default();
    let pair = authority.issue(address.ip());
    let chain = vec![CertificateDer::from_pem_slice(pair.cert.as_bytes()).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).unwrap();
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = Arc::new(builder.with_single_cert(chain, key).unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), socket);
            thread::spawn(|| answer(stream));
        }
    });
    register(cluster, "MutatingWebhookConfiguration", &format!("https://{address}/"), &authority.pem());
    let probe = to_be_marked(&config_map("default", "probe"));
    wait_until("the later webhook", || {
        cluster.api.dry_run().create(&probe).json()["metadata"]["labels"][ARGOCD_INSTANCE] == "shop"
    });
}

fn answer(mut stream: impl Read + Write) -> Option<()> {
    let mut reader = BufReader::new(&mut stream);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?;
    let review: Value = serde_json::from_reader(reader.take(length)).ok()?;
    let mut response = json!({"uid": review["request"]["uid"], "allowed": true});
    if let Some(patch) = review["request"]["object"]["metadata"]["annotations"][PATCH].as_str() {
        response = merged(&response, json!({"patchType": "JSONPatch", "patch": pki::to_base64(patch)}));
    }
    let body = merged(&review, json!({"request": null, "response": response})).to_string();
    let headers = format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", body.len());
    write!(stream, "HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}").and_then(|()| stream.flush()).ok()
}

fn to_be_given(object: &Value, path: &str, value: Value) -> Value {
    annotated(object, PATCH, &json!([{"op": "add", "path": path, "value": value}]).to_string())
}

fn to_be_marked(object: &Value) -> Value {
    to_be_given(object, "/metadata/labels", json!({ARGOCD_INSTANCE: "shop"}))
}

#[test]
fn rejects_what_a_later_webhook_brings_in() {
    let cluster = Cluster::start();
    let release = Release::install(&cluster, tools::HELM_4, json!({}));
    let pod = release.start_serving(&cluster, BINARY);
    start_later_webhook(&cluster);
    let denials = |pod: &Driftgate| {
        pod.metrics().sum("driftgate_reviews_total", &[("endpoint", "validate"), ("decision", "denied")])
    };

    let clean = crd("example.test/v1", "Widget", "Namespaced", json!({}));
    let declared = with_status(&clean, json!({"acceptedNames": {"kind": "Gadget"}}));
    let kubectl = cluster.api.manager("kubectl-client-side-apply");
    kubectl.create(&as_applied(&clean)).admitted();
    let update = to_be_given(&clean, "/metadata/annotations", json!({LAST_APPLIED: declared.to_string()}));
    kubectl.patch(&clean, update).denied_by("status-in-manifest");
    assert!(denials(&pod) > 0.0);

    // A rule that is set to deny widens the registration to what that rule judges.
    drop(pod);
    Release::upgrade(&cluster, tools::HELM_4, json!({"rules": {"copied-tracking": {"action": "deny"}}})).succeeded();
    let pod = release.start_serving(&cluster, BINARY);
    let operator = cluster.api.user(OPERATOR);
    operator.create(&config_map("default", "clean")).admitted();
    operator.create(&to_be_marked(&config_map("default", "marked"))).denied_by("copied-tracking");
    assert!(denials(&pod) > 0.0);
}
