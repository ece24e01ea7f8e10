//! `audit` goes through a proxy exactly when kubectl does.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;
use testkit::*;

use super::kubeconfig::*;

/// Speaks HTTP CONNECT and SOCKS5, and connects every client to one API server.
struct Proxy {
    address: SocketAddr,
    /// How each client asked: `socks5`, or the head of its request.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    fn start(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind((loopback_address(), 0)).unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let requests = Arc::clone(&proxy.requests);
        let api_server = cluster.url().trim_start_matches("https://").to_owned();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let (Ok(request), Ok(server)) = (greet(&client), TcpStream::connect(&api_server)) {
                    requests.lock().unwrap().push(request);
                    pipe(client.try_clone().unwrap(), server.try_clone().unwrap());
                    pipe(server, client);
                }
            }
        });
        proxy
    }

    fn take_requests(&self) -> String {
        std::mem::take(&mut *self.requests.lock().unwrap()).concat()
    }
}

fn greet(mut client: &TcpStream) -> io::Result<String> {
    let mut buffer = [0; 512];
    client.peek(&mut buffer)?;
    if buffer[0] == 5 {
        // No authentication, and then success.
        for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
            let _length = client.read(&mut buffer)?;
            client.write_all(answer)?;
        }
        return Ok("socks5".to_owned());
    }
    let head = BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    Ok(head)
}

fn pipe(mut from: TcpStream, mut to: TcpStream) {
    thread::spawn(move || {
        let _ = to.set_nodelay(true);
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}

#[test]
fn uses_a_proxy_when_kubectl_would() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(&cluster);
    let http = format!("http://me:{SECRET}@{}", proxy.address);
    let socks = format!("socks5://{}", proxy.address);
    let bare = proxy.address.to_string();
    let login = pki::to_base64(format!("me:{SECRET}"));
    // A loopback address is never proxied. Written as one number it counts as a name, and resolves without DNS.
    let name = cluster.address().to_bits().to_string();
    let named = json!({"server": format!("https://{name}:26443"), "tls-server-name": cluster.address()});
    let write = |patch| {
        let config = kubeconfig(merged(&server(&cluster), patch), json!({"token": admin_token(&cluster)}));
        cluster.scratch.write("config", config.to_string())
    };
    let check = |expected: Option<&str>| {
        let requests = proxy.take_requests();
        assert!(expected.map_or(requests.is_empty(), |text| requests.contains(text)), "{expected:?}: {requests}");
    };
    for (patch, variables, expected) in [
        (json!({}), [("HTTPS_PROXY", &*http), ("NO_PROXY", "")], None),
        (named.clone(), [("HTTPS_PROXY", &http), ("NO_PROXY", "example.test, ,")], Some(&*login)),
        (named.clone(), [("https_proxy", &bare), ("NO_PROXY", "")], Some("CONNECT")),
        (named.clone(), [("HTTPS_PROXY", &socks), ("NO_PROXY", "")], Some("socks5")),
        (json!({"proxy-url": http}), [("HTTPS_PROXY", &socks), ("NO_PROXY", "*")], Some(&login)),
        (json!({"proxy-url": socks}), [("HTTPS_PROXY", &http), ("NO_PROXY", ",")], Some("socks5")),
    ] {
        let config = write(patch);
        audit_with(&config, &variables).succeeded();
        check(expected);
        run(cluster.client(tools::KUBECTL).env("KUBECONFIG", &config).envs(variables).args(["get", "secrets"]), "")
            .succeeded();
        check(expected);
    }
    // kubectl is not compared here, as Go would ask DNS for the number.
    audit_with(&write(named), &[("HTTPS_PROXY", &http), ("no_proxy", &format!("example.test,{name}:26443"))])
        .succeeded();
    check(None);
}
