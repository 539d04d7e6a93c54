//! Drawing lines from a file of any length, in one pass and in bounded memory.

use std::collections::BinaryHeap;

use super::Size;
use crate::seed::{Purpose, SeededRng};

/// A line of the file, as yet unchecked.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    lot: usize,
    pub line: u64,
    pub text: Box<[u8]>,
}

/// Each line draws a lot, and the lowest lots win. So with one seed, a larger sample holds a smaller.
pub struct Sample {
    size: Size,
    rng: SeededRng,
    entries: u64,
    kept: BinaryHeap<Entry>,
}

impl Sample {
    pub fn new(size: Size, seed: u64) -> Self {
        let rng = SeededRng::new(seed, Purpose::SuiteSample);
        Self { size, rng, entries: 0, kept: BinaryHeap::new() }
    }

    pub fn offer(&mut self, line: u64, text: &[u8]) {
        self.entries += 1;
        let lot = self.rng.below(u32::MAX as usize);
        // The extra lines stand in for those that turn out to be damaged.
        let room = self.size.whole_up_to.max(self.size.drawn + self.size.drawn / 4 + 1000);
        if self.kept.len() == room {
            if self.kept.peek().is_some_and(|highest| highest.lot <= lot) {
                return;
            }
            self.kept.pop();
        }
        self.kept.push(Entry { lot, line, text: text.into() });
    }

    pub fn entries(&self) -> u64 {
        self.entries
    }

    pub fn is_partial(&self) -> bool {
        self.entries > self.size.whole_up_to as u64
    }

    /// In the order of their lots or, if the file is taken whole, in its own order.
    pub fn into_entries(self) -> Vec<Entry> {
        let is_partial = self.is_partial();
        let mut entries = self.kept.into_sorted_vec();
        if !is_partial {
            entries.sort_by_key(|entry| entry.line);
        }
        entries
    }
}
