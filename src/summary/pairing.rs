//! The result between two engines.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::estimate::Estimate;
use crate::chess::Reason;
use crate::experiment::{RunRules, SprtTable};
use crate::state::{HeadToHead, Tally};
use crate::stats::{Counts, EloEstimate, Pentanomial, Sprt, SprtVerdict};

/// The score of fewer games with a colour is too rough to count for half of a result.
const LEAST_WITH_A_COLOUR: u64 = 15;

/// The result between two engines, from the first's side: `match`, or one of `pairings`, in the
/// JSON.
#[derive(Serialize, Deserialize)]
pub struct PairingSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engines: Option<[String; 2]>,
    pub games: u64,
    pub wins: Option<u64>,
    pub draws: Option<u64>,
    pub losses: Option<u64>,
    pub pentanomial: Option<Pentanomial>,
    #[serde(flatten)]
    pub estimate: EloEstimate,
    pub sprt: Option<SprtSummary>,
    /// If the games are not in pairs and the colours are uneven, how often the first engine had
    /// White. The estimate and the test then weigh both colours alike, if it had enough of each.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub games_as_white: Option<u64>,
    #[serde(flatten)]
    pub observed: Option<Observed>,
    #[serde(skip)]
    pub history: Vec<Snapshot>,
}

/// Where a match stood after a number of games, for its plots.
#[derive(Clone, Copy)]
pub struct Snapshot {
    pub games: u64,
    pub estimate: EloEstimate,
    pub llr: Option<f64>,
}

/// What the games show besides their results.
#[derive(Default, Serialize, Deserialize)]
pub struct Observed {
    /// By the first engine and by the second.
    pub forfeits: [u64; 2],
    pub endings: BTreeMap<Reason, u64>,
}

/// The first engine's NPS in the games, divided by the second's.
#[derive(Serialize, Deserialize)]
pub struct SpeedRatio {
    pub engines: [String; 2],
    /// Their NPS in their games with each other, which in a tournament are only some of their games.
    #[serde(default)]
    pub nps: [f64; 2],
    pub ratio: f64,
    pub ratio_ci: Option<[f64; 2]>,
}

/// A test, where it stands, and the Elo that allows for its early stop.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SprtSummary {
    #[serde(flatten, deserialize_with = "read_sprt")]
    pub test: Sprt,
    pub llr: f64,
    pub lower: f64,
    pub upper: f64,
    pub verdict: SprtVerdict,
    /// In logistic Elo, corrected for stopping early, as are the next two.
    pub elo: Option<f64>,
    pub elo_ci: Option<[f64; 2]>,
    pub los: Option<f64>,
    /// The games went on long after the test was decided. The correction then discards most of
    /// them, and the fixed-sample estimate is the one to quote.
    pub overran: bool,
    /// The games ended at their cap, so here too the fixed-sample estimate is the one to quote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reached_cap: bool,
    /// Whether `elo` allows for an early stop. If no test could have ended the games, it is the plain figure.
    #[serde(default = "always_corrected")]
    pub corrected: bool,
    /// If the second engine forfeited games: the LLR without those games and their pairs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub llr_without_forfeits: Option<f64>,
}

/// Summaries from before the key `corrected` existed always allowed for the early stop.
fn always_corrected() -> bool {
    true
}

/// Reads a stored test with the same checks as a test in an experiment file.
pub(super) fn read_sprt<'de, D: Deserializer<'de>>(from: D) -> Result<Sprt, D::Error> {
    SprtTable::deserialize(from)?.test(RunRules::current().games.sprt).map_err(de::Error::custom)
}

impl SprtSummary {
    pub(super) fn new(test: Sprt, counts: Counts) -> Self {
        let (llr, [lower, upper], estimate) =
            (test.llr(counts), test.llr_bounds(), test.estimate(counts));
        Self {
            test,
            llr,
            lower,
            upper,
            verdict: test.verdict(llr),
            elo: estimate.map(|estimate| estimate.elo),
            elo_ci: estimate.map(|estimate| estimate.interval),
            los: estimate.map(|estimate| estimate.los),
            overran: !(2.0 * lower..2.0 * upper).contains(&llr),
            reached_cap: false,
            corrected: true,
            llr_without_forfeits: None,
        }
    }

    /// Whether the test reaches H1, but would not without the second engine's forfeits.
    pub fn owes_to_forfeits(&self) -> bool {
        self.llr >= self.upper && self.llr_without_forfeits.is_some_and(|llr| llr < self.upper)
    }
}

impl PairingSummary {
    /// Replaces the test's corrected Elo by the plain one, for games that the test could not have ended.
    pub fn undo_correction(&mut self) {
        let EloEstimate { elo, elo_ci, los, .. } = self.estimate;
        if let Some(sprt) = &mut self.sprt {
            *sprt = SprtSummary { elo, elo_ci, los, corrected: false, ..*sprt };
        }
    }

