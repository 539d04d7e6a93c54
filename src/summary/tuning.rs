//! A tune's search: what it has seen, and what it needs next.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use shakmaty::Color;

use super::heats::{Candidate, Heats};
use crate::experiment::space::Point;
use crate::experiment::{Entry, Method, Objective, TunePlan};
use crate::journal::TuneStep;
use crate::seed::{Dice, Purpose};
use crate::stats::{Halving, Race, Spsa};
use crate::text::Scalar;

/// Of a time budget, the search for speed may use this share. The confirmation gets the rest.
const SEARCH_SHARE: f64 = 0.7;

/// About this many of SPSA's values are kept to draw their paths.
const PATH_POINTS: u64 = 200;

pub enum Contest {
    Speed(Race),
    Games(Halving),
}

pub struct Heat {
    pub field: Vec<Candidate>,
    /// For each of the field, why it cannot run.
    pub rejections: Vec<Option<String>>,
    pub contest: Contest,
}

impl Heat {
    fn new(field: Vec<Candidate>, plan: &TunePlan) -> Self {
        let contest = match plan.objective {
            Objective::Speed => Contest::Speed(Race::new(field.len())),
            Objective::Strength => Contest::Games(Halving::new(field.len(), plan.pairs)),
        };
        Self { rejections: vec![None; field.len()], field, contest }
    }

    fn is_over(&self) -> bool {
        match &self.contest {
            Contest::Speed(race) => race.pending().is_empty(),
            Contest::Games(halving) => halving.pending().next().is_none(),
        }
    }

    pub fn leader(&self) -> Option<usize> {
        match &self.contest {
            Contest::Speed(race) => race.leader(),
            Contest::Games(halving) => halving.leader(),
        }
    }
}

pub struct Descent {
    pub spsa: Spsa,
    /// After so many pairs, these values.
    pub path: Vec<(u64, Vec<f64>)>,
    played: BTreeSet<u64>,
    /// Every pair below this number has been played.
    frontier: u64,
}

/// What a tune is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A speed sample of this configuration of the present heat.
    Sample(usize),
    HeatPairs,
    Parameters,
    SpsaPairs,
    Nothing,
}

pub struct Tuning {
    pub plan: TunePlan,
    pub heats: Vec<Heat>,
    pub descent: Option<Descent>,
    pub method: Option<Method>,
    pub elapsed: Duration,
    /// Bench runs, or games.
    pub runs: u64,
    pub forfeits: u64,
    pub(super) schedule: Heats,
    seed: u64,
}

impl Tuning {
    pub fn new(plan: TunePlan, method: Option<Method>, seed: u64) -> Result<Self> {
        let schedule = Heats::new(&plan)?;
        let mut tuning = Self {
            plan,
            heats: Vec::new(),
            descent: None,
            method,
            elapsed: Duration::ZERO,
            runs: 0,
            forfeits: 0,
            schedule,
            seed,
        };
        tuning.advance()?;
        Ok(tuning)
    }

    fn advance(&mut self) -> Result<()> {
        if self.heats.last().is_none_or(Heat::is_over) && !self.is_out_of_time() {
            let best = self.best_point();
            let field = self.schedule.next(&self.plan, &best)?;
            self.heats.extend(field.map(|field| Heat::new(field, &self.plan)));
        }
        Ok(())
    }

    pub fn apply(&mut self, elapsed_ms: u64, step: TuneStep) -> Result<()> {
        self.elapsed = self.elapsed.saturating_add(Duration::from_millis(elapsed_ms));
        match step {
            TuneStep::Method(method) => {
                // Speeds by two methods cannot be compared.
                *self = Self {
                    elapsed: self.elapsed,
                    runs: self.runs,
                    ..Self::new(self.plan.clone(), Some(method), self.seed)?
                };
            }
            TuneStep::Sample { candidate, nps } => {
                let Contest::Speed(race) = &mut self.heat(candidate)?.contest else {
                    bail!("it is no race for speed")
                };
                ensure!(nps > 0.0 && race.pending().contains(&candidate), "no such sample is due");
                race.record(candidate, nps);
                self.runs += 1;
            }
            TuneStep::Rejected { candidate, reason } => {
                let heat = self.heat(candidate)?;
                heat.rejections[candidate] = Some(reason);
                match &mut heat.contest {
                    Contest::Speed(race) => race.disqualify(candidate),
                    Contest::Games(halving) => halving.disqualify(candidate),
                }
            }
            TuneStep::Parameters(parameters) => {
                let spsa = Spsa::new(parameters, self.plan.pairs);
                self.descent = Some(Descent {
                    path: vec![(0, spsa.values.clone())],
                    spsa,
                    played: BTreeSet::new(),
                    frontier: 0,
                });
            }
            TuneStep::Pair { candidate, pair, games } => {
                self.runs += 2;
                self.forfeits +=
                    games.iter().filter(|game| game.ending.reason.is_forfeit()).count() as u64;
                let half_points = games[0].ending.outcome.half_points(Color::White)
                    + games[1].ending.outcome.half_points(Color::Black);
                self.add_pair(candidate, pair, half_points)?;
            }
        }
        self.advance()
    }

