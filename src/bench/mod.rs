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
use crate::folder::Folder;
use crate::journal::Event;
use crate::machine::GpuWatch;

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
        let order = speeds.next_round(folder.fold().experiment.seed);
        let (started, mut samples) = (Instant::now(), Vec::new());
        for engine in order {
            samples.push(rig.measure(engine).await?);
        }
        folder.record(Event::BenchRound {
            elapsed_ms: started.elapsed().as_millis() as u64,
            samples,
        })?;
    }
    rig.close().await;
    Ok(())
}
