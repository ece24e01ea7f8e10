//! `make bench`: what the webhook costs. `docs/performance.md` has the method and the current figures.

mod floor;
mod latency;
mod load;
mod recorded;
mod reviews;

use testkit::measure::is_selected;

const BINARY: &str = env!("CARGO_BIN_EXE_driftgate");

fn main() {
    if std::env::args().nth(1).as_deref() == Some("serve") {
        return floor::serve();
    }
    let recorded = std::sync::LazyLock::new(recorded::record);
    if is_selected("reviews") {
        reviews::compare(&recorded);
    }
    if is_selected("memory") {
        load::memory(&recorded);
    }
    if is_selected("overload") {
        load::overload(&recorded);
    }
    if is_selected("latency") {
        latency::compare();
    }
}
