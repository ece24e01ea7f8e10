//! HTTP/1.1 over TLS by hand: for any server name, for misbehaving on purpose, and for benchmarks.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    sync::Arc,
    time::Duration,
};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};

use crate::Outcome;

pub struct Connection(BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Connection {
    /// Completes a handshake with a server that `ca` vouches for under `name`.
    pub fn open(address: SocketAddr, ca: &str, name: &str) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(ca.as_bytes()).flatten());
        let config = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let mut tls = ClientConnection::new(Arc::new(config), name).map_err(io::Error::other)?;
        let mut socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        while tls.is_handshaking() {
            tls.complete_io(&mut socket)?;
        }
        Ok(Self(BufReader::new(StreamOwned::new(tls, socket))))
    }

    pub fn head(path: &str, length: usize) -> String {
        format!(
            "POST {path} HTTP/1.1\r\nHost: driftgate\r\nContent-Type: application/json\r\nContent-Length: {length}\r\n\r\n"
        )
    }

    pub fn post(&mut self, path: &str, body: &[u8]) -> io::Result<Outcome> {
        self.send(Self::head(path, body.len()).as_bytes())?;
        self.send(body)?;
        self.receive()
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)?;
        self.0.get_mut().flush()
    }

    /// One response.
    pub fn receive(&mut self) -> io::Result<Outcome> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            if self.0.read_line(&mut head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
        let mut output = String::new();
        self.0.by_ref().take(length).read_to_string(&mut output)?;
        let code = head.split(' ').nth(1).and_then(|code| code.parse().ok()).unwrap_or(-1);
        Ok(Outcome { ok: code == 200, code, output, remarks: head })
    }
}
