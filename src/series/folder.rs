//! The folder of a series, and how a driver makes a run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::findings::Findings;
use super::plan::FORMAT;
use super::{FrontEnd, Halt, Plan, Question, WorkingTree};
use crate::engine::{self, Program, SetupError};
use crate::experiment::{Config, Experiment, RunRules};
use crate::failure::{Failure, StageError, unwritten};
use crate::files::replace_file;
use crate::os::Interrupts;
use crate::run::{Amendments, Ended, Task, listen_for_interrupts};
use crate::run_dir::{self, JOURNAL, Lock, RunDir, STOP};
use crate::source;
use crate::state::RunState;
use crate::summary::JSON_FORMAT;
use crate::summary::series::{By, SeriesSummary};
use crate::terminal::note;

const SERIES: &str = "series.json";
const EDITS: &str = "uncommitted.diff";

const LOOK_FOR_STOP_EVERY: Duration = Duration::from_millis(100);
/// After a failure, how long Ctrl+C may take to be heard as its cause.
const INTERRUPT_DELAY: Duration = Duration::from_millis(50);

/// What `series.json` holds.
#[derive(Serialize, Deserialize)]
struct Stored {
    #[serde(flatten)]
    plan: Plan,
    findings: Findings,
}

/// A series that this process is carrying out, and holds the lock on.
pub struct Series<F> {
    pub(super) plan: Plan,
    pub(super) summary: SeriesSummary,
    path: PathBuf,
    pub(super) findings: Findings,
    front_end: F,
    interrupts: Interrupts,
    _lock: Lock,
}

pub fn is_series(path: &Path) -> bool {
    path.join(SERIES).is_file()
}

/// The folders of a series' runs.
pub(super) fn runs_of(series: &Path) -> impl Iterator<Item = PathBuf> {
    let folders = series.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter(|folder| folder.join(JOURNAL).is_file())
}

/// The names of a series' runs, the oldest first.
pub fn run_names(series: &Path) -> Vec<String> {
    let mut runs = Vec::from_iter(runs_of(series));
    runs.sort_by_cached_key(|run| run_dir::header(run).ok().map(|header| header.started));
    runs.iter().filter_map(|run| Some(run.file_name()?.to_str()?.to_owned())).collect()
}

/// When its first run began or, if it has made none, when its plan was last written.
pub fn begun(series: &Path) -> Result<jiff::Timestamp> {
    match runs_of(series).filter_map(|run| Some(run_dir::header(&run).ok()?.started)).min() {
        Some(started) => Ok(started),
        None => Ok(series.join(SERIES).metadata()?.modified()?.try_into()?),
    }
}

/// Whether no link leads a reader of this run or series out of `root`, which is a canonical path.
pub fn stays_within(folder: &Path, root: &Path) -> bool {
    let is_inside = |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(root));
    let has_own_files = |folder: &Path| {
        let files = [JOURNAL, run_dir::SUMMARY, SERIES].map(|name| folder.join(name));
        is_inside(folder) && files.iter().all(|file| !file.is_symlink() || is_inside(file))
    };
    has_own_files(folder) && (!is_series(folder) || runs_of(folder).all(|run| has_own_files(&run)))
}

/// Removes the folder of a series that made no run, so that the mended command may use it.
pub fn discard_if_empty(series: &Path) {
    if runs_of(series).next().is_none() {
        source::release(series);
        for name in [SERIES, EDITS, STOP, ".gitignore"] {
            let _ = fs::remove_file(series.join(name));
        }
        RunDir::discard(series);
    }
}

/// Asks the series or the run in `path` to finish its pairs in play, and to begin nothing more.
pub fn ask_to_stop(path: &Path) -> Result<()> {
    run_dir::leave_stop_request(path)?;
    // The series passes the request on too, but only when it next looks.
    runs_of(path).for_each(|run| drop(RunDir::ask_to_stop(&run)));
    Ok(())
}

