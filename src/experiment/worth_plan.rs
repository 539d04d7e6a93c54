//! The `[worth]` table, and its plan.

use std::num::NonZeroU64;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{EngineConfig, GamesTable, RunRules, SprtTable};
use crate::stats::Sprt;

/// The `[worth]` table as it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorthTable {
    pub odds: Option<f64>,
    pub games: Option<NonZeroU64>,
    /// A gain in speed to evaluate, as a fraction, besides any that the bench measures.
    pub speedup: Option<f64>,
}

/// A time-odds match of the baseline against itself, and the forecast that is made from it.
#[derive(Clone, Copy, Debug)]
pub struct WorthPlan {
    /// How many times as much time one side gets.
    pub odds: f64,
    pub games: u64,
    /// A gain in speed to evaluate, as a fraction, besides any that the bench measures.
    pub speedup: Option<f64>,
    /// The test whose length is forecast. It is not run.
    pub forecast: Sprt,
}

impl WorthPlan {
    /// `games` is the file's `[match]`. If that has an `sprt`, it describes the test to forecast, and
    /// its cap on games does not apply to the time-odds match.
    pub(super) fn new(table: &WorthTable, games: &GamesTable, rules: &RunRules) -> Result<Self> {
        let odds = table.odds.unwrap_or(rules.worth.odds);
        ensure!(
            (1.1..=16.0).contains(&odds),
            "`odds` multiplies one side's time and must be from 1.1 to 16"
        );
        ensure!(
            table.speedup.is_none_or(|gain| -1.0 < gain && gain <= 3.0),
            "`speedup` is a fraction up to 3: write 0.05 for 5%"
        );
        let length = if games.sprt.is_some() { table.games } else { table.games.or(games.games) };
        let [elo0, elo1] = rules.worth.forecast_bounds;
        let usual = SprtTable { elo0, elo1, alpha: None, beta: None, model: None };
        Ok(Self {
            odds,
            games: length.map_or(rules.worth.games, u64::from),
            speedup: table.speedup,
            forecast: games.sprt.unwrap_or(usual).test(rules.games.sprt)?,
        })
    }

    /// The opponent in the time-odds match: `baseline` with more time.
    pub(super) fn with_odds(&self, baseline: &EngineConfig) -> EngineConfig {
        let time_odds = Some(self.odds * baseline.time_odds.unwrap_or(1.0));
        EngineConfig { time_odds, ..baseline.clone() }
            .with_suffix(&format!("with {}x time", self.odds))
    }
}