    fn heat(&mut self, candidate: usize) -> Result<&mut Heat> {
        self.heats
            .last_mut()
            .filter(|heat| candidate < heat.field.len())
            .context("there is no such configuration")
    }

    fn add_pair(&mut self, candidate: Option<usize>, pair: u64, half_points: usize) -> Result<()> {
        if let Some(candidate) = candidate {
            let Contest::Games(halving) = &mut self.heat(candidate)?.contest else {
                bail!("it is no race by games")
            };
            halving.record(candidate, pair, half_points);
            return Ok(());
        }
        let luck = self.luck(pair);
        let Descent { spsa, path, played, frontier } =
            self.descent.as_mut().context("SPSA has not begun")?;
        ensure!(pair < spsa.iterations && played.insert(pair), "no such pair is due");
        spsa.update(pair, &luck, half_points as f64 - 2.0);
        while played.contains(frontier) {
            *frontier += 1;
        }
        let done = played.len() as u64;
        if done.is_multiple_of(spsa.iterations.div_ceil(PATH_POINTS)) || done == spsa.iterations {
            path.push((done, spsa.values.clone()));
        }
        Ok(())
    }

    fn luck(&self, pair: u64) -> Vec<(f64, f64)> {
        let mut dice = Dice::new(self.seed, Purpose::Perturbation(pair));
        self.plan
            .space
            .ranges
            .iter()
            .map(|_| ([1.0, -1.0][dice.below(2)], dice.below(1 << 20) as f64 / f64::from(1 << 20)))
            .collect()
    }

    pub fn is_out_of_time(&self) -> bool {
        let share = if self.plan.objective == Objective::Speed { SEARCH_SHARE } else { 1.0 };
        self.plan.budget.is_some_and(|budget| self.elapsed >= budget.mul_f64(share))
    }

    pub fn need(&self) -> Need {
        if self.is_out_of_time() { Need::Nothing } else { self.need_given_time() }
    }

    pub(super) fn need_given_time(&self) -> Need {
        match self.heats.last().filter(|heat| !heat.is_over()).map(|heat| &heat.contest) {
            Some(Contest::Speed(race)) => {
                let pending = race.pending();
                Need::Sample(
                    pending[Dice::new(self.seed, Purpose::RaceRun(self.runs)).below(pending.len())],
                )
            }
            Some(Contest::Games(_)) => Need::HeatPairs,
            None if self.plan.space.ranges.is_empty() || self.has_failed() => Need::Nothing,
            None => match &self.descent {
                None => Need::Parameters,
                Some(descent) if (descent.played.len() as u64) < descent.spsa.iterations => {
                    Need::SpsaPairs
                }
                Some(_) => Need::Nothing,
            },
        }
    }

    /// The pairs that are due, each with its configuration, or with `None` for SPSA.
    pub fn pending_pairs(&self) -> Box<dyn Iterator<Item = (Option<usize>, u64)> + '_> {
        match (self.need(), self.heats.last().map(|heat| &heat.contest), &self.descent) {
            (Need::HeatPairs, Some(Contest::Games(halving)), _) => {
                Box::new(halving.pending().map(|(c, pair)| (Some(c), pair)))
            }
            (Need::SpsaPairs, _, Some(Descent { spsa, played, frontier, .. })) => Box::new(
                (*frontier..spsa.iterations)
                    .filter(|pair| !played.contains(pair))
                    .map(|pair| (None, pair)),
            ),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// The option values of the two engines of an SPSA pair.
    pub fn trial(&self, pair: u64) -> [Vec<(String, String)>; 2] {
        let Some(Descent { spsa, .. }) = &self.descent else { return Default::default() };
        spsa.trial(pair, &self.luck(pair)).map(|values| written(spsa, &values))
    }

    /// Whether configurations were tried, and not one of them could run.
    pub fn has_failed(&self) -> bool {
        !self.heats.is_empty() && self.heats.iter().all(|heat| heat.leader().is_none())
    }

    fn champion(&self) -> Option<&Candidate> {
        self.heats.iter().rev().find_map(|heat| heat.field.get(heat.leader()?))
    }

    fn best_point(&self) -> Point {
        self.champion()
            .map_or_else(|| vec![None; self.plan.space.axes.len()], |best| best.point.clone())
    }

    /// The untuned engine with the best settings so far.
    pub fn best(&self) -> Entry {
        let mut entry = self.champion().map_or(&self.plan.base, |best| &best.entry).clone();
        for (name, value) in
            self.descent.iter().flat_map(|descent| written(&descent.spsa, &descent.spsa.values))
        {
            entry.set_option(&name, Scalar(value));
        }
        entry
    }
}

fn written(spsa: &Spsa, values: &[f64]) -> Vec<(String, String)> {
    spsa.parameters
        .iter()
        .zip(values)
        .map(|(parameter, &value)| (parameter.name.clone(), parameter.written(value)))
        .collect()
}
