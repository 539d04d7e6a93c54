//! A figure with its interval.

use serde::{Deserialize, Serialize};

use crate::stats::EloEstimate;

/// A measured figure, with its 95% interval if it has one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub ci: Option<[f64; 2]>,
}

impl Estimate {
    /// The estimate on another scale. `convert` must keep the order of figures.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self { value: convert(self.value), ci: self.ci.map(|ends| ends.map(convert)) }
    }

    /// The difference from an independent estimate. Each end of its interval comes from the ends of
    /// the two that push it that way (Zou and Donner, 2008), so lopsided intervals stay lopsided.
    pub fn minus(self, other: Self) -> Self {
        let value = self.value - other.value;
        let ci = self.ci.zip(other.ci).map(|([low, high], [other_low, other_high])| {
            let below = (self.value - low).hypot(other_high - other.value);
            let above = (high - self.value).hypot(other.value - other_low);
            [value - below, value + above]
        });
        Self { value, ci }
    }

    /// The Elo of a match of fixed length. Older summaries have only the interval's width.
    pub fn of_elo(EloEstimate { elo, elo_err95, elo_ci, .. }: EloEstimate) -> Option<Self> {
        let symmetric = Self::around(elo?, elo_err95);
        Some(Self { ci: elo_ci.or(symmetric.ci), ..symmetric })
    }

    /// A figure with the same `error` on either side.
    pub fn around(value: f64, error: Option<f64>) -> Self {
        Self { value, ci: error.map(|error| [value - error, value + error]) }
    }
}
