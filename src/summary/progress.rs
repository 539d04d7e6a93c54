//! How far an unfinished run has come, and whether anything is working on it.

use serde::{Deserialize, Serialize};

use super::estimate::Estimate;
use crate::experiment::Stage;
use crate::state::{BenchState, GamesState, RunState, SolveState};

/// Whether a process is working on a run or a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Activity {
    Running,
    Stopped,
    /// Its process was killed, or its machine went down.
    Dead,
}

/// The stage that is under way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenStage {
    Tune,
    #[default]
    Agreement,
    Bench,
    Solve,
    Match,
}

/// Where a run stands in its present stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunProgress {
    pub stage: OpenStage,
    /// A match's games, a bench's rounds, a suite's attempts, or a tune's runs or games.
    pub done: u64,
    /// The cap on `done`.
    pub total: Option<u64>,
    /// For a match, a forecast at its latest pace, or the time to `--max-time` if that is less.
    /// For a bench, the time to its limit.
    pub seconds_left: Option<u64>,
    /// The rest is known only for two engines.
    pub elo: Option<Estimate>,
    pub llr: Option<f64>,
    pub llr_bounds: Option<[f64; 2]>,
    pub speedup: Option<Estimate>,
}

impl RunProgress {
    /// `None` once the run is complete. The Elo is added later, from the summary of the match.
    pub(super) fn of(state: &RunState) -> Option<Self> {
        Some(match state.stage()? {
            Stage::Tune => {
                Self { stage: OpenStage::Tune, done: state.tune.as_ref()?.runs, ..Self::default() }
            }
            Stage::Agreement | Stage::Worth => Self::default(),
            Stage::Bench => Self::of_bench(state.bench.as_ref()?),
            Stage::Solve => Self::of_suite(state.solve.as_ref()?),
            Stage::Games => Self::of_games(state.games.as_ref()?),
        })
    }

    fn of_bench(bench: &BenchState) -> Self {
        let speedup = match Vec::from_iter(bench.challengers())[..] {
            [only] => {
                let comparison = &bench.comparisons[only];
                comparison.speedup().map(|value| Estimate { value, ci: comparison.interval() })
            }
            _ => None,
        };
        let time_left = bench.plan.max_time.map(|limit| limit.saturating_sub(bench.elapsed));
        Self {
            stage: OpenStage::Bench,
            done: bench.rounds.into(),
            total: time_left.is_none().then_some(bench.plan.max_rounds.into()),
            seconds_left: time_left.map(|time| time.as_secs()),
            speedup,
            ..Self::default()
        }
    }

    pub fn of_suite(solve: &SolveState) -> Self {
        let slots = solve.plan.concurrency.filter(|_| solve.made > 0);
        let ms_left = |slots: usize| {
            solve.spent_ms as f64 / solve.made as f64 * (solve.total() - solve.made) as f64
                / slots as f64
        };
        Self {
            stage: OpenStage::Solve,
            done: solve.made,
            total: solve.suite.is_some().then(|| solve.total()),
            seconds_left: slots.map(|slots| (ms_left(slots) / 1000.0).ceil() as u64),
            ..Self::default()
        }
    }

    fn of_games(games: &GamesState) -> Self {
        let left = games.games_left().zip(games.play_time.games_a_second());
        let ends = [left.map(|(games, pace)| games / pace), games.play_time.seconds_to_limit()];
        let mut progress = Self {
            stage: OpenStage::Match,
            done: games.crosstable.games(),
            total: games.plan.max_games.map(|cap| cap * games.pairings.len() as u64),
            seconds_left: ends.into_iter().flatten().map(|seconds| seconds.ceil() as u64).min(),
            ..Self::default()
        };
        if let [only] = &games.pairings[..]
            && progress.done > 0
        {
            (progress.llr, progress.llr_bounds) =
                games.plan.sprt().map(|test| (only.llr, test.llr_bounds())).unzip();
        }
        progress
    }
}
