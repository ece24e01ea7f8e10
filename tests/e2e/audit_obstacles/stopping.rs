//! An audit that loses its cluster or is interrupted.

use std::{
    fs::{self, File},
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use rustix::process::{Pid, Signal, kill_process};
use testkit::{objects::*, *};

use super::{Fault, Seen, faulty_relay, relay};
use crate::{audit::*, commands::driftgate, env::*};

/// ConfigMaps that `--fix` would strip.
fn add_copies(cluster: &Cluster, namespace: &str, count: usize) {
    for index in 0..count {
        let copy = labelled(&config_map(namespace, &format!("copy-{index:02}")), ARGOCD_INSTANCE, "shop");
        cluster.api.user(OPERATOR).create(&copy).succeeded();
    }
}

/// A relay that fails the first request that `is_last` picks, and every later one.
fn failing_from(cluster: &Cluster, fault: Fault, is_last: impl Fn(&Seen) -> bool + Send + Sync + 'static) -> String {
    let is_down = AtomicBool::new(false);
    faulty_relay(cluster, move |seen| {
        is_down.fetch_or(is_last(seen), SeqCst);
        is_down.load(SeqCst).then_some(fault)
    })
}

fn count(outcome: &Outcome, state: &str) -> usize {
    rows(outcome, &["repair/state"]).iter().filter(|found| *found == state).count()
}

fn stripped(cluster: &Cluster, namespace: &str) -> usize {
    let copies = cluster.api.list(&format!("/api/v1/namespaces/{namespace}/configmaps"));
    copies.iter().filter(|copy| copy["metadata"]["labels"].is_null()).count()
}

#[test]
fn a_cluster_that_is_lost_at_any_stage_fails_the_run() {
    let cluster = Cluster::start_with_watch_cache();
    for fault in [Fault::HangUp, Fault::Status(503), Fault::Status(401)] {
        for (target, message) in [
            ("/apis/batch/v1", "cannot reach the cluster"),
            ("/apis/argoproj.io/", "lost the cluster while reading Argo CD"),
            ("/apis/admissionregistration.k8s.io/v1/", "lost the cluster while listing webhook configurations"),
            ("/apis/batch/v1/jobs", "lost the cluster while listing"),
        ] {
            let kubeconfig = failing_from(&cluster, fault, move |seen| seen.target.starts_with(target));
            assert_eq!(audit(&kubeconfig, &[]).failed_with(message).code, 2, "{fault:?} at {target}");
        }
    }

    let kubeconfig = faulty_relay(&cluster, |seen| seen.target.contains("/secrets").then_some(Fault::Status(500)));
    let one_kind = audit(&kubeconfig, &[]).failed_with("the API server failed a request: secrets was not scanned");
    assert_eq!(one_kind.code, 2);
}

#[test]
fn what_was_found_and_changed_before_the_loss_is_printed() {
    let cluster = Cluster::start_with_watch_cache();
    add_copies(&cluster, "default", 60);
    let second_page = |seen: &Seen| seen.target.contains("/configmaps?") && seen.target.contains("continue=");
    let listed = audit(&failing_from(&cluster, Fault::HangUp, second_page), &["--fix", "-n", "default"]);
    assert_eq!((listed.code, count(&listed, "failed"), stripped(&cluster, "default")), (2, 50, 0));
    assert!(notes(&listed, "incomplete").contains("lost the cluster while listing"), "{listed:?}");

    let patches = AtomicUsize::new(0);
    let eleventh_patch = move |seen: &Seen| seen.method == "PATCH" && patches.fetch_add(1, SeqCst) == 10;
    let patched = audit(&failing_from(&cluster, Fault::HangUp, eleventh_patch), &["--fix"]);
    let patched = patched.failed_with("lost the cluster while patching");
    assert_eq!((patched.code, count(&patched, "done")), (2, stripped(&cluster, "default")));
    assert!(count(&patched, "done") >= 7 && (1..=4).contains(&count(&patched, "unknown")), "{patched:?}");

    let kubeconfig = failing_from(&cluster, Fault::HangUp, |seen| seen.method == "PATCH");
    let text = driftgate(&["audit", "--fix", "--kubeconfig", &kubeconfig]);
    text.failed_with("sent, but may not be done: strip").failed_with("The audit is incomplete. ");
}

/// Runs `--fix`, and sends `signals` while the second four patches are held. They go on only after a single signal.
fn interrupted(cluster: &Cluster, namespace: &str, signals: &[Signal]) -> Outcome {
    add_copies(cluster, cluster.namespace(namespace), 12);
    let patches = Arc::new(AtomicUsize::new(0));
    let is_released = Arc::new(AtomicBool::new(false));
    let kubeconfig = relay(cluster, {
        let patches = Arc::clone(&patches);
        let is_released = Arc::clone(&is_released);
        move |seen| {
            if seen.method == "PATCH" && patches.fetch_add(1, SeqCst) >= 4 {
                wait_until("the test to release a patch", || is_released.load(SeqCst));
            }
        }
    });
    let log = cluster.scratch.path("audit.log");
    let mut command = Command::new(BINARY);
    command.env_clear().args(["audit", "--fix", "--format=json", "-n", namespace, "--kubeconfig", &kubeconfig]);
    let child = command.stdout(Stdio::piped()).stderr(File::create(&log).unwrap()).spawn().unwrap();
    wait_until("four patches to be held", || patches.load(SeqCst) == 8);
    for &signal in signals {
        kill_process(Pid::from_child(&child), signal).unwrap();
        wait_until("the signal to be noticed", || fs::read_to_string(&log).unwrap().contains("Stopping"));
    }
    is_released.store(signals.len() == 1, SeqCst);
    let output = child.wait_with_output().unwrap();
    is_released.store(true, SeqCst);
    assert_eq!(patches.load(SeqCst), 8);
    Outcome {
        ok: output.status.success(),
        code: output.status.code().unwrap(),
        output: String::from_utf8(output.stdout).unwrap(),
        remarks: fs::read_to_string(&log).unwrap(),
    }
}

#[test]
fn an_interrupted_fix_says_what_became_of_each_patch() {
    let cluster = Cluster::start_with_watch_cache();
    let states = |outcome: &Outcome| ["done", "unknown", "failed"].map(|state| count(outcome, state));
    let patient = interrupted(&cluster, "patient", &[Signal::TERM]).failed_with("interrupted");
    assert_eq!((patient.code, states(&patient), stripped(&cluster, "patient")), (143, [8, 0, 4], 8));
    let hasty = interrupted(&cluster, "hasty", &[Signal::INT, Signal::INT]).failed_with("interrupted");
    assert_eq!((hasty.code, states(&hasty)), (130, [4, 4, 4]));
}
