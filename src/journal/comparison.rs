//! The result of checking whether two configurations compute the same outputs.

use serde::{Deserialize, Serialize};

use crate::engine::probe::Basis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Same,
    /// They differ by no more than rounding.
    Close,
    Different,
}

impl Likeness {
    pub fn word(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Close => "close",
            Self::Different => "different",
        }
    }
}

/// One configuration against its reference. The JSON has it in this shape too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    pub name: String,
    pub against: String,
    pub basis: Basis,
    /// `None` if the two could not be compared.
    pub verdict: Option<Likeness>,
    /// Why the two could not be compared, or how one of them failed during the comparison.
    pub problem: Option<String>,
    pub positions: usize,
    /// The positions in which the two are `different`.
    pub differing: usize,
    /// The further positions that were evaluated inside batches.
    pub batched: usize,
    pub policy_max: Option<f64>,
    pub value_max: Option<f64>,
    pub value_mean: Option<f64>,
    pub draw_max: Option<f64>,
    pub moves_left_max: Option<f64>,
    /// How many outputs of either configuration were NaN or infinite.
    pub not_numbers: usize,
    /// The largest gap in each position: in value, or as a share of the nodes.
    pub gaps: Vec<f64>,
    pub worst: Option<Worst>,
    pub arbiter: Option<Arbitration>,
    /// Settings in which the two differ, and which were made equal for the comparison.
    pub made_equal: Vec<String>,
}

/// The position with the largest gap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    pub fen: String,
    /// Which figure it is, and what each of the two gave.
    pub figure: String,
    /// What to send an engine to see it, after the engine's own options.
    pub commands: Vec<String>,
}

/// Which of two configurations that disagree is wrong, judged against a CPU backend.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arbitration {
    pub backend: String,
    pub engine_is_wrong: bool,
    pub reference_is_wrong: bool,
}

impl Comparison {
    /// Whether a CPU backend has shown that the reference computes wrong outputs.
    pub fn shows_reference_wrong(&self) -> bool {
        self.arbiter.as_ref().is_some_and(|arbiter| arbiter.reference_is_wrong)
    }

    /// Whether its outputs differ from the reference's, and no CPU backend has shown them to be right.
    pub fn is_suspect(&self) -> bool {
        let is_cleared = self
            .arbiter
            .as_ref()
            .is_some_and(|arbiter| arbiter.reference_is_wrong && !arbiter.engine_is_wrong);
        self.basis == Basis::Network && self.verdict == Some(Likeness::Different) && !is_cleared
    }
}
