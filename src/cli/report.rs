//! `flagfall report`: the post, from run folders or from anyone's files.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};

use super::flags::SprtFlags;
use super::offer::offer_runs;
use super::{Status, print, print_json};
use crate::export::csv;
use crate::failure::{Failure, require};
use crate::import::{self, Request};
use crate::report::{
    COMMIT_FORMAT_NEEDS, Document, Games, Home, Medium, RunPage, commit_lines_of_run,
    commit_lines_of_test, compose, of_series, series_page, with_conditions,
};
use crate::run_dir::{self, JOURNAL, games_csv};
use crate::series;
use crate::summary::Summary;
use crate::terminal::warn;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Bbcode,
    /// One message of at most 2,000 characters
    Discord,
    Html,
    /// The games, or else a suite's attempts, or else (or with --samples) the bench samples
    Csv,
    /// A few lines about a test, match or bench, for a commit's message
    Commit,
}

impl Format {
    /// A page's links to runs start in `folder`.
    pub fn print(self, document: Document, folder: &Path) -> Result<(), Failure> {
        Ok(print(&match self {
            Format::Text => document.for_stdout(),
            Format::Markdown => document.markdown(),
            Format::Bbcode => document.bbcode(),
            Format::Discord => document.discord(),
            Format::Html => document.html(&Home::printed(folder)).map_err(Failure::Run)?,
            Format::Csv => {
                let problem = anyhow!("only runs have CSV; name the folder of one, or use --json");
                return Err(Failure::Input(problem));
            }
            Format::Commit => return Err(Failure::Input(anyhow!(COMMIT_FORMAT_NEEDS))),
        })?)
    }
}

#[derive(Args)]
pub struct Report {
    /// Run folders, PGN files (also packed) and saved bench output
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A player whose rating is fixed, at 0 unless one is given (may be repeated); or the saved bench that others are compared with
    /// [default: a run's baseline, the engine that runs share, the last player to appear, the first bench]
    #[arg(long, value_name = "NAME[=RATING]")]
    anchor: Vec<String>,
    /// Count one player's games under another name; may be repeated
    #[arg(long, value_name = "OLD=NEW")]
    alias: Vec<String>,
    /// What to print
    #[arg(long, ignore_case = true, default_value = "text")]
    format: Format,
    /// For CSV: the bench samples, even if there are games
    #[arg(long)]
    samples: bool,
    /// For CSV: the rating list
    #[arg(long, conflicts_with = "samples")]
    ratings: bool,
    #[command(flatten)]
    test: SprtFlags,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl Report {
    pub fn execute(self) -> Result<Status, Failure> {
        require!(!self.samples || self.format == Format::Csv, "--samples needs --format csv");
        require!(!self.ratings || self.format == Format::Csv, "--ratings needs --format csv");
        if self.paths.is_empty() {
            return Err(offer_runs("report", false));
        }
        if self.format == Format::Commit {
            print(&self.commit_lines().map_err(Failure::input)?)?;
            return Ok(Status::Done);
        }
        if let [path] = &self.paths[..]
            && series::is_series(path)
        {
            require!(
                self.is_as_run(),
                "--anchor, --alias and --sprt are for runs; name one of the folders in {}",
                path.display()
            );
            let summary =
                series::live_summary(path, series::stored_progress).map_err(Failure::input)?;
            match self.format {
                _ if self.json => print_json(&summary),
                Format::Html => {
                    self.format.print(series_page(&summary, &series::run_names(path), None), path)
                }
                _ => self.format.print(of_series(&summary), path),
            }?;
            return Ok(Status::Done);
        }
        // The games are printed as they are read, since there may be millions.
        let mut header = Some(games_csv::HEADER);
        let mut write_row =
            |row: String| Ok(print(&(header.take().unwrap_or_default().to_owned() + &row))?);
        let lists_games = self.format == Format::Csv && !self.samples && !self.ratings;
        let request = Request {
            anchors: &self.anchor,
            aliases: &self.alias,
            sprt: self.test.sprt().map_err(Failure::input)?,
            game_rows: if lists_games { Some(&mut write_row) } else { None },
        };
        let paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        let (summary, runs) = import::collect(&paths, request).map_err(Failure::input)?;
        let experiments = Vec::from_iter(runs.iter().map(|run| run.experiment.clone()));
        if self.json || self.format == Format::Csv {
            summary.warnings.iter().for_each(warn);
        }
        let show = |document| self.format.print(document, Path::new(""));
        let print_as = |medium| show(compose(&summary, &experiments, medium));
        match self.format {
            _ if self.json => print_json(&summary),
            Format::Text => print_as(Medium::Text),
            Format::Markdown | Format::Bbcode => print_as(Medium::Post),
            Format::Html => {
                let commit_lines = match &runs[..] {
                    [run] if summary.runs.is_empty() && self.is_as_run() => {
                        commit_lines_of_run(run).ok()
                    }
                    _ => None,
                };
                let (summary, experiments, games) = (&summary, &experiments, Games::OF_REPORT);
                show(
                    RunPage { summary, experiments, commit_lines, activity: None, games }
                        .document(),
                )
            }
            Format::Discord | Format::Commit => show(with_conditions(&summary, &experiments)),
            Format::Csv if self.ratings => Ok(print(&csv::of_ratings(summary.ratings.as_ref()))?),
            Format::Csv if header.is_none() => Ok(()),
            Format::Csv if !self.samples && runs.iter().any(|run| run.solve.is_some()) => {
                Ok(print(&csv::of_attempts(&Vec::from_iter(&runs)))?)
            }
            Format::Csv => {
                let all = || summary.runs.iter().chain([&summary]);
                let benches: Vec<_> = all().filter_map(|summary| summary.bench.as_ref()).collect();
                let agreements: Vec<_> =
                    all().filter_map(|summary| summary.agreement.as_ref()).collect();
                Ok(print(&if benches.is_empty() && !agreements.is_empty() {
                    csv::of_agreements(&agreements)
                } else {
                    csv::of_benches(&benches)
                })?)
            }
        }?;
        Ok(Status::Done)
    }

    /// Whether no flag changes the players or the test.
    fn is_as_run(&self) -> bool {
        self.anchor.is_empty() && self.alias.is_empty() && self.test == SprtFlags::default()
    }

    /// Warnings go to stderr, so that the lines can be piped to git.
    fn commit_lines(&self) -> Result<String> {
        let [path] = &self.paths[..] else { bail!(COMMIT_FORMAT_NEEDS) };
        ensure!(
            self.is_as_run(),
            "--format commit gives a test as it was run; leave out --anchor, --alias and --sprt"
        );
        ensure!(path.exists(), "cannot open {}; check the path", path.display());
        let (lines, warnings) = if series::is_series(path) {
            let mut summary = series::stored_summary(path)?;
            series::complete_stages(&mut summary, path)?;
            (commit_lines_of_test(&summary)?, summary.warnings)
        } else {
            ensure!(path.join(JOURNAL).is_file(), COMMIT_FORMAT_NEEDS);
            let state = run_dir::replay(path, |_, _| Ok(()))?;
            (commit_lines_of_run(&state)?, Summary::of(&state).warnings)
        };
        warnings.iter().for_each(warn);
        Ok(lines)
    }
}
