//! Running one configuration alone, with nothing left loaded afterwards, as a tune needs.

use super::lane::Lane;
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
    sampler: Sampler,
}

enum Sampler {
    Native(BenchCommand),
    Uci,
    Backend(BackendBench),
}

impl CandidateBench {
    pub async fn new(plan: &BenchPlan, method: Method, launch: Launch) -> Result<Self, BenchError> {
        let sampler = match method {
            Method::Native => {
                native::ensure_depth_is_read(plan, &launch).await?;
                Sampler::Native(native::command(plan, &launch)?)
            }
            Method::Uci => Sampler::Uci,
            Method::Backendbench => {
                Sampler::Backend(native::backend_bench(plan, &launch, None).await?.0)
            }
        };
        Ok(Self { launch, sampler })
    }

    /// Its nodes per second.
    pub async fn measure(&self, plan: &BenchPlan) -> Result<f64, BenchError> {
        let sample = match &self.sampler {
            Sampler::Native(command) => native::measure(command, &self.launch).await?,
            Sampler::Backend(bench) => sample_of(bench.measure(&self.launch).await?, &self.launch)?,
            Sampler::Uci => {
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
        let work = match &self.sampler {
            Sampler::Native(_) => Work::Slices,
            Sampler::Backend(_) => return Ok(None),
            Sampler::Uci => {
                let (searches, loaded) = Searches::of_one(plan, &self.launch).await?;
                loaded.quit().await;
                Work::Positions(searches)
            }
        };
        Ok(Some(Rota::new(plan, work, Lane::default()).await))
    }

    /// Watches it run alone. The inner error is why its own bench cannot be timed in slices.
    pub async fn solo(&self, plan: &BenchPlan) -> Result<Result<Solo, Obstacle>, BenchError> {
        if let Sampler::Native(command) = &self.sampler {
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
