//! What an experiment's games are likely to cost, before any has been played.

use std::time::Duration;

use super::{Experiment, GamesPlan, Objective, Optimiser, Participant, Tournament, TunePlan};
use crate::chess::Limits;

const MOVES_A_SIDE: u32 = 60;
/// The draw rate assumed for the length of a test: about that of strong engines at a short time control.
const DRAW_RATE: f64 = 0.6;

impl Experiment {
    /// The likely length of one game, or `None` if an engine has no time limit.
    pub fn game_time(&self) -> Option<Duration> {
        let side = |engine: &Participant| {
            let limits = self.clock_scale().map_or(engine.limits, |it| it.apply(engine.limits));
            let Limits { tc, movetime, .. } = limits;
            let on_clock = tc.map(|tc| {
                let moves = tc.moves.map_or(MOVES_A_SIDE, u32::from);
                let periods = (f64::from(MOVES_A_SIDE) / f64::from(moves)).max(1.0);
                tc.base.mul_f64(periods) + tc.increment * MOVES_A_SIDE
            });
            on_clock.into_iter().chain(movetime.map(|time| time * MOVES_A_SIDE)).min()
        };
        let total: Duration = self.engines.iter().map(side).sum::<Option<_>>()?;
        Some(2 * total / self.engines.len() as u32)
    }
}

impl GamesPlan {
    /// The games of all pairings if the true strength lies at a bound of the test, and if it lies midway,
    /// where a test is longest. Without a test the two are the same.
    pub fn expected_games(&self) -> Option<[f64; 2]> {
        let is_knockout = self.tournament == Tournament::Knockout;
        let (pairings, cap) = if is_knockout {
            (self.engines - 1, Some(self.encounter()))
        } else {
            (self.pairings.len(), self.max_games)
        };
        let games_at = |share: f64| {
            let by_test = self.sprt().and_then(|test| {
                let elo = test.elo0 + share * (test.elo1 - test.elo0);
                Some(test.outlook(elo, DRAW_RATE)?.expected_games)
            });
            let each = by_test.into_iter().chain(cap.map(|cap| cap as f64)).reduce(f64::min)?;
            Some(each * pairings as f64)
        };
        Some([games_at(0.0)?, games_at(0.5)?])
    }
}

impl TunePlan {
    /// How many games its search plays, given the number of heats.
    pub fn games(&self, heats: usize) -> u64 {
        if self.objective == Objective::Speed {
            return 0;
        }
        2 * self.pairs * (heats + usize::from(self.optimisers.contains(&Optimiser::Spsa))) as u64
    }
}
