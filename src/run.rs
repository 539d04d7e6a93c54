//! A run from end to end: check everything, then measure, stage by stage.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::book::Book;
use crate::engine::{Facts, Inspection, Inspector, Launch, lc0};
use crate::experiment::{Experiment, MatchPlan};
use crate::folder::{self, Folder, Observer};
use crate::journal::Event;
use crate::machine::{GpuWatch, Machine};
use crate::os::Interrupts;
use crate::play::Layout;
use crate::summary::Fold;
use crate::{bench, play, tune};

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

/// All that a run needs, tried out. Whatever is wrong with a configuration shows here.
pub struct Prepared {
    pub launches: Vec<Launch>,
    pub facts: Vec<Facts>,
    pub games: Option<(Layout, Book)>,
    pub warnings: Vec<String>,
}

impl Prepared {
    /// `doing` is told of each step that may take a while.
    pub async fn new(experiment: &Experiment, doing: &dyn Fn(&str)) -> Result<Self> {
        let seed = experiment.seed;
        let open = |plan: MatchPlan| {
            tokio::task::spawn_blocking(move || Book::open(&plan.book, plan.variant, seed))
        };
        let reading = experiment.play.clone().map(open);
        // The quick checks of every engine come before the slow loading of any.
        let mut identified = Vec::new();
        for entrant in &experiment.engines {
            doing(&format!("Starting {}", entrant.spec.name));
            identified.push(Launch::identify(&entrant.spec).await?);
        }
        let mut book = None;
        if let Some(reading) = reading {
            doing("Reading the book");
            book = Some(reading.await??);
        }

        let mut inspector = Inspector::default();
        let (mut launches, mut facts, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        for launch in identified {
            doing(&format!("Loading {}", launch.spec.name));
            let Inspection { launch, facts: found, warnings: doubts } =
                inspector.inspect(launch).await?;
            launches.push(launch);
            facts.push(found);
            warnings.extend(doubts);
        }
        warnings.extend(lc0::same_code_warnings(&launches.iter().zip(&facts).collect::<Vec<_>>()));

        if experiment.tune.is_some() && experiment.resolved.engine.len() > 1 {
            warnings.push("A tune varies the first engine, and the others play no part; `bench` and `match` compare them.".into());
        }

        let limited = experiment
            .engines
            .iter()
            .filter(|engine| experiment.play.is_none() && !engine.limits.is_empty());
        warnings.extend(limited.map(|engine| {
            format!(
                "{}: its own limits are for games; a bench gives every engine the same work.",
                engine.spec.name
            )
        }));

        let mut games = None;
        if let Some((plan, book)) = experiment.play.as_ref().zip(book) {
            let mut layout = Layout::new(experiment, plan, &launches, &facts).await?;
            warnings.append(&mut layout.warnings);
            games = Some((layout, book));
        }
        Ok(Self { launches, facts, games, warnings })
    }

    /// Tells the journal what it does not know yet.
    fn record(&self, folder: &mut Folder) -> Result<()> {
        if folder.fold().facts.engines.is_empty() {
            folder.record(Event::Engines(self.facts.clone()))?;
        }
        if let Some((_, book)) = self.games.as_ref().filter(|_| folder.fold().facts.book.is_none())
        {
            folder.record(Event::Book(book.facts().clone()))?;
        }
        self.warnings.iter().try_for_each(|warning| folder.warn(warning.clone()))
    }

    /// Fails if results from this setup could not be counted with those in `fold`.
    fn ensure_same_as(&self, fold: &Fold) -> Result<()> {
        const FIX: &str = "since the run began, and results from before and after must not be mixed; \
                           put the old one back, or start a new run";
        for (now, then) in self.facts.iter().zip(&fold.facts.engines) {
            if let Some(part) = now.change_since(then) {
                bail!("the {part} of engine `{}` has changed {FIX}", now.name);
            }
        }
        if let Some(((_, book), then)) = self.games.as_ref().zip(fold.facts.book.as_ref()) {
            ensure!(book.facts().sha256 == then.sha256, "the book {} has changed {FIX}", then.name);
        }
        Ok(())
    }
}

pub async fn start(
    experiment: &Experiment,
    out: Option<&Path>,
    observer: Box<dyn Observer>,
    doing: &dyn Fn(&str),
) -> Result<Ended> {
    let mut interrupts = Interrupts::listen()?;
    Folder::choose(out, &experiment.title)?;
    let prepared = tokio::select! {
        prepared = Prepared::new(experiment, doing) => prepared?,
        () = interrupts.next() => bail!(Interrupted),
    };
    // Chosen again, since another run may have taken the name while the engines loaded.
    let folder = Folder::create(&Folder::choose(out, &experiment.title)?, experiment, observer)?;
    doing(&format!("Recording in {}", folder.path().display()));
    Ok(carry_out(folder, prepared, interrupts).await)
}

pub async fn resume(
    path: &Path,
    changes: Amendments,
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
    let mut experiment = folder.fold().experiment.clone();
    if let Some((plan, concurrency)) = experiment.play.as_mut().zip(changes.concurrency) {
        plan.concurrency = concurrency;
    }
    let prepared = tokio::select! {
        prepared = Prepared::new(&experiment, doing) => prepared?,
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
    Ok(carry_out(folder, prepared, interrupts).await)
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

async fn carry_out(mut folder: Folder, prepared: Prepared, mut interrupts: Interrupts) -> Ended {
    let experiment = &folder.fold().experiment;
    let most_engines = experiment
        .engines
        .len()
        .max(experiment.play.as_ref().map_or(0, |plan| 2 * plan.concurrency));
    let gpus =
        prepared.facts.iter().any(Facts::uses_gpu).then(|| GpuWatch::start(most_engines)).flatten();
    let result = tokio::select! {
        biased;
        () = interrupts.next() => Ok(()),
        result = stages(&mut folder, prepared, gpus.as_ref()) => result,
    };
    let result = result
        .and_then(|()| gpus.map_or(Ok(()), |gpus| folder.record(Event::Gpus(gpus.reports()))));
    close(folder, result)
}

fn close(folder: Folder, result: Result<()>) -> Ended {
    let path = folder.path().to_owned();
    let (fold, synced) = folder.close();
    Ended { fold, path, result: result.and(synced) }
}

async fn stages(
    folder: &mut Folder,
    mut prepared: Prepared,
    gpus: Option<&GpuWatch>,
) -> Result<()> {
    prepared.record(folder)?;
    if folder.fold().is_searching() {
        let untuned = &prepared.launches[folder.fold().experiment.baseline];
        tune::run(folder, untuned, prepared.games.as_ref().map(|(layout, _)| layout), gpus).await?;
        if folder.fold().is_searching() || folder.fold().winner().is_some() {
            return Ok(());
        }
        prepared = Prepared::new(&folder.fold().experiment, &|_| ()).await?;
        prepared.record(folder)?;
    }
    bench::run(folder, &prepared.launches[..folder.fold().experiment.benched()], gpus).await?;
    match &mut prepared.games {
        Some((layout, book)) if folder.fold().standings.is_some() => {
            play::run(folder, layout, book, gpus).await
        }
        _ => Ok(()),
    }
}
