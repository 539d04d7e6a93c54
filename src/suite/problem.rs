//! One position of a suite, and what counts as solving it.

use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;
use shakmaty::{Move, Position};

use crate::chess::{LiveGame, Opening, Variant};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    /// Its line in the file, from 1.
    pub line: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// A puzzle begins with the opponent's move, which engines are sent as history.
    pub start: Opening,
    pub solution: Solution,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub themes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rating: Option<u32>,
}

/// Its moves are legal, and written as the variant writes them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solution {
    /// One move is asked for: any of the `best`, if there are any, and none of those to `avoid`.
    Move {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        best: Vec<UciMove>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        avoid: Vec<UciMove>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        points: Vec<(UciMove, u32)>,
    },
    /// The solver's moves and the replies to them, in turn. Any move that mates solves it too.
    Line(Vec<UciMove>),
}

impl Problem {
    /// Its id, or else its line.
    pub fn label(&self) -> String {
        self.id.clone().unwrap_or_else(|| format!("line {}", self.line))
    }
}

impl Solution {
    /// Whether this is right as the solver's move of this `turn`, counted from 0.
    pub fn accepts(&self, turn: usize, game: &LiveGame, legal: Move, variant: Variant) -> bool {
        let written = legal.to_uci(variant.castling());
        match self {
            Self::Move { best, avoid, .. } => {
                (best.is_empty() || best.contains(&written)) && !avoid.contains(&written)
            }
            Self::Line(moves) => {
                let mates =
                    || game.position().clone().play(legal).is_ok_and(|it| it.is_checkmate());
                moves.get(2 * turn) == Some(&written) || mates()
            }
        }
    }

    /// The opponent's reply to the solver's move of this `turn`, if the line goes on.
    pub fn reply(&self, turn: usize) -> Option<UciMove> {
        match self {
            Self::Move { .. } => None,
            Self::Line(moves) => moves.get(2 * turn + 1).copied(),
        }
    }

    /// The points for this move and the most that could be had, if the suite gives points here.
    pub fn points(&self, played: Option<UciMove>) -> Option<[u32; 2]> {
        let Self::Move { points, .. } = self else { return None };
        // STS lists a few moves twice.
        let own = points.iter().filter(|(listed, _)| Some(*listed) == played).map(|it| it.1).max();
        Some([own.unwrap_or(0), points.iter().map(|it| it.1).max()?])
    }
}
