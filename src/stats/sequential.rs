//! The Elo estimate corrected for a test's early stop.
//!
//! The LLR is taken for Brownian motion absorbed at the two bounds, and outcomes are ordered by
//! how soon and where they end (Siegmund, "Sequential Analysis", chapter III).

use super::elo::{elo_of, score_of};
use super::numeric::{bisect, ln_normal_cdf};
use super::{Counts, Sprt};

/// The search for a quantile ends here, as it does in fishtest.
const ELO_LIMIT: f64 = 1000.0;

/// More reflections than this mean a test that ran on for ages after it should have ended.
const MAX_REFLECTIONS: f64 = 2000.0;

/// An estimate in logistic Elo that stays valid when the results decided when to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SequentialEstimate {
    /// The median-unbiased estimate.
    pub elo: f64,
    /// The confidence interval.
    pub interval: [f64; 2],
    /// The likelihood of superiority, from 0 to 1.
    pub los: f64,
}

impl Sprt {
    /// The corrected estimate with its 95% interval, where the counts and the model define one.
    ///
    /// ```
    /// use flagfall::stats::{Counts, EloModel, Sprt};
    ///
    /// let test = Sprt::new(EloModel::Logistic, [0.0, 3.0], 0.05, 0.05).unwrap();
    /// let estimate = test.estimate(Counts::Games([130, 1539, 197])).unwrap();
    /// assert_eq!(format!("{:.2?}", estimate.interval), "[5.37, 18.69]");
    /// ```
    pub fn estimate(&self, counts: Counts) -> Option<SequentialEstimate> {
        if self.model.needs_games() || !(counts.varies() || counts.samples() == 1) {
            return None;
        }
        let estimate = Path::new(self, counts, Variance::Observed)?.estimate(0.95);
        estimate.interval.iter().all(|end| end.abs() < ELO_LIMIT).then_some(estimate)
    }

    /// The estimate as `sprt.py` gave it in 2020, with ±1000 where it finds no quantile.
    pub(crate) fn estimate_of_2020(
        &self,
        counts: Counts,
        level: f64,
    ) -> Option<SequentialEstimate> {
        Some(Path::new(self, counts, Variance::AboutCandidate)?.estimate(level))
    }
}

/// The point about which the results' variance is taken.
#[derive(Clone, Copy)]
enum Variance {
    Observed,
    AboutCandidate,
}

/// Where the LLR ended and how long it took.
struct Path {
    bounds: [f64; 2],
    scores: [f64; 2],
    end: f64,
    samples: f64,
    mean: f64,
    variance: f64,
    kind: Variance,
}

impl Path {
    fn new(test: &Sprt, counts: Counts, kind: Variance) -> Option<Self> {
        let seen = counts.filled();
        let bounds = test.llr_bounds();
        let llr = test.quadratic_llr(counts);
        let end = llr.clamp(bounds[0], bounds[1]);
        let path = Self {
            bounds,
            scores: test.scores(counts.games_per_sample() * seen.variance()),
            end,
            // A path that overshot is cut where it would have met the bound.
            samples: seen.total() * if end == llr { 1.0 } else { end / llr },
            mean: seen.mean(),
            variance: seen.variance(),
            kind,
        };
        (path.reflections(path.spread(path.variance)) <= MAX_REFLECTIONS).then_some(path)
    }

    fn estimate(&self, level: f64) -> SequentialEstimate {
        let tail = (1.0 - level) / 2.0;
        SequentialEstimate {
            elo: self.quantile(0.5),
            interval: [self.quantile(1.0 - tail), self.quantile(tail)],
            los: self.chance_of_worse(0.0),
        }
    }

    /// The variance of the LLR at the end of the path.
    fn spread(&self, variance: f64) -> f64 {
        self.samples * (self.scores[1] - self.scores[0]).powi(2) / variance
    }

    fn reflections(&self, spread: f64) -> f64 {
        6.0 * spread.sqrt() / (self.bounds[1] - self.bounds[0]) + 4.0
    }

    /// The chance of a quicker failure, a slower pass or a lower LLR, if `elo` were true.
    fn chance_of_worse(&self, elo: f64) -> f64 {
        let ([a, b], [s0, s1], score) = (self.bounds, self.scores, score_of(elo));
        let spread = self.spread(match self.kind {
            Variance::Observed => self.variance,
            Variance::AboutCandidate => self.variance + (score - self.mean).powi(2),
        });
        let gamma = (score - s0.midpoint(s1)) / (s1 - s0);
        let z = |c: f64| (self.end - c - gamma * spread) / spread.sqrt();
        // Logarithms are added because exp(γc) overflows where Φ underflows.
        let below = |c: f64| (gamma * c + ln_normal_cdf(z(c))).min(700.0).exp();
        let above = |c: f64| (gamma * c + ln_normal_cdf(-z(c))).min(700.0).exp();
        let terms = (0..self.reflections(spread) as u32).map(|j| {
            let shift = 2.0 * f64::from(j) * (b - a);
            below(shift) - below(2.0 * b + shift) + above(2.0 * a - shift)
                - above(-shift - 2.0 * (b - a))
        });
        terms.sum::<f64>().clamp(0.0, 1.0)
    }

    /// The Elo at which [`Self::chance_of_worse`] is `chance`, sought outward from the mean.
    fn quantile(&self, chance: f64) -> f64 {
        let too_low = |elo| self.chance_of_worse(elo) > chance;
        let mut near = elo_of(self.mean).unwrap_or(0.0).clamp(-ELO_LIMIT, ELO_LIMIT);
        let upward = too_low(near);
        let mut step = if upward { 1.0 } else { -1.0 };
        loop {
            let far = (near + step).clamp(-ELO_LIMIT, ELO_LIMIT);
            if too_low(far) != upward {
                return bisect(near, far, 1e-9, |elo| too_low(elo) == upward);
            }
            if far == near {
                return far;
            }
            (near, step) = (far, step * 1.5);
        }
    }
}
