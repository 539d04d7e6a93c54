//! A speed ratio whose interval may be read after every round.
//!
//! This is a betting confidence sequence (Waudby-Smith and Ramdas, "Estimating means of bounded
//! random variables by betting", 2024) on the log ratios of rounds run in random order.

use super::numeric::{bisect, median};

const SMALLEST_SCALE: f64 = 1e-9;

/// No two engines differ by e³⁰, so an end out here stands for "not known yet".
const UNBOUNDED: f64 = 30.0;

/// A smaller change in the log ratio between the halves of a bench is not called a drift.
const LEAST_DRIFT: f64 = 0.002;

/// The constants of the confidence sequence.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Betting {
    /// No verdict is given before this many rounds.
    pub min_rounds: u32,
    /// The shares of their wealth that the bettors stake in each round. Their wealths are averaged.
    pub stakes: Vec<f64>,
    /// How many of the latest rounds set the scale of a bet.
    pub scale_window: usize,
}

impl Default for Betting {
    fn default() -> Self {
        Self { min_rounds: 7, stakes: vec![0.2, 0.4, 0.6, 0.8, 0.95], scale_window: 30 }
    }
}

/// What the rounds so far say of a configuration against the baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SpeedVerdict {
    /// The interval lies above zero.
    Faster,
    /// The interval lies below zero.
    Slower,
    /// The interval lies within the margin.
    Equal,
    /// More rounds are needed.
    Undecided,
}

/// One configuration against the baseline. The order within each round must be random.
///
/// ```
/// use flagfall::stats::{SpeedComparison, SpeedVerdict};
///
/// let mut comparison = SpeedComparison::new(0.05);
/// for nps in [1104.0, 1093.0, 1110.0, 1099.0, 1087.0, 1102.0, 1096.0] {
///     comparison.record(nps / 1000.0);
/// }
/// assert_eq!(comparison.verdict(0.01), SpeedVerdict::Faster);
/// ```
#[derive(Clone, Debug)]
pub struct SpeedComparison {
    alpha: f64,
    betting: Betting,
    rounds: Vec<Round>,
    /// The log ratios that were never ruled out lie between these.
    ends: [f64; 2],
}

#[derive(Clone, Copy, Debug)]
struct Round {
    log_ratio: f64,
    /// Taken from earlier rounds only, which keeps each bet fair.
    scale: f64,
}

impl SpeedComparison {
    /// `alpha` is the chance that the interval ever misses the true ratio. To compare several
    /// configurations with one baseline, divide it by their number.
    ///
    /// # Panics
    /// If `alpha` is not between 0 and 1.
    pub fn new(alpha: f64) -> Self {
        Self::with_betting(alpha, Betting::default())
    }

    pub(crate) fn with_betting(alpha: f64, betting: Betting) -> Self {
        assert!(0.0 < alpha && alpha < 1.0, "alpha is {alpha}");
        Self { alpha, betting, rounds: Vec::new(), ends: [-UNBOUNDED, UNBOUNDED] }
    }

    /// Adds a round: the configuration's speed divided by the baseline's.
    ///
    /// # Panics
    /// If `ratio` is not a positive, finite number.
    pub fn record(&mut self, ratio: f64) {
        assert!(ratio.is_finite() && ratio > 0.0, "the ratio is {ratio}");
        self.rounds.push(Round { log_ratio: ratio.ln(), scale: self.scale() });
        for (end, sign) in [(0, 1.0), (1, -1.0)] {
            let ruled_out = |m| self.wealth(m, sign) >= 2.0 / self.alpha;
            if ruled_out(self.ends[end]) {
                self.ends[end] = bisect(self.ends[end], sign * UNBOUNDED, 1e-6, ruled_out);
            }
        }
    }

    /// The median gain in speed, as a fraction: 0.05 is 5% faster.
    pub fn speedup(&self) -> Option<f64> {
        self.median().map(f64::exp_m1)
    }

    /// The interval of [`Self::speedup`], once there are enough rounds to bound it.
    pub fn interval(&self) -> Option<[f64; 2]> {
        let ([low, high], median) = (self.ends, self.median()?);
        // The ends only ever move inward, so the median may have wandered past one.
        (low > -UNBOUNDED && high < UNBOUNDED)
            .then(|| [low.min(high).min(median).exp_m1(), high.max(low).max(median).exp_m1()])
    }

    /// The verdict, when a difference below `margin`, a fraction, counts as none.
    pub fn verdict(&self, margin: f64) -> SpeedVerdict {
        match self.interval() {
            _ if self.rounds.len() < self.betting.min_rounds as usize => SpeedVerdict::Undecided,
            Some([low, high]) if -margin < low && high < margin => SpeedVerdict::Equal,
            Some([low, _]) if low > 0.0 => SpeedVerdict::Faster,
            Some([_, high]) if high < 0.0 => SpeedVerdict::Slower,
            _ => SpeedVerdict::Undecided,
        }
    }

    /// The speed-ups in the first and the second half of the rounds, if the earlier rounds ruled out
    /// the present median. The ratio has then changed, and the interval assumes that it does not.
    pub(crate) fn drift(&self) -> Option<[f64; 2]> {
        let (earlier, later) = self.rounds.split_at(self.rounds.len() / 2);
        let of = |rounds: &[Round]| median(rounds.iter().map(|round| round.log_ratio));
        let (halves, [low, high]) = ([of(earlier)?, of(later)?], self.ends);
        let is_clear = (halves[0] - halves[1]).abs() > LEAST_DRIFT.max(high - low);
        (is_clear && !(low..=high).contains(&self.median()?)).then(|| halves.map(f64::exp_m1))
    }

    fn median(&self) -> Option<f64> {
        median(self.rounds.iter().map(|round| round.log_ratio))
    }

    /// Twice the median absolute deviation of the latest rounds.
    fn scale(&self) -> f64 {
        let recent = || {
            self.rounds.iter().rev().take(self.betting.scale_window).map(|round| round.log_ratio)
        };
        let deviation = median(recent()).and_then(|m| median(recent().map(|d| (d - m).abs())));
        (2.0 * deviation.unwrap_or(0.0)).max(SMALLEST_SCALE)
    }

    /// The wealth, from a start of 1, of betting that the log ratio is above `m` (below, with `sign` −1).
    fn wealth(&self, m: f64, sign: f64) -> f64 {
        let stakes = &self.betting.stakes;
        let mut purses = vec![1.0; stakes.len()];
        for round in &self.rounds {
            let gain = sign * ((round.log_ratio - m) / round.scale).clamp(-1.0, 1.0);
            for (purse, stake) in purses.iter_mut().zip(stakes) {
                *purse *= 1.0 + stake * gain;
            }
        }
        purses.iter().sum::<f64>() / stakes.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::RoughMachine;

    /// How many of 100 benches of 60 rounds report a drift, if the ratio is 1.1 and then `later`.
    fn drifts(later: f64) -> usize {
        let has_drifted = |&seed: &u64| {
            let (mut comparison, mut machine) =
                (SpeedComparison::new(0.05), RoughMachine::new(0.01, seed));
            for ratio in [1.1; 25].into_iter().chain([later; 35]) {
                comparison.record(machine.run(ratio) / machine.run(1.0));
            }
            comparison.drift().is_some()
        };
        (0..100).filter(has_drifted).count()
    }

    #[test]
    fn a_ratio_that_changes_midway_is_noticed_and_a_steady_one_is_not() {
        let [steady, changed] = [1.1, 1.16].map(drifts);
        assert!(steady <= 3 && changed >= 90, "{steady} and {changed}");
    }
}
