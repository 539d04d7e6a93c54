//! The `[tune]` and `[worth]` tables.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::space::Space;
use super::{Draft, Entry, Seconds};
use crate::text::Scalar;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// The most nodes per second
    #[default]
    Speed,
    /// The best results in games
    Strength,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TuneTable {
    pub objective: Option<Objective>,
    pub budget: Option<Seconds>,
    pub games: Option<NonZeroU64>,
    #[serde(default)]
    pub space: toml::Table,
}

#[derive(Clone, Debug)]
pub struct TunePlan {
    pub objective: Objective,
    pub budget: Option<Duration>,
    /// For each race by games, and for SPSA.
    pub pairs: u64,
    pub space: Space,
    /// The untuned engine.
    pub base: Entry,
}

impl TunePlan {
    pub fn new(table: &TuneTable, draft: &Draft) -> Result<Self> {
        let objective = table.objective.unwrap_or_default();
        let games = table.games.map_or(2000, u64::from);
        ensure!(games <= 10_000_000, "the tune's `games` is over the limit of 10,000,000");
        ensure!(
            objective == Objective::Strength || table.games.is_none(),
            "the tune's `games` needs objective = \"strength\""
        );
        ensure!(
            draft.bench.as_ref().is_none_or(|bench| bench.full != Some(true)),
            "a tune takes hundreds of runs, and `full` six minutes for each; remove it"
        );
        let space = Space::new(&table.space, objective == Objective::Strength)?;
        let base = draft.engine.first().context("there is no engine to tune")?.clone();
        space.configure(&base, &mut vec![Some(0); space.axes.len()])?;
        Ok(Self {
            objective,
            budget: table.budget.map(|time| time.0),
            pairs: games.div_ceil(2),
            space,
            base,
        })
    }

    /// The two engines of the confirmation: `tuned`, then the untuned one.
    pub fn finalists(&self, tuned: Entry) -> Vec<Entry> {
        vec![renamed(tuned, "tuned"), self.base.clone()]
    }
}

fn renamed(entry: Entry, suffix: &str) -> Entry {
    let name: String = entry.name.iter().flat_map(|name| name.0.chars()).take(40).collect();
    Entry { name: Some(Scalar(format!("{name} {suffix}"))), ..entry }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorthTable {
    pub odds: Option<f64>,
    pub games: Option<NonZeroU64>,
    /// A gain in speed to evaluate, as a fraction, besides any that the bench measures.
    pub speedup: Option<f64>,
}

impl WorthTable {
    pub fn odds(&self) -> f64 {
        self.odds.unwrap_or(2.0)
    }

    /// `baseline` with more time.
    pub fn favourite(&self, baseline: &Entry) -> Result<Entry> {
        ensure!(
            (1.1..=16.0).contains(&self.odds()),
            "`odds` multiplies one side's time and must be from 1.1 to 16"
        );
        ensure!(
            self.speedup.is_none_or(|gain| -1.0 < gain && gain <= 3.0),
            "`speedup` is a fraction up to 3: write 0.05 for 5%"
        );
        let time_odds = Some(self.odds() * baseline.time_odds.unwrap_or(1.0));
        Ok(renamed(Entry { time_odds, ..baseline.clone() }, &format!("with {}x time", self.odds())))
    }
}
