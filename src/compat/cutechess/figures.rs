//! Numbers and time controls as cutechess-cli writes them.

use crate::chess::Limits;

/// As Qt writes it: halves round away from zero, and neither zero nor NaN has a sign.
pub fn fixed(number: f64, decimals: usize) -> String {
    let nudged = if number == 0.0 { 0.0 } else { number.abs().next_up().copysign(number) };
    if number.is_nan() { "nan".into() } else { format!("{nudged:.decimals$}") }
}

/// Three significant digits, as C's `%.3g`.
pub fn significant(number: f64) -> String {
    let scientific = format!("{number:.2e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or((&scientific, "0"));
    let trimmed =
        |text: &str| text.parse::<f64>().map_or(text.to_owned(), |number| number.to_string());
    match exponent.parse::<i32>().unwrap_or(0) {
        -4..3 => trimmed(&scientific),
        exponent => format!("{}e{exponent:+03}", trimmed(digits)),
    }
}

pub fn control(limits: Limits) -> String {
    limits.pgn_control().unwrap_or_else(|| "inf".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_written_as_qt_writes_them() {
        let numbers = [2.9444, -0.012345, 0.0, 12.0, 999.9, 0.00001234];
        assert_eq!(numbers.map(significant), ["2.94", "-0.0123", "0", "12", "1e+03", "1.23e-05"]);
        assert_eq!(
            [-0.0, 6.25, f64::NAN, f64::NEG_INFINITY].map(|n| fixed(n, 1)),
            ["0.0", "6.3", "nan", "-inf"]
        );
    }
}
