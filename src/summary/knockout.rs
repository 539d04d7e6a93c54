//! A knockout's bracket, and its winner.

use serde::{Deserialize, Serialize};

use crate::schedule::{Bracket, Tie};

/// `knockout` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct KnockoutSummary {
    /// `None` until the final has been played.
    pub winner: Option<String>,
    pub rounds: Vec<Vec<TieSummary>>,
}

/// One tie of a knockout, or a bye.
#[derive(Serialize, Deserialize)]
pub struct TieSummary {
    /// Two engines, or one that has a bye.
    pub engines: Vec<String>,
    pub points: [f64; 2],
    /// `None` while the tie is open. With level points, it is the engine that is higher in the bracket.
    pub winner: Option<String>,
}

impl KnockoutSummary {
    pub(super) fn of(bracket: &Bracket, names: &[&str]) -> Self {
        let name = |engine: usize| names[engine].to_owned();
        let tie = |tie: &Tie| TieSummary {
            engines: std::iter::once(tie.first).chain(tie.second).map(name).collect(),
            points: tie.half_points.map(|half_points| half_points as f64 / 2.0),
            winner: bracket.winner(tie).map(name),
        };
        Self {
            winner: bracket.champion().map(name),
            rounds: bracket.rounds.iter().map(|ties| ties.iter().map(tie).collect()).collect(),
        }
    }
}
