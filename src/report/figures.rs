//! Numbers as they are printed.

use crate::experiment::ClockScale;
use crate::summary::series::Estimate;

/// What stands for a figure that is undefined.
pub const NONE: &str = "-";

pub fn or_none<T>(figure: Option<T>, write: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| NONE.to_owned(), write)
}

/// The word by which the JSON names a value of an enum.
pub fn word(value: impl serde::Serialize) -> String {
    serde_json::to_value(value).unwrap_or_default().as_str().unwrap_or_default().to_owned()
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

/// As many decimals as an interval supports, and enough that neither end rounds to `null`, the
/// value that means no difference.
fn decimals([low, high]: [f64; 2], null: f64) -> usize {
    // An error of 4 gets no decimals, and an error of 3 gets one.
    let supported = (-((high - low) / 2.0 / 3.5).log10().floor()).clamp(0.0, 2.0) as usize;
    let tells_apart =
        |&decimals: &usize| [low, high].iter().all(|end| rounded(end - null, decimals) != 0.0);
    (supported..=3).find(tells_apart).unwrap_or(supported)
}

/// A figure and the ends of any interval, as text with no more digits than the interval supports.
pub struct Quoted {
    pub value: String,
    pub ends: Option<[String; 2]>,
}

impl Quoted {
    fn new(
        Estimate { value, ci }: Estimate,
        null: f64,
        write: impl Fn(f64, usize) -> String,
    ) -> Self {
        let decimals = ci.map_or(1, |ends| decimals(ends, null));
        let write = |figure| write(rounded(figure, decimals), decimals);
        Self { value: write(value), ends: ci.map(|ends| ends.map(write)) }
    }

    /// `+12`
    pub fn elo(estimate: Estimate) -> Self {
        Self::new(estimate, 0.0, |elo, decimals| format!("{elo:+.decimals$}"))
    }

    /// `+4.6%`
    pub fn gain(estimate: Estimate) -> Self {
        Self::new(estimate.map(|gain| 100.0 * gain), 0.0, |gain, decimals| {
            format!("{gain:+.decimals$}%")
        })
    }

    /// `83.1%`
    pub fn share(estimate: Estimate) -> Self {
        let write = |share: f64| format!("{:.1}%", 100.0 * share);
        Self { value: write(estimate.value), ends: estimate.ci.map(|ends| ends.map(write)) }
    }

    /// A gain of 2.1 as `3.1`, for "times as fast".
    pub fn factor(estimate: Estimate) -> Self {
        let least = usize::from(estimate.value < 9.0);
        let factor = estimate.map(|gain| 1.0 + gain);
        let decimals = factor.ci.map_or(0, |ends| decimals(ends, 1.0)).max(least);
        let write = |factor: f64| format!("{factor:.decimals$}");
        Self { value: write(factor.value), ends: factor.ci.map(|ends| ends.map(write)) }
    }

    /// `+3 to +21`
    pub fn range(&self) -> Option<String> {
        self.ends.as_ref().map(|ends| ends.join(" to "))
    }

    /// `95% interval +3 to +21`, or `no error bar`.
    pub fn interval(&self) -> String {
        self.range().map_or("no error bar".into(), |range| format!("95% interval {range}"))
    }

    /// ` [+3, +21]`, or nothing.
    fn brackets(&self) -> String {
        self.ends.as_ref().map(|ends| format!(" [{}]", ends.join(", "))).unwrap_or_default()
    }
}

/// `+4.6% [+3.1%, +6.0%]`
pub fn gain_estimate(estimate: Estimate) -> String {
    let gain = Quoted::gain(estimate);
    format!("{}{}", gain.value, gain.brackets())
}

/// `+12 Elo [+3, +21]`
pub fn elo_estimate(estimate: Estimate) -> String {
    let elo = Quoted::elo(estimate);
    format!("{} Elo{}", elo.value, elo.brackets())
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

/// `scaled by 1.25, for 800000 NPS in place of 1000000`
pub fn clock_scale(ClockScale { reference_nps, measured_nps, time_factor }: ClockScale) -> String {
    format!("scaled by {time_factor:.2}, for {measured_nps:.0} NPS in place of {reference_nps}")
}

/// Enough of a SHA-256 to tell two files apart.
pub fn short_hash(sha256: &str) -> String {
    sha256.chars().take(12).collect()
}

/// A figure as it will be printed, so that one which rounds to zero gets no minus sign.
pub fn rounded(figure: f64, decimals: usize) -> f64 {
    if figure.abs() < 0.5 / 10f64.powi(decimals as i32) { 0.0 } else { figure }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_has_the_digits_that_its_interval_supports() {
        let within = |value, low, high| Estimate { value, ci: Some([low, high]) };
        for (estimate, text) in [
            (within(170.21, 60.99, 324.76), "+170 Elo [+61, +325]"),
            (within(2.345, 0.912, 3.778), "+2.3 Elo [+0.9, +3.8]"),
            (within(10.3, 0.3, 20.3), "+10.3 Elo [+0.3, +20.3]"),
            (within(-0.2, -9.2, 8.8), "+0 Elo [-9, +9]"),
        ] {
            assert_eq!(elo_estimate(estimate), text);
        }
        assert_eq!(gain_estimate(within(0.04612, 0.0311, 0.0602)), "+4.6% [+3.1%, +6.0%]");
        assert_eq!(Quoted::factor(within(2.1234, 1.7, 2.6)).value, "3.1");
        assert_eq!(Quoted::factor(within(244.4, 200.0, 300.0)).value, "245");
    }
}
