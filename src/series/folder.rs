//! The folder of a series, and the steps that every driver takes in it: build a commit, make a run.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::plan::FORMAT;
use super::test::ChangeFindings;
use super::{FrontEnd, Halt, Plan};
use crate::bench;
use crate::engine::{Launch, Program, SetupError};
use crate::experiment::{Config, Experiment, RunRules, Stage};
use crate::failure::{Failure, StageError, unwritten};
use crate::files::replace_file;
use crate::os::Interrupts;
use crate::run::{Amendments, Ended, Task, listen_for_interrupts};
use crate::run_dir::{self, JOURNAL, RunDir};
use crate::source::BuildError;
use crate::state::RunState;
use crate::summary::JSON_FORMAT;
use crate::summary::series::{NamedCommit, SeriesSummary};
use crate::terminal::note;

const SERIES: &str = "series.json";

/// What `series.json` holds.
#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(flatten)]
    plan: Plan,
    findings: Findings,
}

/// What was found out about commits outside any run, by their ids. It is stored so that a resumed
/// series makes the same decisions.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Findings {
    /// Those that do not build or do not run, and why.
    unusable: BTreeMap<String, String>,
    usable: Vec<String>,
    /// `None` is a commit without a `bench`.
    signatures: BTreeMap<String, Option<u64>>,
    /// In a test, by each change's place in the queue.
    #[serde(default)]
    changes: BTreeMap<usize, ChangeFindings>,
}

/// A series that this process is carrying out, and holds the lock on.
pub struct Series<F> {
    pub(super) plan: Plan,
    pub(super) summary: SeriesSummary,
    path: PathBuf,
    findings: Findings,
    front_end: F,
    interrupts: Interrupts,
    _lock: File,
}

pub fn is_series(path: &Path) -> bool {
    path.join(SERIES).is_file()
}

/// The folders of a series' runs.
pub fn runs_of(series: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = series.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter(|folder| folder.join(JOURNAL).is_file())
}

/// Removes the folder of a series that made no run, so that the mended command may use it.
pub fn discard_if_empty(series: &Path) {
    if runs_of(series).next().is_none() {
        let _ = fs::remove_file(series.join(SERIES))
            .and_then(|()| fs::remove_file(series.join(".gitignore")));
        RunDir::discard(series);
    }
}

/// The summary as the series last wrote it.
pub fn stored_summary(series: &Path) -> Result<SeriesSummary> {
    read_json(&series.join(run_dir::SUMMARY))
        .with_context(|| format!("`flagfall resume {}` writes the summary anew", series.display()))
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
}

impl<F: FrontEnd> Series<F> {
    /// In `out`, or else in a folder under `runs/`.
    pub fn create(out: Option<&Path>, plan: Plan, front_end: F) -> Result<Self> {
        let path = RunDir::choose(out, &plan.title)?;
        run_dir::create_folder(&path)?;
        // The folder is usually within the user's checkout, whose `git status` is to stay as it is.
        fs::write(path.join(".gitignore"), "*\n").map_err(unwritten(&path, ".gitignore"))?;
        let series = Self::new(path, Stored { plan, findings: Findings::default() }, front_end)?;
        series.save()?;
        Ok(series)
    }

    pub fn reopen(path: &Path, front_end: F) -> Result<Self> {
        let stored: serde_json::Value = read_json(&path.join(SERIES))?;
        ensure!(
            stored["format"].as_u64() <= Some(FORMAT.into()),
            "a newer flagfall wrote {}; upgrade to resume it",
            path.display()
        );
        let stored = serde_json::from_value(stored).with_context(|| {
            format!("the {SERIES} of {} is damaged; restore it", path.display())
        })?;
        Self::new(path.to_owned(), stored, front_end)
    }

