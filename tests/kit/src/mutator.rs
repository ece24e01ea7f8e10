//! Somebody else's mutating webhook.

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

use crate::{
    Cluster, loopback_address, merged,
    objects::{annotated, config_map},
    pki::{self, Authority},
    register, wait_until,
};

/// The webhook applies the JSON patch that it finds in this annotation.
const PATCH: &str = "example.test/patch";

/// Starts the webhook. Its configuration's name sorts after the chart's, which is the order of the calls.
pub fn start(cluster: &Cluster) {
    let listener = TcpListener::bind((loopback_address(), 0)).expect("a TLS server");
    let address = listener.local_addr().expect("a TLS server");
    let authority = Authority::default();
    let pair = authority.issue(address.ip());
    let chain = vec![CertificateDer::from_pem_slice(pair.cert.as_bytes()).expect("a TLS server")];
    let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).expect("a TLS server");
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().expect("a TLS server").with_no_client_auth();
    let tls = Arc::new(builder.with_single_cert(chain, key).expect("a TLS server"));
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).expect("a TLS server"), socket);
            thread::spawn(|| answer(stream));
        }
    });
    register(
        cluster,
        "MutatingWebhookConfiguration",
        ["other", "patch.example.test"],
        &format!("https://{address}/"),
        &authority.pem(),
    );
    let probe = to_be_given(&config_map("default", "probe"), "/data/key", json!("mutated"));
    wait_until("the mutating webhook", || cluster.api.dry_run().create(&probe).json()["data"]["key"] == "mutated");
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

/// `object`, with the order to set the field at `path`.
pub fn to_be_given(object: &Value, path: &str, value: Value) -> Value {
    annotated(object, PATCH, &json!([{"op": "add", "path": path, "value": value}]).to_string())
}
