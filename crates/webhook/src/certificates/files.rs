//! Certificates from files, which are read again for as long as the server runs.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Context;
use driftgate_telemetry::metrics::{ErrorKind, Metrics};

use super::Tls;

/// Polling survives the kubelet's swap of symbolic links, which file notifications miss.
pub const POLL: Duration = Duration::from_secs(2);

pub struct TlsFiles {
    pub cert_and_key: Option<(PathBuf, PathBuf)>,
    pub client_ca: Option<PathBuf>,
}

impl TlsFiles {
    /// Tries both parts, so that a broken one does not hold back the other.
    pub fn load(&self, tls: &Tls) -> anyhow::Result<()> {
        let client_ca = self.client_ca.iter().try_for_each(|path| {
            tls.set_client_ca(&read(path)?).with_context(|| format!("cannot use {}", path.display()))
        });
        let certificate = self.cert_and_key.iter().try_for_each(|(cert, key)| {
            tls.set_certificate(&read(cert)?, &read(key)?).with_context(|| unusable_pair(cert, key))
        });
        client_ca.and(certificate)
    }

    pub async fn follow(self, tls: &Tls, metrics: &Metrics) {
        let mut failures = Failures::default();
        loop {
            tokio::time::sleep(POLL).await;
            failures.report(self.load(tls), metrics);
        }
    }
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn unusable_pair(cert: &Path, key_or_ca: &Path) -> String {
    format!("cannot use {} with {}", cert.display(), key_or_ca.display())
}

/// Counts every failure to load, and logs each cause once in a row.
#[derive(Default)]
pub struct Failures {
    last_cause: Option<String>,
}

impl Failures {
    pub fn report(&mut self, outcome: anyhow::Result<()>, metrics: &Metrics) {
        let cause = outcome.err().map(|error| format!("{error:#}"));
        if cause.is_some() {
            metrics.error(ErrorKind::Certificate);
            if cause != self.last_cause {
                tracing::error!(cause, "keeping the last good certificate, if there was one");
            }
        }
        self.last_cause = cause;
    }
}

/// A self-signed certificate for loopback under `certs/`, made once.
pub fn development_files() -> anyhow::Result<(PathBuf, PathBuf)> {
    let (cert, key) = (PathBuf::from("certs/dev.crt"), PathBuf::from("certs/dev.key"));
    if !(cert.exists() && key.exists()) {
        let made = rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "::1"].map(String::from))?;
        let write = || {
            fs::create_dir_all("certs")?;
            let mut file = driftgate_platform::create_private(&key)?;
            file.write_all(made.signing_key.serialize_pem().as_bytes())?;
            fs::write(&cert, made.cert.pem())
        };
        write().context("cannot write a development certificate under certs/; give --tls-cert and --tls-key")?;
    }
    Ok((cert, key))
}
