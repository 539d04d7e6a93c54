//! The JSON of a series: several runs that together answer one question about a repository.

use serde::{Deserialize, Serialize};

use crate::source::Commit;

/// What the `summary.json` of a series holds. Its reports are made from this alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SeriesSummary {
    pub format: u32,
    pub title: String,
    pub finished: bool,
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

/// A measured figure, with its 95% interval if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub ci: Option<[f64; 2]>,
}

impl Estimate {
    /// The estimate on another scale. `convert` must keep the order of figures.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { value: convert(self.value), ci: self.ci.map(|ends| ends.map(convert)) }
    }

    /// A figure with the same `error` on either side.
    pub fn around(value: f64, error: Option<f64>) -> Self {
        Self { value, ci: error.map(|error| [value - error, value + error]) }
    }
}

/// What a change does to an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// It builds into the same code.
    Identical,
    /// The code differs, but it searches the same trees.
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

/// One change against the base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestSummary {
    #[serde(flatten)]
    pub tested: NamedCommit,
    pub change: Option<Change>,
    pub verdict: Verdict,
    /// The nodes of its own `bench`.
    pub signature: Option<u64>,
    pub speedup: Option<Estimate>,
    pub stages: Vec<StageSummary>,
    /// What kept it from being tested to the end.
    pub problem: Option<String>,
    /// The folders of its runs.
    pub runs: Vec<String>,
}

/// One SPRT of a change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageSummary {
    pub time_control: String,
    pub games: u64,
    pub elo: Option<Estimate>,
    pub llr: Option<f64>,
    pub verdict: Verdict,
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
    pub subjects: indexmap::IndexMap<String, String>,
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
    pub problem: Option<String>,
}
