//! Measuring the speed by which `reference_nps` scales the clocks, here or on a cluster's worker.

use anyhow::{Result, anyhow};
use futures_util::future::try_join_all;

use super::reserve_descriptors;
use crate::bench::CandidateBench;
use crate::chess::Variant;
use crate::engine::bench::BenchError;
use crate::engine::{Launch, Needs};
use crate::experiment::{BenchPlan, BenchTable, GamesPlan, Method, RunRules};
use crate::source::Timing;

/// The mean NPS of `slots`, which are copies of one engine and all search at once, as in the games.
pub async fn busy_speed(slots: &[Launch]) -> Result<f64> {
    let plan = BenchPlan::new(&BenchTable::default(), &RunRules::current().bench)?;
    reserve_descriptors(slots.len())?;
    let _timing = Timing::begin().await;
    let speeds = try_join_all(slots.iter().map(async |launch| {
        CandidateBench::new(&plan, Method::Uci, launch.clone()).await?.measure(&plan).await
    }));
    // Only the text is kept, since a series takes an engine's own error for a verdict on a commit.
    let speeds = speeds.await.map_err(BenchError::into_error).map_err(|why| {
        anyhow!("there is no speed to scale the clocks by; mend the engine, or remove `reference_nps`: {why}")
    })?;
    Ok(speeds.iter().sum::<f64>() / slots.len() as f64)
}

/// As [`busy_speed`], with `engine` in each slot of `plan` and on that slot's card.
pub async fn speed_in_slots(plan: &GamesPlan, engine: &Launch) -> Result<f64> {
    let needs = Needs { chess960: plan.variant == Variant::Chess960, ponder: false };
    let mut cards = plan.gpus.iter().copied().cycle();
    let slots = (0..plan.concurrency).map(|_| engine.for_games(needs, cards.next()));
    busy_speed(&slots.collect::<Result<Vec<_>, _>>()?).await
}
