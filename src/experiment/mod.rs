//! What is to be measured. Every front end builds one [`Experiment`], in three steps:
//!
//! 1. a [`Config`] is read from a file, from flags, or from both;
//! 2. [`Config::resolve`] consults the machine, and leaves nothing implicit that could change;
//! 3. [`Experiment::new`] validates the result without touching the machine, so a stored run
//!    opens anywhere.

mod agreement_plan;
mod bench_plan;
mod clock_scale;
mod concurrency;
mod config;
mod cost;
mod engine_arg;
mod engine_config;
mod expansion;
mod extension;
mod games_plan;
mod games_table;
mod hashes;
mod lists;
mod messages;
mod names;
mod params;
mod participant;
mod patterns;
mod preset;
mod read;
mod resolve;
mod rules;
mod schedule;
mod solve_plan;
pub mod space;
mod stage;
mod stop_rule;
mod test_table;
mod tune_plan;
mod turns;
mod warnings;
mod worker_plan;
mod worth_plan;
mod write;

#[cfg(test)]
mod tests;

pub use agreement_plan::{AgreementPlan, AgreementTable};
use anyhow::{Context, Result, bail, ensure};
pub use bench_plan::{BenchPlan, BenchTable, Method};
pub use clock_scale::ClockScale;
pub use concurrency::Concurrency;
pub use config::{Config, WorkerTable};
pub use engine_config::{BUILTIN, EngineConfig};
pub use games_plan::GamesPlan;
pub use games_table::{GamesTable, SprtTable, SyzygyTable, TableResults};
pub use hashes::{FileHash, Supplied};
pub use names::revision_name;
pub use params::{Params, ParamsForm};
pub use participant::{GameOptions, Participant};
pub use preset::Preset;
pub use resolve::{find_program, program_folders};
pub use rules::{
    AgreementRules, BenchRules, BreakdownRules, EngineRules, GamesRules, RunRules, SolveRules,
    SprtRules, Tolerance, TuneRules,
};
pub use schedule::{Colours, NextOpening, RoundNumbers, Schedule, Style, Tournament};
pub use solve_plan::{SolvePlan, SolveTable};
pub use stage::Stage;
pub use stop_rule::StopRule;
pub use test_table::TestTable;
pub use tune_plan::{Objective, Optimiser, TunePlan, TuneTable};
pub use turns::{AskedTurns, Turns};
pub use worker_plan::WorkerPlan;
pub use worth_plan::{WorthPlan, WorthTable};

use crate::engine::is_network_option;
use crate::text::{counted, hint};
pub use crate::units::{Millis, Seconds};

const MAX_ENGINES: usize = 256;

/// What a run is to measure: its engines, and a validated plan for each stage that it has.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    /// Free text for the report.
    pub comment: Option<String>,
    pub seed: u64,
    /// The folder of the run that this one adds engines to, and is reported with.
    pub extends: Option<std::path::PathBuf>,
    /// In a tune, the tuned and the untuned engine. With `[worth]`, the baseline with more time
    /// comes after the user's engines.
    pub engines: Vec<Participant>,
    /// The engine that speeds are compared with.
    pub baseline: usize,
    pub tune: Option<TunePlan>,
    pub agreement: Option<AgreementPlan>,
    pub worth: Option<WorthPlan>,
    pub bench: Option<BenchPlan>,
    pub solve: Option<SolvePlan>,
    pub games: Option<GamesPlan>,
    pub rules: RunRules,
    /// The resolved file that this was made from. A run stores it.
    config: Config,
}

impl Experiment {
    /// A new experiment, under the current rules.
    pub fn new(config: Config) -> Result<Self> {
        Self::with_rules(config, RunRules::current())
    }

