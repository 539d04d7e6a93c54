//! The one fold from events to results. It serves the live display, `resume` and reports alike.

pub mod csv;
mod effort;
mod heats;
mod knockout;
mod pairing;
mod programme;
mod scorebook;
mod sheet;
mod speeds;
mod standings;
mod tuned;
mod tuning;
mod workers;
mod worth;

#[cfg(test)]
mod simulations;

use anyhow::{Context, Result};
use serde::Serialize;

pub use effort::Means;
pub use heats::Heats;
pub use knockout::Bracket;
pub use pairing::{Duel, MatchSummary, SprtSummary, Tally};
pub use programme::Fixture;
pub use scorebook::{PlayerSummary, Rated, RatingsSummary, Scorebook};
pub use sheet::{Scoresheet, Thought, plies_before};
pub use speeds::{BenchSummary, EngineSpeed, Speeds};
pub use standings::{CountedGame, PlaySummary, Standings};
pub use tuned::TuneSummary;
pub use tuning::{Need, Tuning};
pub use workers::{WorkerSummary, Workers};
pub use worth::WorthSummary;

use crate::book::BookFacts;
use crate::engine::Facts;
use crate::experiment::{Draft, Experiment, MatchPlan, Objective};
use crate::journal::{Event, Header};
use crate::machine::{CardReport, Machine};

/// Of all that `--json` prints. Keys may be added without raising it.
pub const JSON_FORMAT: u32 = 1;

/// What `summary.json` holds. Shares are fractions, and what is undefined is `null`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    pub format: u32,
    #[serde(flatten)]
    pub run: Option<RunFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<BenchSummary>,
    /// With two engines.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub duel: Option<MatchSummary>,
    /// With more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pairings: Vec<MatchSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub play: Option<PlaySummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratings: Option<RatingsSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tune: Option<TuneSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worth: Option<WorthSummary>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerSummary>,
    /// When several runs are reported together, each on its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Summary>,
    pub warnings: Vec<String>,
}

impl Summary {
    pub fn new() -> Self {
        Self { format: JSON_FORMAT, ..Self::default() }
    }

    pub fn matches(&self) -> impl Iterator<Item = &MatchSummary> {
        self.duel.iter().chain(&self.pairings)
    }
}

/// What was measured, and where.
#[derive(Clone, Debug, Serialize)]
pub struct RunFacts {
    pub title: String,
    pub flagfall: String,
    pub started: jiff::Timestamp,
    pub seed: u64,
    /// Whether every stage came to its end.
    pub finished: bool,
    pub machine: Machine,
    pub gpus: Vec<CardReport>,
    pub engines: Vec<Facts>,
    pub book: Option<BookFacts>,
}

/// A run as far as its events have taken it.
pub struct Fold {
    pub experiment: Experiment,
    pub facts: RunFacts,
    /// The engine that is rated 0.
    pub anchor: usize,
    pub tuning: Option<Tuning>,
    pub speeds: Option<Speeds>,
    pub standings: Option<Standings>,
    pub workers: Workers,
    warnings: Vec<String>,
    /// A tune's search is over, and its winner has become the first engine.
    is_crowned: bool,
}

impl Fold {
    pub fn new(header: &Header) -> Result<Self> {
        let experiment =
            Experiment::new(Draft::parse(&header.experiment, "the stored experiment")?)?;

        let method = experiment.bench.as_ref().and_then(|plan| plan.method);
        Ok(Self {
            facts: RunFacts {
                title: experiment.title.clone(),
                flagfall: header.flagfall.clone(),
                started: header.started,
                seed: experiment.seed,
                finished: false,
                machine: header.machine.clone(),
                gpus: Vec::new(),
                engines: Vec::new(),
                book: None,
            },
            speeds: experiment
                .bench
                .clone()
                .map(|plan| Speeds::new(plan, experiment.benched(), experiment.baseline)),
            standings: experiment.play.clone().map(|plan| Standings::new(plan, experiment.seed)),
            anchor: experiment.baseline,
            tuning: experiment
                .tune
                .clone()
                .map(|plan| Tuning::new(plan, method, experiment.seed))
                .transpose()?,
            workers: Workers::default(),
            warnings: Vec::new(),
            is_crowned: false,
            experiment,
        })
    }

