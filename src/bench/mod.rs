//! Comparing speeds: a discarded warm-up, then rounds in random order until the answer is known.

mod backendbench;
mod native;
pub mod output;
mod rig;
mod search;
mod solo;

use std::time::Instant;

use anyhow::Result;

pub use native::Refusal;
use rig::Rig;
pub use solo::Solo;

use crate::engine::Launch;
use crate::experiment::BenchPlan;
use crate::folder::Folder;
use crate::journal::{Event, Measured, Sample};
use crate::machine::GpuWatch;
use crate::summary::Speeds;

pub async fn run(folder: &mut Folder, engines: &[Launch], gpus: Option<&GpuWatch>) -> Result<()> {
    let Some(speeds) = folder.fold().speeds.as_ref().filter(|speeds| !speeds.is_finished()) else {
        return Ok(());
    };
    let (plan, earlier) = (speeds.plan.clone(), speeds.setup.clone());
    let mut rig = Rig::warm_up(&plan, engines, earlier.as_ref(), gpus).await?;
    if earlier.is_none() {
        folder.record(Event::BenchSetup(rig.setup.clone()))?;
    }
    rig.warnings.drain(..).try_for_each(|warning| folder.warn(warning))?;

    while let Some(speeds) = folder.fold().speeds.as_ref().filter(|speeds| !speeds.is_finished())
        && !folder.is_asked_to_stop()
    {
        let (elapsed_ms, samples) =
            round(&mut rig, speeds.next_round(folder.fold().experiment.seed)).await?;
        folder.record(Event::BenchRound { elapsed_ms, samples })?;
    }
    rig.close().await;
    Ok(())
}

/// The whole comparison at one go, for a worker, which keeps no journal.
pub async fn measure(
    plan: BenchPlan,
    engines: &[Launch],
    baseline: usize,
    seed: u64,
) -> Result<Measured> {
    let mut rig = Rig::warm_up(&plan, engines, None, None).await?;
    let (mut speeds, mut rounds) = (Speeds::new(plan, engines.len(), baseline), Vec::new());
    while !speeds.is_finished() {
        let (elapsed_ms, samples) = round(&mut rig, speeds.next_round(seed)).await?;
        speeds.add_round(elapsed_ms, samples.clone())?;
        rounds.push((elapsed_ms, samples));
    }
    let measured = Measured { setup: rig.setup.clone(), rounds, warnings: rig.warnings.clone() };
    rig.close().await;
    Ok(measured)
}

/// The milliseconds that the round took, and its samples.
async fn round(rig: &mut Rig<'_>, order: Vec<usize>) -> Result<(u64, Vec<Sample>)> {
    let (started, mut samples) = (Instant::now(), Vec::new());
    for engine in order {
        samples.push(rig.measure(engine).await?);
    }
    Ok((started.elapsed().as_millis() as u64, samples))
}
