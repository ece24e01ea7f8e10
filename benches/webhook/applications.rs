//! What it costs to follow Argo CD's Applications, as their number grows.

use std::{thread, time::Duration};

use serde_json::{Value, json};
use testkit::{measure::*, objects::*, *};

use crate::binaries;

const COUNTS: [usize; 2] = [100, 5000];
const TURNS: usize = 7;
const CHANGES_IN_A_TURN: usize = 40;
const WRITERS: usize = 8;
/// A server that uses less than a millisecond of CPU in this time has caught up with its watch.
const QUIET_TIME: Duration = Duration::from_millis(300);

pub fn compare() {
    let cluster = Cluster::start_with_watch_cache();
    argocd_crds().iter().for_each(|crd| cluster.define(crd));
    cluster.namespace("argocd");
    println!("\nOne status has {:.1} kB.\n", status(0, 0).to_string().len() as f64 / 1000.0);
    println!(
        "| Applications | Server | CPU per change | Per new app | Memory after listing | After the changes | Peak |"
    );
    println!("| --- | --- | --- | --- | --- | --- | --- |");
    let mut created = 0;
    for count in COUNTS {
        create(&cluster, created..count);
        created = count + TURNS * CHANGES_IN_A_TURN;
        measure(&cluster, count);
    }
}

fn create(cluster: &Cluster, indexes: std::ops::Range<usize>) {
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            let own = indexes.clone().skip(writer).step_by(WRITERS);
            let api = &cluster.api;
            scope.spawn(move || {
                for index in own {
                    api.create(&with_status(&as_applied(&app(index)), status(index, 0))).succeeded();
                }
            });
        }
    });
}

/// Starts each server afresh. All of them watch the same changes.
fn measure(cluster: &Cluster, count: usize) {
    let binaries = binaries();
    let servers: Vec<_> = binaries.iter().map(|(_, binary)| start(cluster, binary)).collect();
    let listed: Vec<_> = servers.iter().map(|server| resident_mib(server.process.id())).collect();
    let per_change = cpu_per_write(&servers, |change| {
        let index = change * 37 % count;
        cluster.api.patch(&app(index), json!({"status": status(index, count + change)})).succeeded();
    });
    let per_app = cpu_per_write(&servers, |number| create(cluster, count + number..count + number + 1));
    for (index, server) in servers.iter().enumerate() {
        assert!(is_synced(server), "{} lost its watch", binaries[index].0);
        println!(
            "| {count} | {} | {} µs | {} µs | {:.1} MiB | {:.1} MiB | {:.1} MiB |",
            binaries[index].0,
            per_change[index].as_micros(),
            per_app[index].as_micros(),
            listed[index],
            resident_mib(server.process.id()),
            peak_resident_mib(server.process.id()),
        );
    }
}

/// For each server, the median of the turns.
fn cpu_per_write(servers: &[Driftgate], write: impl Fn(usize)) -> Vec<Duration> {
    let mut readings = vec![Vec::new(); servers.len()];
    for turn in 0..TURNS {
        let before: Vec<_> = servers.iter().map(cpu_time_once_quiet).collect();
        (turn * CHANGES_IN_A_TURN..(turn + 1) * CHANGES_IN_A_TURN).for_each(&write);
        for ((server, readings), before) in servers.iter().zip(&mut readings).zip(before) {
            readings.push((cpu_time_once_quiet(server) - before) / CHANGES_IN_A_TURN as u32);
        }
    }
    readings.iter().map(|readings| percentile(readings, 0.5)).collect()
}

fn start(cluster: &Cluster, binary: &std::path::Path) -> Driftgate {
    let server = Driftgate::start(binary, "", &["--kubeconfig", &cluster.kubeconfig]);
    wait_until("the list of Applications", || is_synced(&server));
    server
}

fn is_synced(server: &Driftgate) -> bool {
    server.metrics().sum("driftgate_watch_synced", &[("watch", "argocd-applications")]) > 0.0
}

fn cpu_time_once_quiet(server: &Driftgate) -> Duration {
    loop {
        let before = cpu_time(server.process.id());
        thread::sleep(QUIET_TIME);
        let after = cpu_time(server.process.id());
        if after.saturating_sub(before) < Duration::from_millis(1) {
            return after;
        }
    }
}

fn app(index: usize) -> Value {
    let name = format!("service-{index}");
    let spec = json!({
        "project": "default",
        "source": source(index),
        "destination": {"server": "https://kubernetes.default.svc", "namespace": name},
        "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        "ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}],
    });
    merged(&application("argocd", &name, &["CreateNamespace=true", "ServerSideApply=true"]), json!({"spec": spec}))
}

fn source(index: usize) -> Value {
    json!({"repoURL": "https://git.example.test/platform/apps.git", "path": format!("apps/service-{index}"), "targetRevision": "main"})
}

/// What Argo CD writes after a sync of 45 objects.
fn status(index: usize, revision: usize) -> Value {
    let revision = format!("{revision:040x}");
    let time = "2026-01-01T00:00:00Z";
    let resource = |number| json!({"group": "apps", "version": "v1", "kind": "Deployment", "namespace": format!("service-{index}"), "name": format!("component-{number}"), "status": "Synced"});
    let live = |number| merged(&resource(number), json!({"health": {"status": "Healthy"}}));
    let result = |number| {
        let message = format!("deployment.apps/component-{number} serverside-applied");
        merged(&resource(number), json!({"message": message, "hookPhase": "Running", "syncPhase": "Sync"}))
    };
    let past = |id| json!({"id": id, "revision": revision, "deployStartedAt": time, "deployedAt": time, "source": source(index)});
    json!({
        "health": {"status": "Healthy"},
        "sync": {"status": "Synced", "revision": revision, "comparedTo": {"source": source(index)}},
        "reconciledAt": time,
        "resources": (0..45).map(live).collect::<Value>(),
        "history": (0..10).map(past).collect::<Value>(),
        "operationState": {"phase": "Succeeded", "syncResult": {"revision": revision, "resources": (0..45).map(result).collect::<Value>()}},
    })
}
