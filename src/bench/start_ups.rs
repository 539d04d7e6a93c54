//! How much later an engine that loads quickly begins, so that all search side by side.
//!
//! One that searches while the others still load, or have finished, has the caches to itself and is
//! faster for it. A wrong delay would do the same in every round, so a delay is given only for a
//! difference that several rounds have shown.

use std::collections::HashMap;
use std::time::Duration;

use crate::journal::Sample;
use crate::stats::median;

/// One start-up may take several times as long as the next.
const LEAST_SEEN: usize = 3;

/// For each engine, the CPU milliseconds outside its search in each round so far.
#[derive(Default)]
pub struct StartUps(HashMap<usize, Vec<f64>>);

impl StartUps {
    pub fn record(&mut self, sample: &Sample) {
        let start_up = sample.cpu_ms.map(|all| all - sample.time_ms);
        self.0.entry(sample.engine).or_default().extend(start_up);
    }

    pub fn forget(&mut self, engine: usize) {
        self.0.remove(&engine);
    }

    /// By how much its usual start-up is shorter than even the quickest start-up of another in `group`.
    pub fn delay(&self, engine: usize, group: impl Iterator<Item = usize>) -> Duration {
        let seen = |engine| Some(self.0.get(&engine).filter(|all| all.len() >= LEAST_SEEN)?.iter());
        let Some(usual) = seen(engine).and_then(|all| median(all.copied())) else {
            return Duration::ZERO;
        };
        let quickest = group.filter_map(|other| seen(other)?.copied().reduce(f64::min));
        Duration::from_secs_f64(quickest.map(|theirs| theirs - usual).fold(0.0, f64::max) / 1000.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The delays of two engines, in milliseconds, after rounds with these start-ups.
    fn delays(rounds: &[[f64; 2]]) -> [u128; 2] {
        let mut seen = StartUps::default();
        for (engine, ms) in rounds.iter().flat_map(|round| round.iter().enumerate()) {
            seen.record(&Sample {
                engine,
                time_ms: 900.0,
                cpu_ms: Some(900.0 + ms),
                ..Sample::default()
            });
        }
        [0, 1].map(|engine| seen.delay(engine, 0..2).as_millis())
    }

    #[test]
    fn a_start_up_that_was_slow_by_chance_delays_nobody() {
        assert_eq!(delays(&[[325.0, 84.0]]), [0, 0]);
        assert_eq!(delays(&[[325.0, 84.0], [101.0, 105.0], [304.0, 103.0]]), [0, 0]);
    }

    #[test]
    fn an_engine_that_always_loads_faster_begins_later() {
        assert_eq!(delays(&[[600.0, 100.0], [800.0, 300.0], [650.0, 100.0]]), [0, 500]);
    }
}
