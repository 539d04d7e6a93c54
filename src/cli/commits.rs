//! `flagfall test` and `flagfall bisect`.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::{BenchFlags, GamesFlags, LimitFlags, StageFlags};
use super::output::Output;
use super::project::{Project, ProjectFlags, refuse_baseline};
use crate::experiment::{Config, GamesTable, Seconds, Stage};
use crate::series::{BisectPlan, Plan, Question, TestPlan, WorkingTree};
use crate::summary::series::{By, NamedCommit};
use crate::text::counted;

const MAX_QUEUE: usize = 200;
const MAX_COMMITS: usize = 10_000;

/// A change of a percent or two takes longer to settle than the bench's usual three minutes.
const TEST_BENCH_TIME: Duration = Duration::from_secs(600);
const BISECT_ROUNDS: Option<NonZeroU32> = NonZeroU32::new(200);

#[derive(Args)]
pub struct Test {
    /// Branches, tags or commits, tested in turn [default: the working tree, with its uncommitted edits]
    #[arg(value_name = "REF")]
    refs: Vec<String>,
    /// What they are compared with [default: the file's, or main, or master]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Compare with the base as it is now, and not with the commit at which each change left it
    #[arg(long)]
    exact_base: bool,
    /// Play the SPRT for every change, without looking for a shortcut
    #[arg(long)]
    force_games: bool,
    /// Judge by Elo alone, even if only the change crashes, stalls or makes illegal moves
    #[arg(long)]
    allow_crashes: bool,
    /// Names the report and the folder
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    stages: StageFlags,
    #[command(flatten)]
    output: Output,
}

impl Test {
    pub fn plan(self) -> Result<(Plan, Output)> {
        let StageFlags { bench, games, limits } = self.stages;
        ensure!(self.refs.len() <= MAX_QUEUE, "there are more refs than the limit of {MAX_QUEUE}");
        let project = self.project.open(self.title, |config| {
            let table = bench.apply(config);
            if table.rounds.or(table.max_rounds).is_none() {
                table.max_time.get_or_insert(Seconds(TEST_BENCH_TIME));
            }
            refuse_baseline(config)?;
            let (shared, mut test) =
                (config.games.take().unwrap_or_default(), config.test.take().unwrap_or_default());
            // A limit among the flags would make all the stages alike.
            if games.has_limit(&limits) || test.stages.is_empty() {
                test.stages.resize_with(1, GamesTable::default);
            }
            for stage in &mut test.stages {
                config.games = Some(stage.over(&shared)?);
                quick_test(games.clone(), limits, config)?;
                *stage = config.games.take().unwrap_or_default();
            }
            test.allow_crashes = self.allow_crashes.then_some(true).or(test.allow_crashes);
            config.test = Some(test);
            Ok(())
        })?;

        let of_file = project.conditions.test.as_ref().and_then(|test| test.base.as_deref());
        let base = match self.base.as_deref().or(of_file) {
            Some(base) => project.commit(base)?,
            None => usual_base(&project)?,
        };
        let mut changes =
            self.refs.iter().map(|name| project.commit(name)).collect::<Result<Vec<_>>>()?;
        let mut working_tree = WorkingTree::default();
        if changes.is_empty() {
            let named;
            (named, working_tree) = project.working_tree()?;
            changes.push(named);
        }
        ensure!(
            changes.iter().all(|change| change.name != base.name),
            "{} is the base; name only the changes, or choose another --base",
            base.name
        );
        let title = match &changes[..] {
            [only] => format!("Test of {} against {}", only.name, base.name),
            all => format!("Test of {} against {}", counted(all.len() as u64, "change"), base.name),
        };
        let (forces_games, uses_merge_base) = (self.force_games, !self.exact_base);
        let question =
            Question::Test(TestPlan { base, changes, forces_games, uses_merge_base, working_tree });
        Ok((Plan::new(title, &project.conditions, question)?, self.output))
    }
}

fn usual_base(project: &Project) -> Result<NamedCommit> {
    let found =
        ["main", "master", "origin/HEAD"].into_iter().find_map(|name| project.commit(name).ok());
    found.context("there is no branch called main or master; name the base with --base")
}

/// Applies these flags to the file's match, and makes it an SPRT with the defaults that save time.
fn quick_test(flags: GamesFlags, limits: LimitFlags, config: &mut Config) -> Result<()> {
    if !flags.has_sprt() {
        config.games.get_or_insert_default().sprt.get_or_insert(GamesTable::USUAL_SPRT);
    }
    if flags.has_limit(&limits) {
        config.engine.iter_mut().for_each(|engine| engine.clear_limits());
    }
    flags.apply(limits, config)?;
    config.games.get_or_insert_default().make_quick();
    Ok(())
}

#[derive(Args)]
pub struct Bisect {
    /// An older commit, from before the regression
    #[arg(long, value_name = "REF")]
    good: String,
    /// A newer commit, which has the regression
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    bad: String,
    /// The kind of regression to look for
    #[arg(long, ignore_case = true, default_value = "speed")]
    by: By,
    /// Names the report and the folder
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    project: ProjectFlags,
    #[command(flatten)]
    stages: StageFlags,
    #[command(flatten)]
    output: Output,
}

impl Bisect {
    pub fn plan(self) -> Result<(Plan, Output)> {
        let StageFlags { bench, games, limits } = self.stages;
        ensure!(
            self.by == By::Speed || bench == BenchFlags::default(),
            "the flags of a bench are for --by speed; leave them out"
        );
        ensure!(
            self.by == By::Strength || games == GamesFlags::default(),
            "the flags of a match are for --by strength; leave them out"
        );
        ensure!(
            self.by != By::Signature || limits == LimitFlags::default(),
            "a signature comes from the engine's plain `bench`, which takes no limit; leave it out"
        );
        let project = self.project.open(self.title, |config| {
            let first_stage = config.test.take().and_then(|test| test.stages.into_iter().next());
            match self.by {
                By::Speed => {
                    config.keep_only(&[Stage::Bench]);
                    let table = bench.apply(config);
                    ensure!(
                        table.precision.is_none(),
                        "a bisection sets the length of each bench itself; leave out `precision`"
                    );
                    limits.apply(table);
                    if table.rounds.is_none() && table.max_time.is_none() {
                        table.max_rounds = table.max_rounds.or(BISECT_ROUNDS);
                    }
                }
                By::Strength => {
                    config.keep_only(&[Stage::Games]);
                    let shared = config.games.take().unwrap_or_default();
                    config.games = Some(first_stage.unwrap_or_default().over(&shared)?);
                    quick_test(games, limits, config)?;
                }
                By::Signature => config.keep_only(&[]),
            }
            refuse_baseline(config)
        })?;
        let [good, bad] = [project.commit(&self.good)?, project.commit(&self.bad)?];
        let chain = project.repository.chain(&good.commit, &bad.commit)?;
        ensure!(
            chain.len() <= MAX_COMMITS,
            "there are more commits between the ends than the limit of {MAX_COMMITS}; choose closer ends"
        );
        let by = format!("{:?}", self.by).to_lowercase();
        let title = format!("Bisection from {} to {} by {by}", good.name, bad.name);
        let question = Question::Bisect(BisectPlan::new(self.by, chain));
        Ok((Plan::new(title, &project.conditions, question)?, self.output))
    }
}
