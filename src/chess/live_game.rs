//! A game in play: the position, how it came about, and the rules that end it.

use anyhow::{Context, Result};
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{Chess, EnPassantMode, Move, Position};

use super::{Ending, Opening, Reason, Variant};

/// A position, and as much of its past as the rules and the engines need.
#[derive(Clone, Debug)]
pub struct LiveGame {
    variant: Variant,
    position: Chess,
    /// The positions since the last capture or pawn move, the present one last.
    repeatable: Vec<Zobrist64>,
    /// The UCI `position` command, kept up move by move.
    command: String,
    plies: u32,
}

impl LiveGame {
    /// The game as it stands after the book moves.
    pub fn new(opening: &Opening, variant: Variant) -> Result<Self> {
        let position = opening.start(variant)?;
        let command = match &opening.fen {
            Some(fen) => format!("position fen {fen}"),
            None => "position startpos".to_owned(),
        };
        let repeatable = vec![position.zobrist_hash(EnPassantMode::Legal)];
        let mut game = Self { variant, position, repeatable, command, plies: 0 };
        for &written in &opening.moves {
            game.play(game.legal(written).with_context(|| format!("{written} is illegal"))?);
        }
        Ok(game)
    }

    pub fn position(&self) -> &Chess {
        &self.position
    }

    pub fn command(&self) -> &str {
        &self.command
    }

    /// The number of plies so far, book moves included.
    pub fn plies(&self) -> u32 {
        self.plies
    }

    /// The hash of the present position.
    pub fn key(&self) -> Zobrist64 {
        self.repeatable.last().copied().unwrap_or_default()
    }

    pub(super) fn repeatable(&self) -> &[Zobrist64] {
        &self.repeatable
    }

    pub fn legal(&self, written: UciMove) -> Option<Move> {
        written.to_move(&self.position).ok()
    }

    /// Plays a legal move, and returns it as the variant writes it.
    pub fn play(&mut self, legal: Move) -> UciMove {
        let key = self.key();
        let key = advance(&mut self.position, key, legal);
        if legal.is_zeroing() {
            self.repeatable.clear();
        }
        self.repeatable.push(key);

        let written = legal.to_uci(self.variant.castling());
        self.command.push_str(if self.plies == 0 { " moves " } else { " " });
        written.append_to_string(&mut self.command);
        self.plies += 1;
        written
    }

    /// The ending that the Laws of Chess give here. Draws that a player could claim are claimed.
    pub fn ending(&self) -> Option<Ending> {
        let position = &self.position;
        let repeats = || self.repeatable.iter().filter(|&&key| key == self.key());
        let reason = if position.legal_moves().is_empty() {
            if position.is_check() {
                return Some(Ending::win(!position.turn(), Reason::Checkmate));
            }
            Reason::Stalemate
        } else if position.is_insufficient_material() {
            Reason::InsufficientMaterial
        } else if position.halfmoves() >= 100 {
            Reason::FiftyMoves
        } else if repeats().count() >= 3 {
            Reason::Repetition
        } else {
            return None;
        };
        Some(Ending::draw(reason))
    }
}

/// Plays a legal move in the position that has this `key`, and returns the new key.
pub(super) fn advance(position: &mut Chess, key: Zobrist64, legal: Move) -> Zobrist64 {
    let updated = position.update_zobrist_hash(key, legal, EnPassantMode::Legal);
    position.play_unchecked(legal);
    updated.unwrap_or_else(|| position.zobrist_hash(EnPassantMode::Legal))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(fen: Option<&str>, moves: &str, variant: Variant) -> LiveGame {
        let moves = moves.split_whitespace().map(|word| word.parse().unwrap()).collect();
        LiveGame::new(&Opening { fen: fen.map(str::to_owned), moves }, variant).unwrap()
    }

    fn reason(fen: Option<&str>, moves: &str) -> Option<Reason> {
        after(fen, moves, Variant::Standard).ending().map(|ending| ending.reason)
    }

    #[test]
    fn each_rule_ends_the_game() {
        assert_eq!(reason(None, "f2f3 e7e5 g2g4 d8h4"), Some(Reason::Checkmate));
        assert_eq!(reason(Some("7k/8/8/6Q1/8/8/8/K7 w - - 0 1"), "g5g6"), Some(Reason::Stalemate));
        let last_pawn = Some("7k/8/8/8/8/8/1p6/KB6 w - - 0 1");
        assert_eq!(reason(last_pawn, "a1b2"), Some(Reason::InsufficientMaterial));
    }

    #[test]
    fn mate_on_the_hundredth_ply_outranks_the_fifty_move_rule() {
        let fen = Some("7k/8/6K1/8/8/8/8/R7 w - - 99 80");
        assert_eq!(reason(fen, "a1a2"), Some(Reason::FiftyMoves));
        assert_eq!(reason(fen, "a1a8"), Some(Reason::Checkmate));
    }

    #[test]
    fn a_position_repeats_only_with_the_same_rights() {
        let knights = "g1f3 g8f6 f3g1 f6g8 ";
        assert_eq!(reason(None, knights), None);
        assert_eq!(reason(None, &knights.repeat(2)), Some(Reason::Repetition));
        // An en passant square that nobody can use makes no difference; a castling right does.
        let after_e5 = format!("e2e4 e7e5 {}", knights.repeat(2));
        assert_eq!(reason(None, &after_e5), Some(Reason::Repetition));
        assert_eq!(reason(None, &format!("e2e4 e7e5 {}", "e1e2 e8e7 e2e1 e7e8 ".repeat(2))), None);
    }

    #[test]
    fn castling_is_passed_on_in_the_variants_notation() {
        let fen = Some("r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1");
        assert!(after(fen, "e1h1 e8c8", Variant::Standard).command().ends_with("e1g1 e8c8"));
        assert!(after(fen, "e1h1 e8c8", Variant::Chess960).command().ends_with("e1h1 e8a8"));
    }
}
