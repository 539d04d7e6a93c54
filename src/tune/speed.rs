//! The race for speed: choosing what times it, and running it to its end.

use std::slice;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Search;
use super::timer::Timer;
use crate::bench::{self, CandidateBench};
use crate::engine::bench::BenchError;
use crate::engine::{Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::failure::StageError;
use crate::journal::{SearchWork, TuneStep};
use crate::state::NextStep;

/// In simulations at 2% noise, a race takes about this many runs for each configuration.
pub const RUNS_EACH: u32 = 7;

/// Runs `launch` once, by the first method that works for it. Returns that method and the time taken.
pub async fn time_one_run(
    plan: &BenchPlan,
    method: Option<Method>,
    launch: &Launch,
    is_resumed: bool,
) -> Result<(Method, Duration), SetupError> {
    let by = async |method| {
        if method == Method::Native && !is_resumed {
            bench::ensure_no_init_lines(launch)?;
        }
        let bench = CandidateBench::new(plan, method, launch.clone()).await?;
        let started = Instant::now();
        bench.measure(plan).await.map(|_| (method, started.elapsed()))
    };
    let first = method.unwrap_or(bench::first_method(plan, slice::from_ref(launch)));
    let timed = match by(first).await {
        Err(BenchError::Unreachable(_)) if first == Method::Native => by(Method::Uci).await,
        Err(BenchError::NoBench(_)) if method.is_none() => by(Method::Uci).await,
        other => other,
    };
    timed.map_err(BenchError::into_error)
}

pub async fn race(search: &mut Search<'_>) -> Result<(), StageError> {
    let plan = search.run_dir.state().experiment.bench.clone();
    let mut plan = plan.context("a tune for speed needs a bench")?;
    let expected = bench::first_method(&plan, slice::from_ref(search.untuned));
    if search.tune()?.searches.is_none()
        && let Some(work) = settle_searches(&plan, search).await?
    {
        search.record(TuneStep::Searches(work))?;
    }
    if let Some(work) = search.tune()?.searches {
        plan = bench::with_searches(&plan, work);
    }
    // This is also the discarded warm-up.
    let tune = search.tune()?;
    let (method, run_time) =
        time_one_run(&plan, tune.method, search.untuned, tune.runs > 0).await?;
    if search.tune()?.method != Some(method) {
        search.record(TuneStep::Method(method))?;
    }
    if method == Method::Uci && expected != method {
        search.run_dir.warn("The engine's own bench cannot measure it as configured, so the tune uses the `uci` method.".into())?;
    }

    let mut timer = Timer::new(plan, method, run_time, search).await?;
    while let NextStep::Sample(candidate) = search.tune()?.next_step()
        && !search.run_dir.is_asked_to_stop()
    {
        if !search.vet_heat().await? {
            timer.step(search, candidate).await?;
        }
    }
    timer.forget_heat().await;
    Ok(())
}

/// The searches that suit the largest batch of the space, as far as the time budget has room for them.
async fn settle_searches(plan: &BenchPlan, search: &Search<'_>) -> Result<Option<SearchWork>> {
    let tune = search.tune()?;
    let timing = search.untuned.family().search_timing(search.untuned, &plan.rules.families);
    let Some(batching) = timing.batching else { return Ok(None) };
    let sizes =
        tune.plan.space.settings().filter(|(name, _)| name.eq_ignore_ascii_case(batching.option));
    let batch = sizes.filter_map(|(_, size)| size.parse().ok()).max().unwrap_or(0);
    let first_heat = tune.heats.first().map_or(1, |heat| heat.field.len());
    let runs = RUNS_EACH * (first_heat * (1 + tune.queue.left())) as u32;
    let longest =
        tune.plan.budget.map(|budget| budget.mul_f64(tune.plan.rules.search_share) / runs);
    Ok(bench::settle_searches(plan, slice::from_ref(search.untuned), batch, longest).await?)
}