    /// Takes in an event, and shows `visit` each game that is counted because of it, with the
    /// results as they stand after that game or its pair.
    pub fn apply(
        &mut self,
        event: Event,
        mut visit: impl FnMut(&CountedGame, &Self) -> Result<()>,
    ) -> Result<()> {
        self.take_in(event)?;
        while let Some(counted) = self.standings.as_mut().and_then(Standings::count_next) {
            counted.iter().try_for_each(|game| visit(game, self))?;
        }
        Ok(())
    }

    fn take_in(&mut self, event: Event) -> Result<()> {
        const NO_STAGE: &str = "it belongs to a stage that the experiment does not have";
        match event {
            Event::Engines(engines) => self.facts.engines = engines,
            Event::Book(book) => self.facts.book = Some(book),
            Event::Warning(text) => self.warn(text),
            Event::BenchSetup(setup) => self.speeds.as_mut().context(NO_STAGE)?.set_up(setup),
            Event::BenchRound { elapsed_ms, samples } => {
                self.speeds.as_mut().context(NO_STAGE)?.add_round(elapsed_ms, samples)?;
            }
            Event::Game { id, game } => {
                self.standings.as_mut().context(NO_STAGE)?.add(id, game)?;
            }
            Event::Games(games) => {
                let standings = self.standings.as_mut().context(NO_STAGE)?;
                games.into_iter().try_for_each(|(id, game)| standings.add(id, game))?;
            }
            Event::Worker(facts) => self.workers.introduce(facts),
            Event::WorkerBench { worker, measured } => {
                let speeds = self.speeds.clone().context(NO_STAGE)?.after(&measured)?;
                let names: Vec<&str> = (0..self.experiment.benched())
                    .map(|engine| self.experiment.name(engine))
                    .collect();
                let warnings: Vec<String> =
                    measured.warnings.into_iter().chain(speeds.warnings(&names)).collect();
                warnings.iter().for_each(|text| {
                    self.warn(format!("On {worker}: {}", crate::text::excerpt(text)))
                });
                self.workers.benches.insert(worker, speeds);
            }
            Event::BenchClosed => self.speeds = None,
            Event::Tune { elapsed_ms, step } => {
                self.tuning
                    .as_mut()
                    .filter(|_| !self.is_crowned)
                    .context(NO_STAGE)?
                    .apply(elapsed_ms, step)?;
                self.crown()?;
            }
            Event::Gpus(cards) => {
                cards.iter().flat_map(CardReport::warnings).for_each(|text| self.warn(text));
                self.facts.gpus = cards;
            }
            Event::Resumed { machine, games, max_forfeits, concurrency, .. } => {
                if (&machine.cpu, machine.threads)
                    != (&self.facts.machine.cpu, self.facts.machine.threads)
                {
                    let Machine { cpu, threads, .. } = machine;
                    self.warn(format!(
                        "Part of this run was made on another machine: {cpu}, {threads} threads."
                    ));
                }
                let amend = |plan: &mut MatchPlan| {
                    games.into_iter().for_each(|games| plan.set_games(games));
                    plan.max_forfeits = max_forfeits.unwrap_or(plan.max_forfeits);
                    plan.concurrency = concurrency.unwrap_or(plan.concurrency);
                };
                self.experiment.play.iter_mut().for_each(amend);
                self.standings.iter_mut().for_each(|standings| standings.amend(amend));
            }
        }
        Ok(())
    }

    /// Once a tune's search is over, sets up the confirmation of its winner.
    fn crown(&mut self) -> Result<()> {
        let Some(tuning) =
            self.tuning.as_ref().filter(|t| t.need() == Need::Nothing && !t.has_failed())
        else {
            return Ok(());
        };
        let best = tuning.best();
        if best.fingerprint() == tuning.plan.base.fingerprint() {
            (self.speeds, self.standings) = (None, None);
        } else {
            self.experiment.engines[0] =
                self.experiment.resolved.entrant(&tuning.plan.finalists(best)[0])?;
            self.facts.engines.clear();
        }
        if let Some(Speeds { plan, .. }) = &mut self.speeds {
            plan.method = tuning.method;
            let budget = tuning.plan.budget.filter(|_| tuning.plan.objective == Objective::Speed);
            plan.max_time =
                budget.map(|budget| budget.saturating_sub(tuning.elapsed)).or(plan.max_time);
        }
        self.is_crowned = true;
        Ok(())
    }

