//! Games with the moves that engines seldom choose, and that a build may therefore misread unseen.

use shakmaty::{Move, Position};

use crate::chess::LiveGame;
use crate::seed::{Purpose, SeededRng};

/// The longest of these games. Some engines have no room for a much longer `position` command.
const MOST_PLIES: usize = 240;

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

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::chess::{Opening, Variant};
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
}
