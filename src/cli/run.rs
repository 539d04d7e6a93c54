//! The commands that start, continue and stop a run.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::flags::{BenchFlags, EngineFlags, GamesFlags, LimitFlags, StageFlags};
use super::offer::offer_runs;
use super::output::{Output, Reporting};
use super::{Status, with_engines};
use crate::experiment::{Config, EngineConfig, Experiment, Seconds, Stage, Tournament};
use crate::failure::{Failure, require};
use crate::run::Amendments;
use crate::run_dir::RunDir;
use crate::series;
use crate::terminal::note;
use crate::text::Scalar;

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    stages: StageFlags,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let StageFlags { bench, games, limits } = self.stages;
        let has_file = self.engines.file.is_some();
        let experiment = self.engines.experiment(|config| {
            // What a gain in speed is worth depends on the gain, which the bench measures.
            let needs_bench = config.has(Stage::Worth) && config.engine.len() > 1;
            if !has_file || needs_bench || bench != BenchFlags::default() {
                bench.apply(config);
            }
            // The limits apply to the games if there are any, or else to the bench or the suite.
            if !has_file || config.plays_games() || games != GamesFlags::default() {
                games.apply(limits, config)?;
            } else if config.has(Stage::Solve) && !config.has(Stage::Bench) {
                limits.apply_to_suite(config);
            } else if limits != LimitFlags::default() {
                limits.apply(config.bench.get_or_insert_default());
            }
            ensure!(
                Stage::ALL.into_iter().any(|stage| config.has(stage)),
                "the file has nothing to run; add a [bench] or a [match] table, or [solve]"
            );
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    bench: BenchFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Bench {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Bench]);
            self.limits.apply(self.bench.apply(config));
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Match {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    games: GamesFlags,
    #[command(flatten)]
    limits: LimitFlags,
    /// Every other engine plays this one and no other, and its Elo is told against it
    #[arg(long, value_name = "NAME", help_heading = "Match")]
    baseline: Option<String>,
    /// Stop after this long, as 2h, once the pairs in play have ended; the match can be resumed
    #[arg(long, value_name = "SECONDS", help_heading = "Match")]
    max_time: Option<Seconds>,
    #[command(flatten)]
    output: Output,
}

impl Match {
    pub fn plan(mut self) -> Result<(Experiment, Output)> {
        self.output.reporting.max_time = self.max_time;
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Games]);
            if let Some(name) = self.baseline {
                config.baseline = Some(Scalar(name));
                if matches!(self.games.tournament, None | Some(Tournament::Gauntlet)) {
                    self.games.tournament = Some(Tournament::Baseline);
                }
            }
            self.games.apply(self.limits, config)
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let experiment = EngineFlags::default().experiment(|config| {
            *config =
                Config::parse(include_str!("../../configs/quickstart.toml"), "the quick start")?;
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Resume {
    /// The run's folder; without it, the latest unfinished runs are offered
    dir: Option<PathBuf>,
    /// Raise the cap on the games of each pairing
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    games: Option<u64>,
    /// Stop when a larger share of the games is forfeited; 1 never stops
    #[arg(long, value_name = "FRACTION")]
    max_forfeits: Option<f64>,
    /// Games, or searches of a suite, at once from now on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: Option<u16>,
    /// Stop again after this long, as 2h
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<Seconds>,
    #[command(flatten)]
    reporting: Reporting,
}

impl Resume {
    pub fn execute(self) -> Result<Status, Failure> {
        let (dir, changes, reporting) = self.plan()?;
        reporting.announce(reporting.resume(&dir, changes))
    }

    pub fn plan(mut self) -> Result<(PathBuf, Amendments, Reporting), Failure> {
        let dir = self.dir.ok_or_else(|| offer_runs("resume", true))?;
        let changes = Amendments {
            games: self.games,
            max_forfeits: self.max_forfeits,
            concurrency: self.concurrency.map(usize::from),
        };
        require!(
            !series::is_series(&dir) || changes == Amendments::default() && self.max_time.is_none(),
            "this folder holds several runs; to change one of them, resume its own folder first"
        );
        self.reporting.max_time = self.max_time;
        Ok((dir, changes, self.reporting))
    }
}

#[derive(Args)]
pub struct Extend {
    /// The folder of the run to add to
    dir: PathBuf,
    /// An engine to add, or a pattern whose new files are added; it takes the keys that the run's engines share
    #[arg(long, value_name = "KEYS", required = true)]
    engine: Vec<EngineConfig>,
    /// Names the report and the new run's folder
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Extend {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let is_local = self.output.is_local();
        let title = self.title.as_deref().map(crate::text::excerpt);
        let experiment =
            with_engines(series::extension(&self.dir, self.engine, title, is_local, &note))?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Stop {
    /// The run's folder
    dir: PathBuf,
}

impl Stop {
    pub fn execute(self) -> Result<Status, Failure> {
        if series::is_series(&self.dir) {
            series::ask_to_stop(&self.dir).map_err(Failure::input)?;
        } else {
            RunDir::ask_to_stop(&self.dir).map_err(Failure::input)?;
        }
        note(
            "The run will stop once its pairs in play, its bench round or its present positions are finished.",
        );
        Ok(Status::Done)
    }
}