    /// `rules` give every value that `config` leaves open.
    pub fn with_rules(mut config: Config, rules: RunRules) -> Result<Self> {
        ensure!(
            !config.engine.is_empty(),
            "there are no engines; add an [[engine]] table, or a flag such as --engine cmd=stockfish"
        );
        ensure!(
            config.engine.len() <= MAX_ENGINES,
            "there are more engines than the limit of {MAX_ENGINES}"
        );
        ensure!(
            config.tune.is_none() || config.worth.is_none(),
            "[tune] and [worth] are two runs; use `flagfall worth` on the tune's best.toml"
        );
        let tune = config.tune.as_ref();
        let tune = tune.map(|table| TunePlan::new(table, &config, rules.tune)).transpose()?;
        if tune.as_ref().is_some_and(|plan| plan.objective == Objective::Speed) {
            config.bench.get_or_insert_default();
        }
        if config.plays_games() {
            config.games.get_or_insert_default();
        }

        let (mut configs, baseline) = match &tune {
            Some(plan) => (plan.finalists(plan.base.clone()), 1),
            None => (config.engine.clone(), baseline_of(&config)?),
        };
        let worth = match (&config.worth, &config.games) {
            (Some(table), Some(games)) => Some(WorthPlan::new(table, games, &rules)?),
            _ => None,
        };
        if let Some(worth) = &worth {
            configs.push(worth.with_odds(&configs[baseline]));
        }
        let engines = configs
            .iter()
            .map(|engine| config.participant(engine, &rules))
            .collect::<Result<Vec<_>>>()?;
        ensure!(
            engines.len() > 1 || !config.has(Stage::Agreement),
            "an agreement needs two engines; add another [[engine]] table or --engine"
        );
        let needs_search = [Stage::Tune, Stage::Agreement, Stage::Worth, Stage::Bench];
        ensure!(
            engines.iter().all(|engine| engine.spec.head.is_none())
                || !needs_search.into_iter().any(|stage| config.has(stage)),
            "an engine with a `head` does not search, so it has no speed to measure or tune; use `match` or `solve`"
        );
        let names: Vec<&str> = engines.iter().map(|engine| engine.spec.name.as_str()).collect();
        if let Some((_, name)) =
            names.iter().enumerate().find(|(i, name)| names[..*i].contains(name))
        {
            bail!("two engines are named `{name}`; give each its own `name`");
        }

        let games =
            config.games.as_ref().map(|table| GamesPlan::new(table, &engines, &rules.games));
        let games = games.transpose()?.map(|plan| match &worth {
            Some(worth) => plan.for_worth(worth, [engines.len() - 1, baseline]),
            None => plan.with_baseline(baseline),
        });
        ensure!(
            games.as_ref().is_none_or(|plan| plan.schedule.is_none())
                || tune.is_none() && config.worth.is_none(),
            "[tune] and [worth] play pairs; remove the match's `schedule` and `tournament`"
        );
        let solve = config.solve.as_ref().map(|it| SolvePlan::new(it, &config, rules.solve));
        let solve = solve.transpose()?;
        let title = match (&config.title, &names[..]) {
            (Some(title), _) => title.0.clone(),
            _ if tune.is_some() => format!("Tuning {}", names[baseline]),
            _ if config.worth.is_some() => format!("What speed is worth to {}", names[baseline]),
            _ if games.as_ref().is_some_and(GamesPlan::is_against_baseline) => {
                format!("{} against {}", challengers(&engines, baseline), names[baseline])
            }
            (None, [first, second]) => format!("{first} against {second}"),
            (None, [only]) => (*only).to_owned(),
            (None, _) => format!("{} engines", names.len()),
        };
        let title = match (&solve, &config.title) {
            (Some(plan), None) if games.is_none() => format!("{title} on {}", plan.name()),
            _ => title,
        };
        let seed = config.seed.context("the seed is missing")?;
        let mut bench =
            config.bench.as_ref().map(|table| BenchPlan::new(table, &rules.bench)).transpose()?;
        if let (Some(plan), Some(_)) = (&mut bench, &games) {
            plan.in_games = Some(engines[baseline].limits);
        }
        let agreement = AgreementPlan::new(config.agreement, rules.agreement)?;
        Ok(Self {
            title,
            comment: config.comment.clone(),
            seed,
            extends: config.extends.clone(),
            engines,
            baseline,
            tune,
            agreement,
            worth,
            bench,
            solve,
            games,
            rules,
            config,
        })
    }

    pub fn name(&self, engine: usize) -> &str {
        &self.engines[engine].spec.name
    }