    pub fn has_measured_nothing(&self) -> bool {
        self.tuning.as_ref().is_none_or(|tuning| tuning.runs == 0)
            && self.speeds.as_ref().is_none_or(|speeds| speeds.rounds == 0)
            && self.standings.as_ref().is_none_or(Standings::is_empty)
    }

    pub fn is_searching(&self) -> bool {
        self.tuning.is_some() && !self.is_crowned
    }

    /// The engine with a tune's winning settings, once it has been loaded.
    pub fn winner(&self) -> Option<&Facts> {
        self.facts.engines.first().filter(|_| self.is_crowned)
    }

    fn warn(&mut self, text: String) {
        if !self.has_warned(&text) {
            self.warnings.push(text);
        }
    }

    pub fn has_warned(&self, text: &str) -> bool {
        self.warnings.iter().any(|known| known == text)
    }

    pub fn is_finished(&self) -> bool {
        !self.is_searching()
            && self.speeds.as_ref().is_none_or(Speeds::is_finished)
            && self.standings.as_ref().is_none_or(Standings::is_finished)
    }

    /// Some engines do not know `go nodes`, and say nothing of it.
    fn ignored_limit(&self, player: &PlayerSummary) -> Option<String> {
        let limits =
            self.experiment.engines.iter().find(|engine| engine.spec.name == player.name)?.limits;
        let (limit, searched) = (limits.nodes? as f64, player.means.nodes?);
        let is_only_limit = !limits.is_timed() && limits.depth.is_none();
        (searched > 3.0 * limit + 5000.0 || is_only_limit && searched < limit / 10.0)
            .then(|| format!("{} searched {searched:.0} nodes a move under a limit of {limit}, so it probably ignores `go nodes`.", player.name))
    }

    pub fn summary(&self) -> Summary {
        let names: Vec<&str> =
            self.experiment.engines.iter().map(|e| e.spec.name.as_str()).collect();
        let mut summary = Summary {
            run: Some(RunFacts { finished: self.is_finished(), ..self.facts.clone() }),
            warnings: self.warnings.clone(),
            ..Summary::new()
        };
        summary.warnings.extend(self.facts.engines.iter().flat_map(Facts::warnings));
        if let Some(speeds) = &self.speeds {
            summary.bench =
                speeds.summary(&names[..self.experiment.benched()], &self.facts.engines);
            summary.warnings.extend(speeds.warnings(&names[..self.experiment.benched()]));
        }
        if let Some(standings) = self.standings.as_ref().filter(|_| !self.is_searching()) {
            summary.pairings = standings.matches(&names);
            summary.duel = summary.pairings.pop_if(|_| standings.pairings.len() == 1);
            let play = standings.summary(&names);
            summary
                .warnings
                .extend(play.engines.iter().filter_map(|player| self.ignored_limit(player)));
            summary.play = Some(play);
            summary.ratings = standings.scorebook.ratings(&names, self.anchor);
            summary.warnings.extend(standings.warnings(&names, self.facts.book.as_ref()));
        }
        if let Some(tuning) = &self.tuning {
            summary.tune = Some(tuning.summary(
                summary.bench.as_ref(),
                summary.duel.as_ref(),
                self.is_finished(),
            ));
            summary.warnings.extend(tuning.warnings());
        }
        summary.workers = self.workers.summary(
            self.standings.as_ref(),
            &names,
            self.experiment.benched(),
            &self.facts.engines,
        );
        summary.warnings.extend(summary.workers.iter().filter_map(WorkerSummary::warning));
        summary.worth = summary
            .duel
            .as_ref()
            .and_then(|duel| WorthSummary::new(&self.experiment, duel, summary.bench.as_ref()));
        summary
    }
}
