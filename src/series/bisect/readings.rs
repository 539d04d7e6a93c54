//! Setting up a bench or a match as one comparison of a bisection, and reading its result.

use std::f64::consts::LN_10;
use std::num::{NonZeroU32, NonZeroU64};

use super::belief::Reading;
use super::search::Effort;
use crate::experiment::{BenchRules, BenchTable, GamesTable, SprtTable};
use crate::state::BenchState;
use crate::stats::{EloModel, Pentanomial, median};

/// The longest comparisons. Longer ones would cost more than starting over with a quieter machine.
const MAX_ROUNDS: u64 = 100;
const MAX_PAIRS: u64 = 10_000;

/// With fewer pairs, a few draws would look like a result without noise.
const LEAST_PAIRS: u64 = 8;

/// Each round is clamped to within this many standard deviations of the median.
const OUTLIER: f64 = 3.0;

pub fn set_bench_length(table: &mut BenchTable, rules: &mut BenchRules, effort: Effort) {
    // Only the verdict matters, and not the size.
    (table.precision, rules.precision_share) = (None, None);
    match effort {
        Effort::UntilSure(None) => {}
        Effort::UntilSure(Some(loss)) => {
            table.margin = Some((0.75 * loss).min(0.5));
            rules.warms_up = false;
        }
        Effort::Samples(rounds) => {
            (table.rounds, table.max_rounds) =
                (NonZeroU32::new(rounds.min(MAX_ROUNDS) as u32), None);
            rules.warms_up = false;
        }
    }
}

/// The loss is the logarithm of the ratio of the speeds. The newer commit is the first engine.
pub fn of_bench(bench: &BenchState, commits: [usize; 2]) -> Reading {
    let rounds = bench.samples[0].iter().zip(&bench.samples[1]);
    let mut losses: Vec<f64> = rounds.map(|(newer, older)| (older.nps / newer.nps).ln()).collect();
    if losses.len() >= 5
        && let Some(middle) = median(losses.iter().copied())
        && let Some(deviation) = median(losses.iter().map(|loss| (loss - middle).abs()))
    {
        // For normal noise, the median deviation is two thirds of the standard one.
        let reach = OUTLIER * 1.5 * deviation;
        losses = losses.iter().map(|loss| loss.clamp(middle - reach, middle + reach)).collect();
    }
    let (loss, noise, samples) = mean_and_deviation(losses.iter().map(|&loss| (loss, 1.0)));
    Reading { commits, loss, samples, noise }
}

pub fn set_match_length(table: &mut GamesTable, effort: Effort) {
    match effort {
        Effort::UntilSure(None) => {}
        Effort::UntilSure(Some(loss)) => {
            let (elo1, model) = ((0.75 * loss).clamp(1.0, 100.0), Some(EloModel::Logistic));
            table.sprt = Some(SprtTable { elo0: 0.0, elo1, model, alpha: Some(0.025), beta: None });
        }
        Effort::Samples(pairs) => {
            (table.games, table.sprt) =
                (NonZeroU64::new(2 * pairs.clamp(LEAST_PAIRS, MAX_PAIRS)), None)
        }
    }
}

/// The loss is in Elo. The older commit is the first engine, so that its test passes if there is a loss.
pub fn of_match(Pentanomial(counts): Pentanomial, commits: [usize; 2]) -> Reading {
    // Half a won pair and half a lost one keep the Elo of a clean sweep finite.
    let scores = [0.0, 0.25, 0.5, 0.75, 1.0].into_iter().zip(counts.map(|count| count as f64));
    let (score, deviation, samples) = mean_and_deviation(scores.chain([(0.0, 0.5), (1.0, 0.5)]));
    let elo_per_score = 400.0 / (LN_10 * score * (1.0 - score));
    let loss = 400.0 * (score / (1.0 - score)).log10();
    Reading { commits, loss, samples, noise: deviation * elo_per_score }
}

/// The mean and the standard deviation of weighted values, and the sum of their weights.
fn mean_and_deviation(values: impl Iterator<Item = (f64, f64)> + Clone) -> (f64, f64, u64) {
    let count: f64 = values.clone().map(|(_, weight)| weight).sum();
    let mean = values.clone().map(|(value, weight)| value * weight).sum::<f64>() / count.max(1.0);
    let squares: f64 = values.map(|(value, weight)| (value - mean).powi(2) * weight).sum();
    (mean, (squares / (count - 1.0).max(1.0)).sqrt(), count as u64)
}
