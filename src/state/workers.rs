//! What each machine of a cluster has done.

use std::collections::BTreeMap;

use super::{BenchState, Crosstable, GameStats};
use crate::chess::{GameRecord, Origin};
use crate::journal::WorkerInfo;
use crate::stats::PairScore;

/// What one worker added to a match.
#[derive(Clone, Debug, Default)]
pub struct Share {
    pub crosstable: Crosstable,
    /// By pairing: its pairs, and the first engine's half points in them.
    pub pairs: BTreeMap<usize, (u64, u64)>,
    pub time_factor: Option<f64>,
    pub playing_ms: u64,
    pub waiting_ms: u64,
}

impl Share {
    /// `pair` is the pairing and the pair's score, if this game completes a pair.
    pub fn add(
        &mut self,
        origin: &Origin,
        seating: [usize; 2],
        game: &GameRecord,
        pair: Option<(usize, PairScore)>,
    ) {
        self.crosstable.add(seating, &GameStats::with_speeds(game));
        if let Some((pairing, score)) = pair {
            let (pairs, sum) = self.pairs.entry(pairing).or_default();
            (*pairs, *sum) = (*pairs + 1, *sum + score.half_points() as u64);
        }
        self.time_factor = origin.time_factor;
        self.playing_ms = self.playing_ms.saturating_add(origin.playing_ms);
        self.waiting_ms = self.waiting_ms.saturating_add(origin.waiting_ms);
    }
}

/// The machines that have taken part in a run, and their benches, by name.
#[derive(Default)]
pub struct Workers {
    pub known: BTreeMap<String, WorkerInfo>,
    pub benches: BTreeMap<String, BenchState>,
}

impl Workers {
    pub fn get(&self, name: &str) -> Option<&WorkerInfo> {
        self.known.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    pub fn has_measured(&self) -> bool {
        !self.benches.is_empty()
    }
}
