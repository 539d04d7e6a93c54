//! The methods that run an engine's own commands: `native` and `backendbench`.

use super::sample::sample_of;
use crate::chess::Limits;
use crate::engine::bench::{BenchCommand, BenchError, BenchRequest};
use crate::engine::{BackendBench, BatchRequest, Launch, SetupError};
use crate::experiment::{AskedTurns, BenchPlan, Method};
use crate::journal::{Batch, BenchSetup, Sample};

/// Both are quick, and any engine needs more than twice the nodes for the second.
const TRIAL_DEPTHS: [u32; 2] = [1, 5];

fn unreachable(launch: &Launch, why: impl std::fmt::Display) -> BenchError {
    BenchError::Unreachable(launch.error(why))
}

/// The engine's own bench, unless something that was configured cannot reach it.
pub fn command(plan: &BenchPlan, launch: &Launch) -> Result<BenchCommand, BenchError> {
    if plan.book.is_some() {
        return Err(unreachable(launch, "its own bench has its own positions"));
    }
    let &BenchPlan { limits, positions, full, .. } = plan;
    let in_turns = plan.turns != AskedTurns::Run;
    let request = BenchRequest { limits, positions, full, in_turns, rules: plan.rules.families };
    let command =
        launch.family().own_bench(launch, &request).map_err(|why| unreachable(launch, why))?;
    Ok(BenchCommand { timeout: plan.timeout.unwrap_or(command.timeout), ..command })
}

/// Checked only when the method is being chosen, since a resumed run must keep its method.
pub fn ensure_no_init_lines(launch: &Launch) -> Result<(), BenchError> {
    if launch.spec.init.iter().any(|line| line != "uci") {
        return Err(unreachable(launch, "its `init` lines cannot reach its own bench"));
    }
    Ok(())
}

/// Fails if a depth is asked of a bench that passes over its argument, or takes it for something else.
pub async fn ensure_depth_is_read(plan: &BenchPlan, launch: &Launch) -> Result<(), BenchError> {
    if plan.limits.depth.is_none() || launch.facts().obeys_limits {
        return Ok(());
    }
    let mut nodes = Vec::new();
    for depth in TRIAL_DEPTHS {
        let limits = Limits { depth: Some(depth), ..plan.limits };
        // A bench that is over within a millisecond may give no speed, but it has read its depth.
        match command(&BenchPlan { limits, ..plan.clone() }, launch)?.measure(launch).await {
            Ok((totals, _)) => nodes.push(totals.nodes),
            Err(_) => return Ok(()),
        }
    }
    if nodes[1] / 2 < nodes[0] {
        return Err(unreachable(launch, "its own bench does not take a depth"));
    }
    Ok(())
}

pub async fn measure(command: &BenchCommand, launch: &Launch) -> Result<Sample, BenchError> {
    Ok(sample_of(command.measure(launch).await?, launch)?)
}

/// Each engine's own bench, and the setup of whole runs of them.
pub async fn commands(
    plan: &BenchPlan,
    engines: &[Launch],
    is_resumed: bool,
) -> Result<(Vec<BenchCommand>, BenchSetup), BenchError> {
    let mut commands = Vec::new();
    for launch in engines {
        if !is_resumed {
            ensure_no_init_lines(launch)?;
            ensure_depth_is_read(plan, launch).await?;
        }
        commands.push(command(plan, launch)?);
    }
    let mut works: Vec<&str> = commands.iter().map(|command| command.work.as_str()).collect();
    works.sort_unstable();
    works.dedup();
    let fixed_work = plan.limits.nodes.is_none()
        && plan.limits.movetime.is_none()
        && engines.iter().all(|launch| launch.facts().has_signature);
    let setup = BenchSetup { fixed_work, ..BenchSetup::new(Method::Native, works.join("; ")) };
    Ok((commands, setup))
}

/// Picks the engine's batch size for `backendbench`, from an `earlier` sweep or from a new one.
pub async fn backend_bench(
    plan: &BenchPlan,
    launch: &Launch,
    earlier: Option<&Vec<Batch>>,
) -> Result<(BackendBench, Vec<Batch>), SetupError> {
    let &BenchPlan { batches, max_batch_size, timeout, .. } = plan;
    let request = BatchRequest { batches, max_batch_size, timeout, rules: plan.rules.families };
    BackendBench::new(launch, &request, earlier).await
}
