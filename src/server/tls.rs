//! The certificate being served. It can be replaced at any time, but only by one that works.

use std::{
    fs,
    io::Write,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::Context;
use arc_swap::ArcSwapOption;
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

#[derive(Default)]
pub struct Tls {
    current: ArcSwapOption<ServerConfig>,
}

impl Tls {
    pub fn acceptor(&self) -> Option<TlsAcceptor> {
        self.current.load_full().map(TlsAcceptor::from)
    }

    pub fn load(&self, cert: &Path, key: &Path) -> anyhow::Result<()> {
        let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect);
        let chain = chain.with_context(|| format!("cannot read {}", cert.display()))?;
        let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read {}", key.display()))?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        self.current.store(Some(Arc::new(config)));
        Ok(())
    }
}

/// A self-signed certificate for loopback under `certs/`, made once.
pub fn development_files() -> anyhow::Result<(PathBuf, PathBuf)> {
    let (cert, key) = (PathBuf::from("certs/dev.crt"), PathBuf::from("certs/dev.key"));
    if !(cert.exists() && key.exists()) {
        let made = rcgen::generate_simple_self_signed(["localhost", "127.0.0.1", "::1"].map(String::from))?;
        fs::create_dir_all("certs")?;
        let mut file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(&key)?;
        file.write_all(made.signing_key.serialize_pem().as_bytes())?;
        fs::write(&cert, made.cert.pem())?;
    }
    Ok((cert, key))
}
