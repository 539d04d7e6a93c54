//! Choosing a method that can measure what was asked, and taking one sample by it.

use anyhow::Result;

use super::native::{self, BenchError, Task};
use super::search::Searches;
use super::{backendbench, settle_searches, with_searches};
use crate::engine::{Kind, Launch, SetupError};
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
    Native(Vec<Task>),
    Uci(Searches),
    Backend(Vec<backendbench::Point>),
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
        let lc0s = engines.iter().filter(|engine| engine.kind == Kind::Lc0).count();
        if 0 < lc0s && lc0s < engines.len() {
            warnings.push(
                "A node of Lc0 is not a node of another engine, so their NPS ratio says little."
                    .into(),
            );
        }

        let method = earlier.map(|setup| setup.method).or(plan.method);
        let searches = match searches {
            None if earlier.is_none() => settle_searches(plan, engines, 0, None).await?,
            settled => settled,
        };
        let plan = &searches.map_or_else(|| plan.clone(), |work| with_searches(plan, work));
        if lc0s > 0 && plan.method == Some(Method::Native) && !plan.full {
            warnings.push("Each run of `lc0 benchmark` is a new process, so a backend that is slow to start measures slower; the `uci` method leaves start-up out.".into());
        }
        let (sampler, setup) = match method.unwrap_or(plan.first_method(lc0s > 0)) {
            Method::Backendbench => {
                let (points, setup) =
                    backendbench::warm_up(plan, engines, earlier, &mut warnings).await?;
                (Sampler::Backend(points), setup)
            }
            Method::Uci => by_uci(plan, engines).await?,
            Method::Native => match native::warm_up(plan, engines).await {
                Ok((tasks, setup)) => (Sampler::Native(tasks), setup),
                Err(BenchError::Failed(error)) => return Err(error.into()),
                Err(BenchError::NoBench(error)) if method.is_some() => {
                    let problem = format!(
                        "{}\nUse method = \"uci\" for an engine without a bench command.",
                        error.problem
                    );
                    return Err(SetupError { problem, ..error }.into());
                }
                Err(BenchError::NoBench(error) | BenchError::Unreachable(error))
                    if plan.full || earlier.is_some() =>
                {
                    return Err(error.into());
                }
                Err(BenchError::NoBench(error) | BenchError::Unreachable(error)) => {
                    let cause = error.problem.lines().next().unwrap_or_default();
                    warnings.push(format!(
                        "{}: {cause}, so speed is measured by the `uci` method.",
                        error.engine
                    ));
                    by_uci(plan, engines).await?
                }
            },
        };
        Ok(Self {
            setup: BenchSetup { searches, ..setup },
            warnings,
            engines,
            sampler,
            gpus,
            counters,
        })
    }

    pub async fn measure(&mut self, engine: usize) -> Result<Sample, SetupError> {
        let launch = &self.engines[engine];
        let events_before = self.counters.as_mut().and_then(Counters::read);
        let (energy_before, started) = (self.gpus.map(GpuWatch::energy), std::time::Instant::now());
        let sample = match &mut self.sampler {
            Sampler::Native(tasks) => {
                tasks[engine].measure(launch).await.map_err(BenchError::into_error)?
            }
            Sampler::Uci(searches) => searches.measure(engine).await?,
            Sampler::Backend(points) => points[engine].measure(launch).await?,
        };

        let process = match &self.sampler {
            Sampler::Uci(searches) => Some(searches.process_id(engine)),
            _ => None,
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
