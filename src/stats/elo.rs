//! The Elo scales, and estimates for a match whose length was fixed in advance.

use std::f64::consts::LN_10;

use super::Counts;
use super::numeric::{Z95, normal_cdf};

/// Normalized Elo per standard deviation of one game (Van den Bergh, "Comments on normalized Elo").
pub(super) const NELO_PER_DEVIATION: f64 = 800.0 / LN_10;

/// The expected score of a player who is `elo` logistic Elo stronger.
pub(super) fn score_of(elo: f64) -> f64 {
    1.0 / (1.0 + 10f64.powf(-elo / 400.0))
}

/// The inverse of [`score_of`]. A score of 0 or 1 has no finite Elo.
pub(super) fn elo_of(score: f64) -> Option<f64> {
    (score > 0.0 && score < 1.0).then(|| 400.0 * (score / (1.0 - score)).log10())
}

/// The first engine's strength against the second. What the counts leave undefined is `None`.
///
/// The errors assume a fixed number of games. After a test that could stop early, use
/// [`Sprt::estimate`](super::Sprt::estimate).
///
/// ```
/// use flagfall::stats::{Counts, EloEstimate};
///
/// let estimate = EloEstimate::new(Counts::Games([130, 1539, 197]));
/// assert_eq!(estimate.elo.map(|elo| format!("{elo:.2}")).as_deref(), Some("12.48"));
/// assert_eq!(EloEstimate::new(Counts::Games([0, 0, 9])).elo, None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct EloEstimate {
    /// The share of the points, from 0 to 1.
    pub score: Option<f64>,
    /// Logistic Elo.
    pub elo: Option<f64>,
    /// Half the width of the 95% interval of `elo`.
    pub elo_err95: Option<f64>,
    /// The ends of that interval. Away from 0 it reaches further on its outer side.
    pub elo_ci: Option<[f64; 2]>,
    /// Normalized Elo.
    pub nelo: Option<f64>,
    /// Half the width of the 95% interval of `nelo`.
    pub nelo_err95: Option<f64>,
    /// The likelihood of superiority, from 0 to 1.
    pub los: Option<f64>,
}

impl EloEstimate {
    /// Estimates by the normal approximation to the mean score.
    pub fn new(counts: Counts) -> Self {
        if counts.samples() == 0 {
            return Self::default();
        }
        let weights = counts.weights();
        let mean = weights.mean();
        let point = Self { score: Some(mean), elo: elo_of(mean), ..Self::default() };
        if !counts.varies() {
            return point;
        }
        let (n, variance, g) = (weights.total(), weights.variance(), counts.games_per_sample());
        let error = (variance / n).sqrt();
        let ends = elo_of(mean - Z95 * error).zip(elo_of(mean + Z95 * error));
        Self {
            elo_err95: ends.map(|(low, high)| (high - low) / 2.0),
            elo_ci: ends.map(Into::into),
            nelo: Some(NELO_PER_DEVIATION * (mean - 0.5) / (g * variance).sqrt()),
            nelo_err95: Some(Z95 * NELO_PER_DEVIATION / (g * n).sqrt()),
            los: Some(normal_cdf((mean - 0.5) / error)),
            ..point
        }
    }
}
