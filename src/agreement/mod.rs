//! Whether configurations compute the same. A backend that is faster may be wrong, and two builds
//! that search the same trees need no games.

mod gaps;
mod panel;
mod positions;
mod probes;
mod witness;

use anyhow::Result;
pub use panel::Panel;

use crate::engine::{EngineInfo, Kind, Launch, lc0};
use crate::journal::{Basis, Comparison, Event};
use crate::run_dir::RunDir;
use crate::state::shares_network;

/// Returns when every engine has been compared, or when a request to stop has been met.
pub async fn run(run_dir: &mut RunDir, engines: &[Launch], is_local: bool) -> Result<()> {
    let batch = engines
        .iter()
        .filter(|launch| launch.kind == Kind::Lc0)
        .map(lc0::batch_size)
        .max()
        .unwrap_or(0);
    let mut open: Option<(usize, Panel)> = None;
    while let Some(state) = &run_dir.state().agreement
        && let Some([engine, reference]) = state.due()
        && !run_dir.is_asked_to_stop()
    {
        let (plan, info) = (state.plan, &run_dir.state().info.engines);
        let basis = if engines[engine].kind == Kind::Lc0 { Basis::Network } else { Basis::Tree };
        let comparison =
            if let Some(problem) = obstacle(&info[engine], &info[reference], is_local) {
                let [name, against] = [engine, reference].map(|index| info[index].name.clone());
                Comparison {
                    name,
                    against,
                    basis,
                    problem: Some(problem.into()),
                    ..Comparison::default()
                }
            } else {
                if let Some((_, panel)) = open.take_if(|(known, _)| *known != reference) {
                    panel.close().await;
                }
                let time = match basis {
                    _ if plan.is_asked => plan.rules.max_time,
                    Basis::Network => plan.rules.unasked_time,
                    Basis::Tree => plan.rules.same_tree_time,
                };
                let (_, panel) = match &mut open {
                    Some(open) => open,
                    none => none
                        .insert((reference, Panel::new(plan, &engines[reference], batch, time.0)?)),
                };
                panel.compare(&engines[engine]).await?
            };
        run_dir.record(Event::Agreement { engine, comparison: Box::new(comparison) })?;
    }
    if let Some((_, panel)) = open {
        panel.close().await;
    }
    Ok(())
}

/// Why these two cannot be compared, if they cannot.
fn obstacle(engine: &EngineInfo, reference: &EngineInfo, is_local: bool) -> Option<&'static str> {
    match [engine, reference].map(|info| info.kind == Kind::Lc0) {
        _ if !is_local => {
            Some("a cluster's coordinator loads no engine; run `flagfall agree` on each worker")
        }
        [true, true] if !shares_network(engine, reference) => Some("they have different networks"),
        [true, false] | [false, true] => Some("only one of the two is Lc0"),
        _ => None,
    }
}
