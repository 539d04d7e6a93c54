//! The program as its users meet it: every test here runs the real binary.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agreement;
mod answers;
mod bench;
#[cfg(unix)]
mod bisect;
mod books;
mod browser;
#[cfg(feature = "cluster")]
mod cluster;
#[cfg(unix)]
mod commits;
mod dialects;
mod dropped_settings;
mod errors;
mod faults;
mod frictions;
#[cfg(unix)]
mod guides;
#[cfg(unix)]
mod history;
#[cfg(unix)]
mod identity;
mod imports;
mod lc0;
mod machine_time;
mod manual;
mod matches;
mod peers;
mod random_nets;
mod rating_lists;
mod real_engines;
mod real_gpu;
mod real_lc0;
mod real_peers;
mod report;
#[cfg(unix)]
mod repository;
#[cfg(unix)]
mod resume;
mod sandbox;
mod snapshot;
mod stats;
mod stored;
mod stored_reports;
mod syzygy;
mod tune;
mod verdicts;
