//! The state of a run, built up from its events: its results, what it needs next and why it stopped.
//!
//! The runners, the live display, `resume` and reports all use this state. It has no wording and
//! no JSON: those are in `summary`.

mod agreement;
mod bench;
mod breakdowns;
mod crosstable;
mod game_sample;
mod game_stats;
mod games;
mod head_to_head;
mod heats;
mod highlights;
mod play_time;
mod search_totals;
mod solve;
mod tune;
mod workers;

pub use agreement::AgreementState;
use anyhow::{Context, Result, bail, ensure};
pub use bench::BenchState;
pub use breakdowns::Breakdowns;
pub use crosstable::{Crosstable, PlayerTotals, points};
pub use game_sample::{GameHeading, GameSample, GameSource, KeptGame, Sweeps};
pub use game_stats::{GameStats, MoveStats, plies_before};
pub use games::{CountedGame, Decision, GamesState, Pairing};
pub use head_to_head::{HeadToHead, Tally};
pub use heats::HeatQueue;
pub use highlights::{Highlights, OpeningResults};
pub use search_totals::{PHASES, SearchTotals};
pub use solve::{SolveState, Tried, solved_by_one};
pub use tune::{Contest, Heat, NextStep, TuneState};
pub use workers::{Share, Workers};

use crate::book::BookInfo;
use crate::engine::EngineInfo;
use crate::experiment::{Experiment, Objective, Stage};
use crate::journal::{Comparison, ConcurrencyChoice, Event, Header};
use crate::machine::{CardReport, Machine};

/// The state of a run after its events so far. A stage that the run does not have is `None`.
pub struct RunState {
    pub experiment: Experiment,
    pub info: Conditions,
    pub tune: Option<TuneState>,
    pub agreement: Option<AgreementState>,
    pub bench: Option<BenchState>,
    pub solve: Option<SolveState>,
    pub games: Option<GamesState>,
    pub workers: Workers,
    /// In the order in which they arose.
    pub concerns: Vec<Concern>,
    /// A tune's search is over, and its winner has become the first engine.
    is_confirming: bool,
    /// In a tune, what was recorded of the untuned engine during the search.
    untuned: Option<EngineInfo>,
}

/// When and where a run was made, and what it found there.
pub struct Conditions {
    /// The version of flagfall that began the run.
    pub flagfall: String,
    pub journal_format: u32,
    pub started: jiff::Timestamp,
    pub machine: Machine,
    pub gpus: Vec<CardReport>,
    /// Empty until the engines have been loaded.
    pub engines: Vec<EngineInfo>,
    pub book: Option<BookInfo>,
    pub concurrency: Option<ConcurrencyChoice>,
}

/// Something in a run's past that its reports must mention.
pub enum Concern {
    /// A warning, in the words in which it was recorded.
    Warning(String),
    /// The run was resumed on this machine, which is not the one that it began on.
    OtherMachine(Machine),
    /// A worker ran the bench, and had these warnings of its own.
    WorkerBench { worker: String, warnings: Vec<String> },
}

impl RunState {
    pub fn new(header: &Header) -> Result<Self> {
        let experiment = header.experiment()?;
        let Experiment { seed, baseline, .. } = experiment;
        let method = experiment.bench.as_ref().and_then(|plan| plan.method);
        let tune = experiment.tune.clone().map(|plan| TuneState::new(plan, method, seed));
        let benched = experiment.benched();
        Ok(Self {
            info: Conditions {
                flagfall: header.flagfall.clone(),
                journal_format: header.format,
                started: header.started,
                machine: header.machine.clone(),
                gpus: Vec::new(),
                engines: Vec::new(),
                book: None,
                concurrency: None,
            },
            tune: tune.transpose()?,
            bench: experiment.bench.clone().map(|plan| BenchState::new(plan, benched, baseline)),
            solve: experiment.solve.clone().map(SolveState::new),
            games: experiment.games.clone().map(|plan| GamesState::new(plan, seed)),
            agreement: experiment.agreement.map(AgreementState::new),
            workers: Workers::default(),
            concerns: Vec::new(),
            is_confirming: false,
            untuned: None,
            experiment,
        })
    }

