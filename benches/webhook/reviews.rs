//! driftgate and the floor, in turns, on the same reviews.

use std::time::{Duration, Instant};

use testkit::{Driftgate, measure::*, raw::Connection};

use crate::{BINARY, recorded::Recorded};

const TURNS: usize = 21;
const TURN_TIME: Duration = Duration::from_millis(150);

#[derive(Default)]
struct Readings {
    /// For each review, one reading in each turn.
    cpu: Vec<Duration>,
    latency: Vec<Duration>,
}

pub fn compare(recorded: &[Recorded]) {
    let floor = std::env::current_exe().expect("a path");
    let servers = on_core(0, || [Driftgate::start(floor, "", &[]), Driftgate::start(BINARY, "", &[])]);
    println!("\n| Review | Size | Server | CPU per review | Times the floor | Reviews/s | p50 | p99 | Memory |");
    println!("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    for review in recorded {
        let decided = || servers[1].metrics().sum("driftgate_reviews_total", &[("decision", review.decision)]);
        let (before, mut readings) = (decided(), [Readings::default(), Readings::default()]);
        on_core(1, || {
            for _ in 0..TURNS {
                servers.iter().zip(&mut readings).for_each(|(server, readings)| turn(server, &review.body, readings));
            }
        });
        assert_eq!(
            decided() - before,
            readings[1].latency.len() as f64,
            "{} was not {}",
            review.title,
            review.decision
        );
        let floor_cpu = percentile(&readings[0].cpu, 0.5);
        for ((name, server), readings) in ["floor", "driftgate"].iter().zip(&servers).zip(&readings) {
            let cpu = percentile(&readings.cpu, 0.5);
            println!(
                "| {} | {:.1} kB | {name} | {} µs | {:.2} | {:.0} | {} µs | {} µs | {:.1} MiB |",
                review.title,
                review.body.len() as f64 / 1000.0,
                cpu.as_micros(),
                cpu.div_duration_f64(floor_cpu),
                readings.latency.len() as f64 / readings.latency.iter().sum::<Duration>().as_secs_f64(),
                percentile(&readings.latency, 0.5).as_micros(),
                percentile(&readings.latency, 0.99).as_micros(),
                resident_mib(server.process.id()),
            );
        }
    }
}

fn turn(server: &Driftgate, body: &[u8], readings: &mut Readings) {
    let (mut connection, request) =
        (server.connect(), [Connection::head("/mutate", body.len()).as_bytes(), body].concat());
    let (cpu, started, mut count) = (cpu_time(server.process.id()), Instant::now(), 0);
    while started.elapsed() < TURN_TIME {
        let sent = Instant::now();
        connection.send(&request).and_then(|()| connection.receive()).expect("an answer").succeeded();
        readings.latency.push(sent.elapsed());
        count += 1;
    }
    readings.cpu.push((cpu_time(server.process.id()) - cpu) / count);
}
