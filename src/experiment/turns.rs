//! The ways in which the engines of a bench take turns.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How finely the engines of a round alternate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Turns {
    /// Each does all of its work before the next begins.
    #[default]
    Run,
    /// Each searches one position, and is timed by the clock.
    Position,
    /// Each searches for a moment and is then paused. It is timed by its CPU time.
    Slice,
}

impl fmt::Display for Turns {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Run => "run",
            Self::Position => "position",
            Self::Slice => "slice",
        })
    }
}

/// The [`Turns`] that a user asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum AskedTurns {
    /// The finest that can time these engines
    Auto,
    /// After each whole run
    Run,
    /// After each position, timed by the clock
    Position,
    /// Many times a second on one core, timed by CPU time
    Slice,
}

impl From<Turns> for AskedTurns {
    fn from(turns: Turns) -> Self {
        match turns {
            Turns::Run => Self::Run,
            Turns::Position => Self::Position,
            Turns::Slice => Self::Slice,
        }
    }
}
