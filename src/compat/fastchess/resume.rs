//! `config.json`, through which a run is resumed. Ours holds the command line and names a run
//! folder, which lies in `config.json.runs/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config;
use crate::compat::flags::{self, Args, Flag};
use crate::compat::json;
use crate::compat::outfile::OutFile;
use crate::experiment::{Config, Experiment};
use crate::failure::unwritten;
use crate::run::Amendments;
use crate::run_dir::Observer;
use crate::state::RunState;
use crate::{journal, run_dir};

const FORMAT: u32 = 1;

/// How many earlier run folders are kept, since a copy of `config.json` may still point to one.
/// OpenBench starts thousands of runs, so the rest are removed.
const KEPT_RUNS: usize = 4;

#[derive(Serialize, Deserialize)]
struct Saved {
    flagfall_format: u32,
    arguments: Vec<String>,
    run: PathBuf,
    starts: BTreeMap<PathBuf, u64>,
}

/// The file that `-config` names: which run it continues, and where this run is to be noted.
#[derive(Clone, Default)]
pub struct ResumeFile {
    pub file: PathBuf,
    /// The run to continue.
    pub earlier: Option<PathBuf>,
    /// If the file has been moved or copied together with that run: its old folder, and its new one.
    moved: Option<(PathBuf, PathBuf)>,
    pub(super) has_foreign_results: bool,
    arguments: Vec<String>,
    /// Where this run's part of each output file begins.
    starts: BTreeMap<PathBuf, u64>,
    is_saved: bool,
}

impl Observer for ResumeFile {
    /// Saves the file as soon as the run has a folder.
    fn changed(&mut self, _state: &RunState, folder: &Path) -> Result<()> {
        if std::mem::replace(&mut self.is_saved, true) { Ok(()) } else { self.save(folder) }
    }
}

impl ResumeFile {
    pub(super) fn new() -> Self {
        Self { file: "config.json".into(), ..Self::default() }
    }

    /// Reads `-config`. A file's flags replace all of those `so_far`.
    pub(super) fn configure(&mut self, keys: &mut Args, so_far: &mut Vec<Flag>) -> Result<()> {
        let (file, is_discarded) = (keys.value::<PathBuf>("file")?, keys.is_on("discard")?);
        if let Some(file) = file
            && !is_discarded
        {
            let content: Value = json::read(&file, "leave out -config file=")?;
            let unfit = || format!("{} is no config file of fastchess or flagfall", file.display());
            if content.get("flagfall_format").is_some() {
                let Saved { arguments, run, starts, .. } =
                    serde_json::from_value(content).with_context(unfit)?;
                *so_far = flags::split(arguments)?;
                self.find_run(&file, run, starts)?;
            } else {
                *so_far = config::flags(&content).with_context(unfit)?;
                self.has_foreign_results = config::has_results(&content);
            }
            self.file = file;
        }
        self.file = keys.value("outname")?.unwrap_or(self.file.clone());
        if keys.value("stats")? == Some(false) {
            (self.earlier, self.has_foreign_results, self.starts) = Default::default();
        }
        Ok(())
    }

    /// A run folder beside the config file is preferred to the one at the path that the file records.
    fn find_run(
        &mut self,
        file: &Path,
        run: PathBuf,
        starts: BTreeMap<PathBuf, u64>,
    ) -> Result<()> {
        let file = std::path::absolute(file)?;
        let (Some(from), Some(to)) = (run.ancestors().nth(2), file.parent()) else {
            bail!("{} names no run", file.display())
        };
        let moved =
            |path: &Path| path.strip_prefix(from).map_or(path.to_owned(), |rest| to.join(rest));
        if from != to && moved(&run).is_dir() {
            self.starts = starts.iter().map(|(path, &start)| (moved(path), start)).collect();
            (self.earlier, self.moved) =
                (Some(moved(&run)), Some((from.to_owned(), to.to_owned())));
        } else {
            (self.earlier, self.starts) = (Some(run), starts);
        }
        Ok(())
    }

    pub(super) fn remember(&mut self, flags: Vec<Flag>, seed: u64) {
        let kept = flags.into_iter().filter(|flag| flag.name != "-srand" && flag.name != "--out");
        let words = kept.flat_map(|Flag { name, words }| std::iter::once(name).chain(words));
        self.arguments = words.chain(["-srand".into(), seed.to_string()]).collect();
    }

    /// Tells `file` where this run's part of it begins.
    pub(super) fn mark(&mut self, file: &mut OutFile) -> Result<()> {
        let length =
            if file.appends { file.path.metadata().map_or(0, |found| found.len()) } else { 0 };
        let start = self.starts.entry(std::path::absolute(&file.path)?).or_insert(length);
        *start = length.min(*start);
        file.start = *start;
        Ok(())
    }

    /// The folder that holds the runs. There is none if the config file is a device, such as /dev/null.
    fn store(&self) -> Option<PathBuf> {
        (self.file.is_file() || !self.file.exists()).then(|| self.file.with_added_extension("runs"))
    }

    /// A place for a new run's folder. The names sort by age.
    pub fn fresh_folder(&self) -> Option<PathBuf> {
        let now = jiff::Timestamp::now();
        let name = format!("{}-{}", now.strftime("%Y%m%d-%H%M%S%.3f"), std::process::id());
        Some(self.store()?.join(name))
    }

    /// Points the file at the run in `run`, and removes all but the last few runs before it.
    fn save(&self, run: &Path) -> Result<()> {
        let Some(store) = self.store() else { return Ok(()) };
        let Self { file, arguments, starts, .. } = self.clone();
        let saved =
            Saved { flagfall_format: FORMAT, arguments, run: std::path::absolute(run)?, starts };
        fs::write(&file, serde_json::to_string_pretty(&saved)? + "\n")
            .map_err(unwritten(&file, ""))?;
        let others = fs::read_dir(store).into_iter().flatten().flatten().map(|entry| entry.path());
        let idle: BTreeSet<PathBuf> = others.filter(|other| run_dir::is_idle_run(other)).collect();
        // A folder that cannot be removed does no harm.
        for old in idle.iter().rev().skip(KEPT_RUNS) {
            drop(fs::remove_dir_all(old));
        }
        Ok(())
    }

    /// What `wanted` changes in the run that is being resumed.
    pub fn amendments(&self, run: &Path, wanted: &Experiment) -> Result<Amendments> {
        const FIX: &str = "add stats=false to -config to start afresh";
        let opened = journal::Reader::open(&run.join(run_dir::JOURNAL));
        let (_, header) =
            opened.with_context(|| format!("the run of that config file is gone; {FIX}"))?;
        let mut versions = vec![run_dir::relocated(run, &header)?.experiment];
        if let Some((from, to)) = &self.moved {
            versions.push(run_dir::with_paths_moved(&header.experiment, from, to)?);
        }
        ensure!(
            versions.iter().any(|text| Config::parse(text, "the stored experiment")
                .is_ok_and(|stored| wanted.plays_as(&stored))),
            "a resumed run may change -rounds, -concurrency and what is printed, but not how games are played; {FIX}"
        );
        let plan = wanted.games.as_ref();
        let (games, concurrency) =
            (plan.and_then(|plan| plan.max_games), plan.map(|plan| plan.concurrency));
        Ok(Amendments { games, concurrency, max_forfeits: None })
    }
}
