//! The JSON of a series: several runs that together answer one question about a repository.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use super::estimate::Estimate;
use super::pairing::PairingSummary;
use super::progress::RunProgress;
use crate::chess::Reason;
use crate::experiment::{ClockScale, Turns};
use crate::source::Commit;
use crate::state::RunState;

/// What the `summary.json` of a series holds. Its reports are made from this alone.
#[derive(Default, Serialize, Deserialize)]
pub struct SeriesSummary {
    pub format: u32,
    pub title: String,
    pub finished: bool,
    /// That of the run which it is making now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<RunProgress>,
    /// What each of `tests` is compared with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<NamedCommit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<TestSummary>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bisect: Option<BisectSummary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trend: Vec<TrendPoint>,
    pub warnings: Vec<String>,
}

impl SeriesSummary {
    /// Whether every change passed, a commit was found, or no step was a loss.
    pub fn has_passed(&self) -> bool {
        self.tests.iter().all(|test| test.verdict == Verdict::Pass)
            && self.bisect.as_ref().is_none_or(|bisect| bisect.first_bad.is_some())
            && self.trend.iter().all(|point| point.step.is_none_or(|step| step.value > 0.0))
    }
}

/// A commit, and what the user called it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamedCommit {
    #[serde(rename = "ref")]
    pub name: String,
    pub commit: String,
    pub subject: String,
}

impl NamedCommit {
    pub fn new(name: String, commit: &Commit) -> Self {
        Self { name, commit: commit.id.clone(), subject: commit.subject.clone() }
    }
}

/// A commit's id, as reports abbreviate it.
pub fn short_id(id: &str) -> String {
    id.chars().take(8).collect()
}

/// The name of a run within its series' folder. A summary has the path that the run had then, and the
/// series may have been moved since.
pub fn run_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// What a change does to an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It builds into the same code, beside the same files.
    Identical,
    /// The code differs, but it was seen to search the same trees in the same share of its clock.
    SpeedOnly,
    Functional,
}

/// Whether a change may go in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    #[default]
    Undecided,
}

/// How far the test of one change has come. Its verdict is another matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestState {
    Waiting,
    Running,
    Stopped,
    Done,
    /// A `problem` kept it from being tested to the end.
    Failed,
}

/// One change against the base.
#[derive(Serialize, Deserialize)]
pub struct TestSummary {
    #[serde(flatten)]
    pub tested: NamedCommit,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<TestState>,
    /// If uncommitted edits on that commit were tested, the file in the series' folder with their diff.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edits: Option<String>,
    /// What it was compared with, if that is not the base itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merge_base: Option<NamedCommit>,
    pub change: Option<Change>,
    /// What was checked before a shortcut was taken, or else why none was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    pub verdict: Verdict,
    /// The nodes of its own `bench`.
    pub signature: Option<u64>,
    pub speedup: Option<Estimate>,
    pub stages: Vec<StageSummary>,
    /// What kept it from being tested to the end.
    pub problem: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakdown: Option<BreakdownSummary>,
    /// The folders of its runs, but for the guard matches.
    pub runs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guard_runs: Vec<String>,
}

/// A crash, an illegal move or a stall that a change has and its base does not.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BreakdownSummary {
    pub reason: Reason,
    /// Where it happened, as the rest of a sentence: `in 3 of 44 games at 10+0.1`.
    pub occasion: String,
    /// What the engine did, the first time.
    pub detail: String,
    pub fen: Option<String>,
    /// The file with its last output, from the series' folder.
    pub log: Option<String>,
}

impl BreakdownSummary {
    /// `crashed`, `stalled` or `made an illegal move`.
    pub fn verb(&self) -> &'static str {
        self.reason.verb()
    }
}

/// One SPRT of a change.
#[derive(Serialize, Deserialize)]
pub struct StageSummary {
    pub time_control: String,
    pub games: u64,
    pub elo: Option<Estimate>,
    pub llr: Option<f64>,
    pub verdict: Verdict,
    /// The options of both engines.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub options: IndexMap<String, String>,
    /// As in the summary of its run.
    #[serde(rename = "match", default, skip_serializing_if = "Option::is_none")]
    pub result: Option<PairingSummary>,
    /// How `reference_nps` scaled `time_control` on this machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock_scale: Option<ClockScale>,
    /// How the change broke down in these games, even if that was allowed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakdown: Option<Reason>,
}

impl StageSummary {
    /// `state` is the stage's run, and `result` its match.
    pub fn new(state: &RunState, result: PairingSummary, verdict: Verdict) -> Self {
        let change = &state.experiment.engines[0];
        let options = change.spec.options.iter().map(|(name, value)| (name.into(), value.into()));
        let breakdown = state.games.as_ref().and_then(|games| games.breakdowns.of_first_engine());
        Self {
            time_control: change.limits.to_string(),
            games: result.games,
            elo: result.quoted_elo(),
            llr: result.sprt.map(|sprt| sprt.llr),
            verdict,
            options: options.collect(),
            result: Some(result),
            clock_scale: state.experiment.clock_scale(),
            breakdown: breakdown.map(|own| own.first.1.ending.reason),
        }
    }
}

/// What a bisection looks for a change in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum By {
    /// Nodes per second
    Speed,
    /// Elo, by games
    Strength,
    /// The node count of the engine's own bench
    Signature,
}

/// How a bisection ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Conclusion {
    #[default]
    Unfinished,
    /// The bad end was not shown to be worse than the good one.
    NoLoss,
    /// One commit, confirmed against its parent.
    Found,
    /// One of some neighbours, which cannot be told apart since some do not build.
    Untestable,
    /// The loss is shared among the candidates, or too faint to pin on one of them.
    Spread,
}

/// The search for the commit that made an engine worse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BisectSummary {
    pub by: By,
    pub good: String,
    pub bad: String,
    pub conclusion: Conclusion,
    pub first_bad: Option<String>,
    pub candidates: Vec<String>,
    /// The merge that brought the candidates in, if the search went into its branch.
    pub merged_by: Option<String>,
    /// The commits that were skipped, since they do not build or do not run.
    pub skipped: Vec<String>,
    pub steps: Vec<BisectStep>,
    /// The subject of each commit that is named above.
    pub subjects: IndexMap<String, String>,
}

/// Why two commits were compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepKind {
    Ends,
    Search,
    Confirmation,
    /// To see how a loss is spread.
    Survey,
}

/// One comparison of a bisection.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BisectStep {
    pub kind: StepKind,
    pub older: String,
    pub newer: String,
    /// The newer one's gain: in speed as a fraction, in Elo, or in nodes.
    pub gain: Option<Estimate>,
    pub run: Option<String>,
}

/// One commit of a range whose speed was measured.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrendPoint {
    #[serde(flatten)]
    pub measured: NamedCommit,
    pub nps: Option<u64>,
    /// Against the first commit that builds.
    pub speedup: Option<Estimate>,
    /// Against the one before, if that differs by more than noise and the margin.
    pub step: Option<Estimate>,
    /// How it and the first commit alternated.
    pub turns: Option<Turns>,
    pub problem: Option<String>,
}
