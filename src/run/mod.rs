//! A run from end to end: check everything, then measure, stage by stage.

mod executor;
mod prepared;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use executor::{Executor, Local};
pub use prepared::{Prepared, describe_engine, ensure_same_baseline};

use crate::engine::{EngineInfo, Program};
use crate::experiment::{Experiment, SolvePlan, Stage};
use crate::failure::{Failure, StageError};
use crate::journal::Event;
use crate::machine::{GpuWatch, Machine};
use crate::os::Interrupts;
use crate::run_dir::{EXPERIMENT, Observers, RunDir};
use crate::source::Timing;
use crate::state::RunState;
use crate::text::counted;
use crate::{agreement, games, solve, tune};

/// A run to begin, or the folder of one to continue.
pub enum Task<'a> {
    /// In this folder, or else in one under `runs/`.
    Start(&'a Experiment, Option<&'a Path>),
    Resume(&'a Path, Amendments),
}

impl Task<'_> {
    /// Carries out the run. `say` is told of each step that may take a while.
    pub async fn run<E: Executor>(
        self,
        executor: E,
        observers: Observers,
        say: &dyn Fn(&str),
    ) -> Result<Ended, Failure> {
        self.run_for(None, executor, observers, say).await
    }

    /// As [`Self::run`], but once the engines have loaded it stops after any `time_limit`.
    pub async fn run_for<E: Executor>(
        self,
        time_limit: Option<Duration>,
        executor: E,
        observers: Observers,
        say: &dyn Fn(&str),
    ) -> Result<Ended, Failure> {
        let mut interrupts = listen_for_interrupts()?;
        let opening = async {
            match self {
                Task::Start(experiment, out) => {
                    start(experiment, out, &executor, observers, say).await
                }
                Task::Resume(path, changes) => {
                    resume(path, changes, &executor, observers, say).await
                }
            }
        };
        let (mut run_dir, prepared) = tokio::select! {
            opened = opening => opened.map_err(Failure::input)?,
            () = interrupts.next() => return Err(Failure::Interrupted),
        };
        if let (Some(limit), Some(_)) = (time_limit, &prepared) {
            run_dir.limit_time(limit).map_err(Failure::Run)?;
        }
        Ok(match prepared {
            Some(prepared) => carry_out(run_dir, prepared, executor, interrupts).await,
            None => close(run_dir, Ok(())),
        })
    }
}

pub fn listen_for_interrupts() -> Result<Interrupts, Failure> {
    Interrupts::listen().context("cannot listen for Ctrl+C").map_err(Failure::Run)
}

/// A run that got as far as having a folder.
pub struct Ended {
    pub state: RunState,
    pub path: PathBuf,
    /// An interrupted run is `Ok` too, and its state is not finished.
    pub result: Result<(), StageError>,
    /// Its time limit stopped it before its end.
    pub is_out_of_time: bool,
}

/// What `resume` may change.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Amendments {
    pub games: Option<u64>,
    pub max_forfeits: Option<f64>,
    pub concurrency: Option<usize>,
}

/// Tries out the experiment, and then makes its folder.
async fn start<E: Executor>(
    experiment: &Experiment,
    out: Option<&Path>,
    executor: &E,
    observers: Observers,
    say: &dyn Fn(&str),
) -> Result<(RunDir, Option<Prepared>)> {
    executor.admit(experiment)?;
    RunDir::choose(out, &experiment.title)?;
    let prepared = Prepared::new(experiment, E::IS_LOCAL, say).await?;
    // Chosen again, since another run may have taken the name while the engines loaded.
    let run_dir = RunDir::create(&RunDir::choose(out, &experiment.title)?, experiment, observers)?;
    say(&format!("Recording in {}", run_dir.path().display()));
    Ok((run_dir, Some(prepared)))
}

/// Reopens a run, and tries out its engines unless it is complete.
async fn resume<E: Executor>(
    path: &Path,
    changes: Amendments,
    executor: &E,
    observers: Observers,
    say: &dyn Fn(&str),
) -> Result<(RunDir, Option<Prepared>)> {
    say("Reading the journal");
    let mut run_dir = RunDir::reopen(path, observers, say).await?;
    changes.check(run_dir.state())?;
    if run_dir.state().is_finished() && changes.games.is_none() {
        say("This run is complete");
        return Ok((run_dir, None));
    }
    executor.admit(&run_dir.state().experiment)?;
    if E::IS_LOCAL && !run_dir.state().workers.is_empty() {
        say("This run was on a cluster, and without --cluster it goes on here alone");
    }
    if let Some(games) = &run_dir.state().games {
        say(&format!("Going on from {}", counted(games.crosstable.games(), "game")));
    }
    let mut experiment = run_dir.state().experiment.clone();
    if let Some((plan, concurrency)) = experiment.games.as_mut().zip(changes.concurrency) {
        (plan.concurrency, plan.is_concurrency_open) = (concurrency, false);
    }
    if let Some(plan) = &mut experiment.solve {
        plan.concurrency = changes.concurrency.or(plan.concurrency);
    }
    for (index, engine) in experiment.engines.iter_mut().enumerate() {
        let recorded = run_dir.state().recorded_engine(index);
        engine.spec.has_run = recorded.is_some();
        if let Program::Commit { source, .. } = &mut engine.spec.program {
            source.earlier_sha256 = recorded.map(|info| info.binary_sha256.clone());
        }
    }
    let mut prepared = Prepared::new(&experiment, E::IS_LOCAL, say).await?;
    prepared.ensure_same_as(run_dir.state())?;
    if run_dir.has_edited_experiment() {
        say(&format!(
            "Edits to {EXPERIMENT} are ignored: a run keeps the settings that it began with"
        ));
    }
    let Amendments { games, max_forfeits, concurrency } = changes;
    let (at, machine) = (jiff::Timestamp::now(), Machine::detect());
    run_dir.record(Event::Resumed { at, machine, games, max_forfeits, concurrency })?;
    Ok((run_dir, Some(prepared)))
}

