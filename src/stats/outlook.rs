//! How a test is likely to end and how long it takes, by Wald's approximations.
//!
//! They ignore the overshoot at a bound, so real tests run a few percent longer.

use super::elo::{NELO_PER_DEVIATION, elo_of, score_of};
use super::{Counts, EloModel, Sprt};

/// What to expect of an SPRT at one true Elo: its chance of passing, and its length.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Outlook {
    /// The true strength, on the scale of the test's bounds.
    pub elo: f64,
    pub pass_probability: f64,
    pub expected_games: f64,
}

impl Sprt {
    /// The outlook before the first game. `None` if `draw_rate` is too high to be possible at `elo`.
    pub(crate) fn outlook(&self, elo: f64, draw_rate: f64) -> Option<Outlook> {
        let score = match self.model {
            EloModel::Normalized => {
                // Solves s − ½ = t·√v together with v = s(1 − s) − draw rate / 4.
                let t = elo / NELO_PER_DEVIATION;
                0.5 + t * ((1.0 - draw_rate) / (4.0 * (1.0 + t * t))).sqrt()
            }
            _ => score_of(elo),
        };
        self.outlook_at(elo, score, draw_rate)
    }

    /// The outlook for a strength in logistic Elo, whatever the scale of the bounds.
    pub(crate) fn outlook_for_logistic(&self, elo: f64, draw_rate: f64) -> Option<Outlook> {
        self.outlook_at(elo, score_of(elo), draw_rate)
    }

    fn outlook_at(&self, elo: f64, score: f64, draw_rate: f64) -> Option<Outlook> {
        let variance = score * (1.0 - score) - draw_rate / 4.0;
        // The scale of Bayesian bounds moves with the results, so they have no outlook.
        let has_scale = self.model != EloModel::Bayesian;
        (has_scale && variance > 0.0 && score.min(1.0 - score) >= draw_rate / 2.0).then(|| {
            let (pass_probability, expected_games) = self.walk(0.0, score, variance);
            Outlook { elo, pass_probability, expected_games }
        })
    }

    /// The games still to play, if the results so far are typical.
    pub(crate) fn games_left(&self, counts: Counts) -> Option<f64> {
        let seen = counts.weights();
        if elo_of(seen.mean()).is_none() || !counts.varies() || self.model == EloModel::Bayesian {
            return None;
        }
        let game_variance = counts.games_per_sample() * seen.variance();
        let (llr, [lower, upper]) = (self.llr(counts), self.llr_bounds());
        let (pass, games) = self.walk(llr, seen.mean(), game_variance);
        // Far from the bounds the LLR grows more slowly than the approximation says. The outcome is
        // then hardly in doubt, and the LLR's own pace tells when it will come.
        let at_pace = |bound: f64| (counts.games() as f64 * (bound / llr - 1.0)).max(games);
        Some(match pass {
            0.999.. if llr > 0.0 => at_pace(upper),
            ..0.001 if llr < 0.0 => at_pace(lower),
            _ => games,
        })
    }

    /// The chance of reaching the upper bound from `llr`, and the games until either is reached.
    fn walk(&self, llr: f64, score: f64, game_variance: f64) -> (f64, f64) {
        let [lower, upper] = self.llr_bounds();
        let (a, b) = ((lower - llr).min(0.0), (upper - llr).max(0.0));
        let [s0, s1] = self.scores(game_variance);
        let gamma = (score - s0.midpoint(s1)) / (s1 - s0);
        let tau = (s1 - s0).powi(2) / game_variance;
        if gamma.abs() < 1e-6 {
            return (-a / (b - a), -a * b / tau);
        }
        // The chance of the bound that the drift heads for; every exponent is negative.
        let rate = -2.0 * gamma.abs();
        let ahead = |behind: f64| (rate * behind).exp_m1() / (rate * (b - a)).exp_m1();
        let pass = if gamma > 0.0 { ahead(-a) } else { 1.0 - ahead(b) };
        (pass, (pass * b + (1.0 - pass) * a) / (gamma * tau))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_one_sided_test_reaches_its_bound_when_it_is_forecast_to() {
        let test =
            Sprt { model: EloModel::Logistic, elo0: 0.0, elo1: 5.0, alpha: 0.05, beta: 0.05 };
        for pairs in [[1, 3, 10, 8, 19], [19, 8, 10, 3, 1]] {
            let times = |factor: u64| Counts::Pairs(pairs.map(|count| factor * count));
            let forecast = 82.0 + test.games_left(times(1)).unwrap();
            let factor =
                (1..).find(|&it| test.llr(times(it)).abs() >= test.llr_bounds()[1]).unwrap();
            assert_eq!((forecast / 82.0).ceil() as u64, factor);
        }
    }
}
