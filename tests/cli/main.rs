//! The program as its users meet it: every test here runs the real binary. Each file is named for
//! the command or the module that it guards, and the `real_` files need real engines or peers.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod agreement;
mod bench;
#[cfg(unix)]
mod bisect;
mod books;
mod check;
mod clock_scale;
#[cfg(feature = "cluster")]
mod cluster;
mod dialects;
#[cfg(unix)]
mod engine_inputs;
mod experiment;
#[cfg(unix)]
mod guides;
#[cfg(unix)]
mod history;
mod imports;
mod init;
mod lc0;
mod manual;
mod match_cost;
mod match_faults;
mod matches;
#[cfg(unix)]
mod networks;
mod peers;
#[cfg(unix)]
mod queue;
mod rating_lists;
mod real_engines;
mod real_gpu;
mod real_lc0;
mod real_peers;
mod report;
mod report_answer;
mod report_commit;
#[cfg(unix)]
mod report_html;
#[cfg(unix)]
mod resume;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod solve;
#[cfg(unix)]
mod source;
#[cfg(unix)]
mod source_builds;
#[cfg(unix)]
mod source_mishaps;
mod stats;
mod stop_rule;
mod stored;
mod stored_reports;
mod syzygy;
#[cfg(unix)]
mod test;
#[cfg(unix)]
mod test_branches;
#[cfg(unix)]
mod test_shortcuts;
mod tune;
#[cfg(target_os = "linux")]
mod turns;
mod worth;

// Helpers, with no tests of their own.
#[cfg(unix)]
mod browser;
mod random_nets;
#[cfg(unix)]
mod repository;
mod sandbox;
mod snapshot;
