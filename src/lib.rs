//! A benchmark and match harness for UCI chess engines.
//!
//! flagfall is first of all a program: see the README. As a library it offers its [`stats`], and
//! its command line as [`main`].
//!
//! Each group of modules below imports only from the groups above it. `docs/architecture.md`
//! shows how data flows through them.

// What only a cluster uses is left in a build without one.
#![cfg_attr(not(feature = "cluster"), allow(dead_code, unused_imports))]

// Pure: no files, processes or clocks.
mod chess;
mod failure;
mod figure;
mod names;
mod privacy;
mod seed;
pub mod stats;
mod text;
mod uci;
mod units;

// The system.
mod archive;
mod files;
mod machine;
mod os;
mod terminal;

// Engines and openings.
mod book;
mod engine;
mod source;
mod suite;

// What is asked, and what has happened.
mod experiment;
mod journal;
mod run_dir;
mod schedule;
mod state;
mod summary;

// Runners.
mod agreement;
mod bench;
#[cfg(feature = "cluster")]
mod cluster;
mod games;
mod import;
mod queue;
mod run;
mod series;
mod solve;
mod tune;
mod viewer;

// Front ends.
mod cli;
mod compat;
mod export;
mod progress;
mod report;
mod serve;

#[cfg(test)]
mod fuzz;
#[cfg(test)]
mod testing;

/// Runs the command that this process was started with, and returns its exit status.
///
/// Call it first thing in a program's own `main`: the built-in engine, and the helper that
/// clears up after `kill -9`, are the same executable started again.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
