//! Playing a match or tournament: pairs are dealt to slots, and games come back as events.

mod game;
mod layout;
mod schedule;
mod slot;
mod tablebase;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::sync::{Semaphore, mpsc};

pub use layout::Layout;

use crate::book::Book;
use crate::folder::Folder;
use crate::journal::Event;
use crate::machine::{GpuWatch, Machine};
use crate::summary::Standings;
use schedule::Dealer;
use slot::{Job, Report, Slot, Workshop};

/// How often the request to stop is looked for, and the display refreshed.
const TICK: Duration = Duration::from_millis(250);

/// Returns when every pairing has ended, or when a request to stop has been met.
pub async fn run(
    folder: &mut Folder,
    layout: &Layout,
    book: &mut Book,
    gpus: Option<&GpuWatch>,
) -> Result<()> {
    if standings(folder)?.is_finished() {
        return Ok(());
    }
    let (reports, mut inbox) = mpsc::unbounded_channel();
    // Hundreds of engines loading at once would starve each other and the games under way.
    let starts = Semaphore::new(Machine::threads().max(2));
    let logs_uci = standings(folder)?.plan.logs_uci;
    let workshop = Arc::new(Workshop {
        rules: Arc::clone(&layout.rules),
        logs: folder.logs(),
        logs_uci,
        starts,
        reports,
    });
    let mut table = Table {
        slots: Vec::new(),
        dealer: Dealer::default(),
        layout,
        book,
        workshop,
        winding_down: false,
    };
    let mut ticks = tokio::time::interval(TICK);

    loop {
        table.deal(standings(folder)?)?;
        if table.slots.iter().all(|slot| slot.pairing_in_play().is_none()) {
            return Ok(());
        }
        let report = tokio::select! {
            report = inbox.recv() => report.context("every game slot has gone")?,
            _ = ticks.tick() => {
                table.winding_down |= folder.is_asked_to_stop();
                // A throttled card should be heard of now, not at the end of a run of days.
                let cards = gpus.map(GpuWatch::reports).unwrap_or_default();
                cards.iter().flat_map(|card| card.warnings()).try_for_each(|text| folder.warn(text))?;
                folder.tick()?;
                continue;
            }
        };
        match report {
            Report::Game { slot, id, game, ends_job } => {
                if ends_job {
                    // The slot gets its next pair before this game is written out.
                    table.slots[slot].finish_job();
                    table.deal(standings(folder)?)?;
                }
                if !standings(folder)?.pairings[id.pairing].is_decided {
                    folder.record(Event::Game { id, game })?;
                }
            }
            Report::Abandoned { slot } => table.slots[slot].finish_job(),
            Report::Warning(text) => folder.warn(text)?,
            Report::Failed(error) => return Err(error),
        }
        let standings = standings(folder)?;
        if standings.is_finished() {
            return Ok(());
        } else if standings.is_dominated_by_forfeits() {
            bail!(
                "{} of {} games were forfeited, so the result would measure faults and not strength. \
                 See logs/; for losses on time, lower `concurrency` or set `time_margin`. To play on \
                 regardless, use --max-forfeits 1",
                standings.forfeits(),
                standings.games()
            );
        }
        table.abandon_decided(standings);
    }
}

fn standings(folder: &Folder) -> Result<&Standings> {
    folder.fold().standings.as_ref().context("the experiment has no match")
}

/// The slots, which are opened as they are needed.
struct Table<'a> {
    slots: Vec<Slot>,
    dealer: Dealer,
    layout: &'a Layout,
    book: &'a mut Book,
    workshop: Arc<Workshop>,
    winding_down: bool,
}

impl Table<'_> {
    fn deal(&mut self, standings: &Standings) -> Result<()> {
        for index in (0..standings.plan.concurrency).filter(|_| !self.winding_down) {
            let slot = self.slots.get(index);
            if slot.is_some_and(|slot| slot.pairing_in_play().is_some()) {
                continue;
            }
            let Some(games) = self.dealer.deal(standings, slot.and_then(Slot::last_pairing)) else {
                break;
            };
            if slot.is_none() {
                self.slots.push(Slot::open(
                    index,
                    self.layout.cores(index),
                    Arc::clone(&self.workshop),
                )?);
            }
            let players = standings.plan.pairings[games[0].pairing]
                .map(|engine| self.layout.player(index, engine));
            self.slots[index].assign(Job {
                opening: self.book.opening(games[0].pair)?,
                games,
                players,
            });
        }
        Ok(())
    }

    fn abandon_decided(&mut self, standings: &Standings) {
        let is_moot = |slot: &&mut Slot| {
            slot.pairing_in_play().is_some_and(|p| standings.pairings[p].is_decided)
        };
        self.slots.iter_mut().filter(is_moot).for_each(Slot::abandon_job);
    }
}

impl Drop for Table<'_> {
    /// All slots are told before any is waited for, so that their engines leave side by side.
    fn drop(&mut self) {
        let threads: Vec<_> = self.slots.drain(..).map(Slot::close).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}
