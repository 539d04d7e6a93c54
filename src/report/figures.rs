//! Numbers as they are printed.

use crate::summary::series::Estimate;

/// What stands for a figure that is undefined.
pub const NONE: &str = "-";

pub fn or_none<T>(figure: Option<T>, write: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| NONE.to_owned(), write)
}

/// A share, as `83.13%`.
pub fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

/// A change, as `+4.60%`.
pub fn gain(fraction: f64) -> String {
    format!("{:+.2}%", rounded(100.0 * fraction, 2))
}

pub fn gain_interval([low, high]: [f64; 2]) -> String {
    format!("[{}, {}]", gain(low), gain(high))
}

/// `+4.60% [+3.10%, +6.02%]`
pub fn gain_estimate(Estimate { value, ci }: Estimate) -> String {
    gain(value) + &ci.map(|ends| format!(" {}", gain_interval(ends))).unwrap_or_default()
}

/// `+12.5 Elo [+3.1, +21.9]`
pub fn elo_estimate(Estimate { value, ci }: Estimate) -> String {
    let interval = ci.map(|[low, high]| format!(" [{low:+.1}, {high:+.1}]"));
    format!("{:+.1} Elo{}", rounded(value, 1), interval.unwrap_or_default())
}

pub fn with_error(value: Option<f64>, error: Option<f64>) -> String {
    match (value.map(|value| rounded(value, 2)), error) {
        (Some(value), Some(error)) => format!("{value:+.2} +/- {error:.2}"),
        (Some(value), None) => {
            format!("{value:+.2} (no error bar: the results are too few or too alike)")
        }
        (None, _) => "undefined".to_owned(),
    }
}

/// Enough of a SHA-256 to tell two files apart.
pub fn short_hash(sha256: &str) -> String {
    sha256.chars().take(12).collect()
}

/// A figure as it will be printed, so that one which rounds to zero gets no minus sign.
pub fn rounded(figure: f64, decimals: usize) -> f64 {
    if figure.abs() < 0.5 / 10f64.powi(decimals as i32) { 0.0 } else { figure }
}
