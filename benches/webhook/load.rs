//! Memory over time, and behaviour under abuse.

use std::{
    collections::BTreeMap,
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use testkit::{measure::*, objects::*, raw::Connection, *};

use crate::{BINARY, recorded::Recorded};

pub fn memory(recorded: &[Recorded]) {
    let cluster = Cluster::start_with_watch_cache();
    for index in 0..300 {
        cluster.api.create(&large_crd(&format!("Kind{index}"), 50)).succeeded();
    }
    let driftgate = Driftgate::start(BINARY, "", &["--kubeconfig", &cluster.kubeconfig]);
    driftgate.wait_until_synced();
    println!("\n| With 300 CRDs of 50 kB | Resident memory |\n| --- | --- |");
    println!("| after listing them | {:.1} MiB |", resident_mib(driftgate.process.id()));
    // Not dry runs, so that findings take their whole path, to Events.
    let body = |title| {
        let review = recorded.iter().find(|review| review.title == title).expect("a recorded review");
        String::from_utf8_lossy(&review.body).replace("\"dryRun\":true", "\"dryRun\":false")
    };
    let (clean, denial, strip, large) =
        (body("Deployment update"), body("denial"), body("strip"), body("large CRD update"));
    let mut connection = driftgate.connect();
    for count in 1..=1_000_000 {
        let body = match (count % 10_000, count % 100) {
            (0, _) => &large,
            (_, 1) => &denial,
            (_, 2) => &strip.replace("40213", &count.to_string()),
            _ => &clean,
        };
        connection.post("/mutate", body.as_bytes()).expect("an answer").succeeded();
        if count % 250_000 == 0 || count == 50_000 {
            println!("| after {count} reviews | {:.1} MiB |", resident_mib(driftgate.process.id()));
        }
    }
    println!("| peak | {:.1} MiB |", peak_resident_mib(driftgate.process.id()));
}

const OVERLOAD_TIME: Duration = Duration::from_secs(20);

pub fn overload(recorded: &[Recorded]) {
    allow_many_connections();
    let driftgate = Driftgate::start(BINARY, "", &[]);
    let object = merged(&config_map("default", "huge"), json!({"data": {"key": "x".repeat(3_000_000)}}));
    let huge =
        merged(&review(&object, "dev", "helm"), json!({"request": {"operation": "UPDATE", "oldObject": object}}))
            .to_string();
    let until = Instant::now() + OVERLOAD_TIME;
    let during = || std::iter::from_fn(move || (Instant::now() < until).then_some(()));

    let (ordinary, codes) = thread::scope(|scope| {
        let flood = || {
            during()
                .map(|()| driftgate.try_connect()?.post("/mutate", huge.as_bytes()).map(|answer| answer.code))
                .collect::<Vec<_>>()
        };
        let floods: Vec<_> = (0..200).map(|_| scope.spawn(flood)).collect();
        // Half never start a handshake, and half say nothing after it.
        scope.spawn(|| {
            let secured: Vec<_> = (0..500).map(|_| driftgate.try_connect()).collect();
            for () in during() {
                let _silent: Vec<_> = (0..500).map(|_| TcpStream::connect(driftgate.address)).collect();
                thread::sleep(Duration::from_secs(4));
            }
            drop(secured);
        });
        for index in 0..100 {
            let (driftgate, request) = (&driftgate, Connection::head("/mutate", huge.len()) + &huge[..200_000]);
            scope.spawn(move || {
                during().for_each(|()| drop(trickle(driftgate, request.as_bytes(), index % 2 == 0, until)))
            });
        }
        let ordinary = during().map(|()| {
            thread::sleep(Duration::from_millis(50));
            let sent = Instant::now();
            driftgate.connect().post("/mutate", &recorded[0].body).expect("an answer").succeeded();
            sent.elapsed()
        });
        let (ordinary, mut codes) = (ordinary.collect::<Vec<_>>(), BTreeMap::<String, u32>::new());
        for outcome in floods.into_iter().flat_map(|flood| flood.join().expect("no panic")) {
            *codes.entry(outcome.map_or_else(|_| "cut off".to_owned(), |code| code.to_string())).or_default() += 1;
        }
        (ordinary, codes)
    });
    println!("\n| Under overload | |\n| --- | --- |");
    println!("| peak resident memory | {:.0} MiB |", peak_resident_mib(driftgate.process.id()));
    let [median, slowest] = [0.5, 1.0].map(|fraction| percentile(&ordinary, fraction).as_millis());
    println!(
        "| ordinary reviews, each on a new connection | all {} answered; p50 {median} ms, slowest {slowest} ms |",
        ordinary.len()
    );
    println!("| 6 MB reviews, by status | {codes:?} |");
}

/// Sends a byte at a time, from the headers on or after most of what there is.
fn trickle(driftgate: &Driftgate, request: &[u8], from_headers: bool, until: Instant) -> std::io::Result<()> {
    let mut connection = driftgate.try_connect()?;
    let (at_once, slowly) = request.split_at(if from_headers { 1 } else { request.len() - 100 });
    connection.send(at_once)?;
    for byte in slowly.iter().take_while(|_| Instant::now() < until) {
        thread::sleep(Duration::from_millis(500));
        connection.send(&[*byte])?;
    }
    Ok(())
}
