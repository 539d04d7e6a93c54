//! The time and peak memory of a child process.

use std::fs;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

pub struct Cost {
    pub seconds: f64,
    pub peak_mb: f64,
}

pub fn finish(mut child: Child) -> Cost {
    let (began, mut peak_kb) = (Instant::now(), 0.0);
    let status = loop {
        let facts = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let high_water = facts
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        peak_kb = high_water.unwrap_or(peak_kb);
        match child.try_wait().unwrap() {
            Some(status) => break status,
            None => sleep(Duration::from_millis(2)),
        }
    };
    assert!(status.success(), "the program ended with {status}");
    Cost { seconds: began.elapsed().as_secs_f64(), peak_mb: peak_kb * 1024.0 / 1e6 }
}
