//! The search for the best settings. The state says what it needs next, and this supplies it.
//! Once the search is over, the ordinary bench and match confirm the winner.

mod games;
mod parameters;
mod speed;
mod timer;
mod vetting;

use std::time::Instant;

use anyhow::{Context, Result, anyhow};
pub use parameters::parameters;
pub use speed::{RUNS_EACH, time_one_run};

use crate::engine::{Engine, Launch, SetupError};
use crate::experiment::EngineConfig;
use crate::failure::StageError;
use crate::games::{GameQueue, Layout};
use crate::journal::{Event, TuneStep};
use crate::run_dir::RunDir;
use crate::state::{NextStep, TuneState};

/// Returns when the search is over, or when a request to stop has been met.
pub async fn run(
    run_dir: &mut RunDir,
    untuned: &Launch,
    is_local: bool,
    games: Option<(impl GameQueue, &Layout)>,
) -> Result<(), StageError> {
    let mut search = Search { run_dir, untuned, is_local, since: Instant::now() };
    match (search.tune()?.next_step(), games) {
        (NextStep::Nothing, _) => {}
        (NextStep::Sample(_), _) => speed::race(&mut search).await?,
        (_, games) => {
            let (queue, layout) = games.context("a tune by games needs a match")?;
            games::play(&mut search, queue, layout).await?
        }
    }
    let tune = search.tune()?;
    if tune.next_step() == NextStep::Nothing && tune.has_failed() {
        let error = match tune.rejected().first() {
            Some(first) => anyhow!(
                "no configuration works. The first was {}: {}",
                first.settings.join(", "),
                first.reason
            ),
            None => {
                anyhow!("the time budget ran out before any configuration was measured; raise it")
            }
        };
        return Err(error.into());
    }
    Ok(())
}

struct Search<'a> {
    run_dir: &'a mut RunDir,
    untuned: &'a Launch,
    /// False on a cluster, where only a worker can tell whether a configuration loads.
    is_local: bool,
    /// When the last step was recorded.
    since: Instant,
}

impl Search<'_> {
    fn tune(&self) -> Result<&TuneState> {
        self.run_dir.state().tune.as_ref().context("the experiment has no tune")
    }

    fn record(&mut self, step: TuneStep) -> Result<()> {
        // The step before may have used up the time budget.
        if !self.run_dir.state().is_searching() {
            return Ok(());
        }
        // If the binary or a file has been replaced, the failure is not the candidate's fault.
        if matches!(step, TuneStep::Rejected { .. }) {
            self.untuned.ensure_unchanged()?;
        }
        let elapsed_ms =
            std::mem::replace(&mut self.since, Instant::now()).elapsed().as_millis() as u64;
        self.run_dir.record(Event::Tune { elapsed_ms, step })
    }

    /// The configuration of this number in the present heat.
    fn candidate(&self, index: usize) -> Result<EngineConfig> {
        let heat = self.tune()?.heats.last().context("no heat is under way")?;
        Ok(heat.field[index].config.clone())
    }

    /// Checks a configuration and loads it once. The inner error is why it cannot run.
    async fn try_out(&self, config: &EngineConfig) -> Result<Result<Launch, SetupError>> {
        let mut spec = self.run_dir.state().experiment.participant(config)?.spec;
        if !self.is_local {
            spec.gpus.clear();
        }
        let loaded = async {
            let launch = self.untuned.with_spec(spec)?;
            if self.is_local {
                Engine::try_out(&launch).await?;
            }
            Ok(launch)
        };
        Ok(loaded.await)
    }
}
