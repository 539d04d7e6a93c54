//! The `[match]` table, as it is written.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{
    Concurrency, GamesRules, Millis, Preset, Schedule, Seconds, SprtRules, Tournament,
    engine_config,
};
use crate::book::BookSpec;
use crate::chess::{DrawRule, Limits, PvCheck, ResignRule, Rulebook, TimeControl, Variant};
use crate::stats::{EloModel, Sprt};
use crate::text::Scalar;

/// The `sprt` table of a match as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { elo0 = 0, elo1 = 3 }")]
pub struct SprtTable {
    pub elo0: f64,
    pub elo1: f64,
    pub alpha: Option<f64>,
    pub beta: Option<f64>,
    pub model: Option<EloModel>,
}

impl SprtTable {
    pub fn test(&self, defaults: SprtRules) -> Result<Sprt> {
        let (alpha, beta) =
            (self.alpha.unwrap_or(defaults.alpha), self.beta.unwrap_or(defaults.beta));
        Ok(Sprt::new(self.model.unwrap_or(defaults.model), [self.elo0, self.elo1], alpha, beta)?)
    }
}

/// The `syzygy` table of a match: the tablebases that adjudicate its games.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { paths = [\"tb\"] }")]
pub struct SyzygyTable {
    pub paths: Vec<PathBuf>,
    pub pieces: Option<usize>,
    /// With `false`, a win that needs more than fifty moves counts as a win.
    pub fifty_move_rule: Option<bool>,
    pub results: Option<TableResults>,
}

/// Which of the tables' verdicts end a game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableResults {
    #[default]
    All,
    Decisive,
    Draws,
}

/// The `[match]` table as it is written. A key that is left out is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GamesTable {
    pub tc: Option<TimeControl>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub games: Option<NonZeroU64>,
    pub concurrency: Option<Concurrency>,
    pub tournament: Option<Tournament>,
    pub seeds: Option<usize>,
    pub newcomers: Option<usize>,
    pub variant: Option<Variant>,
    pub max_moves: Option<NonZeroU32>,
    pub time_margin: Option<Millis>,
    pub watchdog: Option<Seconds>,
    pub max_forfeits: Option<f64>,
    pub gpus: Option<Vec<u32>>,
    pub affinity: Option<bool>,
    pub cores: Option<Vec<usize>>,
    pub recover: Option<bool>,
    pub reference_nps: Option<NonZeroU64>,
    pub pause: Option<Millis>,
    pub check_pvs: Option<PvCheck>,
    pub notes: Option<Vec<String>>,
    pub eco: Option<PathBuf>,
    pub epd: Option<bool>,
    pub log: Option<bool>,
    pub adjudicate: Option<Preset>,
    pub book: Option<BookSpec>,
    pub sprt: Option<SprtTable>,
    pub draw: Option<DrawRule>,
    pub resign: Option<ResignRule>,
    pub syzygy: Option<SyzygyTable>,
    pub schedule: Option<Schedule>,
    pub rules: Option<Rulebook>,
    /// For both engines of a `[[test.stage]]`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub options: IndexMap<String, Scalar>,
}

impl GamesTable {
    /// The search limits of the engines that have none of their own.
    pub(super) fn limits(&self, rules: &GamesRules) -> Limits {
        let set = engine_config::limits(self.tc, self.movetime, self.nodes, self.depth);
        if set.is_empty() { Limits { tc: Some(rules.tc), ..set } } else { set }
    }
}
