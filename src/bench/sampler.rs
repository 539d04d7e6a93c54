//! Measuring rounds, once the warm-up has settled how.

use super::costs::CostMeters;
use super::lane::Lane;
use super::native;
use super::rota::Rota;
use super::sample::sample_of;
use super::search::Searches;
use crate::engine::bench::{BenchCommand, BenchError};
use crate::engine::{BackendBench, Launch, SetupError};
use crate::experiment::BenchPlan;
use crate::journal::Sample;

/// How a comparison's rounds are run.
pub enum Sampler {
    WholeRuns(WholeRuns),
    InTurns(Box<Rota>),
}

/// One engine runs after another. Each list holds one item for each engine.
pub enum WholeRuns {
    Native(Vec<BenchCommand>),
    Uci(Box<Searches>, Lane),
    Backend(Vec<BackendBench>),
}

impl WholeRuns {
    pub async fn measure(
        &mut self,
        plan: &BenchPlan,
        engine: usize,
        launch: &Launch,
        meters: &mut CostMeters<'_>,
    ) -> Result<Sample, SetupError> {
        let (mut before, mut process) = (meters.before(), None);
        let mut sample = match self {
            Self::Native(commands) => {
                native::measure(&commands[engine], launch).await.map_err(BenchError::into_error)?
            }
            Self::Uci(searches, lane) => {
                let loaded = lane.load(plan, engine, launch).await?;
                loaded.prepare_batches().await?;
                (before, process) = (meters.before(), Some(loaded.id()));
                loaded.run(searches).await?
            }
            Self::Backend(benches) => sample_of(benches[engine].measure(launch).await?, launch)?,
        };
        meters.charge(&mut sample, before, process);
        Ok(Sample { engine, ..sample })
    }
}

impl Sampler {
    /// How many rounds of these engines can run at the same time.
    pub fn rounds_at_once(&self, field: &[usize]) -> usize {
        match self {
            Self::WholeRuns(_) => 1,
            Self::InTurns(rota) => rota.rounds_at_once(field),
        }
    }

    pub async fn close(self) {
        match self {
            Self::InTurns(mut rota) => rota.unload().await,
            Self::WholeRuns(WholeRuns::Uci(_, mut lane)) => lane.unload().await,
            Self::WholeRuns(_) => {}
        }
    }
}