    fn new(path: PathBuf, Stored { plan, findings }: Stored, front_end: F) -> Result<Self> {
        Ok(Self {
            _lock: run_dir::lock(&path)?,
            interrupts: listen_for_interrupts()?,
            summary: SeriesSummary {
                format: JSON_FORMAT,
                title: plan.title.clone(),
                ..SeriesSummary::default()
            },
            plan,
            path,
            findings,
            front_end,
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn save(&self) -> Result<()> {
        let stored = Stored { plan: self.plan.clone(), findings: self.findings.clone() };
        Ok(replace_file(&self.path, SERIES, &serde_json::to_string_pretty(&stored)?)?)
    }

    /// What has been found out about the change at this place in a test's queue.
    pub(super) fn recall(&self, change: usize) -> ChangeFindings {
        self.findings.changes.get(&change).cloned().unwrap_or_default()
    }

    pub(super) fn remember(
        &mut self,
        change: usize,
        add: impl FnOnce(&mut ChangeFindings),
    ) -> Result<()> {
        add(self.findings.changes.entry(change).or_default());
        self.save()
    }

    pub(super) fn publish(&self) -> Result<(), Halt> {
        Ok(self.front_end.publish(&self.summary, &self.path)?)
    }

    pub(super) fn warn(&mut self, text: String) {
        if !self.summary.warnings.contains(&text) {
            self.summary.warnings.push(text);
        }
    }

    pub(super) async fn unless_interrupted<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        tokio::select! {
            biased;
            () = self.interrupts.next() => Err(Halt::Interrupted),
            done = work => Ok(done),
        }
    }

    /// Builds a commit, and sees that it speaks UCI and takes its options.
    pub(super) async fn launch(&mut self, named: &NamedCommit) -> Result<Launch, Halt> {
        if let Some(problem) = self.findings.unusable.get(&named.commit) {
            return Err(Halt::Unusable(problem.clone()));
        }
        let config = self.plan.config(Stage::Worth, &[named], 0)?;
        let spec = Experiment::with_rules(config, self.plan.rules()?)?.engines.swap_remove(0).spec;
        let Program::Commit { source, .. } = &spec.program else {
            let error = anyhow!("the stored series has no engine from git; restore {SERIES}");
            return Err(error.into());
        };
        let _built = match self.unless_interrupted(crate::engine::build(source)).await? {
            Ok(built) => built,
            Err(BuildError::Other(error)) => return Err(error.into()),
            Err(broken @ BuildError::Broken { .. }) => {
                return Err(self.mark_unusable(named, broken.to_string()));
            }
        };
        match self.unless_interrupted(Launch::identify(&spec)).await? {
            Ok(launch) => Ok(launch),
            Err(error) => Err(self.mark_unusable(named, error.to_string())),
        }
    }

    /// As [`Self::launch`], but does nothing for a commit that is already known to work.
    pub(super) async fn ensure_usable(&mut self, named: &NamedCommit) -> Result<(), Halt> {
        if !self.findings.usable.contains(&named.commit) {
            self.launch(named).await?;
            self.findings.usable.push(named.commit.clone());
            self.save()?;
        }
        Ok(())
    }

    pub(super) fn mark_unusable(&mut self, named: &NamedCommit, problem: String) -> Halt {
        note(&format!("warning: {problem}"));
        self.findings.usable.retain(|id| *id != named.commit);
        self.findings.unusable.insert(named.commit.clone(), problem.clone());
        self.save().map_or_else(Halt::Failed, |()| Halt::Unusable(problem))
    }

    /// The nodes of a commit's own `bench`, if it has one.
    pub(super) async fn signature(
        &mut self,
        named: &NamedCommit,
    ) -> Result<bench::Signature, Halt> {
        Ok(self.nodes(named).await?.map_or(bench::Signature::Missing, bench::Signature::Nodes))
    }

    pub(super) async fn nodes(&mut self, named: &NamedCommit) -> Result<Option<u64>, Halt> {
        if let Some(&known) = self.findings.signatures.get(&named.commit) {
            return Ok(known);
        }
        let launch = self.launch(named).await?;
        let nodes = self.unless_interrupted(bench::signature(&launch)).await?;
        self.findings.signatures.insert(named.commit.clone(), nodes);
        self.save()?;
        Ok(nodes)
    }

    /// The path of the run of this `name`, as reports give it.
    pub(super) fn path_of(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    /// Takes the run of this `name` to its end, from wherever it stands.
    pub(super) async fn run(
        &mut self,
        name: &str,
        config: Config,
        rules: RunRules,
    ) -> Result<RunState, Halt> {
        let path = self.path.join(name);
        // If its journal has no whole first line, the run was killed before it measured anything.
        let has_begun = File::open(path.join(JOURNAL)).is_ok_and(|file| {
            let mut line = Vec::new();
            BufReader::new(file).read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n")
        });
        if has_begun {
            let state = run_dir::replay(&path, |_, _| Ok(()))?;
            let is_reported = run_dir::read_summary(&path)
                .and_then(|summary| summary.run)
                .is_some_and(|run| run.finished);
            if state.is_finished() && is_reported {
                return Ok(state);
            }
        } else {
            RunDir::discard(&path);
        }
        self.publish()?;
        // Stops here if Ctrl+C came since the last run ended.
        self.unless_interrupted(async {}).await?;

        let experiment = Experiment::with_rules(config, rules)?;
        note(&format!("\n{name}: {}", experiment.title));
        let task = if has_begun {
            Task::Resume(&path, Amendments::default())
        } else {
            Task::Start(&experiment, Some(&path))
        };
        match self.front_end.carry_out(task, experiment.games.is_some()).await {
            Ok(Ended { state, result: Ok(()), .. }) if state.is_finished() => Ok(state),
            Ok(Ended { result: Ok(()), .. }) | Err(Failure::Interrupted) => Err(Halt::Interrupted),
            Ok(Ended { result: Err(StageError::Setup(error)), state, .. })
                if state.has_measured_nothing() =>
            {
                RunDir::discard(&path);
                Err(Halt::Unusable(format!("{error:#}")))
            }
            // Only an engine's own fault counts against its commit, and not a missing book or server.
            Err(Failure::Input(error)) if !has_begun && error.is::<SetupError>() => {
                Err(Halt::Unusable(format!("{error:#}")))
            }
            Ok(Ended { result: Err(error), .. }) => Err(Halt::Failed(error.into_error())),
            Err(failure) => Err(Halt::Failed(failure.into())),
        }
    }
}
