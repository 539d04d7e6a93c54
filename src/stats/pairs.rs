//! Results of pairs: two games from one opening, with the colours reversed.

use std::fmt;
use std::ops::AddAssign;

use super::Counts;

/// What the first engine scored in both games of a pair: 0, ½, 1, 1½ or 2 points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PairScore(usize);

impl PairScore {
    /// From the first engine's half points in each game, which are 0, 1 or 2.
    pub fn new([first, second]: [usize; 2]) -> Self {
        debug_assert!(first <= 2 && second <= 2);
        Self(first + second)
    }

    /// From 0 to 4.
    pub fn half_points(self) -> usize {
        self.0
    }

    /// Wins less losses, from −2 to 2.
    pub fn net_wins(self) -> f64 {
        self.0 as f64 - 2.0
    }
}

/// Pair counts by the first engine's score: 0, ½, 1, 1½ and 2 points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Pentanomial(pub [u64; 5]);

impl Pentanomial {
    pub fn record(&mut self, score: PairScore) {
        self.0[score.0] += 1;
    }

    /// The same pairs from the second engine's side.
    pub fn mirrored(mut self) -> Self {
        self.0.reverse();
        self
    }
}

impl AddAssign for Pentanomial {
    fn add_assign(&mut self, other: Self) {
        for (sum, pairs) in self.0.iter_mut().zip(other.0) {
            *sum += pairs;
        }
    }
}

impl From<Pentanomial> for Counts {
    fn from(pairs: Pentanomial) -> Self {
        Self::Pairs(pairs.0)
    }
}

/// `[0, 12, 40, 15, 1]`
impl fmt::Display for Pentanomial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.0)
    }
}
