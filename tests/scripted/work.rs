//! Searches that take real time, for the tests of turns. They need Linux.
//!
//! | Argument | Effect |
//! |---|---|
//! | `--burn MS` | Its bench computes for this much CPU time, and each `go` for a sixteenth of it. |
//! | `--burn-first MS` | It computes this much before its bench's clock starts. |
//! | `--nap`, `--helper` | It also sleeps for a quarter as long; a second thread computes too. |
//! | `--seats N` | It fails to load while N others in its folder are loaded, as on a full card. |

use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

use crate::Script;

fn cpu_time() -> Duration {
    let counts = std::fs::read_to_string("/proc/thread-self/schedstat").expect("Linux");
    Duration::from_nanos(counts.split(' ').next().and_then(|ns| ns.parse().ok()).expect("a number"))
}

fn burn(time: Duration) {
    let end = cpu_time() + time;
    while cpu_time() < end {}
}

/// Does one of `parts` equal parts of the work that `--burn` asks for, and returns its own timing of it.
pub fn search(script: &Script, parts: u32) -> Option<Duration> {
    let millis = |flag| Duration::from_millis(script.number(flag, 0));
    let work = script.has("--burn").then(|| millis("--burn") / parts)?;
    burn(millis("--burn-first"));
    let began = Instant::now();
    thread::scope(|scope| {
        if script.has("--helper") {
            scope.spawn(|| burn(work));
        }
        burn(work);
    });
    if script.has("--nap") {
        thread::sleep(work / 4);
    }
    Some(began.elapsed())
}

/// Keeps one of the seats until the process ends. False if all are taken.
pub fn take_seat(script: &Script) -> bool {
    let mut seats =
        (0..script.number("--seats", 0)).flat_map(|n| File::create(format!("seat-{n}")));
    !script.has("--seats")
        || seats.find(|seat| seat.try_lock().is_ok()).map(std::mem::forget).is_some()
}
