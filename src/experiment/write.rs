//! Writing an experiment as a file, and comparing it with one.

use anyhow::Result;

use super::{Config, EngineConfig, Experiment};

impl Experiment {
    /// The resolved file, which is what a run stores.
    pub fn to_toml(&self) -> Result<String> {
        self.config.to_toml()
    }

    /// The resolved file, without its `schedule` if a match would play the same games without it.
    pub fn to_plain_toml(&self) -> Result<String> {
        let mut config = self.config.clone();
        if let Some(table) = &mut config.games
            && self.engines.len() == 2
            && table.tournament.is_none()
            && let Some(schedule) = table.schedule
            && schedule.is_balanced()
            && !schedule.reverse
            && (schedule.pairs || table.sprt.is_none())
        {
            table.schedule = None;
        }
        config.to_toml()
    }

    /// A file that compares a tune's `finalists` under this experiment's conditions.
    pub fn confirmation_toml(&self, finalists: Vec<EngineConfig>) -> Result<String> {
        let file = Config { engine: finalists, ..self.config.clone() };
        Config { title: None, seed: None, baseline: None, tune: None, ..file }.to_toml()
    }

    /// Whether `file` differs from this in nothing but how many games are played, and how many at once.
    pub fn plays_as(&self, file: &Config) -> bool {
        let without_length = |config: &Config| {
            let mut config = config.clone();
            if let Some(table) = &mut config.games {
                (table.games, table.concurrency) = (None, None);
                if let Some(book) = &mut table.book {
                    book.count = None;
                }
            }
            config
        };
        without_length(&self.config) == without_length(file)
    }
}
