//! `flagfall history`.

use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::civil::Date;

use super::flags::{BenchFlags, LimitFlags};
use super::output::Output;
use super::project::{Project, ProjectFlags, refuse_baseline};
use super::report::Format;
use super::{Status, print_json, start_series};
use crate::experiment::Stage;
use crate::export;
use crate::failure::{Failure, require};
use crate::report::{self, ListedFolder};
use crate::series::history::{self, Filter};
use crate::series::{Plan, Question, TrendPlan};
use crate::summary::history::RunList;

const MAX_COMMITS: usize = 200;

/// Enough rounds for a change in speed to stand out among as many as [`MAX_COMMITS`] commits.
const ROUNDS: Option<NonZeroU32> = NonZeroU32::new(20);

#[derive(Args)]
pub struct HistoryCommand {
    /// The folder to look under [default: runs, or else this one]
    #[arg(conflicts_with = "commits")]
    dir: Option<PathBuf>,
    /// Only runs with this in an engine's name, version, commit or subject
    #[arg(long, value_name = "TEXT", conflicts_with = "commits")]
    engine: Option<String>,
    /// Only runs with this in their title; with --range or --tags, the new title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Only runs begun on this day or later, as 2026-01-31
    #[arg(long, value_name = "DATE", conflicts_with = "commits")]
    since: Option<Date>,
    /// Only runs begun on this day or earlier
    #[arg(long, value_name = "DATE", conflicts_with = "commits")]
    until: Option<Date>,
    /// Only runs that can be resumed
    #[arg(long, conflicts_with = "commits")]
    unfinished: bool,
    /// Only the latest N runs
    #[arg(long, value_name = "N", conflicts_with = "commits")]
    last: Option<usize>,
    /// What to print; html has the plots
    #[arg(long, ignore_case = true, default_value = "text", conflicts_with_all = ["commits", "json"])]
    format: Format,
    /// Bench the commits from OLD to NEW, and mark where the speed changes
    #[arg(long, value_name = "OLD..NEW", group = "commits", help_heading = "Benching commits")]
    range: Option<String>,
    /// Bench the tags that match this pattern, as 'v0.3*'
    #[arg(long, value_name = "PATTERN", group = "commits", help_heading = "Benching commits")]
    tags: Option<String>,
    /// Bench only every Nth commit, and the last
    #[arg(long, value_name = "N", requires = "commits", help_heading = "Benching commits")]
    every: Option<NonZeroUsize>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    bench: BenchFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl HistoryCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        if self.benches_commits() { start_series(self.plan()) } else { self.list() }
    }

    pub fn benches_commits(&self) -> bool {
        self.range.is_some() || self.tags.is_some()
    }

    fn list(self) -> Result<Status, Failure> {
        let only_lists = self.project == ProjectFlags::default()
            && self.bench == BenchFlags::default()
            && self.limits == LimitFlags::default()
            && self.output.only_prints();
        require!(
            only_lists,
            "a list measures nothing; leave out the flags of a bench, or add --range or --tags"
        );
        let Self { engine, title, since, until, unfinished, last, .. } = self;
        let only_unfinished = unfinished;
        let filter = Filter { engine, title, since, until, only_unfinished, last, within: None };
        let folder = usual_folder(self.dir);
        let found = history::list(&folder, &filter).map_err(Failure::input)?;
        match self.format {
            _ if self.output.is_json() => print_json(&found),
            Format::Html => {
                let rows = rows_of(&found, &folder, filter == Filter::default());
                self.format.print(report::run_list_page(&found, &rows), &folder)
            }
            _ => self.format.print(report::of_run_list(&found), &folder),
        }?;
        Ok(Status::Done)
    }

    /// The plan for benching the commits that `--range` or `--tags` names.
    pub fn plan(self) -> Result<(Plan, Output)> {
        let project = self.project.open(self.title, |config| {
            config.keep_only(&[Stage::Bench]);
            config.test = None;
            let bench = self.bench.apply(config);
            self.limits.apply(bench);
            // Neighbours are compared round by round, so no commit may stop early.
            ensure!(
                bench.precision.is_none(),
                "every commit runs the same number of rounds; set --rounds in place of `precision`"
            );
            bench.rounds = bench.rounds.or(bench.max_rounds.take()).or(ROUNDS);
            refuse_baseline(config)
        })?;
        let (what, all) = match (&self.range, &self.tags) {
            (Some(range), _) => (range, commits_in(&project, range)?),
            (None, tags) => {
                let pattern = tags.as_ref().context("name a --range or --tags")?;
                (pattern, project.repository.tags(pattern)?)
            }
        };
        let every = self.every.map_or(1, usize::from);
        let is_chosen = |index: &usize| index.is_multiple_of(every) || index + 1 == all.len();
        let chosen: Vec<usize> = (0..all.len()).filter(is_chosen).collect();
        ensure!(
            chosen.len() >= 2,
            "`{what}` names fewer than two commits; `git tag` lists the tags"
        );
        ensure!(
            chosen.len() <= MAX_COMMITS,
            "`{what}` names more commits than the limit of {MAX_COMMITS}; thin them out with --every"
        );
        let commits =
            chosen.iter().map(|&index| project.commit(&all[index])).collect::<Result<_>>()?;
        let question = Question::Trend(TrendPlan::new(commits));
        Ok((Plan::new(format!("Speed of {what}"), &project.conditions, question)?, self.output))
    }
}

/// The folder that was named, or else the one in which runs usually are.
pub fn usual_folder(named: Option<PathBuf>) -> PathBuf {
    named.unwrap_or_else(|| if Path::new("runs").is_dir() { "runs" } else { "." }.into())
}

/// The runs that were `found`, the newest first, with each series in place of its runs. A series that
/// made no run is among them only if all are wanted.
fn rows_of(found: &RunList, root: &Path, wants_all: bool) -> Vec<ListedFolder> {
    let runs = found.history.iter().flat_map(|run| Path::new(&run.path).ancestors().take(2));
    let (runs, mut folders) = (HashSet::<&Path>::from_iter(runs), history::folders(root));
    folders.retain(|folder| wants_all || runs.contains(folder.as_path()));
    let mut rows = Vec::from_iter(folders.iter().filter_map(|it| export::listed(it, root).ok()));
    rows.sort_by_key(|row| std::cmp::Reverse(row.begun));
    rows
}

fn commits_in(Project { repository, .. }: &Project, range: &str) -> Result<Vec<String>> {
    let (old, new) =
        range.split_once("..").context("write --range as OLD..NEW, such as v1.0..main")?;
    let new = if new.is_empty() { "HEAD" } else { new };
    repository.chain(&repository.resolve(old)?, &repository.resolve(new)?)
}
