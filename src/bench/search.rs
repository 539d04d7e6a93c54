//! The `uci` method: a loaded engine searches the same positions in every round.

use std::ops::{ControlFlow, Range};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::regime::{fresh_search, timing_of};
use super::sample::sample_of;
use super::solo::Solo;
use super::watch::Watch;
use crate::book::Source;
use crate::chess::{Limits, LiveGame, Variant};
use crate::engine::bench::{SearchTiming, Totals};
use crate::engine::{Engine, Launch, SetupError, ensure_limits_are_kept};
use crate::experiment::BenchPlan;
use crate::journal::Sample;
use crate::machine::{Usage, UsageMeter};
use crate::os;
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

/// An engine that still computes this long after its search does so all the time.
const COMING_TO_REST: Duration = Duration::from_millis(20);

/// The positions of one run, and the limit of each search.
pub struct Searches {
    /// As `position` commands.
    positions: Vec<String>,
    limits: Limits,
    go: Go,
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

    /// The searches for one engine, and that engine, ready for them.
    pub async fn of_one(plan: &BenchPlan, launch: &Launch) -> Result<(Self, Loaded), SetupError> {
        let mut searches =
            Self::new(plan, timing_of(plan, launch)).map_err(|why| launch.error(why))?;
        let mut loaded = Loaded::start(plan, launch).await?;
        searches.suit(plan, &mut loaded).await?;
        loaded.prepare_batches().await?;
        Ok((searches, loaded))
    }

    /// Fails if the engine ignores the user's limit. If it knows only a clock, the searches get one.
    pub async fn suit(&mut self, plan: &BenchPlan, loaded: &mut Loaded) -> Result<(), SetupError> {
        if !plan.limits.is_empty() && !loaded.launch.facts().obeys_limits {
            let kept = ensure_limits_are_kept(&mut loaded.engine, plan.limits).await;
            kept.map_err(|problem| loaded.launch.error(problem))?;
        } else if let Some(movetime) = self.go.movetime
            && !loaded.knows_movetime().await?
        {
            let clock = MOVES_ON_CLOCK * movetime;
            self.go = Go::on_clock(clock, clock / 100);
        }
        Ok(())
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

    pub fn describe(&self) -> String {
        let limits = match self.go.clocks {
            Some(clocks) => format!("a clock of {} ms", clocks.left.white.as_millis()),
            None => self.limits.to_string(),
        };
        let positions = counted(self.positions.len() as u64, "position");
        format!("searches of {positions} at {limits}{}", self.remark)
    }
}

/// An engine that is ready to search, and the run that it is in.
pub struct Loaded {
    launch: Launch,
    engine: Engine,
    meter: UsageMeter,
    timing: SearchTiming,
    has_searched: bool,
    pauses_between: bool,
    run: Run,
}

/// The searches of one run so far.
#[derive(Default)]
struct Run {
    cpu_before: Duration,
    nodes: u64,
    /// The nodes that count towards its speed. For some families these are not all of them.
    counted_nodes: f64,
    seconds: f64,
    searches: Vec<Range<Instant>>,
}

impl Loaded {
    pub async fn start(plan: &BenchPlan, launch: &Launch) -> Result<Self, SetupError> {
        let (timing, launch) = (timing_of(plan, launch), launch.for_timing());
        let engine = Engine::start(&launch, None).await?;
        let (meter, run) = (UsageMeter::new(engine.id()), Run::default());
        Ok(Self { launch, engine, meter, timing, has_searched: false, pauses_between: false, run })
    }

    pub fn id(&self) -> u32 {
        self.engine.id()
    }

    /// Gives a new process a first search, since a backend may prepare itself at its first batch of each size.
    pub async fn prepare_batches(&mut self) -> Result<(), SetupError> {
        if self.timing.batching.is_some() && !std::mem::replace(&mut self.has_searched, true) {
            let go = Go::for_time(self.timing.work.movetime.0);
            fresh_search(&mut self.engine, &self.launch, "position startpos", &go).await?;
        }
        Ok(())
    }

