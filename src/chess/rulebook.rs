//! The points on which match runners differ. The defaults are flagfall's own rules.

use serde::{Deserialize, Serialize};

use crate::uci::Scores;

/// The fine points of clocks and adjudication: `[match.rules]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { first_increment = true }")]
pub struct Rulebook {
    /// A clock starts with one increment on it.
    pub first_increment: bool,
    /// An overrun that the margin forgave is taken from the next increment.
    pub overrun_debt: bool,
    pub forfeit_draws: ForfeitDraws,
    /// The draw rule's `movenumber` goes by the FEN's move number, not by the moves played.
    pub fen_move_number: bool,
    /// `max_moves` leaves out the book's moves.
    pub cap_after_book: bool,
    /// Two-sided resignation looks at the size of the scores, not at whom they favour.
    pub unsigned_twosided: bool,
    pub scores: Scores,
}

impl Default for Rulebook {
    fn default() -> Self {
        Self {
            first_increment: false,
            overrun_debt: false,
            forfeit_draws: ForfeitDraws::Flag,
            fen_move_number: false,
            cap_after_book: false,
            unsigned_twosided: false,
            scores: Scores::LastExact,
        }
    }
}

/// Which forfeits are draws.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ForfeitDraws {
    /// A fallen flag, if the opponent could never mate (Laws of Chess, 6.9).
    #[default]
    Flag,
    /// Any but a crash, if the opponent has only a king.
    BareKing,
    None,
}
