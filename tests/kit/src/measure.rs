//! Readings for the benchmarks, from Linux's `/proc`.

use std::{fs, time::Duration};

/// CPU time that a process's threads have used.
pub fn cpu_time(pid: u32) -> Duration {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).expect("a live process").flatten();
    let nanoseconds = |stat: String| stat.split(' ').next()?.parse::<u64>().ok();
    Duration::from_nanos(
        threads.filter_map(|thread| nanoseconds(fs::read_to_string(thread.path().join("schedstat")).ok()?)).sum(),
    )
}

pub fn resident_mib(pid: u32) -> f64 {
    status_mib(pid, "VmRSS:").expect("a live process")
}

pub fn peak_resident_mib(pid: u32) -> f64 {
    status_mib(pid, "VmHWM:").expect("a live process")
}

fn status_mib(pid: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib: f64 =
        status.lines().find_map(|line| line.strip_prefix(field))?.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kib / 1024.0)
}

/// The sample below which `fraction` of them lie.
pub fn percentile(samples: &[Duration], fraction: f64) -> Duration {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
}

/// Runs `work`, and whatever it starts, on one core.
pub fn on_core<T: Send>(core: usize, work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let pinned = scope.spawn(|| {
            let mut cores = rustix::thread::CpuSet::new();
            cores.set(core);
            rustix::thread::sched_setaffinity(None, &cores).expect("two cores");
            work()
        });
        pinned.join().expect("no panic")
    })
}

/// Whether the command line selects a benchmark: all of them, when it names none.
pub fn is_selected(name: &str) -> bool {
    let names: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    names.is_empty() || names.iter().any(|selected| selected == name)
}
