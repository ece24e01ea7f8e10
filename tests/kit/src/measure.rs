//! Readings for the benchmarks, from Linux's `/proc`.

use std::{
    fs,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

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

/// Runs titled commands in turns, checks their exit codes, and prints the median time and peak memory of each.
pub fn compare_commands(heading: &str, commands: &mut [(&str, Command, i32)]) {
    let mut readings = vec![(Vec::new(), 0.0_f64); commands.len()];
    for _ in 0..3 {
        for ((title, command, code), (times, peak)) in commands.iter_mut().zip(&mut readings) {
            let started = Instant::now();
            let mut child = command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .expect("a command that starts");
            while child.try_wait().expect("a child").is_none() {
                *peak = peak.max(status_mib(child.id(), "VmHWM:").unwrap_or_default());
                std::thread::sleep(Duration::from_millis(2));
            }
            times.push(started.elapsed());
            assert_eq!(child.wait().expect("a child").code(), Some(*code), "{title}");
        }
    }
    println!("\n| {heading} | Time | Peak memory |\n| --- | --- | --- |");
    for ((title, ..), (times, peak)) in commands.iter().zip(&readings) {
        println!("| {title} | {:.2} s | {peak:.0} MiB |", percentile(times, 0.5).as_secs_f64());
    }
}
