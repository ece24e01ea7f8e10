//! An applier that writes without pause, and counts what fails.

use std::{
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;
use testkit::{objects::*, *};

#[derive(Default)]
pub struct Tally {
    pub sent: usize,
    /// The time and the message of each.
    pub failures: Vec<(Instant, String)>,
}

/// Each write changes the object, so that it is called for.
pub fn count(cluster: &Cluster, what: &str, disturb: impl FnOnce()) -> Tally {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let stop = AtomicBool::new(false);
    let tally = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let mut tally = Tally::default();
            while !stop.load(Relaxed) {
                let data = json!({"data": {"serial": SERIAL.fetch_add(1, Relaxed).to_string()}});
                let outcome = cluster.api.manager("helm").apply(&merged(&config_map("default", "steady"), data));
                tally.sent += 1;
                tally.failures.extend((!outcome.ok).then(|| (Instant::now(), outcome.remarks)));
                thread::sleep(Duration::from_millis(20));
            }
            tally
        });
        let stop = Stop(&stop);
        disturb();
        drop(stop);
        writer.join().unwrap()
    });
    let span = tally.failures.last().zip(tally.failures.first()).map(|(last, first)| last.0 - first.0);
    let span = span.map(|span| format!(", over {span:.1?}")).unwrap_or_default();
    println!("{what}: {} of {} writes failed{span}", tally.failures.len(), tally.sent);
    tally
}

#[track_caller]
pub fn none_fails(cluster: &Cluster, what: &str, disturb: impl FnOnce()) {
    let Tally { sent, failures } = count(cluster, what, disturb);
    assert!(
        sent > 0 && failures.is_empty(),
        "{what}: {} writes failed, such as {:?}",
        failures.len(),
        failures.first()
    );
}
