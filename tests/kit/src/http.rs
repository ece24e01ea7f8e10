//! A blocking HTTP client that reports every status as an [`Outcome`].

use std::{sync::Arc, time::Duration};

use serde_json::Value;
use ureq::{
    Agent,
    http::Request,
    tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig},
};

use crate::{Outcome, pki::Pair};

#[derive(Clone)]
pub struct Client(Agent);

impl Client {
    /// Trusts only `ca`, if any, and presents `identity`, if any.
    pub fn new(ca: Option<&str>, identity: Option<&Pair>) -> Self {
        let certificate = |pem: &str| Certificate::from_pem(pem.as_bytes()).expect("a certificate");
        let identity = identity.map(|pair| {
            ClientCert::new_with_certs(
                &[certificate(&pair.cert)],
                PrivateKey::from_pem(pair.key.as_bytes()).expect("a key"),
            )
        });
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .root_certs(RootCerts::new_with_certs(ca.map(certificate).as_slice()))
            .client_cert(identity);
        let config = Agent::config_builder().tls_config(tls.build()).http_status_as_error(false).proxy(None);
        Self(config.timeout_global(Some(Duration::from_secs(60))).build().into())
    }

    pub fn send(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Outcome {
        let request = headers
            .iter()
            .fold(Request::builder().method(method).uri(url), |request, (name, value)| request.header(*name, *value));
        let mut response = match self.0.run(request.body(body).expect("a valid request")) {
            Ok(response) => response,
            Err(error) => return Outcome { ok: false, code: -1, output: String::new(), remarks: error.to_string() },
        };
        let mut remarks = String::new();
        for warning in response.headers().get_all("warning") {
            let warning = String::from_utf8_lossy(warning.as_bytes());
            remarks += &format!("Warning: {}\n", warning.trim_start_matches("299 - ").trim_matches('"'));
        }
        let output = response.body_mut().with_config().limit(u64::MAX).read_to_string().unwrap_or_default();
        let ok = response.status().is_success();
        if !ok && let Ok(status) = serde_json::from_str::<Value>(&output) {
            remarks += crate::text(&status["message"]);
        }
        Outcome { ok, code: response.status().as_u16().into(), output, remarks }
    }
}

/// A GET over plain HTTP.
pub fn get(url: &str) -> Outcome {
    Client::new(None, None).send("GET", url, &[], b"")
}
