//! Certificates in every mode, while writes go on.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use serde_json::{Value, json};
use testkit::{
    objects::*,
    pki::{Authority, Pair, from_base64, to_base64},
    *,
};

use crate::env::*;

const REVIEW: &str = include_str!("../../examples/review.json");

fn secret() -> Value {
    object("v1", "Secret", Release::NAME, "driftgate-tls")
}

fn stored(cluster: &Cluster, key: &str) -> String {
    cluster.api.find(&secret()).map(|secret| from_base64(text(&secret["data"][key]))).unwrap_or_default()
}

fn certificates_served(pod: &Driftgate) -> usize {
    pod.process.log().matches("serving a new certificate").count()
}

fn days_left(pod: &Driftgate) -> i64 {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    ((pod.metrics().sum("driftgate_certificate_expiry_timestamp_seconds", &[]) - now) / 86400.0).round() as i64
}

/// Runs `disturb` while an applier writes without pause. Every write must succeed. The API server's open
/// connections would hide a bad certificate, so each of `pods` must also pass new handshakes under the `caBundle`.
fn while_writing(cluster: &Cluster, pods: &[Driftgate], disturb: impl FnOnce()) {
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                while !stop.load(Relaxed) {
                    cluster
                        .api
                        .manager("helm")
                        .dry_run()
                        .create(&as_applied(&config_map("default", "steady")))
                        .admitted();
                    thread::sleep(std::time::Duration::from_millis(20));
                }
            });
        }
        scope.spawn(|| {
            while !stop.load(Relaxed) {
                for pod in pods {
                    Release::ca_bundles(cluster)
                        .iter()
                        .for_each(|ca| drop(raw::Connection::open(pod.address, ca, Release::DNS_NAME).unwrap()));
                }
                thread::sleep(std::time::Duration::from_millis(50));
            }
        });
        let _stop = Stop(&stop);
        disturb();
    });
}

#[test]
fn replicas_agree_on_one_ca_and_renew_without_a_failed_write() {
    let cluster = Cluster::start_with_watch_cache();
    let release = Release::install(&cluster, tools::HELM_4, json!({"failurePolicy": "Fail"}));
    let mut pods = [release.start_pod(&cluster, BINARY), release.start_pod(&cluster, BINARY)];
    pods.iter_mut().for_each(|pod| release.wait_until_routed(pod));
    wait_until("answers", || Release::is_reached(&cluster));
    let first_ca = stored(&cluster, "ca.crt");
    assert_eq!(first_ca.matches("BEGIN CERTIFICATE").count(), 1);
    assert_eq!(Release::ca_bundles(&cluster), [first_ca.as_str(); 4]);
    wait_until("both logs", || pods.iter().all(|pod| certificates_served(pod) > 0));
    assert_eq!(pods.each_ref().map(certificates_served), [1, 1]);
    assert_eq!(pods.each_ref().map(days_left), [90, 90]);

    let renews = |pods: &[Driftgate; 2], disturb: &dyn Fn()| {
        let before = pods.each_ref().map(certificates_served);
        disturb();
        wait_until("both replicas to serve anew", || {
            pods.iter().zip(before).all(|(pod, count)| certificates_served(pod) > count)
        });
        assert_eq!(Release::ca_bundles(&cluster), [stored(&cluster, "ca.crt").as_str(); 4]);
        assert_eq!(pods.each_ref().map(days_left), [90, 90]);
    };
    let store = |ca_days, leaf_days| {
        let key = pki::key().serialize_pem();
        let (ca, leaf) = (
            pki::authority_ending_in(ca_days, &key, "stored"),
            pki::leaf_ending_in(leaf_days, &key, "stored", Release::DNS_NAME),
        );
        let bundle = ca.clone() + &stored(&cluster, "ca.crt");
        let data = json!({"ca.crt": to_base64(bundle), "ca.key": to_base64(key), "tls.crt": to_base64(leaf.cert), "tls.key": to_base64(leaf.key)});
        cluster.api.patch(&secret(), json!({"data": data})).succeeded();
        ca
    };
    while_writing(&cluster, &pods, || {
        // A leaf in its last third: the stored CA is kept.
        renews(&pods, &|| {
            let ca = store(1000, 10);
            wait_until("a new leaf", || Release::ca_bundles(&cluster)[3].starts_with(&ca));
        });
        // A CA in its last third: a new one comes first, and the old ones stay trusted.
        renews(&pods, &|| {
            let ca = store(100, 80);
            wait_until("a new CA", || Release::ca_bundles(&cluster)[3].find(&ca).is_some_and(|at| at > 0));
        });
        renews(&pods, &|| drop(cluster.api.delete(&secret()).succeeded()));
        renews(&pods, &|| {
            drop(cluster.api.patch(&secret(), json!({"data": {"ca.key": "/w==", "tls.crt": ""}})).succeeded())
        });
    });
}

