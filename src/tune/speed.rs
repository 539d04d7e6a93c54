//! The race for speed: one bench run after another, of whichever configuration the state names.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Search;
use crate::bench::{BenchError, CandidateBench};
use crate::engine::{Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::failure::StageError;
use crate::journal::TuneStep;
use crate::state::NextStep;

/// One run of `launch` by the first method that works for it: which method, and how long it took.
pub async fn time_one_run(
    plan: &BenchPlan,
    method: Option<Method>,
    launch: &Launch,
) -> Result<(Method, Duration), SetupError> {
    let by = async |method| {
        let bench = CandidateBench::new(plan, method, launch.clone()).await?;
        let started = Instant::now();
        bench.measure(plan).await.map(|_| (method, started.elapsed()))
    };
    let first = method.unwrap_or(Method::Native);
    let timed = match by(first).await {
        Err(BenchError::Unreachable(_)) if first == Method::Native => by(Method::Uci).await,
        Err(BenchError::NoBench(_)) if method.is_none() => by(Method::Uci).await,
        other => other,
    };
    timed.map_err(BenchError::into_error)
}

pub async fn race(search: &mut Search<'_>) -> Result<(), StageError> {
    let plan = search
        .run_dir
        .state()
        .experiment
        .bench
        .clone()
        .context("a tune for speed needs a bench")?;
    // This is also the discarded warm-up.
    let (mut method, _) = time_one_run(&plan, search.tune()?.method, search.untuned).await?;
    if search.tune()?.method != Some(method) {
        search.record(TuneStep::Method(method))?;
    }
    if method == Method::Uci && plan.method != Some(method) {
        search.run_dir.warn("The engine's own bench cannot measure it as configured, so the tune uses the `uci` method.".into())?;
    }

    let mut ready: HashMap<(usize, usize), CandidateBench> = HashMap::new();
    while let NextStep::Sample(candidate) = search.tune()?.next_step()
        && !search.run_dir.is_asked_to_stop()
    {
        let key = (search.tune()?.heats.len(), candidate);
        let bench = match ready.remove(&key) {
            Some(bench) => Ok(bench),
            None => match search.try_out(&search.candidate(candidate)?).await? {
                Ok(launch) => CandidateBench::new(&plan, method, launch).await,
                Err(reason) => {
                    search.record(TuneStep::Rejected { candidate, reason })?;
                    continue;
                }
            },
        };
        let measured = match bench {
            Ok(bench) => bench.measure(&plan).await.inspect(|_| drop(ready.insert(key, bench))),
            Err(refusal) => Err(refusal),
        };
        let step = match measured {
            Ok(nps) => TuneStep::Sample { candidate, nps },
            Err(BenchError::Unreachable(error)) if method == Method::Native => {
                search.run_dir.warn(format!(
                    "{}: {}, so the tune uses the `uci` method.",
                    error.engine, error.problem
                ))?;
                (method, ready) = (Method::Uci, HashMap::new());
                TuneStep::Method(method)
            }
            Err(refusal) => TuneStep::Rejected { candidate, reason: refusal.into_error().problem },
        };
        search.record(step)?;
    }
    Ok(())
}
