//! Scaling the clocks by a machine's speed, so that a slow machine searches as far as a fast one.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::chess::Limits;

/// A clock is never stretched or shrunk by more than this.
const MAX_TIME_FACTOR: f64 = 100.0;

/// The factor for one machine's clocks, and the two speeds of the baseline that it comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockScale {
    pub reference_nps: NonZeroU64,
    pub measured_nps: f64,
    pub time_factor: f64,
}

impl ClockScale {
    pub fn new(reference_nps: NonZeroU64, measured_nps: f64) -> Self {
        let slowness = reference_nps.get() as f64 / measured_nps;
        let time_factor = slowness.clamp(1.0 / MAX_TIME_FACTOR, MAX_TIME_FACTOR);
        Self { reference_nps, measured_nps, time_factor }
    }

    /// A warning if the two speeds are too far apart for the factor to make up the difference.
    pub fn warning(&self) -> Option<String> {
        let is_capped =
            self.time_factor >= MAX_TIME_FACTOR || self.time_factor <= 1.0 / MAX_TIME_FACTOR;
        is_capped.then(|| {
            format!(
                "`reference_nps` is {}, but the baseline makes {:.0} NPS here. The clocks are scaled by {}, which is the limit.",
                self.reference_nps, self.measured_nps, self.time_factor
            )
        })
    }

    /// The limits with which an engine plays on this machine.
    pub fn apply(&self, limits: Limits) -> Limits {
        limits.with_time_odds(self.time_factor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slower_machine_gets_more_time_up_to_a_limit_that_draws_a_warning() {
        let scale = |measured| ClockScale::new(NonZeroU64::new(1000).unwrap(), measured);
        let found = [500.0, 4000.0, 1.0, 1e9].map(scale);
        assert_eq!(found.map(|scale| scale.time_factor), [2.0, 0.25, 100.0, 0.01]);
        assert_eq!(found.map(|scale| scale.warning().is_some()), [false, false, true, true]);
    }
}
