//! The games between two players, with pairs rebuilt from their openings.

use std::collections::{HashMap, VecDeque};

use shakmaty::Color;

use crate::state::{GameStats, HeadToHead};
use crate::stats::PairScore;
use crate::text::counted;

/// With more games than this waiting for their second halves, the games are not in pairs.
const MAX_WAITING: usize = 100_000;

/// Pairs are used if they hold at least this share of the games.
const PAIRED_SHARE: f64 = 0.9;

#[derive(Default)]
pub struct Duel {
    pub head_to_head: HeadToHead,
    /// The first player's losses, draws and wins with White.
    pub as_white: [u64; 3],
    /// The first player's half points in games whose pair is open, by opening and its colour.
    waiting: HashMap<(u64, Color), VecDeque<u8>>,
}

impl Duel {
    /// `first` is the colour of the first player.
    pub fn add(&mut self, first: Color, opening: Option<u64>, stats: &GameStats) {
        let half_points = stats.outcome.half_points(first);
        self.as_white[half_points] += u64::from(first.is_white());
        let partner = opening.and_then(|opening| self.partner(opening, first, half_points));
        let pair = partner.map(|other| PairScore::new([other, half_points]));
        self.head_to_head.add(first, stats, pair);
    }

    /// Takes the result of the earliest unpaired game with the same opening and the other colours.
    /// If there is none, this game waits for its partner.
    fn partner(&mut self, opening: u64, first: Color, half_points: usize) -> Option<usize> {
        if let Some(queue) = self.waiting.get_mut(&(opening, !first)) {
            let found = queue.pop_front();
            if queue.is_empty() {
                self.waiting.remove(&(opening, !first));
            }
            return found.map(usize::from);
        }
        if self.waiting.len() < MAX_WAITING {
            self.waiting.entry((opening, first)).or_default().push_back(half_points as u8);
        }
        None
    }

    /// After the last game, decides whether they count in pairs. Returns a warning if that leaves some out.
    pub fn settle_pairs(&mut self) -> Option<String> {
        let games: u64 = self.head_to_head.tally.games.iter().flatten().sum();
        let paired = self.head_to_head.tally.counts().games();
        if (paired as f64) < PAIRED_SHARE * games as f64 {
            self.head_to_head.forget_pairs();
            return None;
        }
        let unpaired = counted(games - paired, "game");
        (paired < games).then(|| {
            format!("Elo and LLR are from pairs, which leaves out {unpaired} without a partner.")
        })
    }
}
