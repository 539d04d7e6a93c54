//! The `uci` method: the engines stay loaded and search the same positions in every round.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::regime::{fresh_search, shared_timing, timing_of};
use super::sample::sample_of;
use crate::book::Source;
use crate::chess::{Limits, LiveGame, Variant};
use crate::engine::bench::{Totals, Work};
use crate::engine::{Engine, Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample};
use crate::machine::{Usage, UsageMeter};
use crate::text::counted;
use crate::uci::{Go, Info};

const MAX_POSITIONS: usize = 10_000;

/// Deep enough to tell two searches apart, and over in an instant.
const SIGNATURE: Go = Go {
    depth: Some(6),
    movetime: Some(Duration::from_millis(500)),
    nodes: None,
    clocks: None,
    ponder: false,
};
const SIGNATURE_POSITIONS: usize = 4;

/// Loaded engines, with the positions and the limit of each search that times them.
pub struct Searches {
    engines: Vec<Loaded>,
    /// As `position` commands.
    positions: Vec<String>,
    go: Go,
}

struct Loaded {
    launch: Launch,
    engine: Engine,
    meter: UsageMeter,
    uses_reported_nps: bool,
}

impl Searches {
    /// No engine is loaded yet. Also returns the limits of each search.
    fn new(plan: &BenchPlan, work: Work) -> Result<(Self, Limits)> {
        let usual = Limits { movetime: Some(work.movetime.0), ..Limits::default() };
        let limits = if plan.limits.is_empty() { usual } else { plan.limits };
        let Limits { movetime, nodes, depth, .. } = limits;
        let go = Go { movetime, nodes, depth, ..Go::default() };
        Ok((Self { engines: Vec::new(), positions: positions(plan, work.positions)?, go }, limits))
    }

    async fn load(&mut self, plan: &BenchPlan, launch: &Launch) -> Result<(), SetupError> {
        let uses_reported_nps = timing_of(plan, launch).uses_reported_nps;
        let launch = launch.for_timing();
        let engine = Engine::start(&launch, None).await?;
        let meter = UsageMeter::new(engine.id());
        self.engines.push(Loaded { launch, engine, meter, uses_reported_nps });
        Ok(())
    }

    pub async fn warm_up(plan: &BenchPlan, launches: &[Launch]) -> Result<(Self, BenchSetup)> {
        let timing = shared_timing(plan, launches);
        let (mut searches, limits) = Self::new(plan, timing.work)?;
        let have_signatures = launches.iter().all(|launch| launch.facts().has_signature);
        let (fixed_work, mut signatures) = (have_signatures && searches.is_to_depth(), Vec::new());
        for (index, launch) in launches.iter().enumerate() {
            searches.load(plan, launch).await?;
            searches.measure(index).await?;
            if have_signatures && !fixed_work {
                signatures.push(searches.engines[index].signature(&searches.positions).await?);
            }
        }
        let positions = counted(searches.positions.len() as u64, "position");
        let work = format!("searches of {positions} at {limits}{}", timing.remark);
        Ok((searches, BenchSetup { fixed_work, signatures, ..BenchSetup::new(Method::Uci, work) }))
    }

    /// Loads an engine for one run.
    pub async fn once(plan: &BenchPlan, launch: &Launch) -> Result<Sample, SetupError> {
        let timing = timing_of(plan, launch);
        let (mut searches, _) = Self::new(plan, timing.work).map_err(|why| launch.error(why))?;
        searches.load(plan, launch).await?;
        if timing.batching.is_some() {
            // A backend may prepare itself at its first batch of each size.
            let go = Go::for_time(timing.work.movetime.0);
            searches.engines[0].search("position startpos", &go).await?;
        }
        let sample = searches.measure(0).await;
        searches.close().await;
        sample
    }

    fn is_to_depth(&self) -> bool {
        self.go.movetime.is_none() && self.go.nodes.is_none()
    }

    pub fn process_id(&self, index: usize) -> u32 {
        self.engines[index].engine.id()
    }

    pub async fn measure(&mut self, index: usize) -> Result<Sample, SetupError> {
        let to_depth = self.is_to_depth();
        let loaded = &mut self.engines[index];
        let cpu_before = loaded.meter.look().cpu_time;
        let (mut nodes, mut seconds, mut done) = (0u64, 0.0, 0.0);
        for position in &self.positions {
            let (info, elapsed) = loaded.search(position, &self.go).await?;
            let has_speed = info.nps.is_some() || !loaded.uses_reported_nps;
            // Leaving the position out would compare the engines on different sets.
            let (Some(searched), true) = (info.nodes, has_speed) else {
                let problem = format!(
                    "it reported no speed for `{position}`; raise the bench's limit, or use other positions"
                );
                return Err(loaded.launch.error(problem));
            };
            // The last line's nodes are those of the whole search only at a fixed depth. Otherwise
            // they must be paired with the time on that same line.
            let time = if to_depth { elapsed } else { info.time.unwrap_or(elapsed) }.as_secs_f64();
            done += match info.nps {
                Some(nps) if loaded.uses_reported_nps => nps as f64 * time,
                _ => searched as f64,
            };
            nodes = nodes.saturating_add(searched);
            seconds += time;
        }
        if done == 0.0 || seconds == 0.0 {
            let problem = "its `info` lines give no speed; if it prints nodes at all, raise the bench's limit";
            return Err(loaded.launch.error(problem));
        }
        loaded.launch.ensure_files_unchanged()?;
        let after = loaded.meter.look();
        let totals =
            Totals { nps: done / seconds, nodes, time_ms: seconds * 1000.0, batch_size: None };
        let usage = Usage { cpu_time: after.cpu_time - cpu_before, ..after };
        sample_of((totals, usage), &loaded.launch)
    }

    pub async fn close(self) {
        for loaded in self.engines {
            loaded.engine.quit().await;
        }
    }
}

impl Loaded {
    async fn search(&mut self, position: &str, go: &Go) -> Result<(Info, Duration), SetupError> {
        fresh_search(&mut self.engine, &self.launch, position, go).await
    }

    /// Its nodes to a fixed depth, which timed searches cannot show.
    async fn signature(&mut self, positions: &[String]) -> Result<Option<u64>, SetupError> {
        let mut total = Some(0u64);
        for position in positions.iter().take(SIGNATURE_POSITIONS) {
            let (info, _) = self.search(position, &SIGNATURE).await?;
            let nodes = if info.depth == SIGNATURE.depth { info.nodes } else { None };
            total = total.zip(nodes).map(|(a, b)| a.saturating_add(b));
        }
        Ok(total)
    }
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