    /// Takes White's advantage out of the estimate and the test, for games that are not in pairs.
    /// `as_white` are the first engine's losses, draws and wins with White.
    pub fn allow_for_colours(&mut self, as_white: [u64; 3]) {
        let (Some(losses), Some(draws), Some(wins)) = (self.losses, self.draws, self.wins) else {
            return;
        };
        let as_black: [u64; 3] =
            std::array::from_fn(|cell| [losses, draws, wins][cell] - as_white[cell]);
        let [white, black] = [as_white, as_black].map(|results| results.iter().sum::<u64>() as f64);
        // A smaller surplus moves the score by under a fifth of its standard error.
        if (white - black).abs() <= ((white + black).sqrt() / 4.0).max(2.0) {
            return;
        }
        self.games_as_white = Some(white as u64);
        if self.lacks_a_colour() {
            self.sprt.iter_mut().for_each(|sprt| sprt.verdict = SprtVerdict::Undecided);
            return;
        }
        // The even match that would give the mean of the two colours' scores, with the same error.
        let each = 2.0 * white * black / (white + black);
        let share = |cell: usize| as_white[cell] as f64 / white + as_black[cell] as f64 / black;
        let even = Counts::Games(std::array::from_fn(|cell| (each * share(cell)).round() as u64));
        let score = self.estimate.score;
        self.estimate = EloEstimate::new(even);
        self.estimate.score = score;
        self.sprt = self.sprt.map(|sprt| SprtSummary::new(sprt.test, even));
        self.history.clear();
        self.undo_correction();
    }

    /// Whether the first engine had one colour too seldom to tell its strength from White's advantage.
    pub fn lacks_a_colour(&self) -> bool {
        self.games_as_white.is_some_and(|white| white.min(self.games - white) < LEAST_WITH_A_COLOUR)
    }

    /// The Elo to quote: the one that allows for a test's early stop where that is valid, or else the plain one.
    pub fn quoted_elo(&self) -> Option<Estimate> {
        self.elo_allowing_for_stop().or_else(|| Estimate::of_elo(self.estimate))
    }

    pub fn elo_allowing_for_stop(&self) -> Option<Estimate> {
        let sprt = self.sprt.filter(|sprt| !sprt.overran && !sprt.reached_cap)?;
        self.estimate.elo_err95?;
        Some(Estimate { value: sprt.elo?, ci: Some(sprt.elo_ci?) })
    }

    /// Whether the games went on well after the LLR had first passed a bound.
    pub fn outlasted_its_test(&self) -> bool {
        let Some(sprt) = &self.sprt else { return false };
        let is_early = |games| 10 * games < 9 * self.games && games + 64 < self.games;
        let mut early = self.history.iter().filter(|point| is_early(point.games));
        early.any(|point| point.llr.is_some_and(|llr| !(sprt.lower..sprt.upper).contains(&llr)))
    }

    pub fn forfeit_warning(&self) -> Option<String> {
        let sprt = self.sprt.filter(SprtSummary::owes_to_forfeits)?;
        let [first, second] = self.engines.as_ref()?;
        Some(format!(
            "{first} has not passed the SPRT by play: without the games that {second} forfeited, the LLR is {:.2}.",
            sprt.llr_without_forfeits?
        ))
    }
}

impl Tally {
    pub fn summary(&self, test: Option<&Sprt>) -> PairingSummary {
        let cell = |i: usize| self.games.map(|games| games[i]);
        PairingSummary {
            engines: None,
            games: self.games.map_or(self.counts(), Counts::Games).games(),
            wins: cell(2),
            draws: cell(1),
            losses: cell(0),
            pentanomial: self.pairs,
            estimate: EloEstimate::new(self.counts()),
            sprt: test.map(|test| SprtSummary::new(*test, self.tested(test))),
            games_as_white: None,
            observed: None,
            history: Vec::new(),
        }
    }
}

impl HeadToHead {
    pub fn speed_ratio(&self, engines: [&str; 2]) -> Option<SpeedRatio> {
        self.nps_ratio.get().map(|(ratio, ratio_ci)| SpeedRatio {
            engines: engines.map(str::to_owned),
            nps: self.nps_ratio.speeds(),
            ratio,
            ratio_ci,
        })
    }

    pub fn summary(&self, engines: [&str; 2], test: Option<&Sprt>) -> PairingSummary {
        let point = |tally: &Tally| Snapshot {
            games: tally.games.iter().flatten().sum(),
            estimate: EloEstimate::new(tally.counts()),
            llr: test.map(|test| test.llr(tally.tested(test))),
        };
        PairingSummary {
            engines: Some(engines.map(str::to_owned)),
            observed: Some(Observed { forfeits: self.forfeits, endings: self.endings.clone() }),
            history: self.history.iter().chain([&self.tally]).map(point).collect(),
            ..self.tally.summary(test)
        }
    }
}
