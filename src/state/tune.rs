//! A tune's search: what it has seen, and what it needs next.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use shakmaty::Color;

use super::heats::{Candidate, HeatQueue};
use crate::experiment::{EngineConfig, Method, Objective, Optimiser, TunePlan, Turns};
use crate::journal::{Comparison, Contender, SearchWork, TuneStep};
use crate::seed::{Purpose, SeededRng};
use crate::stats::{Halving, PairScore, Race, Spsa};
use crate::text::Scalar;

/// About this many sets of SPSA's values are kept, to plot how they moved.
const PATH_POINTS: u64 = 200;

/// How the configurations of a heat are compared: by bench runs, or by games.
pub enum Contest {
    Speed(Race),
    Games(Halving),
}

/// One race among a set of configurations, as far as it has been run.
pub struct Heat {
    pub field: Vec<Candidate>,
    /// For each candidate, why it was rejected, if it was.
    pub rejections: Vec<Option<String>>,
    pub contest: Contest,
    /// Its candidates have been compared with the untuned engine.
    pub is_vetted: bool,
    /// When its share of the time budget is used up, counted from the start of the search.
    deadline: Option<Duration>,
    /// The heat was ended at its deadline, so its leader at that time is its winner.
    pub is_cut_short: bool,
}

impl Heat {
    fn new(field: Vec<Candidate>, plan: &TunePlan, deadline: Option<Duration>) -> Self {
        let contest = if plan.optimisers.contains(&Optimiser::SpeedRace) {
            Contest::Speed(Race::new(field.len(), plan.rules.race))
        } else {
            Contest::Games(Halving::new(field.len(), plan.pairs, plan.rules.halving_block))
        };
        let rejections = vec![None; field.len()];
        Self { field, rejections, contest, is_vetted: false, deadline, is_cut_short: false }
    }

    fn is_over(&self) -> bool {
        match &self.contest {
            Contest::Speed(race) => self.is_cut_short || race.pending().is_empty(),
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

pub struct SpsaState {
    pub spsa: Spsa,
    /// A number of pairs played, and the parameters' values at that point.
    pub path: Vec<(u64, Vec<f64>)>,
    /// The forfeits in SPSA's own games, without those of any race before it.
    pub forfeits: u64,
    played: BTreeSet<u64>,
    /// Every pair below this number has been played.
    frontier: u64,
}

impl SpsaState {
    pub fn games(&self) -> u64 {
        2 * self.played.len() as u64
    }
}

/// What a tune is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextStep {
    /// A speed sample of this configuration of the present heat.
    Sample(usize),
    /// Pairs of the present heat's configurations against the untuned engine.
    HeatPairs,
    /// SPSA's parameters, as the engine declares them.
    Parameters,
    /// Pairs between SPSA's two perturbed engines.
    SpsaPairs,
    /// The search is over.
    Nothing,
}

/// A tune's search as far as it has come: its heats, and then any SPSA.
pub struct TuneState {
    pub plan: TunePlan,
    pub heats: Vec<Heat>,
    pub spsa_state: Option<SpsaState>,
    pub method: Option<Method>,
    /// Set by the first round in turns, or when the race finds that it can have none.
    pub turns: Option<Turns>,
    pub searches: Option<SearchWork>,
    /// Each backend configuration that has been compared with the untuned engine, by its key.
    pub comparisons: IndexMap<String, Comparison>,
    pub elapsed: Duration,
    /// Bench runs, or games.
    pub runs: u64,
    pub forfeits: u64,
    /// The heats that have not begun.
    pub queue: HeatQueue,
    seed: u64,
}

impl TuneState {
    pub fn new(plan: TunePlan, method: Option<Method>, seed: u64) -> Result<Self> {
        let mut tune = Self {
            queue: HeatQueue::new(&plan)?,
            plan,
            heats: Vec::new(),
            spsa_state: None,
            method,
            turns: None,
            searches: None,
            comparisons: IndexMap::new(),
            elapsed: Duration::ZERO,
            runs: 0,
            forfeits: 0,
            seed,
        };
        tune.advance()?;
        Ok(tune)
    }

    fn advance(&mut self) -> Result<()> {
        if let Some(heat) = self.heats.last_mut()
            && let Contest::Speed(race) = &heat.contest
            && heat.deadline.is_some_and(|deadline| self.elapsed >= deadline)
        {
            // Only between rounds has every runner had the same chance.
            heat.is_cut_short |= !race.pending().is_empty() && race.is_between_rounds();
        }
        if self.heats.last().is_none_or(Heat::is_over) && !self.is_out_of_time() {
            let untuned = vec![None; self.plan.space.axes.len()];
            let best = self.best_candidate().map_or(untuned, |best| best.point.clone());
            let deadline = self.heat_deadline();
            let field = self.queue.next(&self.plan, &best)?;
            self.heats.extend(field.map(|field| Heat::new(field, &self.plan, deadline)));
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
                    searches: self.searches,
                    comparisons: std::mem::take(&mut self.comparisons),
                    ..Self::new(self.plan.clone(), Some(method), self.seed)?
                };
            }
            TuneStep::Turns(turns) => self.turns = Some(turns),
            TuneStep::Sample { candidate, nps } => self.add_sample(candidate, nps)?,
            TuneStep::Round(speeds) => speeds
                .into_iter()
                .try_for_each(|(candidate, nps)| self.add_sample(candidate, nps))?,
            TuneStep::Searches(work) => self.searches = Some(work),
            TuneStep::Compared { key, comparison } => {
                self.comparisons.insert(key, *comparison);
            }
            TuneStep::Vetted(rejections) => {
                self.heat(0)?.is_vetted = true;
                for (candidate, reason) in rejections {
                    self.reject(candidate, reason)?;
                }
            }
            TuneStep::Rejected { candidate, reason } => self.reject(candidate, reason)?,
            TuneStep::Parameters(parameters) => {
                let spsa = Spsa::new(parameters, self.plan.pairs, self.plan.rules.spsa);
                let (path, played) = (vec![(0, spsa.values.clone())], BTreeSet::new());
                self.spsa_state = Some(SpsaState { spsa, path, played, forfeits: 0, frontier: 0 });
            }
            TuneStep::Pair { contender, pair, games } => {
                self.runs += 2;
                let forfeits =
                    games.iter().filter(|game| game.ending.reason.is_forfeit()).count() as u64;
                self.forfeits += forfeits;
                if let (Contender::Spsa, Some(spsa_state)) = (contender, &mut self.spsa_state) {
                    spsa_state.forfeits += forfeits;
                }
                let [first, second] = games.map(|game| game.ending.outcome);
                let score = [first.half_points(Color::White), second.half_points(Color::Black)];
                self.add_pair(contender, pair, PairScore::new(score))?;
            }
        }
        self.advance()
    }

