//! The time and peak memory of a child process.

use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

pub struct Cost {
    pub seconds: f64,
    /// Its own, without that of the engines.
    #[allow(dead_code, reason = "each benchmark compiles this file, and not all read this")]
    pub cpu_seconds: f64,
    pub peak_mb: f64,
}

/// User and system time, which the kernel gives in hundredths of a second.
pub fn cpu_seconds(process: u32) -> f64 {
    let facts = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let after_name = facts.rsplit(')').next().unwrap().split_whitespace();
    after_name.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

pub fn finish(mut child: Child) -> Cost {
    let (began, mut peak_kb) = (Instant::now(), 0.0);
    // Until it is waited for, a process that has ended still shows its totals.
    loop {
        let facts = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let fact = |name| {
            facts.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
        };
        if fact("State:") == Some("Z") {
            break;
        }
        peak_kb = fact("VmHWM:").map_or(peak_kb, |kb| kb.parse().unwrap());
        sleep(Duration::from_millis(5));
    }
    let (seconds, cpu_seconds) = (began.elapsed().as_secs_f64(), cpu_seconds(child.id()));
    let status = child.wait().unwrap();
    assert!(status.success(), "the program ended with {status}");
    Cost { seconds, cpu_seconds, peak_mb: peak_kb * 1024.0 / 1e6 }
}
