//! Running one configuration alone, with nothing left loaded afterwards, as a tune needs.

use super::native;
use super::rota::{Rota, Work};
use super::sample::sample_of;
use super::search::Searches;
use super::solo::{Obstacle, Solo};
use crate::engine::bench::{BenchCommand, BenchError};
use crate::engine::{BackendBench, Launch};
use crate::experiment::{BenchPlan, Method};

/// So many searches show how an engine uses the machine.
const WATCHED_POSITIONS: usize = 3;

/// One configuration of a tune, ready to be timed. Each run starts the engine anew.
pub struct CandidateBench {
    launch: Launch,
    run: Run,
}

/// What one run of it is.
enum Run {
    Native(BenchCommand),
    Uci,
    Backend(BackendBench),
}

impl CandidateBench {
    pub async fn new(plan: &BenchPlan, method: Method, launch: Launch) -> Result<Self, BenchError> {
        let run = match method {
            Method::Native => {
                native::ensure_depth_is_read(plan, &launch).await?;
                Run::Native(native::command(plan, &launch)?)
            }
            Method::Uci => Run::Uci,
            Method::Backendbench => {
                Run::Backend(native::backend_bench(plan, &launch, None).await?.0)
            }
        };
        Ok(Self { launch, run })
    }

    /// Its nodes per second.
    pub async fn measure(&self, plan: &BenchPlan) -> Result<f64, BenchError> {
        let sample = match &self.run {
            Run::Native(command) => native::measure(command, &self.launch).await?,
            Run::Backend(bench) => sample_of(bench.measure(&self.launch).await?, &self.launch)?,
            Run::Uci => {
                let (searches, mut loaded) = Searches::of_one(plan, &self.launch).await?;
                let sample = loaded.run(&searches).await;
                loaded.quit().await;
                sample?
            }
        };
        Ok(sample.nps)
    }

    /// An empty rota for configurations like this one. `None` if its method has no turns.
    pub async fn rota(&self, plan: &BenchPlan) -> Result<Option<Rota>, BenchError> {
        let work = match &self.run {
            Run::Native(_) => Work::OwnBenches,
            Run::Backend(_) => return Ok(None),
            Run::Uci => {
                let (searches, loaded) = Searches::of_one(plan, &self.launch).await?;
                loaded.quit().await;
                Work::Searches(Box::new(searches))
            }
        };
        Ok(Some(Rota::new(plan, work).await))
    }

    /// Watches it run alone. The inner error is why its own bench cannot be timed in slices.
    pub async fn solo(&self, plan: &BenchPlan) -> Result<Result<Solo, Obstacle>, BenchError> {
        if let Run::Native(command) = &self.run {
            let solo = Solo::of_bench(command, &self.launch).await?;
            return Ok(solo.obstacle(command).map_or(Ok(solo), Err));
        }
        let (mut searches, mut loaded) = Searches::of_one(plan, &self.launch).await?;
        searches.keep_first(WATCHED_POSITIONS);
        let solo = loaded.solo(&searches).await;
        loaded.quit().await;
        Ok(Ok(solo?))
    }
}
