//! Elo as cutechess-cli and fastchess print it. Where [`EloEstimate`](super::EloEstimate) has
//! `None`, these have the infinities and NaNs that their callers are used to.

use std::f64::consts::{PI, SQRT_2};

use statrs::function::erf::erf;

use super::Counts;
use super::elo::NELO_PER_DEVIATION;
use super::numeric::Z95;

/// The Elo, error bars and LOS of a result, by the peers' own formulas.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Classic {
    pub score: f64,
    pub elo: f64,
    pub elo_err95: f64,
    pub nelo: f64,
    pub nelo_err95: f64,
    pub los: f64,
    /// The share of level results, be they games or pairs.
    pub level: f64,
}

impl Classic {
    pub fn fastchess(counts: Counts) -> Self {
        Self::new(counts, Z95)
    }

    /// cutechess-cli's LOS leaves out the draws, and its quantile is Winitzki's approximation (2008): 1.957.
    pub fn cutechess(games @ [losses, _, wins]: [u64; 3]) -> Self {
        let a = 8.0 * (PI - 3.0) / (3.0 * PI * (4.0 - PI));
        let log = (1.0 - 0.95f64.powi(2)).ln();
        let shift = 2.0 / (PI * a) + log / 2.0;
        let quantile = SQRT_2 * ((shift * shift - log / a).sqrt() - shift).sqrt();
        let los = chance_below((wins as f64 - losses as f64) / ((wins + losses) as f64).sqrt());
        Self { los, ..Self::new(Counts::Games(games), quantile) }
    }

    fn new(counts: Counts, quantile: f64) -> Self {
        let seen = counts.weights();
        let (score, variance) = (seen.mean(), seen.variance());
        let error = (variance / seen.total()).sqrt();
        let elo = |score: f64| -400.0 * (1.0 / score - 1.0).log10();
        let nelo = |score: f64| {
            (score - 0.5) / (counts.games_per_sample() * variance).sqrt() * NELO_PER_DEVIATION
        };
        let reach = |scale: &dyn Fn(f64) -> f64| {
            (scale(score + quantile * error) - scale(score - quantile * error)) / 2.0
        };
        Self {
            score,
            elo: elo(score),
            elo_err95: reach(&elo),
            nelo: nelo(score),
            nelo_err95: reach(&nelo),
            los: chance_below((score - 0.5) / error),
            level: seen.0[seen.0.len() / 2] / seen.total(),
        }
    }
}

fn chance_below(deviations: f64) -> f64 {
    if deviations.is_nan() { deviations } else { 0.5 + 0.5 * erf(deviations / SQRT_2) }
}
