//! Choosing a method that can measure what was asked, and taking one sample by it.

use anyhow::{Result, anyhow};

use super::backendbench;
use super::native::{self, Refusal, Task};
use super::search::Searches;
use crate::engine::{Kind, Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample};
use crate::machine::GpuWatch;
use crate::os::Counters;

pub struct Rig<'a> {
    pub setup: BenchSetup,
    pub warnings: Vec<String>,
    engines: &'a [Launch],
    way: Way,
    gpus: Option<&'a GpuWatch>,
    counters: Option<Counters>,
}

/// Each holds one item for each engine.
enum Way {
    Native(Vec<Task>),
    Uci(Searches),
    Backend(Vec<backendbench::Point>),
}

impl<'a> Rig<'a> {
    /// Runs every engine once and discards the result. A resumed run keeps its `earlier` setup.
    pub async fn warm_up(
        plan: &BenchPlan,
        engines: &'a [Launch],
        earlier: Option<&BenchSetup>,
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
        let (way, setup) = match method {
            Some(Method::Backendbench) => {
                let (points, setup) =
                    backendbench::warm_up(plan, engines, earlier, &mut warnings).await?;
                (Way::Backend(points), setup)
            }
            Some(Method::Uci) => by_uci(plan, engines).await?,
            Some(Method::Native) | None => match native::warm_up(plan, engines).await {
                Ok((tasks, setup)) => (Way::Native(tasks), setup),
                Err(Refusal::Failed(error)) => return Err(error.into()),
                Err(Refusal::NoBench(error)) if method.is_some() => {
                    let problem = format!(
                        "{}\nUse method = \"uci\" for an engine without a bench command.",
                        error.problem
                    );
                    return Err(SetupError { problem, ..error }.into());
                }
                Err(Refusal::NoBench(error) | Refusal::Unreachable(error))
                    if plan.full || earlier.is_some() =>
                {
                    return Err(error.into());
                }
                Err(Refusal::NoBench(error) | Refusal::Unreachable(error)) => {
                    let cause = error.problem.lines().next().unwrap_or_default();
                    warnings.push(format!(
                        "{}: {cause}, so speed is measured by the `uci` method.",
                        error.engine
                    ));
                    by_uci(plan, engines).await?
                }
            },
        };
        Ok(Self { setup, warnings, engines, way, gpus, counters })
    }

    pub async fn measure(&mut self, engine: usize) -> Result<Sample> {
        let launch = &self.engines[engine];
        let events_before = self.counters.as_mut().and_then(Counters::read);
        let (joules_before, started) = (self.gpus.map(GpuWatch::joules), std::time::Instant::now());
        let sample = match &mut self.way {
            Way::Native(tasks) => tasks[engine].measure(launch).await.map_err(Refusal::into_error),
            Way::Uci(searches) => searches.measure(engine).await,
            Way::Backend(points) => points[engine].measure(launch).await,
        };
        // What was accepted in the warm-up and fails now is a failure of the run, not of its input.
        let sample = sample.map_err(|error| anyhow!("{error}"))?;

        let joules = self.gpus.zip(joules_before).map(|(gpus, before)| gpus.joules() - before);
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
        if let Way::Uci(searches) = self.way {
            searches.close().await;
        }
    }
}

async fn by_uci(plan: &BenchPlan, engines: &[Launch]) -> Result<(Way, BenchSetup)> {
    let (searches, setup) = Searches::warm_up(plan, engines).await?;
    Ok((Way::Uci(searches), setup))
}
