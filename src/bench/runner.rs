//! Choosing a method that can measure what was asked, and taking one sample by it.

use anyhow::Result;
use indexmap::IndexSet;

use super::sample::sample_of;
use super::search::Searches;
use super::{first_method, native, settle_searches, with_searches};
use crate::engine::bench::{BenchCommand, BenchError};
use crate::engine::{BackendBench, Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample, SearchWork};
use crate::machine::GpuWatch;
use crate::os::Counters;

/// The engines of a comparison, warmed up and ready to be timed by one method.
pub struct BenchRunner<'a> {
    pub setup: BenchSetup,
    pub warnings: Vec<String>,
    engines: &'a [Launch],
    sampler: Sampler,
    gpus: Option<&'a GpuWatch>,
    counters: Option<Counters>,
}

/// Each holds one item for each engine.
enum Sampler {
    Native(Vec<BenchCommand>),
    Uci(Searches),
    Backend(Vec<BackendBench>),
}

impl<'a> BenchRunner<'a> {
    /// Runs every engine once and discards the result. A resumed run keeps its `earlier` setup, and
    /// any `searches` that have been settled.
    pub async fn warm_up(
        plan: &BenchPlan,
        engines: &'a [Launch],
        earlier: Option<&BenchSetup>,
        searches: Option<SearchWork>,
        gpus: Option<&'a GpuWatch>,
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        // Only processes started after this are counted.
        let counters = plan.counters.then(Counters::open).transpose().unwrap_or_else(|why| {
            warnings.push(format!(
                "This system offers no hardware counters ({why}), so none are reported."
            ));
            None
        });
        warnings.extend(caveats(plan, engines));

        let method = earlier.map(|setup| setup.method).or(plan.method);
        let searches = match searches {
            None if earlier.is_none() => settle_searches(plan, engines, 0, None).await?,
            settled => settled,
        };
        let plan = &searches.map_or_else(|| plan.clone(), |work| with_searches(plan, work));
        let (sampler, setup) = match method.unwrap_or(first_method(plan, engines)) {
            Method::Backendbench => {
                warnings.extend(engines.iter().flat_map(BackendBench::warnings));
                by_backendbench(plan, engines, earlier).await?
            }
            Method::Uci => by_uci(plan, engines).await?,
            Method::Native => match native::warm_up(plan, engines, earlier.is_some()).await {
                Ok((commands, setup)) => (Sampler::Native(commands), setup),
                Err(BenchError::Failed(error)) => return Err(error.into()),
                Err(BenchError::NoBench(error)) if method.is_some() => {
                    let problem = format!(
                        "{}\nUse method = \"uci\" for an engine without a bench command.",
                        error.problem
                    );
                    return Err(SetupError { problem, ..error }.into());
                }
                Err(error) if plan.full || earlier.is_some() => {
                    return Err(error.into_error().into());
                }
                Err(error) => {
                    let SetupError { engine, problem } = error.into_error();
                    let cause = problem.lines().next().unwrap_or_default();
                    warnings.push(format!(
                        "{engine}: {cause}, so speed is measured by the `uci` method."
                    ));
                    by_uci(plan, engines).await?
                }
            },
        };
        let setup = BenchSetup { searches, ..setup };
        Ok(Self { setup, warnings, engines, sampler, gpus, counters })
    }

    pub async fn measure(&mut self, engine: usize) -> Result<Sample, SetupError> {
        let launch = &self.engines[engine];
        let events_before = self.counters.as_mut().and_then(Counters::read);
        let (energy_before, started) = (self.gpus.map(GpuWatch::energy), std::time::Instant::now());
        let mut process = None;
        let sample = match &mut self.sampler {
            Sampler::Native(commands) => {
                native::measure(&commands[engine], launch).await.map_err(BenchError::into_error)?
            }
            Sampler::Uci(searches) => {
                process = Some(searches.process_id(engine));
                searches.measure(engine).await?
            }
            Sampler::Backend(benches) => sample_of(benches[engine].measure(launch).await?, launch)?,
        };

        let joules = self
            .gpus
            .zip(energy_before)
            .and_then(|(gpus, before)| gpus.joules_since(&before, process));
        let searched_share = (sample.time_ms / 1000.0 / started.elapsed().as_secs_f64()).min(1.0);
        let events = self.counters.as_mut().and_then(Counters::read).zip(events_before);
        Ok(Sample {
            engine,
            // Where loading took much of the run, the mean power says nothing of the search.
            joules: joules.filter(|&joules| joules > 0.0 && searched_share >= 0.8),
            cpu_events: events.map(|(after, before)| after.since(before)),
            ..sample
        })
    }

    pub async fn close(self) {
        if let Sampler::Uci(searches) = self.sampler {
            searches.close().await;
        }
    }
}

async fn by_uci(plan: &BenchPlan, engines: &[Launch]) -> Result<(Sampler, BenchSetup)> {
    let (searches, setup) = Searches::warm_up(plan, engines).await?;
    Ok((Sampler::Uci(searches), setup))
}

async fn by_backendbench(
    plan: &BenchPlan,
    engines: &[Launch],
    earlier: Option<&BenchSetup>,
) -> Result<(Sampler, BenchSetup)> {
    let mut setup = BenchSetup::new(Method::Backendbench, BackendBench::WORK.into());
    let mut benches = Vec::new();
    for (index, launch) in engines.iter().enumerate() {
        let known = earlier.and_then(|setup| setup.sweeps.get(index));
        let (bench, sweep) = native::backend_bench(plan, launch, known).await?;
        benches.push(bench);
        setup.sweeps.push(sweep);
    }
    Ok((Sampler::Backend(benches), setup))
}

/// The warnings that the engines' families have for this kind of comparison, each once.
fn caveats(plan: &BenchPlan, engines: &[Launch]) -> Vec<String> {
    let facts = || engines.iter().map(|launch| launch.facts());
    let mut caveats = IndexSet::new();
    if engines.iter().any(|launch| launch.kind != engines[0].kind) {
        caveats.extend(facts().filter_map(|facts| facts.mixed_bench_caveat));
    }
    if plan.method == Some(Method::Native) && !plan.full {
        caveats.extend(facts().filter_map(|facts| facts.own_bench_caveat));
    }
    caveats.into_iter().map(str::to_owned).collect()
}
