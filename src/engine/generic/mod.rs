//! Any UCI engine of no other family. It is taken to follow OpenBench's conventions.

mod recipe;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
pub(super) use recipe::{Makefile, read_lossy};

use super::Launch;
use super::bench::{Bench, BenchCommand, BenchError, BenchRequest, Ended, Totals};
use super::family::{Facts, Family};
use super::setup::Setup;
use crate::source::Recipe;
use crate::uci::Go;

/// The limit that OpenBench sets on `ENGINE bench`.
const BENCH_TIMEOUT: Duration = Duration::from_secs(60);

#[rustfmt::skip]
const WELL_KNOWN: [&str; 19] = [
    "ethereal", "fairy-stockfish", "berserk", "koivisto", "rubichess", "caissa", "obsidian",
    "viridithas", "stormphrax", "reckless", "plentychess", "weiss", "laser", "igel", "arasan",
    "texel", "toga2", "glaurung", "fruit",
];

const FACTS: Facts = Facts { has_id_name: |_| true, program_names: &WELL_KNOWN, ..Facts::PLAIN };

pub struct Generic;

impl Family for Generic {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipe(&self, root: &Path, binary: Option<&Path>) -> Option<Recipe> {
        recipe::recognise(root, binary)
    }
}

impl Setup for Generic {
    /// The smallest engines understand nothing but a clock, and some read its four figures by place.
    fn warm_up(&self) -> Go {
        let clock = Go::on_clock(Duration::from_secs(1), Duration::from_millis(10));
        Go { depth: Some(1), ..clock }
    }
}

impl Bench for Generic {
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand> {
        let (words, work) = request.plain_bench()?;
        if let Some((name, _)) = launch.spec.options.iter().next() {
            bail!("the option `{name}` cannot reach its own bench");
        }
        let mut command = BenchCommand { work, ..BenchCommand::new(launch, &words) };
        if request.limits.depth.is_none() {
            command.timeout = BENCH_TIMEOUT;
        }
        Ok(command)
    }

    fn read_bench(&self, ended: &Ended, launch: &Launch) -> Result<Totals, BenchError> {
        ended.any_totals().ok_or_else(|| BenchError::NoBench(ended.no_result(launch)))
    }
}
