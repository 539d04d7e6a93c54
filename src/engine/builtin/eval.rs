//! One evaluation, computed in two ways: material, placement, mobility and pawn structure.

use anyhow::{Result, bail};
use shakmaty::{Bitboard, Board, Chess, Color, File, Piece, Position, Role, Square, attacks};

use crate::engine::{BackendOpts, OptValue};

const PAWN_CACHE_ENTRIES: usize = 1 << 12;
const MOBILITY: i32 = 3;
const ISOLATED: i32 = -12;
const DOUBLED: i32 = -10;
const PASSED: [i32; 8] = [0, 5, 10, 20, 35, 60, 100, 0];

pub fn value(role: Role) -> i32 {
    [100, 310, 325, 500, 950, 0][role as usize - 1]
}

#[derive(Clone, Copy)]
enum Backend {
    /// Looks up attacks in tables and tests whole files at once.
    Bitboard,
    /// Walks the board one square at a time.
    Mailbox,
}

/// Scores a position without searching, by one of the built-in engine's backends.
pub struct Evaluator {
    backend: Backend,
    /// White's pawns, Black's pawns and their score; empty when switched off.
    pawn_cache: Vec<(Bitboard, Bitboard, i32)>,
}

impl Evaluator {
    pub fn new(backend: &str, opts: &str) -> Result<Self> {
        let backend = match backend {
            "" | "bitboard" => Backend::Bitboard,
            "mailbox" => Backend::Mailbox,
            other => bail!("there is no backend `{other}`; choose bitboard or mailbox"),
        };
        let mut opts: BackendOpts = opts.parse()?;
        let entries = match opts.remove("pawn_cache") {
            None | Some(OptValue::Bool(false)) if opts.is_empty() => 0,
            Some(OptValue::Bool(true)) if opts.is_empty() => PAWN_CACHE_ENTRIES,
            _ => bail!("its only backend-opt is `pawn_cache`, which takes true or false"),
        };
        Ok(Self { backend, pawn_cache: vec![Default::default(); entries] })
    }

    /// In centipawns, for the side to move.
    pub fn evaluate(&mut self, position: &Chess) -> i32 {
        let board = position.board();
        let is_endgame = (board.occupied() ^ board.pawns()).count() <= 8;
        let mut score = self.pawn_structure(board);
        for (square, piece) in board.iter() {
            let reach = match (piece.role, self.backend) {
                (Role::Pawn | Role::King, _) => 0,
                (_, Backend::Bitboard) => (attacks::attacks(square, piece, board.occupied())
                    & !board.by_color(piece.color))
                .count(),
                (_, Backend::Mailbox) => walk(board, square, piece),
            };
            let worth =
                value(piece.role) + placement(square, piece, is_endgame) + MOBILITY * reach as i32;
            score += piece.color.fold_wb(worth, -worth);
        }
        position.turn().fold_wb(score, -score)
    }

