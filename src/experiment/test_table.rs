//! The `[test]` table, which `flagfall test` reads.

use std::num::NonZeroU64;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::engine_config::limits;
use super::{Concurrency, Config, EngineConfig, GamesTable, Preset, SprtTable};
use crate::book::Embedded;
use crate::chess::Variant;
use crate::stats::EloModel;

/// The `[test]` table as it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TestTable {
    pub base: Option<String>,
    /// The length of the match that a change plays before it counts as `speed-only`.
    pub guard_games: Option<NonZeroU64>,
    /// Whether a change may pass though it crashes, stalls or moves illegally where the base does not.
    pub allow_crashes: Option<bool>,
    /// Each holds the keys of `[match]` in which it differs from that table.
    #[serde(default, rename = "stage")]
    pub stages: Vec<GamesTable>,
}

impl Config {
    /// Moves the `options` of its match, which a stage of a test may have, to each engine.
    pub fn hand_out_options(&mut self) -> Result<()> {
        let Some(games) = &mut self.games else { return Ok(()) };
        let options = std::mem::take(&mut games.options);
        for engine in &mut self.engine {
            let of_stage = EngineConfig { options: options.clone(), ..EngineConfig::default() };
            *engine = of_stage.over(engine)?;
        }
        Ok(())
    }
}

impl GamesTable {
    /// The SPRT that a change gets when neither the file nor a flag names one.
    pub const USUAL_SPRT: SprtTable = SprtTable {
        elo0: 0.0,
        elo1: 5.0,
        alpha: None,
        beta: None,
        model: Some(EloModel::Normalized),
    };

    /// This table, with its gaps filled from `defaults`.
    pub fn over(&self, defaults: &Self) -> Result<Self> {
        let mut under = defaults.clone();
        if !limits(self.tc, self.movetime, self.nodes, self.depth).is_empty() {
            (under.tc, under.movetime, under.nodes, under.depth) = Default::default();
        }
        if self.adjudicate.is_some() {
            (under.draw, under.resign) = (None, None);
        }
        let mut keys = toml::Table::try_from(under)?;
        keys.extend(toml::Table::try_from(self)?);
        let mut options = defaults.options.clone();
        options.retain(|name, _| !self.options.keys().any(|own| own.eq_ignore_ascii_case(name)));
        options.extend(self.options.clone());
        Ok(Self { options, ..keys.try_into()? })
    }

    /// Fills in the book, adjudication and concurrency that take the least time, where none is set.
    pub fn make_quick(&mut self) {
        let book = self.book.get_or_insert_default();
        if book.file.is_none() && self.variant != Some(Variant::Chess960) {
            book.name.get_or_insert(Embedded::UnbalancedLarge);
        }
        if self.draw.is_none() && self.resign.is_none() {
            self.adjudicate.get_or_insert(Preset::Openbench);
        }
        self.concurrency.get_or_insert(Concurrency::Auto);
    }
}
