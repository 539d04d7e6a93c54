//! Successive halving (Karnin, Koren and Somekh, 2013) for the strongest of several
//! configurations: the budget is split over rungs, and each rung drops the worse half.

use std::collections::BTreeMap;

use super::{Counts, PairScore, Pentanomial};

/// Successive halving: every runner plays the same pairs, and each rung drops the worse half.
pub(crate) struct Halving {
    /// For each configuration, the score of each pair that it played, by pair number.
    results: Vec<BTreeMap<u64, PairScore>>,
    survivors: Vec<usize>,
    pairs_per_rung: u64,
    /// The pairs that one configuration plays in a row.
    block: u64,
    /// The pairs that each survivor must have played to end this rung; 0 once all is over.
    target: u64,
}

impl Halving {
    pub fn new(size: usize, pairs: u64, block: u64) -> Self {
        let pairs_per_rung = pairs / u64::from(size.next_power_of_two().ilog2().max(1));
        let target = if size > 1 { (pairs_per_rung / size as u64).max(1) } else { 1 };
        Self {
            results: vec![BTreeMap::new(); size],
            survivors: (0..size).collect(),
            pairs_per_rung,
            block,
            target,
        }
    }

    /// The configurations and pair numbers that this rung still needs.
    pub fn pending(&self) -> impl Iterator<Item = (usize, u64)> {
        // In blocks, so that a time budget leaves nobody untried and engines are not reloaded for every pair.
        let blocks = std::iter::once(0..1).chain(
            (1..self.target).step_by(self.block as usize).map(|first| first..first + self.block),
        );
        let all = blocks.flat_map(|block| {
            let pairs = block.start..block.end.min(self.target);
            self.survivors
                .iter()
                .flat_map(move |&runner| pairs.clone().map(move |pair| (runner, pair)))
        });
        all.filter(|(runner, pair)| !self.results[*runner].contains_key(pair))
    }

    pub fn record(&mut self, runner: usize, pair: u64, score: PairScore) {
        self.results[runner].insert(pair, score);
        self.close_rung();
    }

    pub fn disqualify(&mut self, runner: usize) {
        self.survivors.retain(|&other| other != runner);
        self.close_rung();
    }

    fn close_rung(&mut self) {
        let is_behind = |&runner: &usize| (self.results[runner].len() as u64) < self.target;
        if self.target == 0 || self.survivors.iter().any(is_behind) {
            return;
        }
        self.survivors = self.ranked();
        self.survivors.truncate(self.survivors.len().div_ceil(2));
        self.target = match self.survivors.len() as u64 {
            0 | 1 => 0,
            left => self.target + (self.pairs_per_rung / left).max(1),
        };
    }

    /// The survivors that have played, the best first.
    fn ranked(&self) -> Vec<usize> {
        let score = |runner: usize| {
            self.results[runner].values().map(|score| score.half_points()).sum::<usize>() as f64
                / self.results[runner].len() as f64
        };
        let mut ranked: Vec<usize> =
            self.survivors.iter().copied().filter(|&r| !self.results[r].is_empty()).collect();
        ranked.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        ranked
    }

    pub fn leader(&self) -> Option<usize> {
        self.ranked().first().copied()
    }

    pub fn counts(&self, runner: usize) -> Counts {
        let mut pairs = Pentanomial::default();
        for &score in self.results[runner].values() {
            pairs.record(score);
        }
        pairs.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyone_plays_before_anyone_plays_twice_and_the_best_is_left() {
        let mut halving = Halving::new(3, 600, 4);
        assert_eq!(halving.pending().take(3).collect::<Vec<_>>(), [(0, 0), (1, 0), (2, 0)]);
        while let Some((runner, pair)) = { halving.pending().next() } {
            halving.record(runner, pair, PairScore::new([1, [0, 2, 1][runner]]));
        }
        assert_eq!(
            (halving.leader(), [0, 1, 2].map(|runner| halving.counts(runner).samples())),
            (Some(1), [100, 250, 250])
        );
    }
}
