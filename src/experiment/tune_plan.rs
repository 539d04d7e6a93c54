//! The `[tune]` table, and its plan.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::space::{Ranges, Space};
use super::{Config, EngineConfig, ParamsForm, Seconds, TuneRules};

/// What a tune tries to improve.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The most nodes per second
    #[default]
    Speed,
    /// The best results in games
    Strength,
}

/// A way to search for the best settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Optimiser {
    /// Lists of values, by bench runs: a configuration is dropped once it is clearly no faster.
    SpeedRace,
    /// Lists of values, by games against the untuned engine: each rung drops the worse half.
    Halving,
    /// Ranges of numeric options, by games between two perturbed copies of the engine.
    Spsa,
}

/// The `[tune]` table as it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TuneTable {
    pub objective: Option<Objective>,
    pub budget: Option<Seconds>,
    pub games: Option<NonZeroU64>,
    pub heat_size: Option<usize>,
    pub params_form: Option<ParamsForm>,
    #[serde(default)]
    pub space: toml::Table,
}

/// The plan of a tune: what it varies, by which optimisers and for how long.
#[derive(Clone, Debug)]
pub struct TunePlan {
    pub objective: Objective,
    /// In the order in which they run.
    pub optimisers: Vec<Optimiser>,
    pub budget: Option<Duration>,
    /// The pairs to play in each race by games, and in SPSA.
    pub pairs: u64,
    pub space: Space,
    /// The form in which SPSA's result is written.
    pub params_form: ParamsForm,
    /// The untuned engine.
    pub base: EngineConfig,
    pub rules: TuneRules,
}

impl TunePlan {
    pub fn new(table: &TuneTable, config: &Config, mut rules: TuneRules) -> Result<Self> {
        rules.heat_size = table.heat_size.unwrap_or(rules.heat_size);
        ensure!((4..=64).contains(&rules.heat_size), "the tune's `heat_size` must be from 4 to 64");
        let objective = table.objective.unwrap_or_default();
        let games = table.games.map_or(rules.games, u64::from);
        ensure!(games <= 10_000_000, "the tune's `games` is over the limit of 10,000,000");
        ensure!(
            objective == Objective::Strength || table.games.is_none(),
            "the tune's `games` needs objective = \"strength\""
        );
        ensure!(
            config.bench.as_ref().is_none_or(|bench| bench.full != Some(true)),
            "a tune takes hundreds of runs, and `full` six minutes for each; remove it"
        );
        let ranges = match objective {
            Objective::Speed => Ranges::AreLists,
            Objective::Strength if rules.steps_make_lists => Ranges::GoToSpsa,
            Objective::Strength => Ranges::GoToSpsaWithSteps,
        };
        let space = Space::new(&table.space, ranges)?;
        let base = config.engine.first().context("there is no engine to tune")?.clone();
        space.configure(&base, &mut vec![Some(0); space.axes.len()])?;
        let mut optimisers = Vec::new();
        if !space.axes.is_empty() {
            optimisers.push(match objective {
                Objective::Speed => Optimiser::SpeedRace,
                Objective::Strength => Optimiser::Halving,
            });
        }
        if !space.ranges.is_empty() {
            optimisers.push(Optimiser::Spsa);
        }
        Ok(Self {
            objective,
            optimisers,
            rules,
            budget: table.budget.map(|time| time.0),
            pairs: games.div_ceil(2),
            params_form: table.params_form.unwrap_or_default(),
            space,
            base,
        })
    }

    /// The two engines of the confirmation: `tuned`, then the untuned one.
    pub fn finalists(&self, tuned: EngineConfig) -> Vec<EngineConfig> {
        vec![tuned.with_suffix("tuned"), self.base.clone()]
    }

    /// SPSA's `c_end`, as a share of the range, and its `r_end`, for a parameter that names none.
    pub fn default_steps(&self) -> [f64; 2] {
        self.rules.spsa_steps.map_or([self.rules.c_end_share, self.rules.r_end], |steps| {
            steps.for_games(2 * self.pairs)
        })
    }
}
