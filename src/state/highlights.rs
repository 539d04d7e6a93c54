//! What a page shows of the games themselves: a sample of them, and the results by opening.

use std::sync::Arc;

use indexmap::IndexMap;
use shakmaty::Color;

use super::CountedGame;
use super::game_sample::{GameHeading, GameSample, GameSource, KeptGame};
use crate::chess::Opening;

/// Openings are grouped by their starting position and this many plies.
const OPENING_PLIES: usize = 2;

/// Beyond this many openings, the games of any others are in no group.
const MAX_OPENINGS: usize = 2000;

#[derive(Clone, Copy, Debug, Default)]
pub struct OpeningResults {
    /// White's losses, draws and wins.
    pub by_white: [u64; 3],
    /// The half points scored by the first engine of each game's pairing.
    pub half_points: u64,
}

#[derive(Default)]
pub struct Highlights {
    pub sample: GameSample,
    pub openings: IndexMap<Opening, OpeningResults>,
    games: u64,
}

impl Highlights {
    pub fn add(&mut self, counted: &CountedGame, players: [usize; 2]) {
        let CountedGame { scheduled, game } = counted;
        let group = group_of(&game.opening);
        if self.openings.len() < MAX_OPENINGS || self.openings.contains_key(&group) {
            let (results, outcome) = (self.openings.entry(group).or_default(), game.ending.outcome);
            results.by_white[outcome.half_points(Color::White)] += 1;
            results.half_points +=
                outcome.half_points(Color::from_black(scheduled.id.reversed)) as u64;
        }
        self.games += 1;
        let heading = self.heading_of(counted, players, self.games);
        let source = GameSource::Played(Arc::new(counted.clone()));
        self.sample.add(KeptGame { heading, source }, Some(scheduled.opening));
    }

    /// The heading of a game that has been added.
    pub fn heading_of(
        &self,
        counted: &CountedGame,
        players: [usize; 2],
        number: u64,
    ) -> GameHeading {
        let game = &counted.game;
        GameHeading {
            number,
            players,
            outcome: game.ending.outcome,
            reason: game.ending.reason,
            plies: game.plies(),
            is_sweep: false,
            opening_group: self.openings.get_index_of(&group_of(&game.opening)),
            worker: game.origin.as_ref().map(|origin| origin.worker.clone()),
        }
    }
}

fn group_of(opening: &Opening) -> Opening {
    let moves = opening.moves.iter().take(OPENING_PLIES).copied().collect();
    Opening { fen: opening.fen.clone(), moves }
}
