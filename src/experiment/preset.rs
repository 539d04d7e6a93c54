//! Adjudication rules by name.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use crate::chess::{DrawRule, ResignRule};

/// A `draw` and a `resign` rule that go together. Stored runs name these, so none is ever changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    /// The mildest; it still hides how well won games are converted
    Fishtest,
    /// Resigns sooner, and so misses some saves as well
    Openbench,
    /// The quickest; it also calls games drawn that would still be won
    Fast,
}

impl Preset {
    pub fn rules(self) -> (DrawRule, ResignRule) {
        let count = |moves| NonZeroU32::new(moves).expect("above zero");
        let draw =
            |movenumber, moves, score| DrawRule { movenumber, movecount: count(moves), score };
        let resign = |moves, score, twosided| ResignRule {
            movecount: count(moves),
            score: count(score),
            twosided,
        };
        match self {
            Self::Fishtest => (draw(34, 8, 20), resign(3, 600, false)),
            Self::Openbench => (draw(40, 8, 10), resign(3, 400, false)),
            Self::Fast => (draw(20, 4, 20), resign(2, 300, true)),
        }
    }
}
