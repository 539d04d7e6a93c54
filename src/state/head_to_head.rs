//! The result between two engines.

use std::collections::BTreeMap;

use shakmaty::Color;

use super::search_totals::NpsRatio;
use super::{GameStats, SearchTotals};
use crate::chess::Reason;
use crate::stats::{Counts, PairScore, Pentanomial, Sprt};

/// The most points that are kept to plot a match. When there are this many, every second is dropped.
const HISTORY_POINTS: usize = 256;

/// Counts from the first engine's side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Losses, draws and wins.
    pub games: Option<[u64; 3]>,
    pub pairs: Option<Pentanomial>,
}

impl Tally {
    /// Pairs where they are known, since the two games of one opening are not independent.
    pub fn counts(&self) -> Counts {
        self.pairs.map_or(Counts::Games(self.games.unwrap_or_default()), Counts::from)
    }

    /// The counts that `test` is run on. The BayesElo models take single games, and the others pairs.
    pub fn tested(&self, test: &Sprt) -> Counts {
        match self.games {
            Some(games) if test.model.needs_games() => Counts::Games(games),
            _ => self.counts(),
        }
    }
}

impl From<Counts> for Tally {
    fn from(counts: Counts) -> Self {
        match counts {
            Counts::Games(games) => Self { games: Some(games), pairs: None },
            Counts::Pairs(pairs) => Self { games: None, pairs: Some(Pentanomial(pairs)) },
        }
    }
}

#[derive(Clone, Debug)]
pub struct HeadToHead {
    pub tally: Tally,
    /// The games forfeited by the first engine and by the second.
    pub forfeits: [u64; 2],
    pub endings: BTreeMap<Reason, u64>,
    pub nps_ratio: NpsRatio,
    /// The tally at evenly spaced points of the match.
    pub history: Vec<Tally>,
    /// The games from one point of the history to the next.
    stride: u64,
}

impl Default for HeadToHead {
    fn default() -> Self {
        let tally = Tally { games: Some([0; 3]), pairs: Some(Pentanomial::default()) };
        Self {
            tally,
            forfeits: [0; 2],
            endings: BTreeMap::new(),
            nps_ratio: NpsRatio::default(),
            history: Vec::new(),
            stride: 2,
        }
    }
}

impl HeadToHead {
    /// `first` is the first engine's colour. `completes` is the score of the pair that this game
    /// makes whole, if it does.
    pub fn add(&mut self, first: Color, stats: &GameStats, completes: Option<PairScore>) {
        let half_points = stats.outcome.half_points(first);
        let games = self.tally.games.get_or_insert_default();
        games[half_points] += 1;
        let played: u64 = games.iter().sum();
        if let (Some(pairs), Some(score)) = (&mut self.tally.pairs, completes) {
            pairs.record(score);
        }
        *self.endings.entry(stats.reason.unwrap_or(Reason::Unknown)).or_default() += 1;
        if let Some(side) = stats.at_fault {
            self.forfeits[usize::from(side != first)] += 1;
        }
        self.nps_ratio.add([first, !first].map(|side| SearchTotals::of(&stats.moves[side])));

        if played.is_multiple_of(self.stride) {
            self.history.push(self.tally);
        }
        if self.history.len() == HISTORY_POINTS {
            self.history = self.history.iter().skip(1).step_by(2).copied().collect();
            self.stride *= 2;
        }
    }

    pub fn games(&self) -> u64 {
        self.tally.games.iter().flatten().sum()
    }

    pub fn forfeits(&self) -> u64 {
        self.forfeits.iter().sum()
    }

    /// Drops all counts of pairs, past and future, so that the result is judged by single games.
    pub fn forget_pairs(&mut self) {
        for tally in self.history.iter_mut().chain([&mut self.tally]) {
            tally.pairs = None;
        }
    }
}
