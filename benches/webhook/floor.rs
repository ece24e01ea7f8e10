//! The floor: a server on the same TLS and HTTP libraries that reads a body and allows it.
//! It is this program, started with driftgate's own arguments.

use std::{convert::Infallible, path::Path, sync::Arc};

use http_body_util::{BodyExt, Full};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
};

const ALLOWED: &str = r#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"00000000-0000-0000-0000-000000000000","allowed":true}}"#;

fn flag(name: &str) -> String {
    std::env::args().skip_while(|argument| argument != name).nth(1).expect("a flag")
}

#[tokio::main]
pub async fn serve() {
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("protocol versions")
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(flag("--tls-cert")).expect("a certificate")],
            PrivateKeyDer::from_pem_file(flag("--tls-key")).expect("a key"),
        );
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.expect("a matching key")));
    let listener = TcpListener::bind(flag("--listen")).await.expect("a free port");
    let admin = TcpListener::bind(flag("--admin-listen")).await.expect("a free port");
    loop {
        tokio::select! {
            Ok((stream, _)) = admin.accept() => drop(tokio::spawn(connection(stream))),
            Ok((stream, _)) = listener.accept() => {
                stream.set_nodelay(true).expect("a TCP socket");
                let handshake = acceptor.accept(stream);
                tokio::spawn(async { connection(handshake.await.ok()?).await });
            }
        }
    }
}

async fn connection(stream: impl AsyncRead + AsyncWrite + Unpin) -> Option<()> {
    http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer)).await.ok()
}

async fn answer(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
    let records = request.uri().path() == "/record";
    let body = request.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    Ok(Response::new(Full::new(if records { record(&body) } else { Bytes::from_static(ALLOWED.as_bytes()) })))
}

/// Keeps the latest review of each object beside the certificate, and gives a real API server a real answer.
fn record(body: &[u8]) -> Bytes {
    let review: Value = serde_json::from_slice(body).expect("a review");
    let name = testkit::text(&review["request"]["name"]).replace('/', "_");
    std::fs::write(Path::new(&flag("--tls-cert")).with_file_name(format!("{name}.review")), body)
        .expect("a writable folder");
    let response = json!({"uid": review["request"]["uid"], "allowed": true});
    json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}).to_string().into()
}
