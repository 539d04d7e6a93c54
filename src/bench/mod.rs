//! Comparing speeds: a warm-up, then rounds in random order until the answer is known.
//!
//! The method says what an engine does in a round: its own bench, or searches over UCI. The turns
//! say how finely the engines alternate within the round. The warm-up settles both.

mod candidate;
mod costs;
mod cycle;
mod lane;
mod loaded;
mod native;
mod regime;
mod rota;
mod runner;
mod sample;
mod sampler;
mod search;
mod signature;
mod slices;
mod solo;
mod start_ups;
mod warm_up;
mod watch;

use anyhow::Result;
pub use candidate::CandidateBench;
pub use native::ensure_no_init_lines;
pub use regime::{first_method, settle_searches, with_searches};
pub use rota::Rota;
use runner::BenchRunner;
pub use sample::Failed;
pub use signature::{Signature, signature};
pub use solo::Obstacle;

use crate::engine::Launch;
use crate::experiment::{BenchPlan, Method};
use crate::failure::StageError;
use crate::journal::{Event, Measured};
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
    let mut runner = BenchRunner::warm_up(bench, engines, gpus).await.map_err(StageError::Setup)?;
    if bench.setup.is_none() {
        run_dir.record(Event::BenchSetup(runner.setup.clone()))?;
    }
    loop {
        runner.warnings.drain(..).try_for_each(|warning| run_dir.warn(warning))?;
        let state = run_dir.state();
        let open = state.bench.as_ref().filter(|bench| !bench.is_finished());
        let (Some(bench), false) = (open, run_dir.is_asked_to_stop()) else { break };
        for (elapsed_ms, samples) in runner.rounds(bench, state.experiment.seed).await? {
            run_dir.record(Event::BenchRound { elapsed_ms, samples })?;
        }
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
    let (mut bench, mut rounds) = (BenchState::new(plan, engines.len(), baseline), Vec::new());
    let mut runner = BenchRunner::warm_up(&bench, engines, None).await?;
    while !bench.is_finished() {
        for (elapsed_ms, samples) in runner.rounds(&bench, seed).await? {
            bench.add_round(elapsed_ms, samples.clone())?;
            rounds.push((elapsed_ms, samples));
        }
    }
    let measured =
        Measured { setup: runner.setup.clone(), rounds, warnings: runner.warnings.clone() };
    runner.close().await;
    Ok(measured)
}
