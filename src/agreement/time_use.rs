//! How much more time one build takes than another, from pairs of times.

use std::time::Duration;

use statrs::statistics::Statistics;

/// A difference counts as shown at this many standard errors. It is high because a comparison is
/// looked at many times, and a false alarm costs hours of games.
const ERRORS_TO_DIFFER: f64 = 4.0;
/// About the half-width of a 99% interval.
const ERRORS_TO_BOUND: f64 = 2.6;
const LEAST_PAIRS: usize = 8;

/// For each pair, the new build's time minus the base's, divided by their mean.
#[derive(Clone, Debug, Default)]
pub struct TimeUse(Vec<f64>);

impl TimeUse {
    /// Times below `least` are mostly noise, so their difference is divided by that.
    pub fn add(&mut self, [new, base]: [Duration; 2], least: Duration) {
        let scale = ((new + base) / 2).max(least).as_secs_f64();
        self.0.push((new.as_secs_f64() - base.as_secs_f64()) / scale);
    }

    /// The mean and its standard error.
    fn estimate(&self) -> Option<(f64, f64)> {
        let error = || (&self.0).std_dev() / (self.0.len() as f64).sqrt();
        (self.0.len() >= LEAST_PAIRS).then(|| ((&self.0).mean(), error()))
    }

    /// The new build's extra time as a fraction of the base's, if it is clearly not 0 and its size
    /// is above `least`.
    pub fn difference(&self, least: f64) -> Option<f64> {
        let (mean, error) = self.estimate()?;
        let fraction = 2.0 * mean / (2.0 - mean);
        (mean.abs() > least.max(ERRORS_TO_DIFFER * error)).then_some(fraction)
    }

    /// A size that the difference, in either direction, is shown not to exceed.
    pub fn bound(&self) -> Option<f64> {
        self.estimate().map(|(mean, error)| mean.abs() + ERRORS_TO_BOUND * error)
    }
}

/// `48% less time`
pub fn more_or_less_time(fraction: f64) -> String {
    format!("{:.0}% {} time", 100.0 * fraction.abs(), if fraction > 0.0 { "more" } else { "less" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time_use(pairs: impl Iterator<Item = [u64; 2]>) -> TimeUse {
        let mut all = TimeUse::default();
        pairs.for_each(|ms| all.add(ms.map(Duration::from_millis), Duration::from_millis(10)));
        all
    }

    #[test]
    fn half_the_time_is_a_difference_and_noise_is_not() {
        let halved = time_use((0..20).map(|n| [50 + n, 100 + 2 * n]));
        assert_eq!(halved.difference(0.05).map(more_or_less_time).unwrap(), "50% less time");
        let noisy = time_use((0..100).map(|n| if n % 2 == 0 { [90, 110] } else { [110, 90] }));
        assert_eq!(noisy.difference(0.0), None);
        assert!((0.05..0.06).contains(&noisy.bound().unwrap()));
        assert_eq!(time_use((0..7).map(|_| [100, 100])).bound(), None);
    }
}
