//! Speed as the games show it: means over an engine's moves, and the ratio of two engines' NPS.

use super::MoveStats;

/// Each phase's name and its last move.
pub const PHASES: [(&str, u32); 3] =
    [("moves 1-20", 20), ("moves 21-40", 40), ("moves 41+", u32::MAX)];

/// A weighted mean that is built up value by value.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>, weight: f64) {
        if let Some(value) = value {
            self.sum += value * weight;
            self.weight += weight;
        }
    }

    pub fn get(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

/// The means of an engine's figures over any number of its moves.
#[derive(Clone, Copy, Debug, Default)]
pub struct SearchTotals {
    pub seconds: Mean,
    pub depth: Mean,
    pub nodes: Mean,
    pub nps: Mean,
}

impl SearchTotals {
    pub fn of(moves: &[MoveStats]) -> Self {
        let mut totals = Self::default();
        for searched in moves {
            totals.add(searched);
        }
        totals
    }

    pub fn add(&mut self, searched: &MoveStats) {
        self.seconds.add(searched.seconds, 1.0);
        self.depth.add(searched.depth, 1.0);
        self.nodes.add(searched.nodes, 1.0);
        self.nps.add(searched.nps, searched.seconds.unwrap_or(1.0).max(1e-6));
    }
}

/// The ratio of two engines' mean NPS. Its error is by the delta method, over whole games, since
/// the moves of one game are not independent.
#[derive(Clone, Debug, Default)]
pub struct NpsRatio {
    games: u64,
    /// The first engine's nodes and seconds, then the second's, summed over the games.
    sums: [f64; 4],
    products: [[f64; 4]; 4],
}

impl NpsRatio {
    pub fn add(&mut self, [first, second]: [SearchTotals; 2]) {
        let game = [first.nps.sum, first.nps.weight, second.nps.sum, second.nps.weight];
        self.games += u64::from(game.iter().any(|&figure| figure > 0.0));
        for (i, x) in game.iter().enumerate() {
            self.sums[i] += x;
            for (product, y) in self.products[i].iter_mut().zip(game) {
                *product += x * y;
            }
        }
    }

    /// The two engines' mean NPS.
    pub fn speeds(&self) -> [f64; 2] {
        let [a, b, c, d] = self.sums;
        [a / b, c / d]
    }

    /// The ratio and its 95% interval.
    pub fn get(&self) -> Option<(f64, Option<[f64; 2]>)> {
        if !self.sums.iter().all(|&sum| sum > 0.0) {
            return None;
        }
        let [a, b, c, d] = self.sums;
        let (ratio, slopes, games) =
            (a / b / (c / d), [1.0 / a, -1.0 / b, -1.0 / c, 1.0 / d], self.games as f64);
        let squares: f64 =
            (0..16).map(|n| slopes[n / 4] * slopes[n % 4] * self.products[n / 4][n % 4]).sum();
        let reach = crate::stats::student_95(games - 1.0)
            .map(|t| t * (squares.max(0.0) * games / (games - 1.0)).sqrt());
        Some((ratio, reach.map(|reach| [ratio / reach.exp(), ratio * reach.exp()])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_equal_times_the_interval_is_students_for_the_mean() {
        let at = |nps| {
            SearchTotals::of(&[MoveStats {
                seconds: Some(2.0),
                nps: Some(nps),
                ..MoveStats::default()
            }])
        };
        let mut ratio = NpsRatio::default();
        for nps in [190.0, 200.0, 210.0] {
            ratio.add([at(nps), at(100.0)]);
        }
        let (value, interval) = ratio.get().unwrap();
        // A deviation of 5% over three games, and t = 4.303.
        let expected = 2.0 * (4.303 * 0.05 / 3f64.sqrt()).exp();
        assert!((value - 2.0).abs() < 1e-12 && (interval.unwrap()[1] - expected).abs() < 1e-4);
    }
}
