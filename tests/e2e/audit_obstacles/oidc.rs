//! An `auth-provider` whose provider accepts each refresh token only once.

use std::{
    fs::{self, Permissions},
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::fs::{PermissionsExt, symlink},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use testkit::{pki::Authority, *};

use super::kubeconfig::*;

#[derive(Clone)]
struct Provider {
    url: String,
    ca: String,
    id_token: String,
    /// Only the refresh token with this number is valid.
    refreshes: Arc<AtomicUsize>,
}

fn refresh_token(number: usize) -> String {
    format!("{SECRET}-{number}")
}

impl Provider {
    /// It hands out a service account's token, which is a JWT that the API server accepts.
    fn start(cluster: &Cluster) -> Self {
        cluster.kubectl("create serviceaccount me").succeeded();
        cluster
            .kubectl("create clusterrolebinding me --clusterrole=cluster-admin --serviceaccount=default:me")
            .succeeded();
        let listener = TcpListener::bind((loopback_address(), 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let authority = Authority::default();
        let pair = authority.issue(address.ip());
        let chain = vec![CertificateDer::from_pem_slice(pair.cert.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(pair.key.as_bytes()).unwrap();
        let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(builder.with_single_cert(chain, key).unwrap());
        let provider = Self {
            url: format!("https://{address}/realm"),
            ca: authority.pem(),
            id_token: cluster.token("default", "me"),
            refreshes: Arc::default(),
        };
        let server = provider.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                server.serve(StreamOwned::new(ServerConnection::new(Arc::clone(&tls)).unwrap(), socket));
            }
        });
        provider
    }

    fn serve(&self, mut stream: impl Read + Write) {
        let mut reader = BufReader::new(&mut stream);
        let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<_> = lines.map(|line| line.to_lowercase()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut form = String::new();
        reader.take(length.unwrap_or(0)).read_to_string(&mut form).unwrap();
        let (code, body) = self.answer(head.first().map_or("", String::as_str), &form);
        let body = body.to_string();
        let headers = format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", body.len());
        let _ = write!(stream, "HTTP/1.1 {code} X\r\n{headers}\r\n\r\n{body}").and_then(|()| stream.flush());
    }

    /// The client is a public one: it has no secret, and must name itself in the form.
    fn answer(&self, request: &str, form: &str) -> (u16, Value) {
        let has = |field: &str| form.split('&').any(|found| found == field);
        if request.starts_with("get /realm/.well-known/openid-configuration ") {
            (200, json!({"token_endpoint": format!("{}/token", self.url)}))
        } else if !request.starts_with("post /realm/token ") || !has("client_id=kubernetes") {
            (401, json!({"error": "invalid_client"}))
        } else if has(&format!("refresh_token={}", refresh_token(self.refreshes.load(SeqCst)))) {
            let next = refresh_token(self.refreshes.fetch_add(1, SeqCst) + 1);
            (200, json!({"access_token": "unused", "id_token": self.id_token, "refresh_token": next}))
        } else {
            (400, json!({"error": "invalid_grant", "error_description": form}))
        }
    }

    /// A kubeconfig with a comment, and only the user.
    fn user_file(&self, id_token: Option<&str>, refresh_token: &str) -> String {
        let settings = json!({
            "idp-issuer-url": self.url, "idp-certificate-authority-data": pki::to_base64(&self.ca),
            "client-id": "kubernetes", "refresh-token": refresh_token,
        });
        let settings = merged(&settings, json!({"id-token": id_token}));
        format!(
            "# Mine.\nusers:\n- name: it\n  user:\n    auth-provider:\n      name: oidc\n      config: {settings}\n"
        )
    }
}

#[test]
fn refreshes_an_expired_token_and_saves_the_new_ones() {
    let cluster = Cluster::start();
    let provider = Provider::start(&cluster);
    let scratch = &cluster.scratch;
    let expired = format!("e30.{}.{SECRET}", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1}"#));
    let no_user = merged(&kubeconfig(server(&cluster), json!({})), json!({"users": null}));
    let before = provider.user_file(Some(&expired), &refresh_token(0));
    let file = scratch.write("user", &before);
    symlink(&file, scratch.path("link")).unwrap();
    let list = format!("{}:{}", scratch.write("cluster", no_user.to_string()), scratch.path("link"));
    let state = || (fs::read_to_string(&file).unwrap(), provider.refreshes.load(SeqCst));

    // The refresh token is not spent while its successor could not be saved.
    fs::set_permissions(&file, Permissions::from_mode(0o400)).unwrap();
    assert_eq!(audit_with(&list, &[]).failed_with("not a writable file").code, 2);
    fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
    let lock = scratch.write("link.lock", "");
    audit_with(&list, &[]).failed_with("link.lock exists");
    fs::remove_file(&lock).unwrap();
    assert_eq!(state(), (before, 0));

    for _ in 0..2 {
        audit_with(&list, &[]).succeeded();
        assert_eq!(state(), (provider.user_file(Some(&provider.id_token), &refresh_token(1)), 1));
    }
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(!fs::exists(&lock).unwrap());

    // With no id-token to replace, the file is written afresh. kubectl can still use it, and refresh from it.
    scratch.write("user", provider.user_file(None, &refresh_token(1)));
    audit_with(&list, &[]).succeeded();
    scratch.write("user", state().0.replace(&provider.id_token, &expired));
    run(cluster.client(tools::KUBECTL).env("KUBECONFIG", &list).args(["get", "secrets"]), "").succeeded();
    assert_eq!(state().1, 3);

    let spent = provider.user_file(Some(&expired), &refresh_token(0));
    scratch.write("user", &spent);
    assert_eq!(audit_with(&list, &[]).failed_with("(invalid_grant); log in again").code, 2);
    assert_eq!(state(), (spent, 3));
}
