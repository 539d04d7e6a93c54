//! Sampling one configuration at a time, with nothing left loaded in between, as a tune needs.

use super::native;
use super::sample::sample_of;
use super::search::Searches;
use crate::engine::bench::{BenchCommand, BenchError};
use crate::engine::{BackendBench, Launch};
use crate::experiment::{BenchPlan, Method};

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
            Sampler::Uci => Searches::once(plan, &self.launch).await?,
        };
        Ok(sample.nps)
    }
}
