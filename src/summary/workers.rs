//! Each machine of a cluster on its own. Speeds are never pooled across machines.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use super::BenchSummary;
use crate::journal::WorkerInfo;
use crate::state::{Pairing, RunState, Share, Workers};

/// The chance that any worker of a sound cluster is called an outlier.
const FALSE_ALARM: f64 = 0.01;

/// The residual of fewer pairs than this is too far from normal to be judged.
const ENOUGH_PAIRS: u64 = 10;

/// One machine's part in a run on a cluster.
#[derive(Serialize, Deserialize)]
pub struct WorkerSummary {
    #[serde(flatten)]
    pub info: WorkerInfo,
    pub games: u64,
    pub forfeits: u64,
    /// Each engine's speed in this worker's games.
    pub nps: IndexMap<String, f64>,
    pub time_factor: Option<f64>,
    pub residual: Option<f64>,
    pub outlier: bool,
    pub playing_s: f64,
    pub waiting_s: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<BenchSummary>,
}

impl Share {
    /// By how many standard deviations this worker's pairs score above the whole match's. The deviation
    /// is that of as many pairs drawn at random, without replacement, from the match.
    fn residual(&self, pairings: &[Pairing]) -> Option<f64> {
        let (mut excess, mut variance) = (0.0, 0.0);
        for (&pairing, &(pairs, sum)) in &self.pairs {
            let (all, own) =
                (pairings[pairing].head_to_head.tally.pairs?.0.map(|n| n as f64), pairs as f64);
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

impl WorkerSummary {
    pub fn of_all(state: &RunState) -> Vec<Self> {
        let (Workers { known, benches }, games) = (&state.workers, state.games.as_ref());
        let names = state.experiment.names();
        let benched = &names[..state.experiment.benched()];
        let limit =
            Normal::standard().inverse_cdf(1.0 - FALSE_ALARM / 2.0 / known.len().max(1) as f64);
        let summary = |info: &WorkerInfo| {
            let share =
                games.and_then(|games| games.shares.get(&info.name)).cloned().unwrap_or_default();
            let (games, residual) =
                (share.crosstable.games(), games.and_then(|games| share.residual(&games.pairings)));
            let players = share.crosstable.players(&names).into_iter();
            let bench = benches.get(&info.name);
            Self {
                info: info.clone(),
                games,
                forfeits: share.crosstable.forfeits(),
                nps: players.filter_map(|player| Some((player.name, player.means.nps?))).collect(),
                time_factor: share.time_factor,
                residual,
                outlier: games >= 2 * ENOUGH_PAIRS
                    && residual.is_some_and(|residual| residual.abs() > limit),
                playing_s: share.playing_ms as f64 / 1000.0,
                waiting_s: share.waiting_ms as f64 / 1000.0,
                bench: bench.and_then(|bench| bench.summary(benched, &state.info.engines)),
            }
        };
        known.values().map(summary).collect()
    }

    pub fn warning(&self) -> Option<String> {
        let (true, Some(residual)) = (self.outlier, self.residual) else { return None };
        Some(format!(
            "{} is an outlier: its results lie {:.1} standard deviations from the whole match's, and they are counted. \
             Check that machine.",
            self.info.name,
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
        pairing.head_to_head.tally.pairs = Some(crate::stats::Pentanomial([0, 0, 10, 0, 10]));
        let share = |pairs, sum| {
            Share { pairs: [(0, (pairs, sum))].into(), ..Share::default() }
                .residual(&[pairing.clone()])
        };
        assert!((share(10, 24).unwrap() + 3.0 / (25.0f64 / 19.0).sqrt()).abs() < 1e-12);
        assert_eq!(share(20, 60), None);
    }
}
