//! Moves and positions that games seldom have, and that a build may therefore get wrong unseen.

use shakmaty::{CastlingMode, Chess, Color, FromSetup, Move, Position, Role, Setup, Square};

use crate::chess::{LiveGame, Opening, Variant, fen_of};
use crate::seed::{Purpose, SeededRng};

/// The longest of the odd games. Some engines have no room for a much longer `position` command.
const MOST_PLIES: usize = 240;
/// Engines now and then play a game of this length, when they do not adjudicate.
const LONG_PLIES: usize = 800;
/// Of the long game, every nth position is searched.
const LONG_STEP: usize = 10;
/// A position with about 100 legal moves, and Nenad Petrović's with 218, the most there can be.
const CROWDED: [&str; 2] = [
    "7k/6pp/8/1Q6/4Q3/2Q2B2/3N1R2/R3K3 w - - 0 1",
    "R6R/3Q4/1Q4Q1/4Q3/2Q4Q/Q4Q2/pp1Q4/kBNN1KB1 w - - 0 1",
];

/// Each position of a game of random moves from `start`, which prefers castling, en passant and
/// promotions to any piece, and then pawn moves. Each `number` gives another game.
pub fn odd_game(start: &LiveGame, number: usize) -> Vec<LiveGame> {
    let mut rng = SeededRng::new(0, Purpose::BookLine(number as u64));
    let (mut game, mut positions) = (start.clone(), Vec::new());
    while positions.len() < MOST_PLIES && game.ending().is_none() {
        positions.push(game.clone());
        let mut moves = game.position().legal_moves();
        rng.shuffle_front(&mut moves, usize::MAX);
        let likes_pawns = rng.below(2) == 0;
        let oddness = |played: &Move| {
            let is_rare = played.is_castle() || played.is_en_passant() || played.is_promotion();
            (is_rare, likes_pawns && played.is_zeroing() && !played.is_capture())
        };
        let Some(played) = moves.into_iter().max_by_key(oddness) else { break };
        game.play(played);
    }
    positions
}

/// Positions along a game from `start` in which nothing is taken, and no pawn moves, until the
/// fifty-move rule is near.
pub fn long_game(start: &LiveGame) -> Vec<LiveGame> {
    let mut rng = SeededRng::new(1, Purpose::BookLine(0));
    let (mut game, mut positions) = (start.clone(), Vec::new());
    for ply in 0..LONG_PLIES {
        if ply % LONG_STEP == 0 {
            positions.push(game.clone());
        }
        let mut moves = game.position().legal_moves();
        rng.shuffle_front(&mut moves, usize::MAX);
        let is_urgent = game.position().halfmoves() > 80;
        moves.sort_by_key(|played| (played.is_zeroing() != is_urgent, played.is_capture()));
        let after = |played| {
            let mut next = game.clone();
            next.play(played);
            next
        };
        let mut open = moves.into_iter().map(after).filter(|next| next.ending().is_none());
        let Some(next) = open.next() else { break };
        game = next;
    }
    positions
}

/// A position for each endgame in which both sides have at most two men beside their king.
pub fn endgames() -> Vec<LiveGame> {
    let men = [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen];
    let mut sides = vec![vec![Role::King]];
    for (place, &first) in men.iter().enumerate() {
        sides.push(vec![Role::King, first]);
        sides.extend(men[place..].iter().map(|&second| vec![Role::King, first, second]));
    }
    let mut rng = SeededRng::new(2, Purpose::BookLine(0));
    let mut positions = Vec::new();
    for white in &sides {
        for black in &sides {
            // Bare kings and the like are drawn however they stand.
            let mut tries = (0..100).filter_map(|_| scattered(white, black, &mut rng));
            positions.extend(tries.next());
        }
    }
    positions
}

/// These men on random squares, if a game can go on from there.
fn scattered(white: &[Role], black: &[Role], rng: &mut SeededRng) -> Option<LiveGame> {
    let (mut squares, mut setup) = (Square::ALL, Setup::empty());
    rng.shuffle_front(&mut squares, usize::MAX);
    let (white, black) = (white.iter(), black.iter());
    let pieces =
        white.map(|role| role.of(Color::White)).chain(black.map(|role| role.of(Color::Black)));
    for (square, piece) in squares.into_iter().zip(pieces) {
        setup.board.set_piece_at(square, piece);
    }
    setup.turn = Color::from_white(rng.below(2) == 0);
    let position = Chess::from_setup(setup, CastlingMode::Standard).ok()?;
    from_fen(fen_of(&position)).filter(|game| game.ending().is_none())
}

/// Positions with more legal moves than an engine may have room for.
pub fn crowded_positions() -> Vec<LiveGame> {
    CROWDED.into_iter().filter_map(|fen| from_fen(fen.into())).collect()
}

fn from_fen(fen: String) -> Option<LiveGame> {
    LiveGame::new(&Opening { fen: Some(fen), moves: Vec::new() }, Variant::Standard).ok()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::text::regex;

    #[test]
    fn a_few_games_have_every_promotion_of_both_colours() {
        let start = LiveGame::new(&Opening::default(), Variant::Standard).unwrap();
        let commands =
            (0..8).map(|number| odd_game(&start, number).pop().unwrap().command().to_owned());
        let all = Vec::from_iter(commands).join(" ");
        let promotions = regex!(r"[18][qrbn]\b").find_iter(&all).map(|found| found.as_str());
        assert_eq!(promotions.collect::<HashSet<_>>().len(), 8);
    }

    #[test]
    fn the_rare_positions_are_as_long_as_varied_and_as_crowded_as_they_claim() {
        let start = LiveGame::new(&Opening::default(), Variant::Standard).unwrap();
        assert_eq!(long_game(&start).len(), LONG_PLIES / LONG_STEP);
        // Of 21 times 21 endgames, five can never be won.
        assert_eq!(endgames().len(), 436);
        let moves = crowded_positions().into_iter().map(|game| game.position().legal_moves().len());
        assert!(matches!(Vec::from_iter(moves)[..], [90..=120, 218]));
    }
}
