//! An engine that is loaded for the `uci` method, and the timing of its searches.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::cycle::Sliced;
use super::regime::{failure, fresh_search, timing_of};
use super::sample::{Failed, sample_of};
use super::search::Searches;
use super::solo::Solo;
use super::watch::Watch;
use crate::engine::bench::{SearchTiming, Totals};
use crate::engine::{Engine, Fault, Launch, SetupError, ensure_limits_are_kept};
use crate::experiment::BenchPlan;
use crate::journal::Sample;
use crate::machine::{Usage, UsageMeter};
use crate::os;
use crate::uci::{Go, Info};

/// An engine that needs a clock gets one of this many movetimes, and so searches for about one.
const MOVES_ON_CLOCK: u32 = 25;

/// An engine that still computes this long after its search does so all the time.
const COMING_TO_REST: Duration = Duration::from_millis(20);

/// An engine that has not answered the briefest of searches by now does not know its limit.
const PATIENCE: Duration = Duration::from_secs(3);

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

/// A search that is paused except in its slices. At its end it is added to the engine's run.
pub struct SlicedSearch<'a> {
    loaded: &'a mut Loaded,
    engine: usize,
    position: &'a str,
    searches: &'a Searches,
    go: Go,
    started: Instant,
    allowance: Duration,
    cpu_before: Duration,
    is_over: bool,
}

impl Sliced for SlicedSearch<'_> {
    fn is_over(&self) -> bool {
        self.is_over
    }

    fn needs_even_pace(&self) -> bool {
        true
    }

    fn resume(&mut self) {
        if !self.is_over {
            self.loaded.engine.tree().resume();
        }
    }

    fn pause(&mut self) {
        self.loaded.engine.tree().pause();
    }

    async fn take_turn(&mut self, end: Instant) -> Result<(), Failed> {
        if self.is_over {
            return Ok(());
        }
        let (loaded, started, failed) = (&mut *self.loaded, self.started, Failed::of(self.engine));
        let reply = match loaded.engine.reply(started, end - started).await {
            Err(Fault::Timeout) if started.elapsed() < self.allowance => return Ok(()),
            reply => reply.map_err(failure(&loaded.launch, &self.go)).map_err(failed)?,
        };
        loaded.engine.tree().pause();
        self.is_over = true;
        let span = started..reply.arrived.max(started);
        let cpu_time = loaded.meter.look().cpu_time - self.cpu_before;
        let (info, running) =
            (loaded.engine.info(), cpu_time.div_duration_f64(span.end - span.start));
        let counted = loaded.count(self.position, self.searches, info, span, running);
        counted.map_err(Failed::of(self.engine))
    }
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
            search_time: Duration::from_secs_f64(
                self.run.seconds / searches.positions.len() as f64,
            ),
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
        self.engine.tree().resume();
        let (info, span) =
            fresh_search(&mut self.engine, &self.launch, position, &searches.go).await?;
        if self.pauses_between {
            self.engine.tree().pause();
        }
        self.count(position, searches, info, span, 1.0)
    }

    /// Begins a search that is to run for one slice in every `engines`, and pauses it. A limit of
    /// time is that many times as long, so that it gets as far as it would alone.
    pub async fn begin_in_slices<'a>(
        &'a mut self,
        engine: usize,
        position: &'a str,
        searches: &'a Searches,
        engines: u32,
    ) -> Result<SlicedSearch<'a>, SetupError> {
        let go = Go { movetime: searches.go.movetime.map(|time| time * engines), ..searches.go };
        let (allowance, failed) =
            (self.launch.allowance(searches.go.movetime) * engines, failure(&self.launch, &go));
        self.engine.tree().resume();
        let cpu_before = self.meter.look().cpu_time;
        let started = self.engine.go(position, &go, allowance).await.map_err(failed)?;
        self.engine.tree().pause();
        Ok(SlicedSearch {
            loaded: self,
            engine,
            position,
            searches,
            go,
            started,
            allowance,
            cpu_before,
            is_over: false,
        })
    }

    /// Gets ready for a search in slices, so that no hash table, tree or cache helps it.
    pub async fn new_game(&mut self, searches: &Searches) -> Result<(), SetupError> {
        self.engine.tree().resume();
        self.engine.new_game().await.map_err(failure(&self.launch, &searches.go))?;
        self.engine.tree().pause();
        Ok(())
    }

    /// Adds a search to the run. The engine had a core for the share `running` of its `span`.
    fn count(
        &mut self,
        position: &str,
        searches: &Searches,
        info: Info,
        span: Range<Instant>,
        running: f64,
    ) -> Result<(), SetupError> {
        let Self { launch, timing: SearchTiming { uses_reported_nps, .. }, run, .. } = self;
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
        run.seconds += running * time.as_secs_f64();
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

impl Searches {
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
}