    /// Whether it has no stage but this one.
    pub fn has_only(&self, stage: Stage) -> bool {
        Stage::ALL.into_iter().all(|other| other == stage || !self.config.has(other))
    }

    /// Whether every game is one against the baseline.
    pub fn is_against_baseline(&self) -> bool {
        self.games.as_ref().is_some_and(GamesPlan::is_against_baseline)
    }

    /// Whether the engine is here only because it played in a run that this one extends.
    pub fn sits_out(&self, engine: usize) -> bool {
        let plays =
            |plan: &GamesPlan| plan.pairings.iter().any(|pairing| pairing.contains(&engine));
        self.is_against_baseline() && self.has_only(Stage::Games) && !self.games.iter().any(plays)
    }

    /// Whether any engine has a time limit in games.
    pub fn is_timed(&self) -> bool {
        self.engines.iter().any(|engine| engine.limits.is_timed())
    }

    /// How this machine's clocks are scaled, if they are.
    pub fn clock_scale(&self) -> Option<ClockScale> {
        self.games.as_ref()?.clock_scale
    }

    /// The `reference_nps`, if games on this machine need a speed that has yet to be measured.
    pub fn pending_reference_nps(&self) -> Option<std::num::NonZeroU64> {
        let plan = self.games.as_ref()?;
        let is_due =
            plan.rules.scales_local_clocks && plan.clock_scale.is_none() && self.is_timed();
        if is_due { plan.reference_nps } else { None }
    }

    pub fn names(&self) -> Vec<&str> {
        self.engines.iter().map(|engine| engine.spec.name.as_str()).collect()
    }

    /// Another engine under this experiment's limits, such as a tune's candidate.
    pub fn participant(&self, engine: &EngineConfig) -> Result<Participant> {
        self.config.participant(engine, &self.rules)
    }

    /// The file's name for the engine that plays as `name`. They differ for the engines that a tune
    /// or `[worth]` derives from one in the file.
    pub fn entered_as<'a>(&'a self, name: &'a str) -> &'a str {
        let mut names =
            self.config.engine.iter().filter_map(|engine| Some(engine.name.as_ref()?.0.trim()));
        names
            .find(|known| self.tune.is_some() || *known == name)
            .unwrap_or(self.name(self.baseline))
    }

    /// The same experiment without its settings for this machine's GPUs, cores and speed.
    pub fn without_hardware(&self) -> Self {
        let mut bare = self.clone();
        for engine in &mut bare.engines {
            engine.spec.gpus.clear();
        }
        if let Some(plan) = &mut bare.games {
            (plan.concurrency, plan.gpus, plan.affinity) = (1, Vec::new(), false);
            (plan.is_concurrency_open, plan.clock_scale) = (false, None);
        }
        bare
    }

    /// How many of the engines, from the first, the bench compares.
    pub fn benched(&self) -> usize {
        self.engines.len() - usize::from(self.worth.is_some())
    }
}

/// For a title: the one engine besides the baseline, or `5 networks`, or `5 engines`.
fn challengers(engines: &[Participant], baseline: usize) -> String {
    let network = |engine: &Participant| {
        let mut options = engine.spec.options.iter();
        options.find(|(name, _)| is_network_option(name)).map(|(_, path)| path.to_owned())
    };
    let mut others = engines.to_vec();
    others.remove(baseline);
    let networks =
        std::collections::HashSet::<String>::from_iter(others.iter().filter_map(network));
    match &others[..] {
        [only] => only.spec.name.clone(),
        _ if networks.len() == others.len() => counted(others.len() as u64, "network"),
        _ => counted(others.len() as u64, "engine"),
    }
}

fn baseline_of(config: &Config) -> Result<usize> {
    let Some(wanted) = config.baseline.as_ref().map(|name| name.0.as_str()) else {
        return Ok(config.engine.len() - 1);
    };
    let names = || config.engine.iter().map(|engine| engine.written_name().trim());
    names().position(|name| name == wanted).with_context(|| {
        let other = if wanted.contains(['/', '\\']) || wanted.contains("cmd=") {
            ", or add it with an --engine of its own"
        } else {
            ""
        };
        format!(
            "the baseline `{wanted}` is not the name of an engine; {}{other}",
            hint(wanted, names())
        )
    })
}