    fn pawn_structure(&mut self, board: &Board) -> i32 {
        let (white, black) = (board.pawns() & board.white(), board.pawns() & board.black());
        let slot = ((white.0 ^ black.0.rotate_left(17)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 52)
            as usize;
        if let Some(&(_, _, score)) =
            self.pawn_cache.get(slot).filter(|entry| (entry.0, entry.1) == (white, black))
        {
            return score;
        }
        let mut score = 0;
        for (side, pawns) in [(Color::White, white), (Color::Black, black)] {
            for square in pawns {
                let [isolated, doubled, passed] = match self.backend {
                    Backend::Bitboard => pawn_by_masks(square, side, pawns, board.pawns() ^ pawns),
                    Backend::Mailbox => pawn_by_scan(square, side, board),
                };
                let advance = side.relative_rank(square.rank()) as usize;
                let worth = ISOLATED * i32::from(isolated)
                    + DOUBLED * i32::from(doubled)
                    + PASSED[advance] * i32::from(passed);
                score += side.fold_wb(worth, -worth);
            }
        }
        if let Some(entry) = self.pawn_cache.get_mut(slot) {
            *entry = (white, black, score);
        }
        score
    }
}

fn placement(square: Square, piece: Piece, is_endgame: bool) -> i32 {
    let (file, rank) = (square.file() as i32, piece.color.relative_rank(square.rank()) as i32);
    let central = file.min(7 - file) + rank.min(7 - rank);
    match piece.role {
        Role::Pawn => rank * (1 + file.min(7 - file)),
        Role::Knight | Role::Bishop => 5 * central,
        Role::Rook | Role::Queen => central,
        Role::King if is_endgame => 8 * central,
        Role::King => -8 * central - 10 * rank,
    }
}

/// The squares that a piece attacks and that its own side does not hold.
fn walk(board: &Board, from: Square, piece: Piece) -> usize {
    const LINES: [(i32, i32); 8] =
        [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)];
    const LEAPS: [(i32, i32); 8] =
        [(1, 2), (2, 1), (-1, 2), (-2, 1), (1, -2), (2, -1), (-1, -2), (-2, -1)];
    let (directions, range) = match piece.role {
        Role::Knight => (&LEAPS[..], 1),
        Role::Bishop => (&LINES[4..], 7),
        Role::Rook => (&LINES[..4], 7),
        _ => (&LINES[..], 7),
    };
    let mut reach = 0;
    for &(files, ranks) in directions {
        let step = |n: i32| {
            Some(Square::from_coords(
                from.file().offset(n * files)?,
                from.rank().offset(n * ranks)?,
            ))
        };
        for square in (1..=range).map_while(step) {
            let occupant = board.piece_at(square);
            reach += usize::from(occupant.is_none_or(|other| other.color != piece.color));
            if occupant.is_some() {
                break;
            }
        }
    }
    reach
}

/// Whether a pawn is isolated, doubled and passed.
fn pawn_by_masks(square: Square, side: Color, own: Bitboard, enemy: Bitboard) -> [bool; 3] {
    let file = Bitboard::from_file(square.file());
    let beside = Bitboard(
        (file & !Bitboard::from_file(File::H)).0 << 1
            | (file & !Bitboard::from_file(File::A)).0 >> 1,
    );
    let rank = 8 * square.rank() as u32;
    let ahead = Bitboard(side.fold_wb(!0u64 << 8 << rank, (1 << rank) - 1));
    [
        (own & beside).is_empty(),
        (own & file & ahead).any(),
        (enemy & (file | beside) & ahead).is_empty(),
    ]
}

fn pawn_by_scan(square: Square, side: Color, board: &Board) -> [bool; 3] {
    let [mut isolated, mut doubled, mut passed] = [true, false, true];
    for other in Square::ALL {
        let Some(Piece { color, role: Role::Pawn }) = board.piece_at(other) else { continue };
        let files_apart = square.file().distance(other.file());
        let is_ahead = side.relative_rank(other.rank()) > side.relative_rank(square.rank());
        isolated &= !(color == side && files_apart == 1);
        doubled |= color == side && files_apart == 0 && is_ahead;
        passed &= !(color != side && files_apart <= 1 && is_ahead);
    }
    [isolated, doubled, passed]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(40))]

        #[test]
        fn every_backend_gives_the_same_evaluation(choices in prop::collection::vec(any::<usize>(), 200)) {
            let variants = [("bitboard", ""), ("mailbox", ""), ("mailbox", "pawn_cache=true")];
            let mut evaluators = variants.map(|(backend, opts)| Evaluator::new(backend, opts).unwrap());
            let mut position = Chess::new();
            for choice in choices {
                let scores = evaluators.each_mut().map(|evaluator| evaluator.evaluate(&position));
                prop_assert_eq!(scores, [scores[0]; 3]);
                let moves = position.legal_moves();
                let Some(&played) = moves.get(choice % moves.len().max(1)) else { break };
                position.play_unchecked(played);
            }
        }
    }
}
