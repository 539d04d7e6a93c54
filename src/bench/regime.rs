//! How long a batching engine's searches must be for their speed to be the one that games see.
//!
//! A young tree has too few leaves to fill a large batch, so a short search hides what a batch size
//! or a backend is worth.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::chess::Limits;
use crate::engine::bench::{Batching, SearchTiming};
use crate::engine::{Engine, Fault, Launch, SetupError};
use crate::experiment::{AskedTurns, BenchPlan, Method};
use crate::journal::{Regime, SearchWork};
use crate::uci::{Go, Info};

pub fn timing_of(plan: &BenchPlan, launch: &Launch) -> SearchTiming {
    launch.family().search_timing(launch, &plan.rules.families)
}

/// The timing for a whole comparison. All engines do the same work, so the longest searches win.
pub fn shared_timing(plan: &BenchPlan, engines: &[Launch]) -> SearchTiming {
    let timings = engines.iter().map(|launch| timing_of(plan, launch));
    timings.max_by_key(|timing| timing.work.movetime.0).expect("an experiment has an engine")
}

/// The method to try first.
pub fn first_method(plan: &BenchPlan, engines: &[Launch]) -> Method {
    let batches = engines.iter().any(|launch| timing_of(plan, launch).batching.is_some());
    plan.method.unwrap_or(match plan.turns {
        AskedTurns::Position => Method::Uci,
        _ if batches && !plan.full => Method::Uci,
        _ => Method::Native,
    })
}

/// The searches that fill each engine's batches, or batches of `least_batch` if those are larger.
/// One run of them takes no more than `longest`. `None` if no engine has batches, or if the plan
/// already says what to search.
pub async fn settle_searches(
    plan: &BenchPlan,
    engines: &[Launch],
    least_batch: u64,
    longest: Option<Duration>,
) -> Result<Option<SearchWork>, SetupError> {
    let is_open = first_method(plan, engines) == Method::Uci && plan.limits.is_empty();
    let timing = shared_timing(plan, engines);
    let (true, Some(Batching { rules, .. })) = (is_open, timing.batching) else { return Ok(None) };
    let (usual, shortest) = (timing.work.positions, timing.work.movetime.0);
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
        // After fewer nodes than this, the engine may print no speed at all.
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
    for launch in engines {
        let Some(Batching { size, .. }) = timing_of(plan, launch).batching else { continue };
        let wanted = rules.batches * size.max(least_batch);
        let mut engine = Engine::start(&launch.for_timing(), None).await?;
        while regime == Regime::FullBatches {
            let go = Go::for_time(movetime);
            let (info, _) = fresh_search(&mut engine, launch, "position startpos", &go).await?;
            if info.nodes.unwrap_or(0) >= wanted {
                break;
            }
            if movetime == limit {
                regime = Regime::PartBatches;
            }
            movetime = limit.min(2 * movetime);
        }
        engine.quit().await;
    }
    Ok(Some(work(movetime, regime)))
}

/// A search that starts a new game, so that no hash table, tree or cache helps it. Also
/// returns when it ran.
pub async fn fresh_search(
    engine: &mut Engine,
    launch: &Launch,
    position: &str,
    go: &Go,
) -> Result<(Info, Range<Instant>), SetupError> {
    let failed = failure(launch, go);
    engine.new_game().await.map_err(failed)?;
    let longest = go.movetime.or(go.clocks.map(|clocks| clocks.left.white));
    let reply = engine.search(position, go, launch.allowance(longest)).await.map_err(failed)?;
    Ok((engine.info(), reply.started..reply.arrived.max(reply.started)))
}

/// The error for an engine that did not answer `go`.
pub fn failure<'a>(launch: &'a Launch, go: &'a Go) -> impl Fn(Fault) -> SetupError + Copy + 'a {
    move |fault| launch.error(format!("after `{go}` it {fault}; `flagfall check` tests it"))
}

pub fn with_searches(plan: &BenchPlan, work: SearchWork) -> BenchPlan {
    BenchPlan { limits: work.limits, positions: Some(work.positions), ..plan.clone() }
}
