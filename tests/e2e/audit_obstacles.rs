//! `driftgate audit` when the cluster does not make it easy.

mod kubeconfig;
mod notes;
mod oidc;
mod proxy;
mod stopping;

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::json;
use testkit::{objects::*, *};

use crate::{audit::*, env::*};

struct Seen {
    method: String,
    target: String,
    accept: String,
}

/// What the relay does in place of passing a request on.
#[derive(Clone, Copy, Debug)]
enum Fault {
    HangUp,
    Status(u16),
}

/// A plain-HTTP relay to the API server, which lets a test act just before each request. Returns a kubeconfig for it.
fn relay(cluster: &Cluster, before: impl Fn(&Seen) + Send + Sync + 'static) -> String {
    faulty_relay(cluster, move |seen| {
        before(seen);
        None
    })
}

fn faulty_relay(cluster: &Cluster, before: impl Fn(&Seen) -> Option<Fault> + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind((loopback_address(), 0)).unwrap();
    let direct = std::fs::read_to_string(&cluster.kubeconfig).unwrap();
    let kubeconfig = cluster.scratch.write(
        "relay.kubeconfig",
        direct.replace(cluster.url(), &format!("http://{}", listener.local_addr().unwrap())),
    );
    let (api, before) = (cluster.api.clone(), Arc::new(before));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (api, before) = (api.clone(), Arc::clone(&before));
            thread::spawn(move || forward(&stream, &api, &*before));
        }
    });
    kubeconfig
}

fn forward(mut stream: &TcpStream, api: &Api, before: &dyn Fn(&Seen) -> Option<Fault>) {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default().to_owned();
    let mut body = String::new();
    reader.take(header("content-length: ").parse().unwrap_or(0)).read_to_string(&mut body).unwrap();
    let Some([method, target, _]) =
        head.first().and_then(|line| <[&str; 3]>::try_from(line.split(' ').collect::<Vec<_>>()).ok())
    else {
        return;
    };
    let seen = Seen { method: method.to_owned(), target: target.to_owned(), accept: header("accept: ") };
    if let Some(fault) = before(&seen) {
        if let Fault::Status(code) = fault {
            let _ = write!(stream, "HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
        }
        return;
    }
    let answer =
        api.relay(method, target, &[("accept", &seen.accept), ("content-type", &header("content-type: "))], &body);
    let _ = write!(
        stream,
        "HTTP/1.1 {} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{}",
        answer.code,
        answer.output.len(),
        answer.output
    );
}

#[test]
fn pages_resumes_an_expired_list_and_spares_what_changed_meanwhile() {
    let cluster = Cluster::start_with(tools::API_SERVER, &["--etcd-compaction-interval=1s"]);
    let names: Vec<_> = (0..130).map(|index| format!("copy-{index:03}")).collect();
    let copy = |name: &str| labelled(&object("v1", "Secret", "default", name), ARGOCD_INSTANCE, "shop");
    for name in &names {
        cluster.api.user(OPERATOR).create(&copy(name)).succeeded();
    }
    let (api, pages) = (cluster.api.clone(), Arc::new(Mutex::new(Vec::new())));
    let recorded = Arc::clone(&pages);
    let kubeconfig = relay(&cluster, move |seen| {
        if seen.method == "PATCH" && seen.target.contains("005?") {
            api.patch(&copy("copy-005"), json!({"metadata": {"annotations": {"changed": "meanwhile"}}})).succeeded();
        }
        if seen.target.starts_with("/api/v1/secrets?") {
            let mut pages = recorded.lock().unwrap();
            if pages.len() == 1 {
                wait_until("the token to expire", || {
                    api.delete(&config_map("default", "churn"));
                    api.create(&config_map("default", "churn"));
                    api.relay("GET", &seen.target, &[], "").code == 410
                });
            }
            pages.push((seen.target.contains("continue="), seen.accept.contains("PartialObjectMetadataList")));
        }
    });

    let fixed = audit(&kubeconfig, &["--fix"]);
    assert_eq!(rows(&fixed, &["name"]), names);
    // The first page, the expired token, and the one that the server offered in its place.
    assert_eq!(*pages.lock().unwrap(), [(false, true), (true, true), (true, true)]);
    let failed: Vec<_> =
        rows(&fixed, &["name", "repair/cause"]).into_iter().filter(|row| !row.ends_with("null")).collect();
    assert_eq!((fixed.code, failed), (1, vec!["copy-005 it changed during the audit; run it again".to_owned()]));
    assert_eq!(rows(&audit(&cluster.kubeconfig, &["--fix"]).succeeded(), &["name"]), ["copy-005"]);
}

#[test]
fn names_a_forbidden_kind_and_a_dead_api_and_fails_on_an_unreachable_cluster() {
    let mut cluster = Cluster::start();
    let spec = json!({"group": "dead.test", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "absent"}});
    cluster
        .api
        .create(&merged(&object("apiregistration.k8s.io/v1", "APIService", "", "v1.dead.test"), json!({"spec": spec})))
        .succeeded();
    wait_until("the API to be known as dead", || {
        cluster.api.read("/apis").output.contains("dead.test") && cluster.api.read("/apis/dead.test/v1").code == 503
    });
    for object in [config_map("default", "seen"), object("v1", "Secret", "default", "hidden")] {
        cluster.api.user(OPERATOR).create(&labelled(&object, INSTANCE, "shop")).succeeded();
    }
    cluster.kubectl("create serviceaccount viewer").succeeded();
    let viewer = cluster.kubeconfig_for("viewer", &cluster.token("default", "viewer"), "default");
    assert_eq!(audit(&viewer, &[]).failed_with("no kind could be listed").failed_with("forbidden").code, 2);

    cluster.kubectl("create clusterrole viewer --verb=list --resource=configmaps").succeeded();
    cluster
        .kubectl("create clusterrolebinding viewer --clusterrole=viewer --serviceaccount=default:viewer")
        .succeeded();
    let found = wait_for("the permission", || Some(audit(&viewer, &["--fix"])).filter(|outcome| outcome.code == 1));
    assert_eq!(rows(&found, &["name", "repair/state"]), ["seen failed"]);
    assert!(notes(&found, "kind-not-listed").contains("secrets was not scanned: secrets is forbidden"), "{found:?}");
    assert!(notes(&found, "api-unavailable").starts_with("dead.test/v1 was not scanned"), "{found:?}");

    cluster.api_server.kill();
    assert_eq!(audit(&cluster.kubeconfig, &[]).failed_with("cannot reach the cluster: Connection refused").code, 2);
}
