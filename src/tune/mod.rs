//! The search for the best settings. The fold says what it needs next, and this supplies it.
//! Once the search is over, the ordinary bench and match confirm the winner.

mod games;
mod speed;

use std::time::Instant;

use anyhow::{Context, Result, bail};

pub use speed::time_one_run;

use crate::engine::{Engine, Launch};
use crate::experiment::Entry;
use crate::folder::Folder;
use crate::journal::{Event, TuneStep};
use crate::play::{Layout, Venue};
use crate::summary::{Need, Tuning};

/// Returns when the search is over, or when a request to stop has been met.
pub async fn run(
    folder: &mut Folder,
    untuned: &Launch,
    is_local: bool,
    games: Option<(impl Venue, &Layout)>,
) -> Result<()> {
    let mut search = Search { folder, untuned, is_local, since: Instant::now() };
    match (search.tuning()?.need(), games) {
        (Need::Nothing, _) => {}
        (Need::Sample(_), _) => speed::race(&mut search).await?,
        (_, games) => {
            let (venue, layout) = games.context("a tune by games needs a match")?;
            games::play(&mut search, venue, layout).await?
        }
    }
    let tuning = search.tuning()?;
    if tuning.need() == Need::Nothing && tuning.has_failed() {
        match tuning.rejected().first() {
            Some(first) => {
                bail!(
                    "no configuration works. The first was {}: {}",
                    first.settings.join(", "),
                    first.reason
                )
            }
            None => {
                bail!("the time budget ran out before any configuration was measured; raise it")
            }
        }
    }
    Ok(())
}

struct Search<'a> {
    folder: &'a mut Folder,
    untuned: &'a Launch,
    /// Otherwise only a worker can tell whether a configuration loads.
    is_local: bool,
    /// Time since then is not yet in the journal.
    since: Instant,
}

impl Search<'_> {
    fn tuning(&self) -> Result<&Tuning> {
        self.folder.fold().tuning.as_ref().context("the experiment has no tune")
    }

    fn record(&mut self, step: TuneStep) -> Result<()> {
        let elapsed_ms =
            std::mem::replace(&mut self.since, Instant::now()).elapsed().as_millis() as u64;
        self.folder.record(Event::Tune { elapsed_ms, step })
    }

    /// The configuration of this number in the present heat.
    fn candidate(&self, index: usize) -> Result<Entry> {
        let heat = self.tuning()?.heats.last().context("no heat is under way")?;
        Ok(heat.field[index].entry.clone())
    }

    /// Checks a configuration and loads it once. The inner error is why it cannot run.
    async fn try_out(&self, entry: &Entry) -> Result<Result<Launch, String>> {
        let mut spec = self.folder.fold().experiment.resolved.entrant(entry)?.spec;
        spec.gpus.retain(|_| self.is_local);
        let loaded = async {
            let launch = self.untuned.with_spec(spec)?;
            if self.is_local {
                Engine::start(&launch, None).await?.quit().await;
            }
            Ok(launch)
        };
        Ok(loaded.await.map_err(|error: crate::engine::SetupError| error.problem))
    }
}
