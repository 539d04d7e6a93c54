//! The chance that each commit is the one that caused a loss, given noisy comparisons.
//!
//! Commits are numbered from the good end, which is 0. If commit `k` is the culprit, a comparison of
//! `older` with `newer` shows the whole loss when `older < k <= newer`, and otherwise none. The size of
//! the loss is unknown, and is averaged out.

/// A comparison of two commits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    /// The older and the newer.
    pub commits: [usize; 2],
    /// How much worse the newer is, on a scale on which losses add up.
    pub loss: f64,
    /// The rounds or pairs that it rests on, and the standard deviation of one of them.
    pub samples: u64,
    pub noise: f64,
}

/// Commits that changed nothing still measure a little apart, since their code is laid out
/// differently in memory. No reading is trusted to better than this share of the whole loss.
const JITTER: f64 = 0.12;

/// A reading's own noise is blended with that of all readings, which counts as this many samples.
const POOLED_SAMPLES: f64 = 4.0;

/// All the readings so far. The first is that of the two ends.
pub struct Belief {
    readings: Vec<Reading>,
}

impl Belief {
    pub fn new(ends: Reading) -> Self {
        Self { readings: vec![ends] }
    }

    pub fn add(&mut self, reading: Reading) {
        self.readings.push(reading);
    }

    pub fn ends(&self) -> Reading {
        self.readings[0]
    }

    /// The standard deviation of one sample, from all readings.
    pub fn noise(&self) -> f64 {
        let (mut count, mut sum) = (0.0, 0.0);
        for reading in &self.readings {
            let weight = reading.samples.saturating_sub(1) as f64;
            count += weight;
            sum += weight * reading.noise.powi(2);
        }
        (sum / f64::max(count, 1.0)).sqrt()
    }

    /// The variance of a reading's loss, from noise alone.
    pub fn variance(&self, reading: &Reading) -> f64 {
        let own = reading.samples.saturating_sub(1) as f64;
        let square = (own * reading.noise.powi(2) + POOLED_SAMPLES * self.noise().powi(2))
            / (own + POOLED_SAMPLES);
        square / reading.samples.max(1) as f64
    }

    /// For each commit, the chance that it or an older one is the culprit: 0 for the first, 1 for the last.
    pub fn cumulative(&self) -> Vec<f64> {
        let Reading { commits: [_, last], loss: whole, .. } = self.ends();
        let mut evidence = vec![(0.0, 0.0); last];
        for reading in &self.readings {
            let weight = 1.0 / (self.variance(reading) + (JITTER * whole).powi(2));
            for (weights, losses) in &mut evidence[reading.commits[0]..reading.commits[1]] {
                *weights += weight;
                *losses += weight * reading.loss;
            }
        }
        let log_likelihood = |&(weights, losses): &(f64, f64)| {
            losses.max(0.0).powi(2) / (2.0 * weights) - weights.ln() / 2.0
        };
        let best = evidence.iter().map(log_likelihood).fold(f64::MIN, f64::max);
        let mut sums = vec![0.0];
        for commit in &evidence {
            sums.push(sums[sums.len() - 1] + (log_likelihood(commit) - best).exp());
        }
        sums.iter().map(|sum| sum / sums[last]).collect()
    }
}
