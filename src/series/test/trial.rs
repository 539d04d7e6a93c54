//! The test of one change: its state, and the runs that it makes against its base.

use anyhow::Context;
use serde::{Deserialize, Serialize};

use super::branch::Branch;
use super::breakdown;
use super::builds::Builds;
use crate::experiment::{BreakdownRules, Config, Experiment, Stage, TestTable};
use crate::series::{FrontEnd, Halt, Series, TestPlan};
use crate::state::RunState;
use crate::summary::Summary;
use crate::summary::series::{BreakdownSummary, NamedCommit, TestSummary};
use crate::text::slug;

pub const THREADS_GUARD: &str = "guard-threads";

/// What was found out about a change outside any run. It is stored, so that a resumed test decides
/// as it did before and needs no build for that.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChangeFindings {
    pub(super) branch: Option<Branch>,
    pub(super) builds: Option<Builds>,
    pub(super) searches: Option<Result<Equal, NoShortcut>>,
}

/// The evidence that a change plays as its base does.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Equal {
    pub checked: Vec<String>,
    /// The share by which it took longer over the same work on a clock, if it clearly did.
    pub slower_on_clock: Option<f64>,
}

/// Why a change is not known to play as its base does.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum NoShortcut {
    /// A clause about the change.
    Differs(String),
    BrokeDown(BreakdownSummary),
    /// It plays as the base does with one thread, and the clause says how it fails with two.
    FailsWithThreads(String),
}

pub(super) struct Trial<'a, F> {
    pub plan: &'a TestPlan,
    pub series: &'a mut Series<F>,
    pub index: usize,
    pub branch: &'a Branch,
    pub table: TestTable,
}

impl<'a, F: FrontEnd> Trial<'a, F> {
    pub fn new(
        plan: &'a TestPlan,
        series: &'a mut Series<F>,
        index: usize,
        branch: &'a Branch,
    ) -> Result<Self, Halt> {
        let table = series.plan.conditions()?.test.unwrap_or_default();
        Ok(Self { plan, series, index, branch, table })
    }

    /// The change, and what it is compared with.
    pub fn commits(&self) -> [&'a NamedCommit; 2] {
        [&self.plan.changes[self.index], &self.branch.base]
    }

    pub fn found(&mut self) -> &mut TestSummary {
        &mut self.series.summary.tests[self.index]
    }

    pub fn allows_crashes(&self) -> bool {
        self.table.allow_crashes == Some(true)
    }

    /// The match of the stage of this `number`. Each `seed` gives other openings.
    pub fn stage(&self, number: usize, seed: usize) -> Result<Config, Halt> {
        let mut config = self.series.plan.config(Stage::Games, &self.commits(), seed)?;
        config.games =
            Some(self.table.stages.get(number).context("the test has no stage")?.clone());
        config.hand_out_options()?;
        Ok(config)
    }

    pub fn experiment_of_stage(&self, number: usize) -> Result<Experiment, Halt> {
        Ok(Experiment::with_rules(self.stage(number, number)?, self.series.plan.rules()?)?)
    }

    /// The name of a run or a log of this change, within the series' folder.
    pub fn name_for(&self, label: &str) -> String {
        format!("{}-{}-{label}", self.index + 1, slug(&self.commits()[0].name))
    }

    /// Takes a run to its end, lists it in `runs`, and says whether the change broke down in it.
    pub async fn compare(
        &mut self,
        label: &str,
        config: Config,
        runs: fn(&mut TestSummary) -> &mut Vec<String>,
    ) -> Result<(RunState, Option<BreakdownSummary>), Halt> {
        let (name, mut rules) = (self.name_for(label), self.series.plan.rules()?);
        if !self.allows_crashes() {
            // Some engines are unsound with several threads, and then that guard can show nothing.
            let stop_at_opponents = (label == THREADS_GUARD).then_some(2);
            rules.games.breakdowns =
                Some(BreakdownRules { stop_at_opponents, ..BreakdownRules::CURRENT });
        }
        let path = self.series.path_of(&name);
        runs(self.found()).push(path);
        let state = self.series.run(&name, config, rules).await;
        if matches!(state, Err(Halt::Unusable(_))) {
            runs(self.found()).pop();
        }
        let state = state?;
        let breakdown = breakdown::in_run(&state, self.series.path(), &name);
        Ok((state, breakdown))
    }

    /// Summarises a run, and copies its warnings to the series.
    pub fn summarise(&mut self, state: &RunState) -> Summary {
        let summary = Summary::of(state);
        for text in &summary.warnings {
            self.series.warn(format!("{}: {text}", self.commits()[0].name));
        }
        summary
    }
}
