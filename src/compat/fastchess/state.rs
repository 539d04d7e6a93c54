//! `config.json`, through which a run is resumed. Ours holds the command line and names a run
//! folder, which lies in `config.flagfall/` and lasts until the next run replaces the file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config;
use crate::compat::flags::{self, Bag, Flag};
use crate::compat::json;
use crate::experiment::{Draft, Experiment, MatchTable};
use crate::folder::{self, unwritten};
use crate::journal::{self, FORMAT};
use crate::run::Amendments;

#[derive(Serialize, Deserialize)]
struct Saved {
    flagfall_format: u32,
    arguments: Vec<String>,
    run: PathBuf,
}

#[derive(Clone)]
pub struct State {
    pub file: PathBuf,
    /// The run to continue.
    pub earlier: Option<PathBuf>,
    has_foreign_results: bool,
    arguments: Vec<String>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            file: "config.json".into(),
            earlier: None,
            has_foreign_results: false,
            arguments: Vec::new(),
        }
    }
}

impl State {
    /// Reads `-config`. A file's flags replace all of those `so_far`.
    pub(super) fn configure(&mut self, keys: &mut Bag, so_far: &mut Vec<Flag>) -> Result<()> {
        let (file, is_discarded) = (keys.value::<PathBuf>("file")?, keys.is_on("discard")?);
        if let Some(file) = file.filter(|_| !is_discarded) {
            let content: Value = json::read(&file, "leave out -config file=")?;
            let unfit = || format!("{} is no config file of fastchess or flagfall", file.display());
            if content.get("flagfall_format").is_some() {
                let Saved { arguments, run, .. } =
                    serde_json::from_value(content).with_context(unfit)?;
                (*so_far, self.earlier) = (flags::split(arguments)?, Some(run));
            } else {
                *so_far = config::flags(&content).with_context(unfit)?;
                self.has_foreign_results = config::has_results(&content);
            }
            self.file = file;
        }
        self.file = keys.value("outname")?.unwrap_or(self.file.clone());
        if keys.value("stats")? == Some(false) {
            (self.earlier, self.has_foreign_results) = (None, false);
        }
        Ok(())
    }

    pub(super) fn ensure_resumable(&self) -> Result<()> {
        ensure!(
            !self.has_foreign_results,
            "that config file holds fastchess's own totals, which do not say which games were played; \
             finish the run with fastchess, or add stats=false to -config to start afresh"
        );
        Ok(())
    }

    pub(super) fn remember(&mut self, flags: Vec<Flag>, seed: u64) {
        let kept = flags.into_iter().filter(|flag| flag.name != "-srand");
        let words = kept.flat_map(|Flag { name, words }| std::iter::once(name).chain(words));
        self.arguments = words.chain(["-srand".into(), seed.to_string()]).collect();
    }

    fn store(&self) -> PathBuf {
        self.file.with_extension("flagfall")
    }

    /// A place for a new run's folder.
    pub fn fresh_folder(&self) -> PathBuf {
        self.store().join(format!("{:016x}", rand::random::<u64>()))
    }

    /// Points the file at the run in `run`, and removes the runs that it pointed at before.
    pub fn save(self, run: &Path) -> Result<()> {
        let store = self.store();
        let saved = Saved {
            flagfall_format: FORMAT,
            arguments: self.arguments,
            run: std::path::absolute(run)?,
        };
        // Several processes may share a folder, as under OpenBench, so each writes in one go.
        let written = File::create(&self.file).and_then(|mut file| {
            std::io::Write::write_all(
                &mut file,
                (serde_json::to_string_pretty(&saved)? + "\n").as_bytes(),
            )
        });
        written.map_err(unwritten(&self.file, ""))?;
        let others = fs::read_dir(store).into_iter().flatten().flatten().map(|entry| entry.path());
        for other in others.filter(|other| folder::is_idle_run(other)) {
            // One that stays is only untidy.
            let _ = fs::remove_dir_all(other);
        }
        Ok(())
    }

    /// What `wanted` changes in the run that is being resumed.
    pub fn amendments(run: &Path, wanted: &Experiment) -> Result<Amendments> {
        const FIX: &str = "add stats=false to -config to start afresh";
        let opened = journal::Reader::open(&run.join(folder::JOURNAL));
        let (_, header) =
            opened.with_context(|| format!("the run of that config file is gone; {FIX}"))?;
        let essence = |draft: &Draft| Draft {
            play: draft.play.clone().map(|table| MatchTable {
                games: None,
                concurrency: None,
                ..table
            }),
            ..draft.clone()
        };
        ensure!(
            essence(&Draft::parse(&header.experiment, "the stored experiment")?)
                == essence(&wanted.resolved),
            "a resumed run may change -rounds, -concurrency and what is printed, but not how games are played; {FIX}"
        );
        let plan = wanted.play.as_ref();
        let (games, concurrency) =
            (plan.and_then(|plan| plan.max_games), plan.map(|plan| plan.concurrency));
        Ok(Amendments { games, concurrency, max_forfeits: None })
    }
}
