//! Each machine of a cluster on its own. Speeds are never pooled across machines.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

use super::standings::Pairing;
use super::{BenchSummary, Scorebook, Scoresheet, Speeds, Standings};
use crate::chess::{GameRecord, Origin};
use crate::engine::Facts;
use crate::journal::WorkerFacts;

/// The chance that any worker of a sound cluster is called an outlier.
const FALSE_ALARM: f64 = 0.01;

/// The residual of fewer pairs than this is too far from normal to be judged.
const ENOUGH_PAIRS: u64 = 10;

/// What one worker added to a match.
#[derive(Clone, Debug, Default)]
pub struct Share {
    scorebook: Scorebook,
    /// By pairing: its pairs, and the first engine's half points in them.
    pairs: BTreeMap<usize, (u64, u64)>,
    time_factor: Option<f64>,
    playing_ms: u64,
    waiting_ms: u64,
}

impl Share {
    /// `pair` is the pairing and its first engine's half points, if this game completes a pair.
    pub fn add(
        &mut self,
        origin: &Origin,
        seating: [usize; 2],
        game: &GameRecord,
        pair: Option<(usize, usize)>,
    ) {
        self.scorebook.add(seating, &Scoresheet::with_speeds(game));
        if let Some((pairing, half_points)) = pair {
            let (pairs, sum) = self.pairs.entry(pairing).or_default();
            (*pairs, *sum) = (*pairs + 1, *sum + half_points as u64);
        }
        self.time_factor = origin.time_factor;
        self.playing_ms = self.playing_ms.saturating_add(origin.playing_ms);
        self.waiting_ms = self.waiting_ms.saturating_add(origin.waiting_ms);
    }

    /// By how many standard deviations its pairs score above those of the whole match, were they
    /// drawn from those at random without replacement.
    fn residual(&self, pairings: &[Pairing]) -> Option<f64> {
        let (mut excess, mut variance) = (0.0, 0.0);
        for (&pairing, &(pairs, sum)) in &self.pairs {
            let (all, own) = (pairings[pairing].duel.tally.pairs?.map(|n| n as f64), pairs as f64);
            let total: f64 = all.iter().sum();
            let moment = |power| {
                (0..).zip(all).map(|(points, n)| n * f64::from(points).powi(power)).sum::<f64>()
                    / total
            };
            excess += sum as f64 - own * moment(1);
            variance +=
                own * (moment(2) - moment(1).powi(2)) * (total - own) / (total - 1.0).max(1.0);
        }
        (variance > 1e-9).then(|| excess / variance.sqrt())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct WorkerSummary {
    #[serde(flatten)]
    pub facts: WorkerFacts,
    pub games: u64,
    pub forfeits: u64,
    /// By engine, in the games.
    pub nps: IndexMap<String, f64>,
    pub time_factor: Option<f64>,
    pub residual: Option<f64>,
    pub outlier: bool,
    pub playing_s: f64,
    pub waiting_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<BenchSummary>,
}

#[derive(Default)]
pub struct Workers {
    known: BTreeMap<String, WorkerFacts>,
    pub(super) benches: BTreeMap<String, Speeds>,
}

impl Workers {
    pub(super) fn introduce(&mut self, facts: WorkerFacts) {
        self.known.insert(facts.name.clone(), facts);
    }

    pub fn get(&self, name: &str) -> Option<&WorkerFacts> {
        self.known.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn has_measured(&self) -> bool {
        !self.benches.is_empty()
    }

    /// The bench compared the first `benched` of the engines.
    pub fn summary(
        &self,
        standings: Option<&Standings>,
        names: &[&str],
        benched: usize,
        engines: &[Facts],
    ) -> Vec<WorkerSummary> {
        let limit = Normal::standard()
            .inverse_cdf(1.0 - FALSE_ALARM / 2.0 / self.known.len().max(1) as f64);
        let summary = |facts: &WorkerFacts| {
            let share = standings
                .and_then(|standings| standings.shares.get(&facts.name))
                .cloned()
                .unwrap_or_default();
            let (games, residual) = (
                share.scorebook.games(),
                standings.and_then(|standings| share.residual(&standings.pairings)),
            );
            let players = share.scorebook.players(names).into_iter();
            WorkerSummary {
                facts: facts.clone(),
                games,
                forfeits: share.scorebook.forfeits(),
                nps: players.filter_map(|player| Some((player.name, player.means.nps?))).collect(),
                time_factor: share.time_factor,
                residual,
                outlier: games >= 2 * ENOUGH_PAIRS
                    && residual.is_some_and(|residual| residual.abs() > limit),
                playing_s: share.playing_ms as f64 / 1000.0,
                waiting_s: share.waiting_ms as f64 / 1000.0,
                bench: self
                    .benches
                    .get(&facts.name)
                    .and_then(|speeds| speeds.summary(&names[..benched], engines)),
            }
        };
        self.known.values().map(summary).collect()
    }
}

impl WorkerSummary {
    pub fn warning(&self) -> Option<String> {
        let residual = self.residual.filter(|_| self.outlier)?;
        Some(format!(
            "{} is an outlier: its results lie {:.1} standard deviations from the whole match's, and they are counted. \
             Check that machine.",
            self.facts.name,
            residual.abs()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_residual_is_the_hypergeometric_deviate() {
        // Of 10 pairs worth 1 point and 10 worth 2, it has 8 and 2: a mean of 5 wins, a variance of 25/19.
        let mut pairing = Pairing::default();
        pairing.duel.tally.pairs = Some([0, 0, 10, 0, 10]);
        let share = |pairs, sum| {
            Share { pairs: [(0, (pairs, sum))].into(), ..Share::default() }
                .residual(&[pairing.clone()])
        };
        assert!((share(10, 24).unwrap() + 3.0 / (25.0f64 / 19.0).sqrt()).abs() < 1e-12);
        assert_eq!(share(20, 60), None);
    }
}