    fn heat(&mut self, candidate: usize) -> Result<&mut Heat> {
        let heat = self.heats.last_mut().filter(|heat| candidate < heat.field.len());
        heat.context("there is no such configuration")
    }

    fn add_sample(&mut self, candidate: usize, nps: f64) -> Result<()> {
        let Contest::Speed(race) = &mut self.heat(candidate)?.contest else {
            bail!("the present heat is not a race for speed")
        };
        ensure!(nps > 0.0 && race.pending().contains(&candidate), "no such sample is due");
        race.record(candidate, nps);
        self.runs += 1;
        Ok(())
    }

    /// The configurations that have yet to run in this round of a race for speed.
    pub fn due(&self) -> Vec<usize> {
        match self.heats.last().filter(|heat| !heat.is_over()).map(|heat| &heat.contest) {
            Some(Contest::Speed(race)) => race.pending(),
            _ => Vec::new(),
        }
    }

    /// The median speed so far of a configuration of the present heat.
    pub fn speed(&self, candidate: usize) -> Option<f64> {
        match &self.heats.last()?.contest {
            Contest::Speed(race) => race.speed(candidate),
            Contest::Games(_) => None,
        }
    }

    /// The configurations that are due, in a random order for each of `rounds` rounds in turns.
    pub fn next_rounds(&self, rounds: usize) -> Vec<Vec<usize>> {
        let order = |round| {
            let mut order = self.due();
            let purpose = Purpose::RaceRun(self.runs + round as u64);
            SeededRng::new(self.seed, purpose).shuffle_front(&mut order, usize::MAX);
            order
        };
        (0..rounds).map(order).collect()
    }

    fn reject(&mut self, candidate: usize, reason: String) -> Result<()> {
        let heat = self.heat(candidate)?;
        heat.rejections[candidate] = Some(reason);
        match &mut heat.contest {
            Contest::Speed(race) => race.disqualify(candidate),
            Contest::Games(halving) => halving.disqualify(candidate),
        }
        Ok(())
    }

    /// The deadline of a heat that begins now. The last heat has none, and may use all the time left.
    fn heat_deadline(&self) -> Option<Duration> {
        let heats = u32::try_from(self.queue.left()).ok()?;
        if !self.plan.rules.shares_budget || heats < 2 {
            return None;
        }
        let for_search = self.plan.budget?.mul_f64(self.plan.rules.search_share);
        Some(self.elapsed + for_search.saturating_sub(self.elapsed) / heats)
    }

    /// Whether a CPU backend has shown that the untuned engine computes the network wrongly.
    pub fn is_untuned_wrong(&self) -> bool {
        self.comparisons.values().any(Comparison::shows_reference_wrong)
    }