    pub fn pause_between_searches(&mut self) {
        self.engine.tree().pause();
        self.pauses_between = true;
    }

    /// A whole run.
    pub async fn run(&mut self, searches: &Searches) -> Result<Sample, SetupError> {
        self.begin_run();
        for position in &searches.positions {
            self.search(position, searches).await?;
        }
        self.end_run()
    }

    /// A whole run, in which it is watched.
    pub async fn solo(&mut self, searches: &Searches) -> Result<Solo, SetupError> {
        let started = Instant::now();
        let (sample, watch) = Watch::during(self.id(), self.run(searches)).await;
        let elapsed = started.elapsed();
        tokio::time::sleep(COMING_TO_REST).await;
        Ok(Solo {
            spins_when_idle: os::runnable_threads(self.id()) > 0,
            launch: self.launch.clone(),
            sample: sample?,
            activity: watch.activity(&self.run.searches),
            elapsed,
            cpu_time: self.meter.last().cpu_time - self.run.cpu_before,
        })
    }

    pub fn begin_run(&mut self) {
        self.run = Run { cpu_before: self.meter.look().cpu_time, ..Run::default() };
    }

    /// Adds the search of one position to the run.
    pub async fn search(&mut self, position: &str, searches: &Searches) -> Result<(), SetupError> {
        let Self { launch, engine, timing: SearchTiming { uses_reported_nps, .. }, run, .. } = self;
        engine.tree().resume();
        let (info, span) = fresh_search(engine, launch, position, &searches.go).await?;
        if self.pauses_between {
            engine.tree().pause();
        }
        self.has_searched = true;
        let has_speed = info.nps.is_some() || !*uses_reported_nps;
        // Leaving the position out would compare the engines on different sets.
        let (Some(searched), true) = (info.nodes, has_speed) else {
            let problem = format!(
                "it reported no speed for `{position}`; raise the bench's limit, or use other positions"
            );
            return Err(launch.error(problem));
        };
        // Some engines begin one more iteration before they notice the limit.
        if let Some((asked, reached)) = searches.go.depth.zip(info.depth)
            && reached > asked.saturating_add(1)
            && !launch.facts().obeys_limits
        {
            let problem = format!(
                "it ignores `go depth`: it reached depth {reached} for a limit of {asked}. Remove the bench's `depth`"
            );
            return Err(launch.error(problem));
        }
        // The last line's nodes are those of the whole search only at a fixed depth. Otherwise
        // they must be paired with the time on that same line.
        let elapsed = span.end - span.start;
        let time = if searches.is_to_depth() { elapsed } else { info.time.unwrap_or(elapsed) };
        run.counted_nodes += match info.nps {
            Some(nps) if *uses_reported_nps => nps as f64 * time.as_secs_f64(),
            _ => searched as f64,
        };
        run.nodes = run.nodes.saturating_add(searched);
        run.seconds += time.as_secs_f64();
        run.searches.push(span);
        Ok(())
    }

    pub fn end_run(&mut self) -> Result<Sample, SetupError> {
        let Run { cpu_before, nodes, counted_nodes, seconds, .. } = self.run;
        if counted_nodes == 0.0 || seconds == 0.0 {
            let problem = "its `info` lines give no speed; if it prints nodes at all, raise the bench's limit";
            return Err(self.launch.error(problem));
        }
        self.launch.ensure_files_unchanged()?;
        let after = self.meter.look();
        let totals = Totals {
            nps: counted_nodes / seconds,
            nodes,
            time_ms: seconds * 1000.0,
            batch_size: None,
        };
        let usage = Usage { cpu_time: after.cpu_time - cpu_before, ..after };
        sample_of((totals, usage), &self.launch)
    }

    pub async fn quit(mut self) {
        self.engine.tree().resume();
        self.engine.quit().await;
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
