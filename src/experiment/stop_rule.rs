//! What may end a match before its cap on games.

use super::{Schedule, Style};
use crate::stats::Sprt;

/// Which test is run on which games, and what its verdict ends.
#[derive(Clone, Copy, Debug)]
pub enum StopRule {
    /// There is no test.
    FixedLength,
    /// Each pairing has a test of its own, whose verdict ends that pairing.
    EachPairing(Sprt),
    /// Each pairing has a test of its own, and the first verdict ends all play.
    FirstVerdict(Sprt),
    /// One test, of the first engine's games against all the others, ends all play.
    AgainstField(Sprt),
}

impl StopRule {
    pub(super) fn new(test: Option<Sprt>, schedule: Option<Schedule>, engines: usize) -> Self {
        let Some(test) = test else { return Self::FixedLength };
        match schedule.map(|schedule| schedule.style) {
            None => Self::EachPairing(test),
            Some(Style::Cutechess) if engines > 2 => Self::AgainstField(test),
            Some(Style::Cutechess | Style::Fastchess) => Self::FirstVerdict(test),
        }
    }

    pub fn sprt(self) -> Option<Sprt> {
        match self {
            Self::FixedLength => None,
            Self::EachPairing(test) | Self::FirstVerdict(test) | Self::AgainstField(test) => {
                Some(test)
            }
        }
    }
}
