//! The game slots as the main thread sees them. They are opened as they are needed.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::time::{Interval, MissedTickBehavior};

use super::slot::{Job, Report, Slot, Workshop};
use super::{Layout, Venue};
use crate::chess::GameRecord;
use crate::engine::Log;
use crate::experiment::GameId;
use crate::experiment::MatchPlan;
use crate::folder::{Folder, Tap};
use crate::machine::{CardReport, GpuWatch};
use crate::text::slug;

/// How often the request to stop is looked for, and the display refreshed.
const TICK: Duration = Duration::from_millis(250);

pub struct Pool<'a> {
    slots: Vec<Slot>,
    size: usize,
    layout: &'a Layout,
    gpus: Option<&'a GpuWatch>,
    workshop: Arc<Workshop>,
    inbox: mpsc::UnboundedReceiver<Report>,
    ticks: Interval,
    winding_down: bool,
}

impl<'a> Pool<'a> {
    pub fn new(
        layout: &'a Layout,
        plan: &MatchPlan,
        folder: &Folder,
        gpus: Option<&'a GpuWatch>,
    ) -> Self {
        let (reports, inbox) = mpsc::unbounded_channel();
        let tap = folder.tap().or(plan.logs_uci.then(|| log_files(folder.logs())));
        let workshop = Workshop::new(folder.logs(), tap, reports);
        let mut ticks = tokio::time::interval(TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (slots, workshop, winding_down) =
            (Vec::new(), Arc::new(workshop), folder.is_asked_to_stop());
        Self { slots, size: plan.concurrency, layout, gpus, workshop, inbox, ticks, winding_down }
    }

    fn keep_house(&mut self, folder: &mut Folder) -> Result<()> {
        self.winding_down |= folder.is_asked_to_stop();
        // A throttled card should be heard of now, not at the end of a run of days.
        let cards = self.gpus.map(GpuWatch::reports).unwrap_or_default();
        cards.iter().flat_map(CardReport::warnings).try_for_each(|text| folder.warn(text))?;
        folder.tick()
    }
}

impl Venue for Pool<'_> {
    fn slots(&self) -> usize {
        self.size
    }

    fn free_slot(&self) -> Option<usize> {
        let free = self.slots.iter().position(|slot| slot.pairing_in_play().is_none());
        Some(free.unwrap_or(self.slots.len()))
            .filter(|&index| index < self.size && !self.winding_down)
    }

    fn is_idle(&self) -> bool {
        self.slots.iter().all(|slot| slot.pairing_in_play().is_none())
    }

    fn last_pairing(&self, slot: usize) -> Option<usize> {
        self.slots.get(slot)?.last_pairing()
    }

    fn assign(&mut self, slot: usize, job: Job) -> Result<()> {
        if slot == self.slots.len() {
            self.slots.push(Slot::open(slot, self.layout.cores(slot), Arc::clone(&self.workshop))?);
        }
        self.slots[slot].assign(job);
        Ok(())
    }

    fn abandon(&mut self, is_moot: impl Fn(usize) -> bool) {
        let moot =
            self.slots.iter_mut().filter(|slot| slot.pairing_in_play().is_some_and(&is_moot));
        moot.for_each(Slot::abandon_job);
    }

    async fn next_games(&mut self, folder: &mut Folder) -> Result<Vec<(GameId, GameRecord)>> {
        loop {
            let report = tokio::select! {
                report = self.inbox.recv() => report.context("every game slot has gone")?,
                _ = self.ticks.tick() => {
                    self.keep_house(folder)?;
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
                Report::Unready { slot, error } => {
                    self.slots[slot].finish_job();
                    return Err(error.into());
                }
                Report::Warning(text) => folder.warn(text)?,
                Report::Failed(error) => return Err(error),
            }
        }
    }
}

impl Drop for Pool<'_> {
    /// All slots are told before any is waited for, so that their engines leave side by side.
    fn drop(&mut self) {
        let threads: Vec<_> = self.slots.drain(..).map(Slot::close).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// A file for each engine of each slot, with the milliseconds since that engine's start.
pub fn log_files(folder: PathBuf) -> Tap {
    Arc::new(move |slot, launch| {
        let name = format!("uci-slot{}-{}.log", slot + 1, slug(&launch.spec.name));
        let (file, started) =
            (File::options().create(true).append(true).open(folder.join(name))?, Instant::now());
        Ok(Some(Log::new(file, move |direction| {
            format!("{:.3} {direction} ", started.elapsed().as_secs_f64() * 1e3)
        })))
    })
}