    /// Applies an event, or says why it cannot belong to this run. Its games are not counted until
    /// [`Self::count_next`].
    pub fn apply(&mut self, event: Event) -> Result<()> {
        const NO_STAGE: &str = "it belongs to a stage that the experiment does not have";
        match event {
            Event::Engines(engines) => {
                if !self.is_searching()
                    && let Some(agreement) = &mut self.agreement
                {
                    agreement.meet(&self.experiment, &engines);
                }
                self.info.engines = engines;
            }
            Event::Agreement { engine, comparison } => {
                self.agreement.as_mut().context(NO_STAGE)?.add(engine, *comparison)?
            }
            Event::Book(book) => self.info.book = Some(book),
            Event::Concurrency(choice) => {
                let (Some(plan), Some(state)) = (&mut self.experiment.games, &mut self.games)
                else {
                    bail!(NO_STAGE)
                };
                (plan.concurrency, plan.is_concurrency_open) = (choice.games, false);
                state.amend(plan.clone());
                self.info.concurrency = Some(choice);
            }
            Event::ClockScale(scale) => {
                let (Some(plan), Some(state)) = (&mut self.experiment.games, &mut self.games)
                else {
                    bail!(NO_STAGE)
                };
                plan.clock_scale = Some(scale);
                state.amend(plan.clone());
            }
            Event::Warning(text) => self.concerns.push(Concern::Warning(text)),
            Event::BenchSetup(setup) => self.bench.as_mut().context(NO_STAGE)?.set_up(setup),
            Event::BenchRound { elapsed_ms, samples } => {
                self.bench.as_mut().context(NO_STAGE)?.add_round(elapsed_ms, samples)?;
            }
            Event::Suite(suite) => {
                self.solve.as_mut().context(NO_STAGE)?.begin(suite)?;
                self.experiment.solve.as_mut().context(NO_STAGE)?.is_recorded = true;
            }
            Event::Attempt { position, engine, attempt } => {
                self.solve.as_mut().context(NO_STAGE)?.add(position, engine, attempt)?;
            }
            Event::Game { id, game } => self.games.as_mut().context(NO_STAGE)?.add(id, game)?,
            Event::Games(games) => {
                for (id, game) in games {
                    self.games.as_mut().context(NO_STAGE)?.add(id, game)?;
                }
            }
            Event::Worker(info) => {
                self.workers.known.insert(info.name.clone(), info);
            }
            Event::WorkerBench { worker, measured } => {
                let bench = self.bench.clone().context(NO_STAGE)?.after(&measured)?;
                self.workers.benches.insert(worker.clone(), bench);
                self.concerns.push(Concern::WorkerBench { worker, warnings: measured.warnings });
            }
            Event::BenchClosed => self.bench = None,
            Event::Tune { elapsed_ms, step } => {
                ensure!(!self.is_confirming, "the tune's search was over");
                self.tune.as_mut().context(NO_STAGE)?.apply(elapsed_ms, step)?;
                self.start_confirmation()?;
            }
            Event::Gpus(cards) => {
                self.concerns
                    .extend(cards.iter().flat_map(CardReport::warnings).map(Concern::Warning));
                self.info.gpus = cards;
            }
            Event::TimeLimit { ms } => {
                if let Some(games) = &mut self.games {
                    games.play_time.limit = Some(std::time::Duration::from_millis(ms));
                }
            }
            Event::Resumed { machine, games, max_forfeits, concurrency, .. } => {
                let first = &self.info.machine;
                if (&machine.cpu, machine.threads) != (&first.cpu, first.threads) {
                    self.concerns.push(Concern::OtherMachine(machine));
                }
                let of_state = self.solve.iter_mut().map(|state| &mut state.plan);
                for plan in self.experiment.solve.iter_mut().chain(of_state) {
                    plan.concurrency = concurrency.or(plan.concurrency);
                }
                if let (Some(plan), Some(state)) = (&mut self.experiment.games, &mut self.games) {
                    state.play_time.resume();
                    if let Some(games) = games {
                        plan.set_games(games);
                    }
                    plan.max_forfeits = max_forfeits.unwrap_or(plan.max_forfeits);
                    if let Some(games) = concurrency {
                        (plan.concurrency, plan.is_concurrency_open, self.info.concurrency) =
                            (games, false, None);
                    }
                    state.amend(plan.clone());
                }
            }
        }
        Ok(())
    }

    /// Counts the next pair or game, if it has been played.
    pub fn count_next(&mut self) -> Option<Vec<CountedGame>> {
        self.games.as_mut()?.count_next()
    }

