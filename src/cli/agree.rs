//! `flagfall agree`.

use std::num::{NonZeroU32, NonZeroUsize};

use anyhow::{Result, ensure};
use clap::Args;

use super::flags::EngineFlags;
use super::output::Output;
use crate::experiment::{AgreementTable, Experiment, Seconds, Stage};
use crate::text::Scalar;

#[derive(Args)]
pub struct Agree {
    #[command(flatten)]
    engines: EngineFlags,
    /// The engine that the others are compared with [default: the last]
    #[arg(long, value_name = "NAME", help_heading = "Agreement")]
    baseline: Option<String>,
    /// How many positions [default: 200]
    #[arg(long, value_name = "N", help_heading = "Agreement")]
    positions: Option<NonZeroUsize>,
    /// For engines other than Lc0, the depth of each search [default: 8, and 13 for a few positions]
    #[arg(long, value_name = "N", help_heading = "Agreement")]
    depth: Option<NonZeroU32>,
    /// The time for each comparison, after which it ends with the positions so far [default: 1min]
    #[arg(long, value_name = "SECONDS", help_heading = "Agreement")]
    max_time: Option<Seconds>,
    #[command(flatten)]
    output: Output,
}

impl Agree {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        ensure!(
            !self.engines.no_agreement,
            "with --no-agreement there is nothing left to do; leave it out"
        );
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Agreement]);
            config.baseline = self.baseline.map(Scalar).or(config.baseline.take());
            let file = config.agreement.unwrap_or_default();
            config.agreement = Some(AgreementTable {
                enabled: None,
                positions: self.positions.or(file.positions),
                depth: self.depth.or(file.depth),
                max_time: self.max_time.or(file.max_time),
            });
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}