impl Amendments {
    pub fn check(self, state: &RunState) -> Result<()> {
        ensure!(
            self.max_forfeits.is_none_or(|share| (0.0..=1.0).contains(&share)),
            "--max-forfeits is a fraction of the games, from 0 to 1"
        );
        let Some(games) = self.games else { return Ok(()) };
        let plan = state.experiment.games.as_ref();
        let plan = plan.context("this run has no match, so --games has no meaning")?;
        let cap = plan.max_games.context("this run has no cap to raise; leave out --games")?;
        ensure!(games >= cap, "--games can only raise the cap, which is {cap}");
        Ok(())
    }
}

async fn carry_out<E: Executor>(
    mut run_dir: RunDir,
    prepared: Prepared,
    mut executor: E,
    mut interrupts: Interrupts,
) -> Ended {
    let most_engines = prepared.most_engines(&run_dir.state().experiment);
    let gpus = if E::IS_LOCAL && prepared.info.iter().any(EngineInfo::uses_gpu) {
        let cards = prepared.info.iter().flat_map(|info| info.gpus.clone());
        GpuWatch::start(most_engines, cards.collect())
    } else {
        None
    };
    let result = tokio::select! {
        biased;
        () = interrupts.next() => Ok(()),
        result = stages(&mut run_dir, prepared, &mut executor, gpus.as_ref()) => result,
    };
    executor.close().await;
    let result = match (result, gpus) {
        (Ok(()), Some(gpus)) => record_cards(&mut run_dir, &gpus).map_err(StageError::Failed),
        (result, _) => result,
    };
    close(run_dir, result)
}

fn record_cards(run_dir: &mut RunDir, gpus: &GpuWatch) -> Result<()> {
    let cards = gpus.reports();
    if cards.is_empty() {
        run_dir.warn(
            "NVML saw no engine on any NVIDIA card, so heat and power were not watched.".into(),
        )
    } else {
        run_dir.record(Event::Gpus(cards))
    }
}

fn close(run_dir: RunDir, result: Result<(), StageError>) -> Ended {
    let path = run_dir.path().to_owned();
    let is_out_of_time = run_dir.is_out_of_time() && !run_dir.state().is_finished();
    let (state, synced) = run_dir.close();
    let result = result.and(synced.map_err(|why| StageError::Failed(why.into())));
    Ended { state, path, result, is_out_of_time }
}

async fn begin_timing(run_dir: &mut RunDir) -> Result<Timing> {
    let folder = run_dir.path().file_name().unwrap_or_default().display();
    let name = format!("\"{}\" in {folder}", run_dir.state().experiment.title);
    let timing = Timing::begin_run(&name).await;
    if let Some(text) = timing.warning() {
        run_dir.warn(text)?;
    }
    Ok(timing)
}

/// Runs each stage that is still open, until one of them is stopped before its end.
async fn stages<E: Executor>(
    run_dir: &mut RunDir,
    mut prepared: Prepared,
    executor: &mut E,
    gpus: Option<&GpuWatch>,
) -> Result<(), StageError> {
    prepared.record(run_dir)?;
    while let Some(stage) = run_dir.state().stage() {
        let is_timed = match stage {
            Stage::Tune | Stage::Bench => true,
            Stage::Solve => run_dir.state().experiment.solve.iter().any(SolvePlan::is_timed),
            Stage::Games => run_dir.state().experiment.is_timed(),
            Stage::Agreement | Stage::Worth => false,
        };
        let timing =
            if is_timed && E::IS_LOCAL { Some(begin_timing(run_dir).await?) } else { None };
        match stage {
            Stage::Tune => {
                let untuned = &prepared.launches[run_dir.state().experiment.baseline];
                let games = match &prepared.games {
                    Some((layout, _)) => {
                        Some((executor.queue(run_dir, layout, gpus).await?, layout))
                    }
                    None => None,
                };
                tune::run(run_dir, untuned, E::IS_LOCAL, games).await?;
                drop(timing);
                // A winner that differs from the untuned engine has yet to be loaded.
                if run_dir.state().info.engines.is_empty() {
                    let experiment = &run_dir.state().experiment;
                    prepared = Prepared::new(experiment, E::IS_LOCAL, &|_| ())
                        .await
                        .map_err(StageError::Setup)?;
                    prepared.ensure_same_as(run_dir.state())?;
                    prepared.record(run_dir)?;
                }
            }
            Stage::Agreement => agreement::run(run_dir, &prepared.launches, E::IS_LOCAL).await?,
            Stage::Worth => {}
            Stage::Bench => {
                let engines = &prepared.launches[..run_dir.state().experiment.benched()];
                executor.bench(run_dir, engines, gpus).await?;
            }
            Stage::Solve => {
                let solvers = prepared.solvers.as_ref().context("the experiment has no suite")?;
                solve::run(run_dir, solvers).await?;
            }
            Stage::Games => {
                let (layout, book) =
                    prepared.games.as_mut().context("the experiment has no match")?;
                let queue = executor.queue(run_dir, layout, gpus).await?;
                games::run(run_dir, queue, layout, book).await?;
            }
        }
        if run_dir.state().is_open(stage) {
            break;
        }
    }
    Ok(())
}
