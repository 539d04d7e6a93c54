//! Time controls, the clock that enforces one, and the other limits on a search.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Rulebook;
use crate::text::{excerpt, regex, serde_as_text};

/// Decimal seconds, read digit by digit: through a float, `0.03` would become 29 ms.
pub fn parse_seconds(text: &str) -> Option<Duration> {
    let digits = regex!(r"^([0-9]{0,7})(?:\.([0-9]{1,9}))?$").captures(text)?;
    let (whole, fraction) = (&digits[1], digits.get(2).map_or("", |part| part.as_str()));
    let nanos = format!("{whole}{fraction:0<9}").parse().ok()?;
    (!text.is_empty()).then(|| Duration::from_nanos(nanos))
}

/// `[hg][moves/][minutes:]seconds[+increment]`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeControl {
    /// With `Some(n)`, `base` is added again after every n moves.
    pub moves: Option<NonZeroU32>,
    pub base: Duration,
    pub increment: Duration,
    /// What one player spends, the other gains.
    pub hourglass: bool,
}

serde_as_text!(TimeControl);

/// Text that is not a [`TimeControl`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not a time control; {fix}")]
pub struct InvalidTimeControl {
    text: String,
    fix: String,
}

impl FromStr for TimeControl {
    type Err = InvalidTimeControl;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or_else(|| {
            let with_points = text.replace(',', ".");
            let fix = match Self::parse(&with_points) {
                Some(_) => format!("write decimals with a point: {}", with_points.trim()),
                None => "write [moves/][minutes:]seconds[+increment] with some time on the \
                         clock, as in 10+0.1, 40/60 or 1:30+1"
                    .to_owned(),
            };
            InvalidTimeControl { text: excerpt(text), fix }
        })
    }
}

impl TimeControl {
    fn parse(text: &str) -> Option<Self> {
        let pattern = regex!(
            r"(?ix)^\s* (?:hg)? (?:([0-9]+)\s*/\s*)? (?:([0-9]{1,5}):)? ([0-9.]+)\s*s?
              \s* (?:\+\s*([0-9.]+)\s*s?)? \s*$"
        );
        let parts = pattern.captures(text)?;
        let part = |i| parts.get(i).map(|part| part.as_str());
        let moves = part(1).map(str::parse).transpose().ok()?;
        let minutes: u64 = part(2).unwrap_or("0").parse().ok()?;
        let base = Duration::from_secs(60 * minutes) + parse_seconds(&parts[3])?;
        let increment = parse_seconds(part(4).unwrap_or("0"))?;
        let (shortest, hourglass) = (Duration::from_millis(1), text.contains(['h', 'H']));
        (base.max(increment) >= shortest && base < Duration::from_secs(10_000_000))
            .then_some(Self { moves, base, increment, hourglass })
    }
}

/// As match runners write the PGN `TimeControl` tag.
impl fmt::Display for TimeControl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seconds = |time: Duration| {
            let exact = format!("{}.{:09}", time.as_secs(), time.subsec_nanos());
            exact.trim_end_matches('0').trim_end_matches('.').to_owned()
        };
        f.write_str(if self.hourglass { "hg" } else { "" })?;
        if let Some(moves) = self.moves {
            write!(f, "{moves}/")?;
        }
        f.write_str(&seconds(self.base))?;
        if !self.increment.is_zero() {
            write!(f, "+{}", seconds(self.increment))?;
        }
        Ok(())
    }
}

/// One player's clock.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    control: TimeControl,
    left: Duration,
    moves_made: u32,
    keeps_debt: bool,
    /// Overruns that are yet to be paid for.
    debt: Duration,
}

impl Clock {
    pub fn new(control: TimeControl, rulebook: &Rulebook) -> Self {
        // With no base time, as in 0+1, the first move could never be made.
        let has_increment = rulebook.first_increment || control.base.is_zero();
        let left = control.base + if has_increment { control.increment } else { Duration::ZERO };
        let keeps_debt = rulebook.overrun_debt;
        Self { control, left, moves_made: 0, keeps_debt, debt: Duration::ZERO }
    }

    /// How long the next move may take.
    pub fn allowance(&self, margin: Duration) -> Duration {
        (self.left + margin).saturating_sub(self.debt)
    }

    pub fn left(&self) -> Duration {
        self.left
    }

    pub fn increment(&self) -> Duration {
        self.control.increment
    }

    pub fn moves_to_go(&self) -> Option<u32> {
        self.control.moves.map(|period| period.get() - self.moves_made % period)
    }

    /// Charges a move that came in time, and adds the increment.
    pub fn charge(&mut self, spent: Duration) {
        let period_ends = self.moves_to_go() == Some(1);
        let refill = if period_ends { self.control.base } else { Duration::ZERO };
        let owed = if self.keeps_debt { spent + self.debt } else { spent.min(self.left) };
        let given = self.left + self.control.increment + refill;
        (self.left, self.debt) = (given.saturating_sub(owed), owed.saturating_sub(given));
        self.moves_made += 1;
    }

