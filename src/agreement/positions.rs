//! The positions on which configurations are compared, cut from the games of `books/agreement.pgn`.

use anyhow::Result;

use crate::chess::pgn::StrictReader;
use crate::chess::{LiveGame, Opening, Variant, fen_of};

/// A network's input holds this many earlier positions.
const HISTORY_PLIES: usize = 7;
/// The fractional parts of its multiples spread evenly over 0 to 1 however many are taken.
pub const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

pub fn games(count: usize) -> Result<Vec<LiveGame>> {
    let game = |opening| LiveGame::new(opening, Variant::Standard);
    positions(count)?.iter().map(game).collect()
}

/// Even the first few positions cover all phases and both sides to move, with and without the moves
/// that led there.
fn positions(count: usize) -> Result<Vec<Opening>> {
    let (mut file, mut games) =
        (StrictReader::new(&include_bytes!("../../books/agreement.pgn")[..]), Vec::new());
    while let Some(game) = file.next_game()? {
        games.push(game.opening(Variant::Standard, usize::MAX)?.moves);
    }
    let position = |number: usize| {
        let moves = &games[number % games.len()];
        let full_moves =
            2.0 + (number as f64 * GOLDEN_RATIO).fract() * (moves.len() / 2 - 3) as f64;
        let ply = 2 * full_moves as usize + number % 2;
        let start = if number % 4 < 2 { ply.saturating_sub(HISTORY_PLIES) } else { ply };
        let before =
            LiveGame::new(&Opening { fen: None, moves: moves[..start].into() }, Variant::Standard)?;
        Ok(Opening {
            fen: (start > 0).then(|| fen_of(before.position())),
            moves: moves[start..ply].into(),
        })
    };
    (0..count).map(position).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use shakmaty::Position;

    use super::*;

    #[test]
    fn even_the_first_few_are_of_every_kind_and_no_game_is_over() {
        let all = positions(2000).unwrap();
        let game = |opening: &Opening| LiveGame::new(opening, Variant::Standard).unwrap();
        assert!(all.iter().all(|opening| game(opening).ending().is_none()));
        assert_eq!(all[..200].iter().collect::<HashSet<_>>().len(), 200);
        let kind = |opening: &Opening| {
            let position = game(opening).position().clone();
            (position.turn(), opening.moves.is_empty(), position.board().occupied().count() > 16)
        };
        assert_eq!(all[..24].iter().map(kind).collect::<HashSet<_>>().len(), 8);
    }
}
