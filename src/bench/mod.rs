//! Comparing speeds: a discarded warm-up, then rounds in random order until the answer is known.

mod candidate;
mod native;
mod regime;
mod runner;
mod sample;
mod search;
mod signature;

use std::time::Instant;

use anyhow::Result;
pub use candidate::CandidateBench;
pub use native::ensure_no_init_lines;
pub use regime::{first_method, settle_searches, with_searches};
use runner::BenchRunner;
pub use signature::{Signature, signature};

use crate::engine::Launch;
use crate::experiment::{BenchPlan, Method};
use crate::failure::StageError;
use crate::journal::{Event, Measured, Sample};
use crate::machine::GpuWatch;
use crate::run_dir::RunDir;
use crate::state::BenchState;

/// Fails if the bench's positions cannot be had.
pub fn check(plan: &BenchPlan, engines: &[Launch]) -> Result<()> {
    // Only an engine's own bench can offer more positions than our book has.
    let has_own_positions = plan.positions.is_some()
        && first_method(plan, engines) != Method::Uci
        && engines.iter().all(|launch| native::command(plan, launch).is_ok());
    if !has_own_positions {
        search::positions(plan, 1)?;
    }
    Ok(())
}

/// Returns when the comparison is over, or when a request to stop has been met.
pub async fn run(
    run_dir: &mut RunDir,
    engines: &[Launch],
    gpus: Option<&GpuWatch>,
) -> Result<(), StageError> {
    let Some(bench) = run_dir.state().bench.as_ref().filter(|bench| !bench.is_finished()) else {
        return Ok(());
    };
    let (plan, earlier, searches) = (bench.plan.clone(), bench.setup.clone(), bench.searches);
    let mut runner = BenchRunner::warm_up(&plan, engines, earlier.as_ref(), searches, gpus)
        .await
        .map_err(StageError::Setup)?;
    if earlier.is_none() {
        run_dir.record(Event::BenchSetup(runner.setup.clone()))?;
    }
    runner.warnings.drain(..).try_for_each(|warning| run_dir.warn(warning))?;

    while let Some(bench) = run_dir.state().bench.as_ref().filter(|bench| !bench.is_finished())
        && !run_dir.is_asked_to_stop()
    {
        let (elapsed_ms, samples) =
            round(&mut runner, bench.next_round(run_dir.state().experiment.seed)).await?;
        run_dir.record(Event::BenchRound { elapsed_ms, samples })?;
    }
    runner.close().await;
    Ok(())
}

/// Runs the whole comparison without a journal, as a cluster's worker does.
pub async fn measure(
    plan: BenchPlan,
    engines: &[Launch],
    baseline: usize,
    seed: u64,
) -> Result<Measured> {
    let mut runner = BenchRunner::warm_up(&plan, engines, None, None, None).await?;
    let (mut bench, mut rounds) = (BenchState::new(plan, engines.len(), baseline), Vec::new());
    while !bench.is_finished() {
        let (elapsed_ms, samples) = round(&mut runner, bench.next_round(seed)).await?;
        bench.add_round(elapsed_ms, samples.clone())?;
        rounds.push((elapsed_ms, samples));
    }
    let measured =
        Measured { setup: runner.setup.clone(), rounds, warnings: runner.warnings.clone() };
    runner.close().await;
    Ok(measured)
}

/// The milliseconds that the round took, and its samples.
async fn round(runner: &mut BenchRunner<'_>, order: Vec<usize>) -> Result<(u64, Vec<Sample>)> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    for engine in order {
        samples.push(runner.measure(engine).await?);
    }
    Ok((started.elapsed().as_millis() as u64, samples))
}
