//! A game's identity, and its place in the order of play.

use serde::{Deserialize, Serialize};

use crate::experiment::GamesPlan;

/// Names one game of a run, in the journal and in a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct GameId {
    /// From 0 within its pairing. A [`PairOrder`](super::PairOrder) numbers the pairs, and a
    /// [`ListedOrder`](super::ListedOrder) the single games.
    #[serde(rename = "pair")]
    pub index: u64,
    pub pairing: usize,
    /// The pairing's second engine has White.
    pub reversed: bool,
}

impl GameId {
    /// Puts a pairing's first and second engine, or anything of theirs, in the order White, Black.
    pub fn by_colour<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        if self.reversed { [second, first] } else { [first, second] }
    }
}

impl GamesPlan {
    /// The engines of a game, White first.
    pub fn seating(&self, id: GameId) -> [usize; 2] {
        id.by_colour(self.pairings[id.pairing])
    }
}

/// A game's place in its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScheduledGame {
    pub id: GameId,
    /// The game's number and its round both count from 1.
    pub number: u64,
    pub round: u64,
    /// From 0, in the book's order.
    pub opening: u64,
}
