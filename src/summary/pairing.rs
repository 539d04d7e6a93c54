//! The result between two engines.

use std::collections::BTreeMap;

use serde::Serialize;
use shakmaty::Color;

use super::effort::{Effort, NpsRatio};
use super::sheet::Scoresheet;
use crate::chess::Reason;
use crate::stats::{Counts, EloEstimate, Sprt, SprtVerdict};

/// Between half this many and this many moments of a match are kept, to draw its course.
const COURSE_POINTS: usize = 256;

/// Counts from the first engine's side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Losses, draws and wins.
    pub games: Option<[u64; 3]>,
    /// Pairs worth 0 to 2 points.
    pub pairs: Option<[u64; 5]>,
}

impl Tally {
    /// Pairs where they are known, since the two games of one opening are not independent.
    pub fn counts(&self) -> Counts {
        self.pairs.map_or(Counts::Games(self.games.unwrap_or_default()), Counts::Pairs)
    }

    /// What `test` is run on. BayesElo knows only games.
    pub fn tested(&self, test: &Sprt) -> Counts {
        self.games.filter(|_| test.model.needs_games()).map_or(self.counts(), Counts::Games)
    }

    pub fn summary(&self, test: Option<&Sprt>) -> MatchSummary {
        let cell = |i: usize| self.games.map(|games| games[i]);
        MatchSummary {
            engines: None,
            games: self.games.map_or(self.counts(), Counts::Games).games(),
            wins: cell(2),
            draws: cell(1),
            losses: cell(0),
            pentanomial: self.pairs,
            estimate: EloEstimate::new(self.counts()),
            sprt: test.map(|test| SprtSummary::new(*test, self.tested(test))),
            observed: None,
            course: Vec::new(),
        }
    }
}

impl From<Counts> for Tally {
    fn from(counts: Counts) -> Self {
        match counts {
            Counts::Games(games) => Self { games: Some(games), pairs: None },
            Counts::Pairs(pairs) => Self { games: None, pairs: Some(pairs) },
        }
    }
}

/// The games between two engines.
#[derive(Clone, Debug)]
pub struct Duel {
    pub tally: Tally,
    observed: Observed,
    speeds: NpsRatio,
    course: Vec<Tally>,
    /// The games from one moment of the course to the next.
    stride: u64,
}

impl Default for Duel {
    fn default() -> Self {
        let tally = Tally { games: Some([0; 3]), pairs: Some([0; 5]) };
        Self {
            tally,
            observed: Observed::default(),
            speeds: NpsRatio::default(),
            course: Vec::new(),
            stride: 2,
        }
    }
}

impl Duel {
    /// `first` is the first engine's colour. `completes` is its half points in the pair's other
    /// game, if this one makes the pair whole.
    pub fn add(&mut self, first: Color, sheet: &Scoresheet, completes: Option<usize>) {
        let half_points = sheet.outcome.half_points(first);
        let games = self.tally.games.get_or_insert_default();
        games[half_points] += 1;
        let played: u64 = games.iter().sum();
        if let Some((pairs, other)) = self.tally.pairs.as_mut().zip(completes) {
            pairs[half_points + other] += 1;
        }
        sheet
            .reason
            .iter()
            .for_each(|&reason| *self.observed.endings.entry(reason).or_default() += 1);
        sheet
            .at_fault
            .iter()
            .for_each(|&side| self.observed.forfeits[usize::from(side != first)] += 1);
        self.speeds.add([first, !first].map(|side| Effort::of(&sheet.thoughts[side])));

        if played.is_multiple_of(self.stride) {
            self.course.push(self.tally);
        }
        if self.course.len() == COURSE_POINTS {
            self.course = self.course.iter().skip(1).step_by(2).copied().collect();
            self.stride *= 2;
        }
    }

    pub fn games(&self) -> u64 {
        self.tally.games.iter().flatten().sum()
    }

    pub fn forfeits(&self) -> u64 {
        self.observed.forfeits.iter().sum()
    }

    /// From now on, and in its course so far, it is judged by single games.
    pub fn forget_pairs(&mut self) {
        self.course.iter_mut().chain([&mut self.tally]).for_each(|tally| tally.pairs = None);
    }

    pub fn speed_ratio(&self, engines: [&str; 2]) -> Option<SpeedRatio> {
        self.speeds.get().map(|(ratio, ratio_ci)| SpeedRatio {
            engines: engines.map(str::to_owned),
            ratio,
            ratio_ci,
        })
    }

    pub fn summary(&self, engines: [&str; 2], test: Option<&Sprt>) -> MatchSummary {
        let moment = |tally: &Tally| Moment {
            games: tally.games.iter().flatten().sum(),
            estimate: EloEstimate::new(tally.counts()),
            llr: test.map(|test| test.llr(tally.tested(test))),
        };
        MatchSummary {
            engines: Some(engines.map(str::to_owned)),
            observed: Some(self.observed.clone()),
            course: self.course.iter().chain([&self.tally]).map(moment).collect(),
            ..self.tally.summary(test)
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct MatchSummary {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub engines: Option<[String; 2]>,
    pub games: u64,
    pub wins: Option<u64>,
    pub draws: Option<u64>,
    pub losses: Option<u64>,
    pub pentanomial: Option<[u64; 5]>,
    #[serde(flatten)]
    pub estimate: EloEstimate,
    pub sprt: Option<SprtSummary>,
    #[serde(flatten)]
    pub observed: Option<Observed>,
    #[serde(skip)]
    pub course: Vec<Moment>,
}

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub games: u64,
    pub estimate: EloEstimate,
    pub llr: Option<f64>,
}

/// What the games show besides their results.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Observed {
    /// By the first engine and by the second.
    pub forfeits: [u64; 2],
    pub endings: BTreeMap<Reason, u64>,
}

/// The first engine's NPS in the games, divided by the second's.
#[derive(Clone, Debug, Serialize)]
pub struct SpeedRatio {
    pub engines: [String; 2],
    pub ratio: f64,
    pub ratio_ci: Option<[f64; 2]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct SprtSummary {
    #[serde(flatten)]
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
}

impl SprtSummary {
    fn new(test: Sprt, counts: Counts) -> Self {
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
        }
    }
}
