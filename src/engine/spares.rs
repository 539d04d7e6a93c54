//! Engines that are kept loaded between their turns, for as long as memory allows.

use std::collections::HashMap;

use super::{Engine, Launch};
use crate::machine::{Machine, Memory, least_free_card_share};
use crate::os;

/// Each holds five file descriptors, so their number has a limit of its own.
const MOST_ON_A_MACHINE: usize = 128;
const DESCRIPTORS_EACH: u64 = 5;
/// An engine stays on a card only while this share of the card's memory is free.
const FREE_CARD_SHARE: f64 = 0.4;

/// What one slot may spend on its spare engines. The default is nothing.
#[derive(Clone, Copy, Default)]
pub struct Room {
    engines: usize,
    bytes: u64,
    /// This much of the machine's memory is left for the engines that search.
    free_bytes: u64,
    /// A card that is too full may be slow without failing, which would spoil timed searches.
    is_timed: bool,
}

impl Room {
    /// One slot's part of half the free memory. The slots need `descriptors` without their spares.
    pub fn of_one(slots: usize, descriptors: u64, is_timed: bool) -> Self {
        let descriptors = descriptors + DESCRIPTORS_EACH * MOST_ON_A_MACHINE as u64;
        let (Some(free), Ok(())) =
            (Machine::free_memory_bytes(), os::reserve_descriptors(descriptors))
        else {
            return Self::default();
        };
        let (engines, bytes) = (MOST_ON_A_MACHINE / slots, free / 2 / slots as u64);
        Self { engines, bytes, free_bytes: free / 2, is_timed }
    }
}

/// The idle engines of one slot.
pub struct Spares {
    room: Room,
    /// By name, each with the bytes that it holds.
    kept: HashMap<String, (Engine, u64)>,
}

impl Spares {
    pub fn new(room: Room) -> Self {
        Self { room, kept: HashMap::new() }
    }

    /// Keeps the engine if there is room, and ends it otherwise. Engines take their turns in a
    /// cycle, so dropping an older one to make room would only reload them all.
    pub async fn keep(&mut self, mut engine: Engine, launch: &Launch) {
        // A new game ends any pondering, and frees its tree.
        if self.kept.len() < self.room.engines && engine.new_game().await.is_ok() {
            let bytes = Memory::of(engine.id()).map_or(0, |memory| memory.resident_bytes);
            if self.has_memory_for(bytes, launch) {
                self.kept.insert(launch.spec.name.clone(), (engine, bytes));
                return;
            }
        }
        engine.quit().await;
    }

    fn has_memory_for(&self, bytes: u64, launch: &Launch) -> bool {
        let held: u64 = self.kept.values().map(|(_, bytes)| bytes).sum();
        let is_on_card = launch.value("Backend").is_some_and(launch.facts().is_gpu_backend);
        let card_has_room = || match least_free_card_share() {
            Some(share) => share >= FREE_CARD_SHARE,
            None => !self.room.is_timed,
        };
        held + bytes <= self.room.bytes
            && Machine::free_memory_bytes() >= Some(self.room.free_bytes)
            && (!is_on_card || card_has_room())
    }

    pub fn take(&mut self, launch: &Launch) -> Option<Engine> {
        Some(self.kept.remove(&launch.spec.name)?.0)
    }

    /// Ends them all and keeps no more, as when another engine could not be loaded beside them.
    pub async fn close(&mut self) {
        self.room = Room::default();
        let engines = self.kept.drain().map(|(_, (engine, _))| engine.quit());
        futures_util::future::join_all(engines).await;
    }
}
