//! The best log-likelihood that a hypothesis allows, in each Elo model.
//!
//! Values are defined up to a constant that depends on the counts alone. The first two follow
//! the generalized SPRT of Li, Liu and Ying (2014) as fishtest applies it.

use super::Counts;
use super::counts::Weights;
use super::elo::{NELO_PER_DEVIATION, score_of};
use super::numeric::bisect;

pub(super) fn logistic(counts: Counts, elo: f64) -> f64 {
    with_mean(counts, score_of(elo))
}

/// The test of the mean that `elo` gives on the BayesElo scale, at the draw width seen so far.
/// That width is unknown until each side has won.
pub(super) fn bayesian(games @ [losses, _, wins]: [u64; 3], elo: f64) -> f64 {
    if wins == 0 || losses == 0 {
        return 0.0;
    }
    let seen = Counts::Games(games).filled();
    let odds_against = |cell: usize| seen.total() / seen.0[cell] - 1.0;
    let width = 200.0 * (odds_against(0) * odds_against(2)).log10();
    with_mean(Counts::Games(games), (1.0 + score_of(elo - width) - score_of(-elo - width)) / 2.0)
}

fn with_mean(counts: Counts, score: f64) -> f64 {
    let seen = counts.filled();
    let h: Vec<f64> = seen.scores().map(|x| x - score).collect();
    constrained(&seen, &h).1
}

/// The constraint (μ − ½)/σ = t is not linear, so it is linearised at each fit in turn.
pub(super) fn normalized(counts: Counts, elo: f64) -> f64 {
    let seen = counts.filled();
    let t = elo * counts.games_per_sample().sqrt() / NELO_PER_DEVIATION;
    let mut fit = Weights(vec![1.0; seen.0.len()]);
    let mut likelihood = 0.0;
    for _ in 0..500 {
        let (mean, deviation) = (fit.mean(), fit.variance().sqrt().max(1e-12));
        let h: Vec<f64> = seen
            .scores()
            .map(|x| x - 0.5 - t / 2.0 * (deviation + (x - mean).powi(2) / deviation))
            .collect();
        let previous = fit;
        (fit, likelihood) = constrained(&seen, &h);
        if previous.0.iter().zip(&fit.0).all(|(a, b)| (a - b).abs() < 1e-12) {
            break;
        }
    }
    likelihood
}

/// Coulom's draw model, with the draw width fitted and the bound rescaled as in cutechess-cli.
pub(super) fn bayeselo(games: [u64; 3], elo: f64) -> f64 {
    let [losses, draws, wins] = games.map(|n| n as f64 + 0.5);
    let width = 200.0 * ((1.0 + draws / wins) * (1.0 + draws / losses)).log10();
    let r = 10f64.powf(-width / 400.0);
    let advantage = elo * (1.0 + r).powi(2) / (4.0 * r);

    // ln S(e), written so that no power of ten overflows.
    let ln_score = |e: f64| {
        let x = e * std::f64::consts::LN_10 / 400.0;
        x.min(0.0) - (-x.abs()).exp().ln_1p()
    };
    // P(draw) = P(win)·P(loss)·(r⁻² − 1), and the last factor is the same for every hypothesis.
    (wins + draws) * ln_score(advantage - width) + (losses + draws) * ln_score(-advantage - width)
}

/// The likeliest probabilities q with Σ qᵢhᵢ = 0, and their log-likelihood.
fn constrained(seen: &Weights, h: &[f64]) -> (Weights, f64) {
    let highest = h.iter().copied().fold(1e-300, f64::max);
    let lowest = h.iter().copied().fold(-1e-300, f64::min);
    let shrink = |theta: f64, h: f64| (theta * h).max(f64::EPSILON - 1.0);
    let cells = || seen.0.iter().zip(h);

    // The Lagrange multiplier is the only root of a sum that falls steadily between the poles.
    let theta = bisect(-1.0 / highest, -1.0 / lowest, 0.0, |theta| {
        cells().map(|(n, &h)| n * h / (1.0 + shrink(theta, h))).sum::<f64>() > 0.0
    });
    let likelihood = -cells().map(|(n, &h)| n * shrink(theta, h).ln_1p()).sum::<f64>();

    let total = seen.total();
    let mut q: Vec<f64> = cells().map(|(n, &h)| n / total / (1.0 + shrink(theta, h))).collect();
    // Next to a pole the division loses its digits, so that cell takes what the others leave.
    let pole = if theta < 0.0 { highest } else { lowest };
    if let Some(i) = h.iter().position(|&h| h == pole) {
        q[i] = (1.0 - (q.iter().sum::<f64>() - q[i])).max(0.0);
    }
    (Weights(q), likelihood)
}
