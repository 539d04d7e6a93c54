//! The `uci` method: the engines stay loaded and search the same positions in every round.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::regime::{fresh_search, shared_timing, timing_of};
use super::sample::sample_of;
use crate::book::Source;
use crate::chess::{Limits, LiveGame, Variant};
use crate::engine::bench::{Totals, Work};
use crate::engine::{Engine, Launch, SetupError, ensure_limits_are_kept};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample};
use crate::machine::{Usage, UsageMeter};
use crate::text::counted;
use crate::uci::{Go, Info};

const MAX_POSITIONS: usize = 10_000;

/// Deep enough to tell two searches apart, and over in an instant.
const SIGNATURE_DEPTH: u32 = 6;
const SIGNATURE_POSITIONS: usize = 4;
/// An engine that needs longer for one of them is left without a signature.
const SIGNATURE_TIME: Duration = Duration::from_millis(500);

/// An engine that has not answered the briefest of searches by now does not know its limit.
const PATIENCE: Duration = Duration::from_secs(3);
/// An engine that needs a clock gets one of this many movetimes, and so searches for about one.
const MOVES_ON_CLOCK: u32 = 25;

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
        let mut loaded = Loaded { launch, engine, meter, uses_reported_nps };
        if !plan.limits.is_empty() && !loaded.launch.facts().obeys_limits {
            let kept = ensure_limits_are_kept(&mut loaded.engine, plan.limits).await;
            kept.map_err(|problem| loaded.launch.error(problem))?;
        } else if let Some(movetime) = self.go.movetime
            && !loaded.knows_movetime().await?
        {
            let clock = MOVES_ON_CLOCK * movetime;
            self.go = Go::on_clock(clock, clock / 100);
        }
        self.engines.push(loaded);
        Ok(())
    }

    pub async fn warm_up(plan: &BenchPlan, launches: &[Launch]) -> Result<(Self, BenchSetup)> {
        let timing = shared_timing(plan, launches);
        let (mut searches, limits) = Self::new(plan, timing.work)?;
        let have_signatures = launches.iter().all(|launch| launch.facts().has_signature);
        let (fixed_work, mut signatures) = (have_signatures && searches.is_to_depth(), Vec::new());
        for (index, launch) in launches.iter().enumerate() {
            if have_signatures && !fixed_work {
                signatures.push(signature(launch, &searches.positions).await?);
            }
            searches.load(plan, launch).await?;
            searches.measure(index).await?;
        }
        let limits = match searches.go.clocks {
            Some(clocks) => format!("a clock of {} ms", clocks.left.white.as_millis()),
            None => limits.to_string(),
        };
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
        self.go.movetime.is_none() && self.go.nodes.is_none() && self.go.clocks.is_none()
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
            // Some engines begin one more iteration before they notice the limit.
            if let Some((asked, reached)) = self.go.depth.zip(info.depth)
                && reached > asked.saturating_add(1)
                && !loaded.launch.facts().obeys_limits
            {
                let problem = format!(
                    "it ignores `go depth`: it reached depth {reached} for a limit of {asked}. Remove the bench's `depth`"
                );
                return Err(loaded.launch.error(problem));
            }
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

    /// Whether it answers `go movetime`. If not, it is started afresh.
    async fn knows_movetime(&mut self) -> Result<bool, SetupError> {
        let go = Go::for_time(Duration::from_millis(20));
        if self.launch.facts().obeys_limits
            || self.engine.search("position startpos", &go, PATIENCE).await.is_ok()
        {
            return Ok(true);
        }
        self.engine = Engine::start(&self.launch, None).await?;
        self.meter = UsageMeter::new(self.engine.id());
        Ok(false)
    }
}

/// An engine's nodes to a fixed depth, which timed searches cannot show.
///
/// The count has to repeat. So these searches have one thread, no time limit by which the engine
/// might choose what to prune, and a process in which no timed search has left anything behind.
async fn signature(launch: &Launch, positions: &[String]) -> Result<Option<u64>, SetupError> {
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