async fn stop_request(series: &Path) {
    while !series.join(STOP).exists() {
        tokio::time::sleep(LOOK_FOR_STOP_EVERY).await;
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
        let series =
            Self::new(path.clone(), Stored { plan, findings: Findings::default() }, front_end)?;
        match series.fill_folder() {
            Ok(()) => Ok(series),
            Err(error) => {
                drop(series);
                discard_if_empty(&path);
                Err(error)
            }
        }
    }

    fn fill_folder(&self) -> Result<()> {
        let (path, repository) = (&self.path, self.plan.repository()?);
        // The folder is usually within the user's checkout, whose `git status` is to stay as it is.
        fs::write(path.join(".gitignore"), "*\n").map_err(unwritten(path, ".gitignore"))?;
        if let Question::Test(test) = &self.plan.question
            && let (Some(head), [edited]) = (&test.working_tree.edits_on, &test.changes[..])
        {
            repository.write_diff([head, &edited.commit], &path.join(EDITS))?;
        }
        self.plan.keep_commits_for(path)?;
        self.save()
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
        let mut series = Self::new(path.to_owned(), stored, front_end)?;
        let _ = fs::remove_file(path.join(STOP));
        let chooses_by_failures = match &series.plan.question {
            Question::Test(_) => false,
            Question::Bisect(plan) => plan.by != By::Signature,
            Question::Trend(_) => true,
        };
        series.findings.doubt_failures(chooses_by_failures && runs_of(path).next().is_some());
        // The folder may have moved. If a commit is gone, that matters only once it is needed.
        let _ = series.plan.keep_commits_for(path);
        Ok(series)
    }

    fn new(path: PathBuf, Stored { plan, findings }: Stored, front_end: F) -> Result<Self> {
        Ok(Self {
            _lock: Lock::take(&path)?,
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

    pub(super) fn save(&self) -> Result<()> {
        let stored = Stored { plan: self.plan.clone(), findings: self.findings.clone() };
        Ok(replace_file(&self.path, SERIES, &serde_json::to_string_pretty(&stored)?)?)
    }

    /// Names a test's edits by their commit and their diff, since the snapshot's id is only the cache's.
    pub(super) fn describe_working_tree(&mut self, tree: &WorkingTree) {
        if let (Some(head), [test]) = (&tree.edits_on, &mut self.summary.tests[..]) {
            (test.tested.commit, test.edits) = (head.clone(), Some(EDITS.into()));
        }
        if let Some(text) = &tree.warning {
            note(&format!("warning: {text}"));
            self.warn(text.clone());
        }
    }

    /// Takes note of how the driver ended.
    pub(super) async fn end(&mut self, result: Result<(), Halt>) -> Result<(), Halt> {
        let _ = fs::remove_file(self.path.join(STOP));
        self.summary.finished = result.is_ok();
        self.summary.stop_tests();
        match result {
            Ok(()) => source::release(&self.path),
            // Ctrl+C reaches git too, and then shows first as its failure.
            Err(_) => self.unless_interrupted(tokio::time::sleep(INTERRUPT_DELAY)).await?,
        }
        result
    }

    pub(super) fn publish(&self) -> Result<(), Halt> {
        self.publish_as(true)
    }

    pub(super) fn publish_as(&self, is_running: bool) -> Result<(), Halt> {
        Ok(self.front_end.publish(&self.summary, &self.path, is_running)?)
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
            () = stop_request(&self.path) => Err(Halt::Interrupted),
            done = work => Ok(done),
        }
    }

    /// The path of the run of this `name`, as reports give it.
    pub(super) fn path_of(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    /// Takes the run of this `name` to its end, from wherever it stands. Its engines are blamed only
    /// if they fail to start twice.
    pub(super) async fn run(
        &mut self,
        name: &str,
        config: Config,
        rules: RunRules,
    ) -> Result<RunState, Halt> {
        match self.try_run(name, config.clone(), rules.clone()).await {
            Err(Halt::Unusable(_)) => self.try_run(name, config, rules).await,
            ended => ended,
        }
    }

    /// They have been built before. If they cannot be had now, the commits are not at fault.
    pub(super) async fn build_engines(&mut self, experiment: &Experiment) -> Result<(), Halt> {
        for participant in &experiment.engines {
            if let Program::Commit { source, .. } = &participant.spec.program {
                let built = self.unless_interrupted(engine::build(source)).await?;
                built.map_err(anyhow::Error::from)?.keep_for(&self.path)?;
            }
        }
        Ok(())
    }

    async fn try_run(
        &mut self,
        name: &str,
        config: Config,
        rules: RunRules,
    ) -> Result<RunState, Halt> {
        let path = self.path.join(name);
        let has_begun = run_dir::has_begun(&path);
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
        if !has_begun {
            self.build_engines(&experiment).await?;
        }
        note(&format!("\n{name}: {}", experiment.title));
        let task = if has_begun {
            Task::Resume(&path, Amendments::default())
        } else {
            Task::Start(&experiment, Some(&path))
        };
        let pass_on_stop = async {
            loop {
                stop_request(&self.path).await;
                let _ = RunDir::ask_to_stop(&path);
                tokio::time::sleep(LOOK_FOR_STOP_EVERY).await;
            }
        };
        let ended = tokio::select! {
            ended = self.front_end.carry_out(task, experiment.games.is_some()) => ended,
            never = pass_on_stop => never,
        };
        match ended {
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
