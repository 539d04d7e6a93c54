//! An engine's run alone, which shows how it can take turns with others.

use std::time::{Duration, Instant};

use super::sample::sample_of;
use super::watch::{Activity, Watch};
use crate::engine::Launch;
use crate::engine::bench::{BenchCommand, BenchError, Ended, Totals};
use crate::journal::Sample;
use crate::machine::Machine;
use crate::os;

/// A shorter search is no longer than a few turns itself, and too short to tell what the engine does.
const SHORTEST_SEARCH: Duration = Duration::from_millis(150);

/// CPU time leaves waiting out, so it may time only an engine that waits for less than this share.
const WAITING_ON_CPU_TIME: f64 = 0.002;
/// The clock counts waiting. So one that waits for this share may still be held to one core.
const WAITING_ON_ONE_CORE: f64 = 0.1;

/// Why an engine cannot be timed in slices. The text follows its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("has too short a bench")]
    Brief,
    #[error("takes over half of the free memory")]
    Memory,
    #[error("cannot be watched and paused on this system")]
    System,
    #[error("uses a GPU")]
    Gpu,
    #[error("leaves work to another process")]
    OtherProcess,
    #[error("searches with several threads")]
    Threads,
    #[error("sleeps or waits while it searches")]
    Waits,
    #[error("searches for a set time")]
    Timed,
}

impl Obstacle {
    /// Whether turns by position, which are timed by the clock, may do in place of slices.
    pub fn allows_positions(self) -> bool {
        !matches!(self, Self::Brief | Self::Memory)
    }
}

/// One run of an engine with no other beside it, and what was seen of it meanwhile.
#[derive(Clone, Debug)]
pub struct Solo {
    pub launch: Launch,
    pub sample: Sample,
    /// `None` if it could not be watched.
    pub(super) activity: Option<Activity>,
    /// How long the run took by our own clock.
    pub(super) elapsed: Duration,
    /// All the CPU time of the run.
    pub(super) cpu_time: Duration,
    /// The mean time of its searches, under the `uci` method.
    pub(super) search_time: Duration,
    /// It keeps a core busy while it waits for a command, and so would slow the others in their turns.
    pub(super) spins_when_idle: bool,
}

impl Solo {
    /// Runs the engine's own bench.
    pub async fn of_bench(command: &BenchCommand, launch: &Launch) -> Result<Self, BenchError> {
        let (started, mut bench) = (Instant::now(), command.start(launch).await?);
        let (ended, watch) = Watch::during(bench.tree().id(), bench.finish(launch, |_| ())).await;
        let ended = ended?;
        let totals = ended.totals(launch)?;
        Ok(Self {
            launch: launch.clone(),
            sample: sample_of((totals, ended.usage), launch)?,
            activity: watch.activity(&[search_of(&ended, totals, started)]),
            elapsed: started.elapsed(),
            cpu_time: ended.usage.cpu_time,
            search_time: Duration::ZERO,
            spins_when_idle: false,
        })
    }

    /// Whether it searched for long enough to be judged, by its own account and by our clock.
    pub fn is_long_enough(&self) -> bool {
        let claimed = self.sample.time_ms / 1000.0;
        (SHORTEST_SEARCH.as_secs_f64()..1.05 * self.elapsed.as_secs_f64()).contains(&claimed)
    }

    /// What keeps this run of `command` from being timed in slices.
    pub fn obstacle(&self, command: &BenchCommand) -> Option<Obstacle> {
        if !self.is_long_enough() {
            return Some(Obstacle::Brief);
        }
        if Machine::free_memory_bytes().is_some_and(|free| self.memory_bytes() > free / 2) {
            return Some(Obstacle::Memory);
        }
        self.beside_one_thread(WAITING_ON_CPU_TIME).or(command.is_timed.then_some(Obstacle::Timed))
    }

    /// What shows for certain that slices would give a wrong speed. Other obstacles may be chance.
    pub(super) fn certain_obstacle(&self) -> Option<Obstacle> {
        self.beside_one_thread(f64::INFINITY).filter(|&obstacle| obstacle != Obstacle::Brief)
    }

    /// Whether CPU time is all of its time.
    pub(super) fn only_computes(&self) -> bool {
        self.is_long_enough() && self.beside_one_thread(WAITING_ON_CPU_TIME).is_none()
    }

    /// Whether it is as fast on one core as on the whole machine, and needs nothing but that core.
    pub(super) fn needs_one_core(&self) -> bool {
        self.is_long_enough() && self.beside_one_thread(WAITING_ON_ONE_CORE).is_none()
    }

    /// The CPU time of the run outside its search.
    pub(super) fn start_up(&self) -> Duration {
        self.cpu_time.saturating_sub(self.activity.map_or(self.cpu_time, |it| it.cpu_time))
    }

    pub(super) fn may_use_gpu(&self) -> bool {
        self.activity.is_none_or(|activity| activity.uses_gpu || activity.has_children)
    }

    /// Behind a script only the shell's memory is seen, so the size of the hash table counts too.
    pub(super) fn memory_bytes(&self) -> u64 {
        let hash = self.launch.number::<u64>("Hash").unwrap_or(0).saturating_mul(1 << 20);
        self.sample.peak_memory_bytes.unwrap_or(0).max(hash)
    }

    /// What it does other than compute on one thread, if it may wait for this share of the time.
    fn beside_one_thread(&self, most_waiting: f64) -> Option<Obstacle> {
        let Some(activity) = self.activity else {
            return Some(if os::TELLS_ACTIVITY { Obstacle::Brief } else { Obstacle::System });
        };
        let checks = [
            (activity.uses_gpu, Obstacle::Gpu),
            (activity.has_children, Obstacle::OtherProcess),
            (activity.has_several_threads, Obstacle::Threads),
            (activity.waiting > most_waiting, Obstacle::Waits),
        ];
        checks.into_iter().find_map(|(holds, obstacle)| holds.then_some(obstacle))
    }
}

/// When a bench that was `started` searched, and did not load. It prints its totals as its search
/// ends, and they say how long that took.
pub(super) fn search_of(
    ended: &Ended,
    totals: Totals,
    started: Instant,
) -> std::ops::Range<Instant> {
    let end = ended.output.last_printed.unwrap_or(started).max(started);
    let length = Duration::try_from_secs_f64(totals.nodes as f64 / totals.nps);
    end - length.unwrap_or(Duration::MAX).min(end - started)..end
}
