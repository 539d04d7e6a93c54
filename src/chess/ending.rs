//! How a game ended.

use std::fmt;

use serde::{Deserialize, Serialize};
use shakmaty::{Chess, Color, Position};

use super::ForfeitDraws;

/// A game's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Outcome {
    #[serde(rename = "1-0")]
    WhiteWins,
    #[serde(rename = "1/2-1/2")]
    Draw,
    #[serde(rename = "0-1")]
    BlackWins,
}

impl Outcome {
    pub fn winner(self) -> Option<Color> {
        match self {
            Outcome::WhiteWins => Some(Color::White),
            Outcome::Draw => None,
            Outcome::BlackWins => Some(Color::Black),
        }
    }

    /// 0 for a loss, 1 for a draw, 2 for a win.
    pub fn half_points(self, side: Color) -> usize {
        self.winner().map_or(1, |winner| if winner == side { 2 } else { 0 })
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.winner().map_or("1/2-1/2", |winner| winner.fold_wb("1-0", "0-1")))
    }
}

/// What ended a game: a law of chess, an adjudication or a forfeit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Checkmate,
    Stalemate,
    InsufficientMaterial,
    FiftyMoves,
    Repetition,
    ResignAdjudication,
    DrawAdjudication,
    Tablebase,
    /// An engine with `trust_mates` announced mate.
    TrustedMate,
    MoveCap,
    TimeForfeit,
    IllegalMove,
    /// The engine exited, closed a pipe, reported an error or broke the line limit.
    Crash,
    /// A search with no clock ran into the watchdog.
    Stall,
    /// The game was imported, and its PGN does not say how it ended.
    Unknown,
}

impl Reason {
    /// Whether the side to move broke off the game by its own fault.
    pub fn is_forfeit(self) -> bool {
        matches!(self, Reason::TimeForfeit | Reason::IllegalMove | Reason::Crash | Reason::Stall)
    }

    /// What an engine that broke down in this way did: `crashed`, `stalled` or `made an illegal move`.
    pub fn verb(self) -> &'static str {
        match self {
            Reason::IllegalMove => "made an illegal move",
            Reason::Stall => "stalled",
            _ => "crashed",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Reason::Checkmate => "checkmate",
            Reason::Stalemate => "stalemate",
            Reason::InsufficientMaterial => "insufficient material",
            Reason::FiftyMoves => "fifty moves",
            Reason::Repetition => "repetition",
            Reason::ResignAdjudication => "adjudicated win",
            Reason::DrawAdjudication => "adjudicated draw",
            Reason::Tablebase => "tablebase",
            Reason::TrustedMate => "announced mate",
            Reason::MoveCap => "move cap",
            Reason::TimeForfeit => "time forfeit",
            Reason::IllegalMove => "illegal move",
            Reason::Crash => "crash",
            Reason::Stall => "stall",
            Reason::Unknown => "not stated",
        }
    }

    /// The value of the PGN `Termination` tag.
    pub fn termination(self) -> &'static str {
        match self {
            Reason::Checkmate
            | Reason::Stalemate
            | Reason::InsufficientMaterial
            | Reason::FiftyMoves
            | Reason::Repetition
            | Reason::Unknown => "normal",
            Reason::ResignAdjudication
            | Reason::DrawAdjudication
            | Reason::Tablebase
            | Reason::TrustedMate
            | Reason::MoveCap => "adjudication",
            Reason::TimeForfeit => "time forfeit",
            Reason::IllegalMove => "illegal move",
            Reason::Crash => "abandoned",
            Reason::Stall => "stalled connection",
        }
    }
}

/// A game's result, and how it came about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    pub outcome: Outcome,
    pub reason: Reason,
    /// What the engine did, after a forfeit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// How far past its time the engine was when the flag was called.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrun_ms: Option<u64>,
}

impl Ending {
    pub fn win(winner: Color, reason: Reason) -> Self {
        let outcome = winner.fold_wb(Outcome::WhiteWins, Outcome::BlackWins);
        Self { outcome, reason, detail: None, overrun_ms: None }
    }

    pub fn draw(reason: Reason) -> Self {
        Self { outcome: Outcome::Draw, reason, detail: None, overrun_ms: None }
    }

    /// A forfeit by the side to move.
    pub fn forfeit(position: &Chess, reason: Reason, detail: String, draws: ForfeitDraws) -> Self {
        let opponent = !position.turn();
        let saved = match draws {
            ForfeitDraws::Flag => {
                reason == Reason::TimeForfeit && position.has_insufficient_material(opponent)
            }
            ForfeitDraws::BareKing => reason != Reason::Crash && position.them().count() == 1,
            ForfeitDraws::None => false,
        };
        let ending = if saved { Self::draw(reason) } else { Self::win(opponent, reason) };
        Self { detail: Some(detail), ..ending }
    }
}

/// In the words of cutechess-cli, which people's scripts look for.
impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(side) = self.outcome.winner() else {
            return f.write_str(match self.reason {
                Reason::Stalemate => "Draw by stalemate",
                Reason::InsufficientMaterial => "Draw by insufficient mating material",
                Reason::FiftyMoves => "Draw by fifty moves rule",
                Reason::Repetition => "Draw by 3-fold repetition",
                Reason::Tablebase => "Draw by adjudication: SyzygyTB",
                Reason::MoveCap => "Draw by adjudication: maximal game length",
                Reason::TimeForfeit => "Draw by timeout",
                Reason::Stall => "Draw by stalled connection",
                Reason::IllegalMove => "Draw by an illegal move against a bare king",
                _ => "Draw by adjudication",
            });
        };
        let (winner, loser) = side.fold_wb(("White", "Black"), ("Black", "White"));
        match self.reason {
            Reason::Checkmate => write!(f, "{winner} mates"),
            Reason::Tablebase => write!(f, "{winner} wins by adjudication: SyzygyTB"),
            Reason::TrustedMate => write!(f, "{winner} wins by adjudication: trusted mate score"),
            Reason::TimeForfeit => write!(f, "{loser} loses on time"),
            Reason::Crash => write!(f, "{loser} disconnects"),
            Reason::Stall => write!(f, "{loser}'s connection stalls"),
            Reason::IllegalMove => match &self.detail {
                Some(written) => write!(f, "{loser} makes an illegal move: {written}"),
                None => write!(f, "{loser} makes an illegal move"),
            },
            _ => write!(f, "{winner} wins by adjudication"),
        }
    }
}
