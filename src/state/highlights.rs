//! What a page shows of the games themselves: a few notable ones, and the results by opening.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use shakmaty::Color;

use super::CountedGame;
use crate::chess::Opening;

/// How many of the latest games of each notable kind are kept.
const KEPT: usize = 4;

/// Openings are grouped by their starting position and this many plies.
const OPENING_PLIES: usize = 2;

/// Beyond this many openings, the games of any others are counted together.
const MAX_OPENINGS: usize = 2000;

#[derive(Clone, Copy, Debug, Default)]
pub struct OpeningResults {
    /// White's losses, draws and wins.
    pub by_white: [u64; 3],
    /// The half points scored by the first engine of each game's pairing.
    pub half_points: u64,
}

/// A bounded sample of a match's games.
#[derive(Default)]
pub struct Highlights {
    pub latest: VecDeque<Arc<CountedGame>>,
    pub forfeits: VecDeque<Arc<CountedGame>>,
    /// Both games of each pair that one engine won with both colours.
    pub sweeps: VecDeque<Arc<CountedGame>>,
    /// `None` stands for the openings beyond the limit.
    pub openings: IndexMap<Option<Opening>, OpeningResults>,
}

impl Highlights {
    pub fn add(&mut self, counted: &CountedGame) {
        let CountedGame { scheduled, game } = counted;
        let moves = game.opening.moves.iter().take(OPENING_PLIES).copied().collect();
        let mut opening = Some(Opening { fen: game.opening.fen.clone(), moves });
        if self.openings.len() >= MAX_OPENINGS && !self.openings.contains_key(&opening) {
            opening = None;
        }
        let results = self.openings.entry(opening).or_default();
        results.by_white[game.ending.outcome.half_points(Color::White)] += 1;
        results.half_points += half_points(counted) as u64;

        let shared = Arc::new(counted.clone());
        if let Some(opener) = self.latest.back()
            && opener.scheduled.id.pairing == scheduled.id.pairing
            && opener.scheduled.id.reversed != scheduled.id.reversed
            && opener.scheduled.opening == scheduled.opening
            && half_points(counted) != 1
            && half_points(opener) == half_points(counted)
        {
            keep(&mut self.sweeps, opener.clone());
            keep(&mut self.sweeps, shared.clone());
        }
        if game.ending.reason.is_forfeit() {
            keep(&mut self.forfeits, shared.clone());
        }
        keep(&mut self.latest, shared);
    }
}

/// The half points that the pairing's first engine scored in this game.
fn half_points(CountedGame { scheduled, game }: &CountedGame) -> usize {
    game.ending.outcome.half_points(Color::from_black(scheduled.id.reversed))
}

fn keep(games: &mut VecDeque<Arc<CountedGame>>, game: Arc<CountedGame>) {
    if games.len() == KEPT {
        games.pop_front();
    }
    games.push_back(game);
}