#[test]
fn a_graceful_restart_fails_no_write_and_reviews_outlive_the_api_server() {
    let mut cluster = Cluster::start_with_watch_cache();
    let release = Release::install(&cluster, tools::HELM_3, json!({"failurePolicy": "Fail"}));
    let mut old = release.start_serving(&cluster, BINARY);
    let data = cluster.api.get(&secret())["data"].clone();
    let mut new = release.start_pod(&cluster, BINARY);
    release.wait_until_routed(&mut new);
    while_writing(&cluster, &[], || {
        wait_until("traffic", || old.metrics().sum("driftgate_reviews_total", &[]) > 20.0);
        old.process.terminate();
        wait_until("unreadiness", || old.admin("/readyz").code == 503);
        assert!(old.process.wait().success());
        wait_until("traffic", || new.metrics().sum("driftgate_reviews_total", &[]) > 20.0);
    });

    // Neither a new replica nor an upgrade touches what is stored.
    Release::upgrade(&cluster, tools::HELM_3, json!({"replicaCount": 3})).succeeded();
    assert_eq!(cluster.api.get(&secret())["data"], data);
    let ca = stored(&cluster, "ca.crt");
    assert_eq!(Release::ca_bundles(&cluster), [ca.as_str(); 4]);

    cluster.api_server.kill();
    wait_until("the watch to fail", || new.metrics().sum("driftgate_watch_synced", &[("watch", "crds")]) == 0.0);
    new.admin("/readyz").succeeded();
    let answer =
        raw::Connection::open(new.address, &ca, Release::DNS_NAME).unwrap().post("/mutate", REVIEW.as_bytes()).unwrap();
    assert_eq!(answer.json()["response"]["allowed"], false);
}

#[test]
fn the_users_own_secret_is_followed_and_a_broken_one_is_not() {
    let cluster = Cluster::start_with_watch_cache();
    let (key, own) = (pki::key().serialize_pem(), object("v1", "Secret", cluster.namespace(Release::NAME), "own"));
    let store = |pair: Pair| {
        let secret = merged(&own, json!({"data": {"tls.crt": to_base64(pair.cert), "tls.key": to_base64(pair.key)}}));
        cluster.api.manager("test").apply(&secret).succeeded();
    };
    let leaf = |days| pki::leaf_ending_in(days, &key, "own", Release::DNS_NAME);
    store(leaf(10));
    let ca = pki::authority_ending_in(100, &key, "own");
    let values = json!({"failurePolicy": "Fail", "certificates": {"mode": "existingSecret", "existingSecret": {"name": "own", "caBundle": ca}}});
    let release = Release::install(&cluster, tools::HELM_4, values);
    let pod = release.start_serving(&cluster, BINARY);
    assert_eq!(days_left(&pod), 10);

    store(leaf(50));
    Release::remount(&cluster, &pod);
    wait_until("the new certificate", || days_left(&pod) == 50);
    for (broken, cause) in [
        (Pair { key: leaf(70).key, ..leaf(70) }, "KeyMismatch"),
        (Pair { cert: "junk".into(), ..leaf(70) }, "no certificate"),
        (leaf(0), "expired"),
    ] {
        store(broken);
        Release::remount(&cluster, &pod);
        wait_until(cause, || pod.process.log().contains(cause));
        assert_eq!(days_left(&pod), 50);
        raw::Connection::open(pod.address, &ca, Release::DNS_NAME)
            .unwrap()
            .post("/mutate", REVIEW.as_bytes())
            .unwrap()
            .succeeded();
    }
    assert!(pod.metrics().sum("driftgate_errors_total", &[("reason", "certificate")]) >= 3.0);
}

#[test]
fn a_client_ca_keeps_other_clients_out() {
    let (folder, trusted) = (Scratch::default(), Authority::default());
    let driftgate = Driftgate::start(BINARY, "", &["--tls-client-ca", &folder.write("ca.crt", trusted.pem())]);
    let url = format!("https://{}/mutate", driftgate.address);
    let post = |identity: Option<Pair>| {
        http::Client::new(Some(&driftgate.ca), identity.as_ref()).send("POST", &url, &[], REVIEW.as_bytes())
    };
    post(Some(trusted.issue("kube-apiserver"))).succeeded();
    assert!(!post(None).ok && !post(Some(Authority::default().issue("kube-apiserver"))).ok);
    wait_until("both to be counted", || {
        driftgate.metrics().sum("driftgate_errors_total", &[("reason", "tls_handshake")]) == 2.0
    });
}
