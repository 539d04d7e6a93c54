//! The experiment that adds engines to an earlier one.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::Path;

use anyhow::{Result, ensure};

use super::{Concurrency, Config, EngineConfig, Experiment, RunRules};
use crate::text::Scalar;

impl Experiment {
    /// The run in which `newcomers` meet this one's engines and each other, on the same openings and
    /// under the same conditions. This one is stored in `folder`, and the newcomers' paths start at `here`.
    pub fn extended(
        &self,
        newcomers: Vec<EngineConfig>,
        title: Option<String>,
        folder: &Path,
        here: &Path,
    ) -> Result<Self> {
        ensure!(
            self.tune.is_none() && self.worth.is_none(),
            "a tune or a `worth` has one engine, which no other can join; use `bench` or `match`"
        );
        let mut config = Config {
            title: title.map(Scalar),
            baseline: Some(Scalar(self.name(self.baseline).into())),
            extends: Some(folder.to_owned()),
            ..self.config.clone()
        };
        if let (Some(table), Some(plan)) = (&mut config.games, &self.games) {
            ensure!(
                plan.schedule.is_none(),
                "this run's pairings had openings of their own, so there are no same openings to play; play a gauntlet with `match`, and give `report` both folders"
            );
            (table.tournament, table.seeds, table.newcomers) = (None, None, Some(newcomers.len()));
            // `resume` may have changed these two.
            table.games = plan.max_games.and_then(NonZeroU64::new);
            table.concurrency = NonZeroUsize::new(plan.concurrency).map(Concurrency::Games);
        }
        let shared = shared_keys(&self.config.engine)?;
        for (place, mut newcomer) in newcomers.into_iter().enumerate() {
            newcomer.localise(here);
            config.engine.insert(place, newcomer.over(&shared)?);
        }
        let RunRules { games, engine, .. } = self.rules.clone();
        Self::with_rules(
            config.resolve(here)?.with_title(),
            RunRules { games, engine, ..RunRules::current() },
        )
    }
}

/// What all the engines have in common, as `[each]` would hold it.
fn shared_keys(engines: &[EngineConfig]) -> Result<EngineConfig> {
    fn keep_shared(ours: &mut toml::Table, theirs: &toml::Table) {
        ours.retain(|key, value| match (value, theirs.get(key)) {
            (toml::Value::Table(ours), Some(toml::Value::Table(theirs))) => {
                keep_shared(ours, theirs);
                true
            }
            (value, other) => Some(&*value) == other,
        });
    }
    let mut shared = toml::Table::try_from(&engines[0])?;
    for engine in engines {
        keep_shared(&mut shared, &toml::Table::try_from(engine)?);
    }
    Ok(EngineConfig { name: None, ..shared.try_into()? })
}
