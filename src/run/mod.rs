//! A run from end to end: check everything, then measure, stage by stage.

mod prepared;
mod site;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

pub use prepared::Prepared;
pub use site::{Here, Site};

use crate::engine::Facts;
use crate::experiment::Experiment;
use crate::folder::{self, Folder, Observer};
use crate::journal::Event;
use crate::machine::{GpuWatch, Machine};
use crate::os::Interrupts;
use crate::summary::Fold;
use crate::text::counted;
use crate::{play, tune};

pub enum Task<'a> {
    /// In this folder, or else in one under `runs/`.
    Start(&'a Experiment, Option<&'a Path>),
    Resume(&'a Path, Amendments),
}

impl Task<'_> {
    /// `doing` is told of each step that may take a while.
    pub async fn run(
        self,
        site: impl Site,
        observer: Box<dyn Observer>,
        doing: &dyn Fn(&str),
    ) -> Result<Ended> {
        match self {
            Task::Start(experiment, out) => start(experiment, out, site, observer, doing).await,
            Task::Resume(path, changes) => resume(path, changes, site, observer, doing).await,
        }
    }
}

/// A run that got as far as having a folder.
pub struct Ended {
    pub fold: Fold,
    pub path: PathBuf,
    /// An interrupted run is `Ok` too, and its fold is not finished.
    pub result: Result<()>,
}

#[derive(Debug, thiserror::Error)]
#[error("interrupted before anything was measured")]
pub struct Interrupted;

/// What `resume` may change.
#[derive(Clone, Copy, Debug, Default)]
pub struct Amendments {
    pub games: Option<u64>,
    pub max_forfeits: Option<f64>,
    pub concurrency: Option<usize>,
}

async fn start<S: Site>(
    experiment: &Experiment,
    out: Option<&Path>,
    site: S,
    observer: Box<dyn Observer>,
    doing: &dyn Fn(&str),
) -> Result<Ended> {
    let mut interrupts = Interrupts::listen()?;
    site.admit(experiment)?;
    Folder::choose(out, &experiment.title)?;
    let prepared = tokio::select! {
        prepared = Prepared::new(experiment, S::IS_LOCAL, doing) => prepared?,
        () = interrupts.next() => bail!(Interrupted),
    };
    // Chosen again, since another run may have taken the name while the engines loaded.
    let folder = Folder::create(&Folder::choose(out, &experiment.title)?, experiment, observer)?;
    doing(&format!("Recording in {}", folder.path().display()));
    Ok(carry_out(folder, prepared, site, interrupts).await)
}

async fn resume<S: Site>(
    path: &Path,
    changes: Amendments,
    site: S,
    observer: Box<dyn Observer>,
    doing: &dyn Fn(&str),
) -> Result<Ended> {
    let mut interrupts = Interrupts::listen()?;
    doing("Reading the journal");
    let mut folder = Folder::reopen(path, observer)?;
    changes.check(folder.fold())?;
    if folder.fold().is_finished() && changes.games.is_none() {
        doing("This run is complete");
        return Ok(close(folder, Ok(())));
    }
    site.admit(&folder.fold().experiment)?;
    if S::IS_LOCAL && !folder.fold().workers.is_empty() {
        doing("This run was on a cluster, and without --cluster it goes on here alone");
    }
    if let Some(standings) = &folder.fold().standings {
        doing(&format!("Going on from {}", counted(standings.scorebook.games(), "game")));
    }
    let mut experiment = folder.fold().experiment.clone();
    if let Some((plan, concurrency)) = experiment.play.as_mut().zip(changes.concurrency) {
        plan.concurrency = concurrency;
    }
    let prepared = tokio::select! {
        prepared = Prepared::new(&experiment, S::IS_LOCAL, doing) => prepared?,
        () = interrupts.next() => bail!(Interrupted),
    };
    prepared.ensure_same_as(folder.fold())?;
    if folder.has_edited_experiment() {
        doing(&format!(
            "Edits to {} are ignored: a run keeps the settings that it began with",
            folder::EXPERIMENT
        ));
    }
    let Amendments { games, max_forfeits, concurrency } = changes;
    folder.record(Event::Resumed {
        at: jiff::Timestamp::now(),
        machine: Machine::detect(),
        games,
        max_forfeits,
        concurrency,
    })?;
    Ok(carry_out(folder, prepared, site, interrupts).await)
}

impl Amendments {
    fn check(self, fold: &Fold) -> Result<()> {
        ensure!(
            self.max_forfeits.is_none_or(|share| (0.0..=1.0).contains(&share)),
            "--max-forfeits is a fraction of the games, from 0 to 1"
        );
        let Some(games) = self.games else { return Ok(()) };
        let Some(standings) = &fold.standings else {
            bail!("this run has no match, so --games has no meaning")
        };
        match standings.plan.max_games {
            None => bail!("this run has no cap to raise; leave out --games"),
            Some(cap) => ensure!(games >= cap, "--games can only raise the cap, which is {cap}"),
        }
        Ok(())
    }
}

async fn carry_out<S: Site>(
    mut folder: Folder,
    prepared: Prepared,
    mut site: S,
    mut interrupts: Interrupts,
) -> Ended {
    let experiment = &folder.fold().experiment;
    let most_engines = experiment
        .engines
        .len()
        .max(experiment.play.as_ref().map_or(0, |plan| 2 * plan.concurrency));
    let gpus = (S::IS_LOCAL && prepared.facts.iter().any(Facts::uses_gpu))
        .then(|| GpuWatch::start(most_engines))
        .flatten();
    let result = tokio::select! {
        biased;
        () = interrupts.next() => Ok(()),
        result = stages(&mut folder, prepared, &mut site, gpus.as_ref()) => result,
    };
    site.close().await;
    let result = result.and_then(|()| match gpus.map(|gpus| gpus.reports()) {
        Some(cards) if cards.is_empty() => folder.warn(
            "NVML saw no engine on any NVIDIA card, so heat and power were not watched.".into(),
        ),
        cards => cards.map_or(Ok(()), |cards| folder.record(Event::Gpus(cards))),
    });
    close(folder, result)
}

fn close(folder: Folder, result: Result<()>) -> Ended {
    let path = folder.path().to_owned();
    let (fold, synced) = folder.close();
    Ended { fold, path, result: result.and(synced) }
}

async fn stages<S: Site>(
    folder: &mut Folder,
    mut prepared: Prepared,
    site: &mut S,
    gpus: Option<&GpuWatch>,
) -> Result<()> {
    prepared.record(folder)?;
    if folder.fold().is_searching() {
        let untuned = &prepared.launches[folder.fold().experiment.baseline];
        let games = match &prepared.games {
            Some((layout, _)) => Some((site.venue(folder, layout, gpus).await?, layout)),
            None => None,
        };
        tune::run(folder, untuned, S::IS_LOCAL, games).await?;
        if folder.fold().is_searching() || folder.fold().winner().is_some() {
            return Ok(());
        }
        prepared = Prepared::new(&folder.fold().experiment, S::IS_LOCAL, &|_| ()).await?;
        prepared.record(folder)?;
    }
    site.bench(folder, &prepared.launches[..folder.fold().experiment.benched()], gpus).await?;
    match &mut prepared.games {
        Some((layout, book)) if folder.fold().standings.is_some() => {
            let venue = site.venue(folder, layout, gpus).await?;
            play::run(folder, venue, layout, book).await
        }
        _ => Ok(()),
    }
}
