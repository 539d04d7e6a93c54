//! Whether configurations compute the same. A backend that is faster may be wrong, and two builds
//! that search the same trees need no games.

mod clocks;
mod comparer;
mod gaps;
mod odd_games;
mod one_side;
mod positions;
mod probed;
mod replays;
mod searches;
mod time_use;
mod twins;

use anyhow::Result;
pub use comparer::Comparer;
pub use one_side::OneSide;
pub use searches::compare_searches;
pub use time_use::{TimeUse, more_or_less_time};
pub use twins::{BrokeDown, Unequal};

use crate::engine::{EngineInfo, Launch};
use crate::journal::{Basis, Comparison, Event};
use crate::run_dir::RunDir;
use crate::text::slug;

/// Returns when every engine has been compared, or when a request to stop has been met.
pub async fn run(run_dir: &mut RunDir, engines: &[Launch], is_local: bool) -> Result<()> {
    let all: Vec<&Launch> = engines.iter().collect();
    let mut open: Option<(usize, Comparer)> = None;
    while let Some(state) = &run_dir.state().agreement
        && let Some([engine, reference]) = state.due()
        && !run_dir.is_asked_to_stop()
    {
        let (plan, info) = (state.plan, &run_dir.state().info.engines);
        let basis = info[engine].basis();
        let comparison = if let Some(problem) = obstacle(&info[engine], &info[reference], is_local)
        {
            let [name, against] = [engine, reference].map(|index| info[index].name.clone());
            Comparison { name, against, basis, problem: Some(problem), ..Comparison::default() }
        } else {
            if let Some((_, comparer)) = open.take_if(|(known, _)| *known != reference) {
                comparer.close().await;
            }
            let time = match basis {
                _ if plan.is_asked => plan.rules.max_time,
                Basis::Network => plan.rules.unasked_time,
                Basis::Tree => plan.rules.same_tree_time,
            };
            let (_, comparer) = match &mut open {
                Some(open) => open,
                none => none
                    .insert((reference, Comparer::new(plan, &engines[reference], &all, time.0)?)),
            };
            let comparison = comparer.compare(&engines[engine]).await?;
            if let Some((output, cause)) = comparer.take_crash().zip(comparison.problem.as_ref()) {
                output.save(&run_dir.logs(), &crash_log(&comparison.name), cause)?;
            }
            if let Some(problem) = &comparison.problem
                && comparer.is_overdue
                && !plan.is_asked
            {
                run_dir
                    .warn(format!("The check for equal trees was given up, since {problem}."))?;
            }
            comparison
        };
        run_dir.record(Event::Agreement { engine, comparison: Box::new(comparison) })?;
    }
    if let Some((_, comparer)) = open {
        comparer.close().await;
    }
    Ok(())
}

/// The file in `logs` with the last output of an engine that crashed where its reference did not.
pub fn crash_log(engine: &str) -> String {
    format!("agreement-{}.log", slug(engine))
}

/// Why these two cannot be compared, if they cannot.
fn obstacle(engine: &EngineInfo, reference: &EngineInfo, is_local: bool) -> Option<String> {
    if !is_local {
        return Some(
            "a cluster's coordinator loads no engine; run `flagfall agree` on each worker".into(),
        );
    }
    // Any two trees can be compared, but a network's outputs only with those of the same network.
    let by_network = [engine, reference].into_iter().find(|info| info.basis() == Basis::Network)?;
    if engine.kind != reference.kind {
        Some(format!("only one of the two is {}", by_network.kind.facts().name))
    } else if !engine.shares_network(reference) {
        Some("they have different networks".into())
    } else {
        None
    }
}
