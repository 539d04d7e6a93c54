//! Trying everything out before anything is measured.

use anyhow::{Result, bail, ensure};

use crate::book::Book;
use crate::engine::{Facts, Inspection, Inspector, Launch, lc0};
use crate::experiment::{Experiment, MatchPlan};
use crate::folder::Folder;
use crate::journal::Event;
use crate::play::Layout;
use crate::summary::Fold;

/// All that a run needs, tried out. Whatever is wrong with a configuration shows here.
pub struct Prepared {
    pub launches: Vec<Launch>,
    pub facts: Vec<Facts>,
    pub games: Option<(Layout, Book)>,
    pub warnings: Vec<String>,
}

impl Prepared {
    /// `doing` is told of each step that may take a while.
    /// Engines that are to run elsewhere are not loaded, since this machine may have no GPU.
    pub async fn new(
        experiment: &Experiment,
        is_local: bool,
        doing: &dyn Fn(&str),
    ) -> Result<Self> {
        let experiment = &if is_local { experiment.clone() } else { experiment.without_hardware() };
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
            let Inspection { launch, facts: found, warnings: doubts } = if is_local {
                doing(&format!("Loading {}", launch.spec.name));
                inspector.inspect(launch).await?
            } else {
                Inspection {
                    facts: inspector.describe(&launch).await?,
                    launch,
                    warnings: Vec::new(),
                }
            };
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
            if is_local
                && experiment
                    .resolved
                    .play
                    .as_ref()
                    .is_some_and(|table| table.reference_nps.is_some())
            {
                warnings.push("`reference_nps` scales the clocks of a cluster's workers, and has no effect on one machine.".into());
            }
            games = Some((layout, book));
        }
        Ok(Self { launches, facts, games, warnings })
    }

    /// Tells the journal what it does not know yet.
    pub(super) fn record(&self, folder: &mut Folder) -> Result<()> {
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
    pub(super) fn ensure_same_as(&self, fold: &Fold) -> Result<()> {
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
