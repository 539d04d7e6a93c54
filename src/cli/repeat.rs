//! `flagfall repeat`.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::{EngineFlags, WITH};
use super::output::Output;
use super::with_engines;
use crate::book::{Book, Order};
use crate::experiment::{Concurrency, Experiment, Stage, Supplied};
use crate::run_dir::{self, EXPERIMENT};
use crate::series;
use crate::terminal::note;
use crate::text::counted;

#[derive(Args)]
pub struct Repeat {
    /// A run's folder, or its experiment.toml alone
    run: PathBuf,
    #[arg(long, value_name = "PATH", help = WITH)]
    with: Vec<Supplied>,
    /// Games for each pairing, with no SPRT [default: as many as the run had]
    #[arg(long, value_name = "N")]
    games: Option<NonZeroU64>,
    /// Games at once, or auto [default: as the run had]
    #[arg(long, value_name = "N|auto")]
    concurrency: Option<Concurrency>,
    /// The first opening, counted from 1; give each helper another [default: the first that was not played]
    #[arg(long, value_name = "N")]
    start: Option<NonZeroUsize>,
    #[command(flatten)]
    output: Output,
}

impl Repeat {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        ensure!(self.run.exists(), "cannot open {}; check the path", self.run.display());
        ensure!(
            !self.output.reporting.require_pass,
            "a repeat is no SPRT, so it cannot pass; leave out --require-pass"
        );
        let mut file = absolute(&self.run)?;
        if file.is_dir() {
            file.push(EXPERIMENT);
        }
        let mut folder = file.parent().map(Path::to_owned).unwrap_or_default();
        let has_games = file.ends_with(EXPERIMENT) && run_dir::has_begun(&folder);
        if has_games {
            folder = absolute(series::latest_addition(&folder, &note))?;
            file = folder.join(EXPERIMENT);
        }
        let flags = EngineFlags {
            file: Some(file),
            with: self.with,
            needs_same_files: true,
            ..EngineFlags::default()
        };
        let mut config = flags.config(|config| {
            ensure!(
                config.games.is_some() && config.tune.is_none() && config.worth.is_none(),
                "`repeat` adds games to a match or a tournament; for this run, give its experiment.toml to `flagfall run`"
            );
            ensure!(
                config.seed.is_some(),
                "this file has no `seed`, so it is not a run's; name a run's folder, or use `flagfall match`"
            );
            config.keep_only(&[Stage::Games]);
            if has_games && config.file.is_empty() {
                with_engines(series::ensure_unchanged(&folder, self.output.is_local()))?;
            }
            Ok(())
        })?;

        let earlier = Experiment::new(config.clone())?;
        let plan = earlier.games.context("the experiment has no match")?;
        let planned = plan.most_openings().filter(|_| !has_games).map(|it| plan.openings(it).end);
        let taken = series::openings_taken(&folder, earlier.seed).max(planned.unwrap_or(0));
        let table = config.games.get_or_insert_default();
        table.games = self.games.or(table.games);
        // A second test would stop on its own games alone, and say nothing of both runs together.
        if table.sprt.take().is_some() {
            ensure!(
                table.games.is_some(),
                "a repeat is no SPRT, and plays a fixed number of games; give that with --games"
            );
            note(
                "A repeat is no SPRT. To test all the games together, give `flagfall report` --sprt.",
            );
        }
        table.concurrency = self.concurrency.or(table.concurrency);
        table.newcomers = None;
        config.extends = has_games.then_some(folder);
        let book = table.book.get_or_insert_default();
        if self.start.is_none() && !has_games && planned.is_none() {
            ensure!(
                book.order == Order::Random,
                "the file does not tell how many openings its run played; name the first new one with --start"
            );
            note(
                "The file does not tell how many openings its run played, so they are drawn anew.",
            );
            config.seed = Some(rand::random::<u32>().into());
            return Ok((Experiment::new(config)?, self.output));
        }
        book.start = self.start.or(NonZeroUsize::new(taken as usize + 1));
        let experiment = Experiment::new(config)?;
        ensure_book_lasts(&experiment)?;
        Ok((experiment, self.output))
    }
}

fn ensure_book_lasts(experiment: &Experiment) -> Result<()> {
    let Some(plan) = &experiment.games else { return Ok(()) };
    let size = Book::open(&plan.book, plan.variant, experiment.seed)?.info().openings as u64;
    let needed = plan.openings(plan.most_openings().unwrap_or(1));
    ensure!(
        needed.end <= size,
        "the book has {} that the run has not played, so games would repeat; lower --games, or start a match on a larger book",
        counted(size.saturating_sub(needed.start), "opening")
    );
    note(&format!("Going on from opening {} of {size}", needed.start + 1));
    Ok(())
}
