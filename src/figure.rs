//! Figures as engines, tools and people write them. A figure is read whole, with its unit, or not at all.

use crate::text::regex;

/// A larger figure is refused. It is far above any count of nodes, and still fits a `u64`.
const LARGEST: f64 = 1e18;

/// Digits, with or without marks between the thousands, a fraction and an exponent.
pub fn number(text: &str) -> Option<f64> {
    if !text.starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    let without_marks = || {
        regex!(r"^[0-9]{1,3}([,'_ \u{a0}\u{202f}][0-9]{3})+(\.[0-9]+)?$").find(text)?;
        text.replace(|c: char| c != '.' && !c.is_ascii_digit(), "").parse().ok()
    };
    text.parse().ok().or_else(without_marks).filter(|&number| number < LARGEST)
}

/// Splits `1.5 M` into its number and its unit, which may be empty.
fn with_unit(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let (digits, unit) = text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1);
    Some((number(digits)?, unit.trim_start()))
}

/// Nodes, or nodes per second: `1500000`, `1,500,000`, `1500k`, `1.5 M`, `1500 kN/s`, `1.5Mnps`.
pub fn count(text: &str) -> Option<f64> {
    let (number, unit) = with_unit(text)?;
    if unit.is_empty() {
        return Some(number);
    }
    let unit = unit.to_lowercase();
    let nouns = ["nodes/second", "nodes/sec", "nodes/s", "nodes", "nps", "n/s", "n"];
    let scale =
        match nouns.iter().find_map(|noun| unit.strip_suffix(noun)).unwrap_or(&unit).trim_end() {
            "" => 1.0,
            "k" | "thousand" => 1e3,
            "m" | "million" => 1e6,
            "g" | "b" | "billion" => 1e9,
            _ => return None,
        };
    Some(number * scale).filter(|&count| count < LARGEST)
}

/// A time in seconds: `0.25s`, `200 ms`, `1:40`, `00:01:40`. `bare` is the unit, in seconds, of a
/// number that names none.
pub fn seconds(text: &str, bare: Option<f64>) -> Option<f64> {
    if text.contains(':') {
        let mut parts = text.trim().splitn(3, ':');
        return parts.try_fold(0.0, |sum, part| Some(60.0 * sum + number(part)?));
    }
    let (number, unit) = with_unit(text)?;
    match unit {
        "" => Some(number * bare?),
        "s" | "sec" | "secs" | "seconds" => Some(number),
        "ms" | "msec" | "milliseconds" => Some(number / 1e3),
        "us" | "µs" => Some(number / 1e6),
        "min" => Some(60.0 * number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_count_is_the_same_count() {
        for text in [
            "1500000",
            "1,500,000",
            "1'500'000",
            "1 500 000",
            "1500k",
            "1,500 K",
            "1.5 M",
            "1.5e6",
            "1500 kN/s",
            "1.5Mnps",
        ] {
            assert_eq!(count(text), Some(1.5e6), "{text}");
        }
    }

    #[test]
    fn what_has_two_readings_or_an_unknown_unit_is_not_read() {
        for text in ["1,5 M", "1.500.000", "15,00", "1500x", "-3", "1e99", "NaN", "inf", ""] {
            assert_eq!(count(text), None, "{text}");
        }
    }

    #[test]
    fn a_time_needs_its_unit() {
        for text in ["100s", "100000ms", "1:40", "00:01:40"] {
            assert_eq!(seconds(text, None), Some(100.0), "{text}");
        }
        assert_eq!([seconds("200", None), seconds("200", Some(0.001))], [None, Some(0.2)]);
    }
}
