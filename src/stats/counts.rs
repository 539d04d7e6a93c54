//! Results of a match, and their moments.

/// How often each result occurred, from the worst for the first engine to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counts {
    /// Losses, draws and wins.
    Games([u64; 3]),
    /// Colour-reversed pairs worth 0, ½, 1, 1½ and 2 points.
    Pairs([u64; 5]),
}

impl Counts {
    /// The number of games, a pair being two.
    pub fn games(self) -> u64 {
        match self {
            Counts::Games(_) => self.samples(),
            Counts::Pairs(_) => self.samples().saturating_mul(2),
        }
    }

    /// The number of independent observations: games, or pairs.
    pub(crate) fn samples(self) -> u64 {
        self.cells().iter().fold(0, |sum, &n| sum.saturating_add(n))
    }

    pub(super) fn cells(&self) -> &[u64] {
        match self {
            Counts::Games(cells) => cells,
            Counts::Pairs(cells) => cells,
        }
    }

    pub(super) fn games_per_sample(self) -> f64 {
        match self {
            Counts::Games(_) => 1.0,
            Counts::Pairs(_) => 2.0,
        }
    }

    /// Whether two different results occurred. Without that there is no variance to estimate.
    pub(super) fn varies(self) -> bool {
        self.cells().iter().filter(|&&n| n > 0).count() > 1
    }

    pub(super) fn weights(self) -> Weights {
        Weights(self.cells().iter().map(|&n| n as f64).collect())
    }

    /// With 0.001 in each empty cell, as fishtest has it, so that every hypothesis is possible.
    pub(super) fn filled(self) -> Weights {
        Weights(self.cells().iter().map(|&n| (n as f64).max(0.001)).collect())
    }
}

/// Weights on evenly spaced scores from 0 to 1.
pub(super) struct Weights(pub Vec<f64>);

impl Weights {
    pub fn scores(&self) -> impl Iterator<Item = f64> {
        let steps = (self.0.len() - 1) as f64;
        (0..self.0.len()).map(move |i| i as f64 / steps)
    }

    pub fn total(&self) -> f64 {
        self.0.iter().sum()
    }

    pub fn mean(&self) -> f64 {
        self.expectation(|x| x)
    }

    pub fn variance(&self) -> f64 {
        let mean = self.mean();
        self.expectation(|x| (x - mean).powi(2))
    }

    fn expectation(&self, f: impl Fn(f64) -> f64) -> f64 {
        let sum: f64 = self.scores().zip(&self.0).map(|(x, n)| n * f(x)).sum();
        sum / self.total()
    }
}
