//! The program as its users meet it: every test here runs the real binary.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod bench;
mod books;
mod errors;
mod faults;
mod lc0;
mod matches;
mod real_engines;
mod real_lc0;
mod report;
#[cfg(unix)]
mod resume;
mod sandbox;
mod stats;
mod tune;