    /// Once a tune's search is over, sets up the confirmation of its winner.
    fn start_confirmation(&mut self) -> Result<()> {
        let Some(tune) = &self.tune else { return Ok(()) };
        if tune.next_step() != NextStep::Nothing || tune.has_failed() {
            return Ok(());
        }
        let best = tune.best();
        if best.fingerprint() == tune.plan.base.fingerprint() {
            (self.bench, self.games) = (None, None);
        } else {
            self.experiment.engines[0] =
                self.experiment.participant(&tune.plan.finalists(best)[0])?;
            self.untuned = self.info.engines.pop();
            self.info.engines.clear();
        }
        if let Some(BenchState { plan, searches, .. }) = &mut self.bench {
            *searches = tune.searches;
            plan.method = tune.method;
            if let (Some(budget), Objective::Speed) = (tune.plan.budget, tune.plan.objective) {
                plan.max_time = Some(budget.saturating_sub(tune.elapsed));
            }
        }
        self.is_confirming = true;
        Ok(())
    }

    /// Whether the run has this stage, and it has yet to end.
    pub fn is_open(&self, stage: Stage) -> bool {
        match stage {
            Stage::Tune => self.is_searching(),
            Stage::Agreement => {
                let is_alone = self.experiment.has_only(stage);
                self.agreement.as_ref().is_some_and(|agreement| agreement.is_open(is_alone))
            }
            Stage::Worth => false,
            Stage::Bench => self.bench.as_ref().is_some_and(|bench| !bench.is_finished()),
            Stage::Solve => self.solve.as_ref().is_some_and(|solve| !solve.is_finished()),
            Stage::Games => self.games.as_ref().is_some_and(|games| !games.is_finished()),
        }
    }

    /// The stage that is under way, or is next. `None` once the run is complete.
    pub fn stage(&self) -> Option<Stage> {
        Stage::ALL.into_iter().find(|&stage| self.is_open(stage))
    }

    pub fn is_finished(&self) -> bool {
        self.stage().is_none()
    }

    /// Whether the run's test was passed: that of its games if it has any, else its bench, else its
    /// suite, else its agreement.
    pub fn has_passed(&self) -> bool {
        match (&self.experiment.games, &self.experiment.bench) {
            (Some(_), _) => self.games.as_ref().is_some_and(GamesState::has_passed),
            (None, Some(_)) => {
                let mut benches = self.bench.iter().chain(self.workers.benches.values()).peekable();
                benches.peek().is_some()
                    && benches.all(BenchState::has_passed)
                    && !self.has_suspect_engine()
            }
            (None, None) => match &self.solve {
                Some(solve) => solve.has_passed(self.experiment.baseline),
                None => self.agreement.as_ref().is_some_and(AgreementState::has_passed),
            },
        }
    }

    pub fn has_measured_nothing(&self) -> bool {
        Stage::ALL.into_iter().all(|stage| match stage {
            Stage::Tune => self.tune.as_ref().is_none_or(|tune| tune.runs == 0),
            // An agreement takes only seconds to repeat, and `[worth]` measures nothing itself.
            Stage::Agreement | Stage::Worth => true,
            Stage::Bench => self.bench.as_ref().is_none_or(|bench| bench.rounds == 0),
            Stage::Solve => self.solve.as_ref().is_none_or(|solve| solve.made == 0),
            Stage::Games => self.games.as_ref().is_none_or(GamesState::is_empty),
        })
    }

    /// Whether a tune is still looking for its winner.
    pub fn is_searching(&self) -> bool {
        self.tune.is_some() && !self.is_confirming
    }

    /// The engine with a tune's winning settings, once it has been loaded.
    pub fn winner(&self) -> Option<&EngineInfo> {
        if self.is_confirming { self.info.engines.first() } else { None }
    }

    /// Whether a tune's winner has turned out to compute different outputs from the untuned engine.
    pub fn is_winner_suspect(&self) -> bool {
        self.tune.is_some() && self.has_suspect_engine()
    }

    fn has_suspect_engine(&self) -> bool {
        let mut comparisons = self.agreement.iter().flat_map(|state| state.comparisons.values());
        comparisons.any(Comparison::is_suspect)
    }

    /// What was recorded of this engine when the run first loaded it, if it has been loaded.
    pub fn recorded_engine(&self, engine: usize) -> Option<&EngineInfo> {
        match self.info.engines.get(engine) {
            None if engine == self.experiment.baseline => self.untuned.as_ref(),
            found => found,
        }
    }

    pub fn has_warned(&self, text: &str) -> bool {
        self.concerns
            .iter()
            .any(|concern| matches!(concern, Concern::Warning(known) if known == text))
    }
}
