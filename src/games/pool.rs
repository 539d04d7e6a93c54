//! The game slots as the main thread sees them. They are opened as they are needed.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::time::{Interval, MissedTickBehavior};

use super::slot::{Job, Report, Slot, SlotContext};
use super::{GameQueue, JobError, Layout};
use crate::chess::GameRecord;
use crate::engine::Log;
use crate::experiment::GamesPlan;
use crate::machine::{CardReport, GpuWatch};
use crate::run_dir::{LogOpener, RunDir};
use crate::schedule::GameId;
use crate::text::slug;

/// How often the request to stop is looked for, and the display refreshed.
const TICK: Duration = Duration::from_millis(250);

/// This machine's game slots, as a queue that takes pairs and gives back games.
pub struct Pool<'a> {
    slots: Vec<Slot>,
    size: usize,
    layout: &'a Layout,
    gpus: Option<&'a GpuWatch>,
    context: Arc<SlotContext>,
    inbox: mpsc::UnboundedReceiver<Report>,
    ticks: Interval,
    winding_down: bool,
}

impl<'a> Pool<'a> {
    pub fn new(
        layout: &'a Layout,
        plan: &GamesPlan,
        run_dir: &RunDir,
        gpus: Option<&'a GpuWatch>,
    ) -> Self {
        let (reports, inbox) = mpsc::unbounded_channel();
        let log_opener = run_dir.log_opener().or(plan.logs_uci.then(|| log_files(run_dir.logs())));
        let context =
            SlotContext { logs: run_dir.logs(), log_opener, reports, room: layout.room(plan) };
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (slots, context, winding_down) =
            (Vec::new(), Arc::new(context), run_dir.is_asked_to_stop());
        Self { slots, size: plan.concurrency, layout, gpus, context, inbox, ticks, winding_down }
    }

    fn on_tick(&mut self, run_dir: &mut RunDir) -> Result<()> {
        self.winding_down |= run_dir.is_asked_to_stop();
        // The user should hear of a throttled card now, not at the end of a run of days.
        let cards = self.gpus.map(GpuWatch::reports).unwrap_or_default();
        cards.iter().flat_map(CardReport::warnings).try_for_each(|text| run_dir.warn(text))?;
        run_dir.tick()
    }
}

impl GameQueue for Pool<'_> {
    fn slots(&self) -> usize {
        self.size
    }

    fn free_slot(&self) -> Option<usize> {
        let free = self.slots.iter().position(|slot| slot.pairing_in_play().is_none());
        let index = free.unwrap_or(self.slots.len());
        (index < self.size && !self.winding_down).then_some(index)
    }

    fn is_idle(&self) -> bool {
        self.slots.iter().all(|slot| slot.pairing_in_play().is_none())
    }

    fn last_pairing(&self, slot: usize) -> Option<usize> {
        self.slots.get(slot)?.last_pairing()
    }

    fn assign(&mut self, slot: usize, job: Job) -> Result<()> {
        if slot == self.slots.len() {
            self.slots.push(Slot::open(slot, self.layout.cores(slot), Arc::clone(&self.context))?);
        }
        self.slots[slot].assign(job);
        Ok(())
    }

    fn abandon(&mut self, is_cancelled: impl Fn(usize) -> bool) {
        for slot in &mut self.slots {
            if slot.pairing_in_play().is_some_and(&is_cancelled) {
                slot.abandon_job();
            }
        }
    }

    async fn next_games(
        &mut self,
        run_dir: &mut RunDir,
    ) -> Result<Vec<(GameId, GameRecord)>, JobError> {
        loop {
            let report = tokio::select! {
                report = self.inbox.recv() => report.context("every game slot has gone")?,
                _ = self.ticks.tick() => {
                    self.on_tick(run_dir)?;
                    continue;
                }
            };
            match report {
                Report::Game { slot, id, game, ends_job } => {
                    if ends_job {
                        self.slots[slot].finish_job();
                    }
                    return Ok(vec![(id, *game)]);
                }
                Report::Abandoned { slot } => {
                    self.slots[slot].finish_job();
                    return Ok(Vec::new());
                }
                Report::NotReady { slot, error } => {
                    self.slots[slot].finish_job();
                    return Err(JobError::NotReady(error));
                }
                Report::Warning(text) => run_dir.warn(text)?,
                Report::Failed(error) => return Err(JobError::Failed(error)),
            }
        }
    }
}

impl Drop for Pool<'_> {
    /// All slots are told before any is waited for, so that their engines leave side by side.
    fn drop(&mut self) {
        let threads: Vec<_> = self.slots.drain(..).map(Slot::close).collect();
        for thread in threads {
            let _ = thread.join();
        }
    }
}

/// A file for each engine of each slot, with the milliseconds since that engine's start.
pub fn log_files(folder: PathBuf) -> LogOpener {
    Arc::new(move |slot, launch| {
        let name = format!("uci-slot{}-{}.log", slot + 1, slug(&launch.spec.name));
        let (file, started) =
            (File::options().create(true).append(true).open(folder.join(name))?, Instant::now());
        Ok(Some(Log::new(file, move |direction| {
            format!("{:.3} {direction} ", started.elapsed().as_secs_f64() * 1e3)
        })))
    })
}
