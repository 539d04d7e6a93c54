//! Numerical building blocks of the estimators.

use std::f64::consts::{SQRT_2, TAU};

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::function::erf::erfc;

/// The 97.5% point of the standard normal distribution.
pub(crate) const Z95: f64 = 1.959_963_984_540_054;

/// The 97.5% point of Student's t distribution.
pub(crate) fn student_95(freedom: f64) -> Option<f64> {
    // Beyond this it equals the normal's to four digits.
    StudentsT::new(0.0, 1.0, freedom.min(1e4)).ok().map(|t| t.inverse_cdf(0.975))
}

/// Whether the first of two counts is larger than chance would make it once in a thousand times, if
/// both events were equally likely.
pub(crate) fn is_clearly_more([first, second]: [u64; 2]) -> bool {
    Binomial::new(0.5, first + second).is_ok_and(|split| split.cdf(second) < 0.001)
}

pub(super) fn normal_cdf(x: f64) -> f64 {
    0.5 * erfc(-x / SQRT_2)
}

/// ln Φ(x), also where Φ(x) underflows (Abramowitz and Stegun, 26.2.12).
pub(super) fn ln_normal_cdf(x: f64) -> f64 {
    if x > -30.0 {
        return normal_cdf(x).ln();
    }
    let r = 1.0 / (x * x);
    -0.5 * x * x - (-x * TAU.sqrt()).ln() + (r * (3.0 * r - 1.0)).ln_1p()
}

/// Narrows the span from a point where `holds` is true to one where it is false, and returns
/// the last point found on the true side. The two ends themselves are never evaluated.
pub(super) fn bisect(
    mut yes: f64,
    mut no: f64,
    precision: f64,
    holds: impl Fn(f64) -> bool,
) -> f64 {
    for _ in 0..64 {
        let middle = yes.midpoint(no);
        if (no - yes).abs() <= precision || middle == yes || middle == no {
            break;
        }
        if holds(middle) {
            yes = middle;
        } else {
            no = middle;
        }
    }
    yes
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    let upper = *sorted.get(sorted.len() / 2)?;
    Some(sorted[(sorted.len() - 1) / 2].midpoint(upper))
}
