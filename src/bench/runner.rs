//! A comparison's engines from the warm-up to the last round.

use std::time::Instant;

use anyhow::Result;

use super::costs::CostMeters;
use super::regime::{settle_searches, with_searches};
use super::sampler::Sampler;
use super::warm_up::{Settled, WarmUp};
use crate::engine::{Launch, SetupError};
use crate::experiment::{AskedTurns, BenchPlan};
use crate::journal::{BenchSetup, Sample};
use crate::machine::GpuWatch;
use crate::os::{self, Counters};
use crate::state::BenchState;

/// The engines of a comparison, warmed up and ready to be timed.
pub struct BenchRunner<'a> {
    pub setup: BenchSetup,
    pub warnings: Vec<String>,
    plan: BenchPlan,
    engines: &'a [Launch],
    sampler: Sampler,
    meters: CostMeters<'a>,
}

impl<'a> BenchRunner<'a> {
    /// Runs every engine once. A resumed `bench` keeps its setup, and any searches that have been settled.
    pub async fn warm_up(
        bench: &BenchState,
        engines: &'a [Launch],
        gpus: Option<&'a GpuWatch>,
    ) -> Result<Self> {
        let turns = if engines.len() > 1 { bench.plan.turns } else { AskedTurns::Run };
        let plan = &BenchPlan { turns, ..bench.plan.clone() };
        let (earlier, mut warnings) = (bench.setup.as_ref(), Vec::new());
        let counters = plan.counters.then(Counters::open).transpose().unwrap_or_else(|why| {
            warnings.push(format!(
                "This system offers no hardware counters ({why}), so none are reported."
            ));
            None
        });
        let mut meters = CostMeters { gpus, counters };
        let searches = match bench.searches {
            None if earlier.is_none() => settle_searches(plan, engines, 0, None).await?,
            settled => settled,
        };
        let plan = searches.map_or_else(|| plan.clone(), |work| with_searches(plan, work));
        let Settled { sampler, setup } = loop {
            let (pauses, mut own) = (os::pauses(), Vec::new());
            let warm_up =
                WarmUp { plan: &plan, engines, earlier, meters: &mut meters, warnings: &mut own };
            let settled = warm_up.settle().await;
            // After Ctrl+Z the engines have not been watched throughout.
            if pauses == os::pauses() {
                warnings.extend(own);
                break settled?;
            }
        };
        Ok(Self {
            setup: BenchSetup { searches, ..setup },
            warnings,
            plan,
            engines,
            sampler,
            meters,
        })
    }

    /// The next rounds of `bench`, as many as run at the same time. Each comes with its share of the
    /// milliseconds that they took. There are none if Ctrl+Z has spoilt them.
    pub async fn rounds(
        &mut self,
        bench: &BenchState,
        seed: u64,
    ) -> Result<Vec<(u64, Vec<Sample>)>> {
        let (started, pauses) = (Instant::now(), os::pauses());
        let orders = bench.next_rounds(seed, self.sampler.rounds_at_once(&bench.runners()));
        let rounds = self.measure(&orders, bench.baseline).await;
        if pauses != os::pauses() {
            return Ok(Vec::new());
        }
        let rounds = rounds?;
        let elapsed_ms = started.elapsed().as_millis() as u64 / rounds.len() as u64;
        Ok(rounds.into_iter().map(|samples| (elapsed_ms, samples)).collect())
    }

    async fn measure(
        &mut self,
        orders: &[Vec<usize>],
        baseline: usize,
    ) -> Result<Vec<Vec<Sample>>, SetupError> {
        match &mut self.sampler {
            Sampler::InTurns(rota) => {
                let had_room = !rota.has_no_room();
                let rounds = rota.rounds(orders, baseline).await;
                if had_room && rota.has_no_room() {
                    self.warnings.push(
                        "Two of the engines would no longer load together, so the later rounds ran them one after another.".into(),
                    );
                }
                rounds.map_err(|failed| failed.error)
            }
            Sampler::WholeRuns(runs) => {
                let mut samples = Vec::new();
                for &engine in &orders[0] {
                    let launch = &self.engines[engine];
                    samples.push(runs.measure(&self.plan, engine, launch, &mut self.meters).await?);
                }
                Ok(vec![samples])
            }
        }
    }

    pub async fn close(self) {
        self.sampler.close().await;
    }
}
