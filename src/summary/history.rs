//! The JSON of `flagfall history`: a line for each run, and the runs that belong on one plot.

use serde::Serialize;

use super::series::Estimate;
use crate::journal::Likeness;
use crate::machine::Machine;
use crate::stats::{SpeedVerdict, SprtVerdict};

#[derive(Clone, Serialize)]
pub struct RunList {
    pub format: u32,
    /// The oldest first.
    pub history: Vec<ListedRun>,
    pub trends: Vec<Trend>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct ListedRun {
    pub path: String,
    pub title: String,
    pub begun: jiff::Timestamp,
    pub finished: bool,
    pub machine: Machine,
    pub engines: Vec<String>,
    pub verdict: Option<RunVerdict>,
    pub results: Vec<RunResult>,
    /// For a gauntlet, the challenger's Elo from all its games. `results` has each pairing's.
    pub against_field: Option<Estimate>,
    pub solve: Option<SuiteResult>,
}

#[derive(Clone, Serialize)]
pub struct SuiteResult {
    pub positions: u64,
    /// By each engine, in the order of `engines`.
    pub solved: Vec<u64>,
}

/// A run's main finding. In the JSON it is one word, such as `H1`, `faster` or `same`.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum RunVerdict {
    Sprt(SprtVerdict),
    Speed(SpeedVerdict),
    Agreement(Likeness),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    /// As a fraction.
    Speedup,
    Elo,
}

/// One engine of a run against its baseline.
#[derive(Clone, Serialize)]
pub struct RunResult {
    pub begun: jiff::Timestamp,
    pub engine: String,
    pub commit: Option<String>,
    pub baseline: String,
    pub measure: Measure,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// Results against one baseline, under the same conditions and on one machine.
#[derive(Clone, Serialize)]
pub struct Trend {
    pub baseline: String,
    pub measure: Measure,
    /// The bench's work, or the games' time control and book.
    pub conditions: String,
    pub machine: String,
    /// Whether the results are in the order of their commits. Otherwise they are in that of their runs.
    pub by_commit: bool,
    pub results: Vec<RunResult>,
}
