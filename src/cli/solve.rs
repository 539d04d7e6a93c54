//! `flagfall solve`.

use std::num::NonZeroUsize;
use std::path::{PathBuf, absolute};

use anyhow::Result;
use clap::Args;

use super::flags::{EngineFlags, LimitFlags};
use super::output::Output;
use crate::chess::Variant;
use crate::experiment::{Concurrency, Experiment, Seconds, Stage};
use crate::text::Scalar;

#[derive(Args)]
pub struct Solve {
    /// EPD with bm or am, or Lichess's puzzle CSV; either may be packed
    suite: PathBuf,
    #[command(flatten)]
    engines: EngineFlags,
    /// The engine that the others are compared with [default: the last]
    #[arg(long, value_name = "NAME", help_heading = "Suite")]
    baseline: Option<String>,
    /// Draw this many positions by the seed [default: all of up to 20000, or else 1000]
    #[arg(long, value_name = "N", alias = "sample", help_heading = "Suite")]
    positions: Option<NonZeroUsize>,
    /// Searches at once, or auto for as many as this machine has threads for [default: 1]
    #[arg(long, value_name = "N|auto", help_heading = "Suite")]
    concurrency: Option<Concurrency>,
    /// The rules of castling [default: standard]
    #[arg(long, ignore_case = true, help_heading = "Suite")]
    variant: Option<Variant>,
    /// The time limit for a search by nodes or depth [default: 300]
    #[arg(long, value_name = "SECONDS", help_heading = "Suite")]
    watchdog: Option<Seconds>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Solve {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Solve]);
            config.baseline = self.baseline.map(Scalar).or(config.baseline.take());
            self.limits.apply_to_suite(config);
            let table = config.solve.get_or_insert_default();
            table.suite = Some(absolute(&self.suite)?);
            table.positions = self.positions.or(table.positions);
            table.concurrency = self.concurrency.or(table.concurrency);
            table.variant = self.variant.or(table.variant);
            table.watchdog = self.watchdog.or(table.watchdog);
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}
