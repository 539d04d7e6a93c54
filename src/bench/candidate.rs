//! Sampling one configuration at a time, with nothing left loaded in between, as a tune needs.

use super::backendbench::Point;
use super::native::{BenchError, Task};
use super::search::Searches;
use crate::engine::{Launch, SetupError};
use crate::experiment::{BenchPlan, Method};

/// One configuration of a tune, ready to be timed. Each run starts the engine anew.
pub struct CandidateBench {
    launch: Launch,
    sampler: Sampler,
}

enum Sampler {
    Native(Task),
    Uci,
    Backend(Point),
}

impl CandidateBench {
    pub async fn new(plan: &BenchPlan, method: Method, launch: Launch) -> Result<Self, BenchError> {
        let sampler = match method {
            Method::Native => Sampler::Native(
                Task::new(plan, &launch)
                    .map_err(|why| BenchError::Unreachable(SetupError::new(&launch.spec, why)))?,
            ),
            Method::Uci => Sampler::Uci,
            Method::Backendbench => Sampler::Backend(
                Point::find(plan, &launch, None).await.map_err(BenchError::Failed)?.0,
            ),
        };
        Ok(Self { launch, sampler })
    }

    /// Its nodes per second.
    pub async fn measure(&self, plan: &BenchPlan) -> Result<f64, BenchError> {
        let sample = match &self.sampler {
            Sampler::Native(task) => task.measure(&self.launch).await?,
            Sampler::Backend(point) => {
                point.measure(&self.launch).await.map_err(BenchError::Failed)?
            }
            Sampler::Uci => Searches::once(plan, &self.launch).await.map_err(BenchError::Failed)?,
        };
        Ok(sample.nps)
    }
}
