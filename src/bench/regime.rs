//! How long Lc0's searches must be for their speed to be the one that games will see.
//!
//! A young tree has too few leaves to fill a large batch, so a short search hides what a batch size
//! or a backend is worth.

use std::time::Duration;

use crate::chess::Limits;
use crate::engine::{Engine, Kind, Launch, SetupError, lc0};
use crate::experiment::BenchPlan;
use crate::journal::{Regime, SearchWork};
use crate::uci::Go;

/// `None` unless an engine is Lc0 and the plan leaves its searches open. Batches of `least_batch` are
/// to be filled, or each engine's own if those are larger. One run is to take no more than `longest`.
pub async fn settle_searches(
    plan: &BenchPlan,
    engines: &[Launch],
    least_batch: u64,
    longest: Option<Duration>,
) -> Result<Option<SearchWork>, SetupError> {
    let lc0s: Vec<&Launch> = engines.iter().filter(|launch| launch.kind == Kind::Lc0).collect();
    let (Some(rules), false) = (plan.open_lc0_searches(), lc0s.is_empty()) else { return Ok(None) };
    let (usual, shortest) = (plan.rules.lc0_work.positions, plan.rules.lc0_work.movetime.0);
    let run_time = (shortest * usual as u32).min(longest.unwrap_or(Duration::MAX));
    let work = |movetime: Duration, regime| {
        let movetime = Duration::from_millis(movetime.as_millis().max(1) as u64);
        let positions = (run_time.div_duration_f64(movetime) as usize).clamp(1, 4 * usual);
        SearchWork {
            limits: Limits { movetime: Some(movetime), ..Limits::default() },
            positions: plan.positions.unwrap_or(positions),
            regime,
        }
    };
    if let Some(limits) = plan.in_games {
        let on_clock = limits
            .tc
            .map(|tc| tc.base / tc.moves.map_or(rules.moves_to_go, u32::from) + tc.increment);
        if let Some(time) = limits.movetime.or(on_clock)
            && time <= rules.longest_move.0
        {
            return Ok(Some(work(time, Regime::GameMove)));
        }
        // With fewer nodes than this, Lc0 gives no speed at all.
        if let Some(nodes @ 100..) = limits.nodes
            && !limits.is_timed()
        {
            return Ok(Some(SearchWork {
                limits: Limits { nodes: Some(nodes), ..Limits::default() },
                positions: plan.positions.unwrap_or(usual),
                regime: Regime::GameMove,
            }));
        }
    }
    let limit = rules.longest.0.min(longest.unwrap_or(Duration::MAX)).max(shortest);
    let (mut movetime, mut regime) = (shortest, Regime::FullBatches);
    for launch in lc0s {
        let wanted = rules.batches * lc0::batch_size(launch).max(least_batch);
        let mut engine = Engine::start(&for_timing(launch), None).await?;
        while regime == Regime::FullBatches
            && nodes_in(&mut engine, launch, movetime).await? < wanted
        {
            if movetime == limit {
                regime = Regime::PartBatches;
            }
            movetime = limit.min(2 * movetime);
        }
        engine.quit().await;
    }
    Ok(Some(work(movetime, regime)))
}

async fn nodes_in(
    engine: &mut Engine,
    launch: &Launch,
    movetime: Duration,
) -> Result<u64, SetupError> {
    let go = Go { movetime: Some(movetime), ..Go::default() };
    let searched = async {
        engine.new_game().await?;
        engine.search("position startpos", &go, launch.allowance(go.movetime)).await
    };
    searched.await.map_err(|fault| {
        SetupError::new(&launch.spec, format!("after `{go}` it {fault}; `flagfall check` tests it"))
    })?;
    Ok(engine.info().nodes.unwrap_or(0))
}

/// An engine that searches for just as long as it is told to.
pub fn for_timing(launch: &Launch) -> Launch {
    let mut launch = launch.clone();
    if launch.kind == Kind::Lc0 {
        // It would end each search as soon as the best move cannot change.
        launch.spec.options.set("SmartPruningFactor", "0");
        // And it would take this off every movetime.
        launch.spec.options.set("MoveOverheadMs", "0");
    }
    launch
}

pub fn with_searches(plan: &BenchPlan, work: SearchWork) -> BenchPlan {
    BenchPlan { limits: work.limits, positions: Some(work.positions), ..plan.clone() }
}
