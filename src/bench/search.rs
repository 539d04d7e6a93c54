//! The `uci` method: a loaded engine searches the same positions in every round.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::solo::Solo;
use crate::book::Source;
use crate::chess::{Limits, LiveGame, Variant};
use crate::engine::bench::SearchTiming;
use crate::engine::{Engine, Launch, SetupError};
use crate::experiment::BenchPlan;
use crate::text::counted;
use crate::uci::{Go, Info};

const MAX_POSITIONS: usize = 10_000;

/// Deep enough to tell two searches apart, and over in an instant.
const SIGNATURE_DEPTH: u32 = 6;
const SIGNATURE_POSITIONS: usize = 4;
/// An engine that needs longer for one of them is left without a signature.
const SIGNATURE_TIME: Duration = Duration::from_millis(500);

const SHORTEST_SLICED: Duration = Duration::from_millis(300);

/// The positions of one run, and the limit of each search.
pub struct Searches {
    /// As `position` commands.
    pub(super) positions: Vec<String>,
    limits: Limits,
    pub(super) go: Go,
    remark: &'static str,
}

impl Searches {
    pub fn new(plan: &BenchPlan, SearchTiming { work, remark, .. }: SearchTiming) -> Result<Self> {
        let usual = Limits { movetime: Some(work.movetime.0), ..Limits::default() };
        let limits = if plan.limits.is_empty() { usual } else { plan.limits };
        let Limits { movetime, nodes, depth, .. } = limits;
        let go = Go { movetime, nodes, depth, ..Go::default() };
        Ok(Self { positions: positions(plan, work.positions)?, limits, go, remark })
    }

    pub fn positions(&self) -> &[String] {
        &self.positions
    }

    pub fn keep_first(&mut self, positions: usize) {
        self.positions.truncate(positions);
    }

    pub fn is_to_depth(&self) -> bool {
        self.go.movetime.is_none() && self.go.nodes.is_none() && self.go.clocks.is_none()
    }

    /// Whether these searches of this engine can be timed in slices. A short search has too few of them.
    pub fn can_be_sliced(&self, solo: &Solo) -> bool {
        self.go.clocks.is_none() && solo.only_computes() && solo.search_time >= SHORTEST_SLICED
    }

    pub fn describe(&self) -> String {
        let limits = match self.go.clocks {
            Some(clocks) => format!("a clock of {} ms", clocks.left.white.as_millis()),
            None => self.limits.to_string(),
        };
        let positions = counted(self.positions.len() as u64, "position");
        format!("searches of {positions} at {limits}{}", self.remark)
    }
}

/// An engine's nodes to a fixed depth, which timed searches cannot show.
///
/// The count has to repeat. So these searches have one thread, no time limit by which the engine
/// might choose what to prune, and a process in which no timed search has left anything behind.
pub async fn signature(launch: &Launch, positions: &[String]) -> Result<Option<u64>, SetupError> {
    let mut engine = Engine::start(&launch.facts().prober.neutral(launch), None).await?;
    let go = Go { depth: Some(SIGNATURE_DEPTH), ..Go::default() };
    let counting = async {
        let mut total = 0u64;
        for position in positions.iter().take(SIGNATURE_POSITIONS) {
            engine.new_game().await.ok()?;
            engine.search(position, &go, SIGNATURE_TIME).await.ok()?;
            let Info { depth: Some(SIGNATURE_DEPTH), nodes, .. } = engine.info() else {
                return None;
            };
            total = total.saturating_add(nodes?);
        }
        Some(total)
    };
    let total = counting.await;
    engine.abandon().await;
    Ok(total)
}

pub(super) fn positions(plan: &BenchPlan, usual_count: usize) -> Result<Vec<String>> {
    let wanted = plan.positions.unwrap_or(usual_count);
    ensure!(wanted <= MAX_POSITIONS, "`positions` is over the limit of {MAX_POSITIONS}");
    let (source, mut positions) = (Source::bench_positions(plan.book.as_deref())?, Vec::new());
    source.scan(|_, entry| {
        let game = LiveGame::new(&entry.opening()?, Variant::Standard)?;
        positions.push(game.command().to_owned());
        let is_full = positions.len() >= wanted;
        Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    ensure!(
        positions.len() >= plan.positions.unwrap_or(1),
        "{} has only {} positions; lower `positions`, or name a larger `book`",
        source.name(),
        positions.len()
    );
    Ok(positions)
}