    /// With hourglass controls, gains the time that the opponent has `spent` on the clock `spender`.
    pub fn wait(&mut self, spender: &Self, spent: Duration) {
        if self.control.hourglass && spender.control.hourglass {
            self.left += spent;
        }
    }
}

/// What ends an engine's searches: whichever of these is reached first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub tc: Option<TimeControl>,
    pub movetime: Option<Duration>,
    pub nodes: Option<u64>,
    pub depth: Option<u32>,
}

impl Limits {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the moves depend on the machine's speed.
    pub fn is_timed(&self) -> bool {
        self.tc.is_some() || self.movetime.is_some()
    }

    /// The value of a PGN `TimeControl` tag, if time is among the limits.
    pub fn pgn_control(&self) -> Option<String> {
        let per_move = || self.movetime.map(|time| format!("{}/move", time.as_secs_f64()));
        self.tc.map(|tc| tc.to_string()).or_else(per_move)
    }

    /// With every time multiplied by `factor`, which must be positive and moderate.
    pub fn with_time_odds(self, factor: f64) -> Self {
        let scale = |time: Duration| {
            Duration::from_micros((time.as_secs_f64() * factor * 1e6).round() as u64)
        };
        let scale_control = |tc: TimeControl| TimeControl {
            base: scale(tc.base),
            increment: scale(tc.increment),
            ..tc
        };
        Self { tc: self.tc.map(scale_control), movetime: self.movetime.map(scale), ..self }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.tc.map(|tc| tc.to_string()),
            self.movetime.map(|time| format!("{} ms a move", time.as_millis())),
            self.nodes.map(|nodes| format!("{nodes} nodes")),
            self.depth.map(|depth| format!("depth {depth}")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn every_spelling_gives_its_exact_times() {
        for (text, moves, base_ms, increment_ms) in [
            ("10+0.1", 0, 10_000, 100),
            ("40/60", 40, 60_000, 0),
            ("1:30+1", 0, 90_000, 1000),
            ("10s+0.1s", 0, 10_000, 100),
            ("1.8+0.03", 0, 1800, 30),
            (" 40 / 2:00 + .6 ", 40, 120_000, 600),
        ] {
            let expected = TimeControl {
                moves: NonZeroU32::new(moves),
                base: Duration::from_millis(base_ms),
                increment: Duration::from_millis(increment_ms),
                hourglass: false,
            };
            assert_eq!(text.parse(), Ok(expected), "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused_and_a_decimal_comma_is_explained() {
        for text in ["", "0", "0/60", "10+", "-5", "1e9", "1.2.3", "5m+3", "inf", "."] {
            assert!(text.parse::<TimeControl>().is_err(), "{text}");
        }
        assert!("1,8+0,03".parse::<TimeControl>().unwrap_err().fix.ends_with("1.8+0.03"));
    }

    #[test]
    fn the_rulebook_decides_the_first_increment_and_what_an_overrun_costs() {
        let ms = Duration::from_millis;
        let after_overrun = |rulebook: Rulebook| {
            let mut clock = Clock::new("1+0.1".parse().unwrap(), &rulebook);
            clock.charge(ms(1250));
            (clock.left(), clock.allowance(ms(300)))
        };
        let advanced = Rulebook { first_increment: true, ..Rulebook::default() };
        assert_eq!(after_overrun(advanced), (ms(100), ms(400)));
        assert_eq!(after_overrun(Rulebook { overrun_debt: true, ..advanced }), (ms(0), ms(250)));
    }

    #[test]
    fn an_hourglass_gains_what_the_other_spends() {
        let mut clock = Clock::new("hg60".parse().unwrap(), &Rulebook::default());
        clock.wait(&clock.clone(), Duration::from_secs(2));
        assert_eq!(clock.left(), Duration::from_secs(62));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn a_clock_holds_what_it_was_given_less_what_was_spent(
            period in 0..6u32,
            base_ms in 1..100_000u64,
            increment_ms in 0..1000u64,
            shares in prop::collection::vec(0.0..1.0f64, 0..40),
        ) {
            let (base, increment) =
                (Duration::from_millis(base_ms), Duration::from_millis(increment_ms));
            let control = TimeControl { moves: NonZeroU32::new(period), base, increment, hourglass: false };
            prop_assert_eq!(control.to_string().parse(), Ok(control));

            let (mut clock, mut spent) = (Clock::new(control, &Rulebook::default()), Duration::ZERO);
            for (made, share) in (1u32..).zip(shares) {
                let time = clock.left().mul_f64(share);
                clock.charge(time);
                spent += time;
                let periods = 1 + made.checked_div(period).unwrap_or(0);
                prop_assert_eq!(clock.left(), base * periods + increment * made - spent);
            }
        }
    }
}
