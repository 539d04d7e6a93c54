//! The race for speed: one bench run after another, of whichever configuration the fold names.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::Search;
use crate::bench::{Refusal, Solo};
use crate::engine::Launch;
use crate::experiment::{BenchPlan, Method};
use crate::journal::TuneStep;
use crate::summary::Need;

/// One run of `launch` by the first method that works for it: which method, and how long it took.
pub async fn time_one_run(
    plan: &BenchPlan,
    method: Option<Method>,
    launch: &Launch,
) -> Result<(Method, Duration)> {
    let by = async |method| {
        let solo = Solo::new(plan, method, launch.clone()).await?;
        let started = Instant::now();
        solo.measure(plan).await.map(|_| (method, started.elapsed()))
    };
    let first = method.unwrap_or(Method::Native);
    let timed = match by(first).await {
        Err(Refusal::Unreachable(_)) if first == Method::Native => by(Method::Uci).await,
        Err(Refusal::NoBench(_)) if method.is_none() => by(Method::Uci).await,
        other => other,
    };
    Ok(timed.map_err(Refusal::into_error)?)
}

pub async fn race(search: &mut Search<'_>) -> Result<()> {
    let plan =
        search.folder.fold().experiment.bench.clone().context("a tune for speed needs a bench")?;
    // This is also the discarded warm-up.
    let (mut method, _) = time_one_run(&plan, search.tuning()?.method, search.untuned).await?;
    if search.tuning()?.method != Some(method) {
        search.record(TuneStep::Method(method))?;
    }
    if method == Method::Uci && plan.method != Some(method) {
        search.folder.warn("The engine's own bench cannot measure it as configured, so the tune uses the `uci` method.".into())?;
    }

    let mut ready: HashMap<(usize, usize), Solo> = HashMap::new();
    while let Need::Sample(candidate) = search.tuning()?.need()
        && !search.folder.is_asked_to_stop()
    {
        let key = (search.tuning()?.heats.len(), candidate);
        let solo = match ready.remove(&key) {
            Some(solo) => Ok(solo),
            None => match search.try_out(&search.candidate(candidate)?).await? {
                Ok(launch) => Solo::new(&plan, method, launch).await,
                Err(reason) => {
                    search.record(TuneStep::Rejected { candidate, reason })?;
                    continue;
                }
            },
        };
        let measured = match solo {
            Ok(solo) => solo.measure(&plan).await.inspect(|_| drop(ready.insert(key, solo))),
            Err(refusal) => Err(refusal),
        };
        let step = match measured {
            Ok(nps) => TuneStep::Sample { candidate, nps },
            Err(Refusal::Unreachable(error)) if method == Method::Native => {
                search.folder.warn(format!(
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