    fn add_pair(&mut self, contender: Contender, pair: u64, score: PairScore) -> Result<()> {
        if let Contender::Candidate(candidate) = contender {
            let Contest::Games(halving) = &mut self.heat(candidate)?.contest else {
                bail!("the present heat is not a race by games")
            };
            halving.record(candidate, pair, score);
            return Ok(());
        }
        let perturbation = self.perturbation(pair);
        let SpsaState { spsa, path, played, frontier, .. } =
            self.spsa_state.as_mut().context("SPSA has not begun")?;
        ensure!(pair < spsa.iterations && played.insert(pair), "no such pair is due");
        spsa.update(pair, &perturbation, score.net_wins());
        while played.contains(frontier) {
            *frontier += 1;
        }
        let done = played.len() as u64;
        if done.is_multiple_of(spsa.iterations.div_ceil(PATH_POINTS)) || done == spsa.iterations {
            path.push((done, spsa.values.clone()));
        }
        Ok(())
    }

    fn perturbation(&self, pair: u64) -> Vec<(f64, f64)> {
        let mut rng = SeededRng::new(self.seed, Purpose::Perturbation(pair));
        let draw = |_| ([1.0, -1.0][rng.below(2)], rng.below(1 << 20) as f64 / f64::from(1 << 20));
        self.plan.space.ranges.iter().map(draw).collect()
    }

    /// What is left of the search's share of the time budget, if there is one.
    fn time_left(&self) -> Option<Duration> {
        let share = match self.plan.objective {
            Objective::Speed => self.plan.rules.search_share,
            Objective::Strength => 1.0,
        };
        Some(self.plan.budget?.mul_f64(share).saturating_sub(self.elapsed))
    }

    /// How long the present heat may still take.
    pub fn time_left_in_heat(&self) -> Option<Duration> {
        let deadline = self.heats.last().and_then(|heat| heat.deadline);
        deadline.map(|deadline| deadline.saturating_sub(self.elapsed)).or(self.time_left())
    }

    pub fn is_out_of_time(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }

    pub fn next_step(&self) -> NextStep {
        if self.is_out_of_time() { NextStep::Nothing } else { self.next_step_given_time() }
    }

    /// The step that would come next if there were no time budget.
    pub fn next_step_given_time(&self) -> NextStep {
        match self.heats.last().filter(|heat| !heat.is_over()).map(|heat| &heat.contest) {
            Some(Contest::Speed(race)) => {
                let pending = race.pending();
                let mut rng = SeededRng::new(self.seed, Purpose::RaceRun(self.runs));
                NextStep::Sample(pending[rng.below(pending.len())])
            }
            Some(Contest::Games(_)) => NextStep::HeatPairs,
            None if !self.plan.optimisers.contains(&Optimiser::Spsa) || self.has_failed() => {
                NextStep::Nothing
            }
            None => match &self.spsa_state {
                None => NextStep::Parameters,
                Some(state) if state.games() < 2 * state.spsa.iterations => NextStep::SpsaPairs,
                Some(_) => NextStep::Nothing,
            },
        }
    }

    /// The pairs that are due, by contender and number.
    pub fn pending_pairs(&self) -> Box<dyn Iterator<Item = (Contender, u64)> + '_> {
        match (self.next_step(), self.heats.last().map(|heat| &heat.contest), &self.spsa_state) {
            (NextStep::HeatPairs, Some(Contest::Games(halving)), _) => {
                Box::new(halving.pending().map(|(c, pair)| (Contender::Candidate(c), pair)))
            }
            (NextStep::SpsaPairs, _, Some(SpsaState { spsa, played, frontier, .. })) => Box::new(
                (*frontier..spsa.iterations)
                    .filter(|pair| !played.contains(pair))
                    .map(|pair| (Contender::Spsa, pair)),
            ),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// The option values of the two engines of an SPSA pair.
    pub fn trial(&self, pair: u64) -> [Vec<(String, String)>; 2] {
        let Some(SpsaState { spsa, .. }) = &self.spsa_state else { return Default::default() };
        spsa.trial(pair, &self.perturbation(pair)).map(|values| as_options(spsa, &values))
    }

    /// Whether configurations were tried, and not one of them could run.
    pub fn has_failed(&self) -> bool {
        !self.heats.is_empty() && self.heats.iter().all(|heat| heat.leader().is_none())
    }

    fn best_candidate(&self) -> Option<&Candidate> {
        self.heats.iter().rev().find_map(|heat| heat.field.get(heat.leader()?))
    }

    /// The untuned engine with the best settings so far.
    pub fn best(&self) -> EngineConfig {
        let mut config = self.best_candidate().map_or(&self.plan.base, |best| &best.config).clone();
        if let Some(SpsaState { spsa, .. }) = &self.spsa_state {
            for (name, value) in as_options(spsa, &spsa.values) {
                config.set_option(&name, Scalar(value));
            }
        }
        config
    }
}

/// The name of each of SPSA's options, with its value as the engine is sent it.
fn as_options(spsa: &Spsa, values: &[f64]) -> Vec<(String, String)> {
    let options = spsa.parameters.iter().zip(values);
    options.map(|(option, &value)| (option.name.clone(), option.written(value))).collect()
}
