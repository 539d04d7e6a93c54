//! Which game comes next.
//!
//! Games may end in any order, but they are counted in the order given here, which follows from
//! the plan, the seed and the counted results alone. So neither the number of games at once nor
//! an interruption changes a result.

mod bracket;
mod game;
mod listed;
mod pairs;

pub use bracket::{Bracket, Tie};
pub use game::{GameId, ScheduledGame};
pub use listed::ListedOrder;
pub use pairs::PairOrder;

use crate::experiment::GamesPlan;

/// The two ways of ordering a match's games.
pub enum GameOrder {
    Pairs(PairOrder),
    Listed(Box<ListedOrder>),
}

impl GameOrder {
    pub fn new(plan: &GamesPlan, seed: u64) -> Self {
        match plan.schedule {
            None => Self::Pairs(PairOrder::new(plan)),
            Some(schedule) => Self::Listed(Box::new(ListedOrder::new(plan, schedule, seed))),
        }
    }

    /// The pairs, or single games, that are still to be counted, in order. The list is as long as
    /// this many `slots` are allowed to play ahead of the count.
    pub fn upcoming(&self, slots: usize) -> Box<dyn Iterator<Item = Vec<ScheduledGame>> + '_> {
        match self {
            Self::Pairs(order) => {
                Box::new(order.upcoming().take(pairs_ahead(slots)).map(Vec::from))
            }
            Self::Listed(order) => Box::new(order.upcoming.iter().map(|&game| vec![game])),
        }
    }

    /// The pair or game that is counted next, unless all have been.
    pub fn due(&self) -> Option<Vec<ScheduledGame>> {
        self.upcoming(1).next()
    }

    /// Moves past what was due. The pairing's first engine made `half_points` in it, and with
    /// `ends_pairing` a test has decided that those two engines play no more.
    pub fn advance(&mut self, half_points: usize, ends_pairing: bool) {
        match self {
            Self::Pairs(order) => order.advance(ends_pairing),
            Self::Listed(order) => order.advance(half_points, ends_pairing),
        }
    }

    pub fn is_counted(&self, id: GameId) -> bool {
        match self {
            Self::Pairs(order) => id.index < order.counted[id.pairing],
            Self::Listed(order) => id.index < order.counted[id.pairing],
        }
    }

    /// Applies a new cap on games, or a new concurrency.
    pub fn amend(&mut self, plan: &GamesPlan) {
        match self {
            Self::Pairs(order) => order.amend(plan),
            Self::Listed(order) => order.amend(plan),
        }
    }

    pub fn bracket(&self) -> Option<&Bracket> {
        match self {
            Self::Pairs(_) => None,
            Self::Listed(order) => order.bracket.as_ref(),
        }
    }
}

/// How many pairs may be played ahead of the count. Games that wait for a slow one before them are
/// held in memory, so this is bounded.
fn pairs_ahead(slots: usize) -> usize {
    8 * (8 + slots)
}
