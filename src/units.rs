//! Lengths of time as people write them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::chess::parse_seconds;
use crate::text::{excerpt, regex, serde_as_text};

/// A time in which a bare number means milliseconds, as it does in UCI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Millis(pub Duration);

/// A time in which a bare number means seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seconds(pub Duration);

serde_as_text!(Millis);
serde_as_text!(Seconds);

/// Text that is not a time which can be used.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadTime {
    #[error(
        "`{text}` is no usable time: a bare number is in {bare_unit}, the finest step is 1 ms, \
         and a unit may follow, as in \"250ms\", \"1.5s\", \"10min\" or \"2h\""
    )]
    Unreadable { text: String, bare_unit: &'static str },
    #[error("this time must be more than 0")]
    Zero,
}

fn parse(text: &str, bare_unit: &'static str) -> Result<Duration, BadTime> {
    let time =
        regex!(r"(?i)^\s*([0-9.]+)\s*(ms|s|min|m|h|)\s*$").captures(text).and_then(|found| {
            let (_, [number, unit]) = found.extract();
            let number = parse_seconds(number)?;
            Some(match if unit.is_empty() { bare_unit } else { unit }.to_lowercase().as_str() {
                "ms" => number / 1000,
                "s" => number,
                "h" => number * 3600,
                _ => number * 60,
            })
        });
    let is_usable = |time: &Duration| {
        time.subsec_nanos().is_multiple_of(1_000_000) && time.as_secs() < 10_000_000
    };
    time.filter(is_usable).ok_or_else(|| BadTime::Unreadable { text: excerpt(text), bare_unit })
}

impl FromStr for Millis {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        parse(text, "ms").map(Self)
    }
}

impl FromStr for Seconds {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        let time = parse(text, "s")?;
        if time.is_zero() { Err(BadTime::Zero) } else { Ok(Self(time)) }
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.as_millis() {
            millis @ ..10_000 => write!(f, "{millis}ms"),
            _ => Seconds(self.0).fmt(f),
        }
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}s", self.0.as_millis() as f64 / 1000.0)
    }
}
