//! The workers that the coordinator has lately heard from.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::wire::Presence;
use crate::journal::WorkerInfo;
use crate::state::Workers;

/// A worker that has been silent for this long no longer counts toward the work in flight.
const SILENCE: Duration = Duration::from_secs(5);
const MAX_WORKERS: usize = 10_000;
const MAX_SLOTS_EACH: usize = 1024;

#[derive(Default)]
pub struct Roster {
    workers: HashMap<u64, (Instant, Presence)>,
    slots: usize,
    /// The worker that first answered under each name.
    owners: HashMap<String, u64>,
}

impl Roster {
    /// Takes in a worker's [`Presence`]. Returns its name if it is new.
    pub fn note_presence(&mut self, payload: &[u8]) -> Option<String> {
        let mut presence: Presence = serde_json::from_slice(payload).ok()?;
        if self.workers.len() >= MAX_WORKERS && !self.workers.contains_key(&presence.id) {
            return None;
        }
        presence.slots = presence.slots.min(MAX_SLOTS_EACH);
        self.slots += presence.slots;
        let name = crate::text::excerpt(&presence.name);
        let earlier = self.workers.insert(presence.id, (Instant::now(), presence));
        self.slots -= earlier.as_ref().map_or(0, |(_, earlier)| earlier.slots);
        earlier.is_none().then_some(name)
    }

    /// Two machines under one name would have their speeds pooled, so the second gets a suffix.
    pub fn name_uniquely(
        &mut self,
        id: u64,
        mut info: WorkerInfo,
        recorded: &Workers,
    ) -> WorkerInfo {
        let is_taken = recorded.get(&info.name).is_some_and(|known| *known != info);
        if is_taken || *self.owners.entry(info.name.clone()).or_insert(id) != id {
            info.name += &format!("-{:06x}", id >> 40);
        }
        info
    }

    pub fn forget_silent(&mut self) {
        self.workers.retain(|_, (heard, _)| heard.elapsed() < SILENCE);
        self.slots = self.present().map(|worker| worker.slots).sum();
    }

    pub fn present(&self) -> impl Iterator<Item = &Presence> {
        self.workers.values().map(|(_, presence)| presence)
    }

    /// Those present that have not declined the run.
    pub fn willing(&self) -> impl Iterator<Item = &Presence> {
        self.present().filter(|worker| worker.slots > 0)
    }

    pub fn slots(&self) -> usize {
        self.slots
    }
}
