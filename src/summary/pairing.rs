//! The result between two engines.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::chess::Reason;
use crate::stats::{Counts, EloEstimate, EloModel, Sprt, SprtVerdict};

/// Counts from the first engine's side.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// Losses, draws and wins.
    pub games: Option<[u64; 3]>,
    /// Pairs worth 0 to 2 points.
    pub pairs: Option<[u64; 5]>,
}

impl Tally {
    /// Adds a pair, given as the half points of its two games.
    pub fn record(&mut self, [a, b]: [usize; 2]) {
        let games = self.games.get_or_insert_default();
        games[a] += 1;
        games[b] += 1;
        self.pairs.get_or_insert_default()[a + b] += 1;
    }

    /// Pairs where they are known, since the two games of one opening are not independent.
    pub fn counts(&self) -> Counts {
        self.pairs.map_or(Counts::Games(self.games.unwrap_or_default()), Counts::Pairs)
    }

    /// What `test` is run on. BayesElo knows only games.
    pub fn tested(&self, test: &Sprt) -> Counts {
        self.games.filter(|_| test.model == EloModel::BayesElo).map_or(self.counts(), Counts::Games)
    }

    pub fn summary(&self, test: Option<&Sprt>) -> MatchSummary {
        let cell = |i: usize| self.games.map(|games| games[i]);
        MatchSummary {
            engines: None,
            games: self.counts().games(),
            wins: cell(2),
            draws: cell(1),
            losses: cell(0),
            pentanomial: self.pairs,
            estimate: EloEstimate::new(self.counts()),
            sprt: test.map(|test| SprtSummary::new(*test, self.tested(test))),
            endings: None,
        }
    }
}

impl From<Counts> for Tally {
    fn from(counts: Counts) -> Self {
        match counts {
            Counts::Games(games) => Self { games: Some(games), pairs: None },
            Counts::Pairs(pairs) => Self { games: None, pairs: Some(pairs) },
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct MatchSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engines: Option<[String; 2]>,
    pub games: u64,
    pub wins: Option<u64>,
    pub draws: Option<u64>,
    pub losses: Option<u64>,
    pub pentanomial: Option<[u64; 5]>,
    #[serde(flatten)]
    pub estimate: EloEstimate,
    pub sprt: Option<SprtSummary>,
    #[serde(flatten)]
    pub endings: Option<Endings>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Endings {
    /// By the first engine and by the second.
    pub forfeits: [u64; 2],
    pub endings: BTreeMap<Reason, u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SprtSummary {
    #[serde(flatten)]
    pub test: Sprt,
    pub llr: f64,
    pub lower: f64,
    pub upper: f64,
    pub verdict: SprtVerdict,
    /// In logistic Elo, corrected for stopping early, as are the next two.
    pub elo: Option<f64>,
    pub elo_ci: Option<[f64; 2]>,
    pub los: Option<f64>,
    /// The games went on long after the test was decided. The correction then discards most of
    /// them, and the fixed-sample estimate is the one to quote.
    pub overran: bool,
}

impl SprtSummary {
    fn new(test: Sprt, counts: Counts) -> Self {
        let (llr, [lower, upper], estimate) =
            (test.llr(counts), test.bounds(), test.estimate(counts));
        Self {
            test,
            llr,
            lower,
            upper,
            verdict: test.verdict(llr),
            elo: estimate.map(|estimate| estimate.elo),
            elo_ci: estimate.map(|estimate| estimate.interval),
            los: estimate.map(|estimate| estimate.los),
            overran: !(2.0 * lower..2.0 * upper).contains(&llr),
        }
    }
}
