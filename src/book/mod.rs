//! Opening books, and the order in which a match takes their entries.
//!
//! A book is streamed, never held: one pass counts it, and another fetches the few thousand
//! entries that are due next. Memory is then the same for any book and any length of match.

mod eco;
mod embedded;
pub mod epd;
pub mod generate;
mod judge;
pub mod polyglot;
mod source;

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use eco::Eco;
pub use embedded::Embedded;
use serde::{Deserialize, Serialize};
pub use source::{Format, Source};

use crate::chess::{Opening, Variant};
use crate::seed::{Purpose, SeededRng};
use crate::text::counted;

/// Entries fetched by one pass over the file.
const WINDOW: usize = 8192;

/// Up to this many entries, all are checked before the first game. In a larger book, each window
/// is checked before its first game.
const CHECKED_WHOLE: usize = 500_000;

/// The order in which a match takes a book's entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    #[default]
    Random,
    Sequential,
}

/// The `book` table of a match: which file, and which part of it in what order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { file = \"book.epd\" }")]
pub struct BookSpec {
    pub file: Option<PathBuf>,
    /// An embedded book. With neither this nor a file, it is the default one.
    pub name: Option<Embedded>,
    pub format: Option<Format>,
    #[serde(default)]
    pub order: Order,
    /// Longer lines are cut here.
    pub plies: Option<usize>,
    /// The first entry to play, counted from 1 in the chosen order.
    pub start: Option<std::num::NonZeroUsize>,
    /// Only this many entries are played, and then they repeat.
    pub count: Option<std::num::NonZeroU64>,
    /// With `false`, an EPD line's move counters come from `hmvc` and `fmvn` alone.
    pub fen_counters: Option<bool>,
}

impl BookSpec {
    /// Takes the book that a command line names: a file, or else an embedded book.
    pub fn choose(&mut self, word: &Path) -> Result<()> {
        let name = if word.is_file() { None } else { word.to_str() };
        let embedded = name.and_then(|name| clap::ValueEnum::from_str(name, true).ok());
        let file = if embedded.is_some() { None } else { Some(std::path::absolute(word)?) };
        (self.file, self.name, self.format) = (file, embedded, None);
        Ok(())
    }
}

/// What a run records of its book.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BookInfo {
    pub name: String,
    pub openings: usize,
    pub sha256: String,
}

/// An open book, which gives the opening of any pair by its number.
pub struct Book {
    source: Source,
    info: BookInfo,
    /// `None` keeps the file's order.
    shuffle_seed: Option<u64>,
    skipped: usize,
    starts_past_end: bool,
    count: u64,
    windows: BTreeMap<usize, Vec<Opening>>,
}

impl Book {
    pub fn open(spec: &BookSpec, variant: Variant, seed: u64) -> Result<Self> {
        let source = Source::new(spec, variant)?;
        let (openings, sha256) = std::thread::scope(|scope| {
            let hashing = scope.spawn(|| source.sha256());
            (source.scan(|_, _| Ok(ControlFlow::Continue(()))), hashing.join())
        });
        let Ok(sha256) = sha256 else { bail!("cannot hash the book {}", source.name()) };
        let info = BookInfo { name: source.name(), openings: openings?, sha256: sha256? };
        ensure!(info.openings > 0, "the book {} holds no openings; choose another", info.name);
        let skipped = spec.start.map_or(0, |start| (start.get() - 1) % info.openings);

        let shuffle_seed = (spec.order == Order::Random).then_some(seed);
        let starts_past_end = spec.start.is_some_and(|start| start.get() > info.openings);
        let (count, windows) = (spec.count.map_or(u64::MAX, u64::from), BTreeMap::new());
        let mut book =
            Self { source, info, starts_past_end, shuffle_seed, skipped, count, windows };
        let first = book.fetch(skipped / WINDOW, book.info.openings <= CHECKED_WHOLE)?;
        book.windows.insert(skipped / WINDOW, first);
        Ok(book)
    }

    pub fn info(&self) -> &BookInfo {
        &self.info
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.source.warning());
        if self.starts_past_end {
            warnings.push(format!(
                "The book's `start` lies past its {}, so it wraps round to number {}.",
                counted(self.info.openings as u64, "opening"),
                self.skipped + 1
            ));
        }
        warnings
    }

    /// The opening of pair `number`, counted from 0. A used-up book starts over.
    pub fn opening(&mut self, number: u64) -> Result<Opening> {
        let place =
            ((self.skipped as u64 + number % self.count) % self.info.openings as u64) as usize;
        let window = place / WINDOW;
        if !self.windows.contains_key(&window) {
            // Pairings run a little apart, so the window before may still be wanted.
            self.windows.retain(|&kept, _| kept.abs_diff(window) == 1);
            self.windows.insert(window, self.fetch(window, false)?);
        }
        Ok(self.windows[&window][place % WINDOW].clone())
    }

    fn fetch(&self, window: usize, check_all: bool) -> Result<Vec<Opening>> {
        let places = window * WINDOW..self.info.openings.min((window + 1) * WINDOW);
        let mut wanted: Vec<(usize, usize)> = match self.shuffle_seed {
            None => places.zip(0..).collect(),
            Some(seed) => {
                let mut order: Vec<u32> = (0..self.info.openings as u32).collect();
                SeededRng::new(seed, Purpose::BookOrder).shuffle_front(&mut order, places.end);
                order[places].iter().map(|&index| index as usize).zip(0..).collect()
            }
        };
        wanted.sort_unstable_by(|a, b| b.cmp(a));

        let mut openings = vec![Opening::default(); wanted.len()];
        self.source.scan(|index, entry| {
            match wanted.pop_if(|(next, _)| *next == index) {
                Some((_, place)) => openings[place] = entry.opening()?,
                None if check_all => drop(entry.opening()?),
                None => {}
            }
            let done = wanted.is_empty() && !check_all;
            Ok(if done { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        wanted.is_empty().then_some(openings).context("the book changed while it was being read")
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_random_order_visits_every_entry_once_across_windows_and_then_wraps() {
        let folder = tempfile::tempdir().unwrap();
        let (file, size) = (folder.path().join("b.epd"), 2 * WINDOW as u64 + 5);
        let lines = (1..=size).map(|n| format!("4k3/p7/8/8/8/8/P7/4K3 w - - 0 {n}\n"));
        std::fs::write(&file, lines.collect::<String>()).unwrap();
        let spec = BookSpec { file: Some(file), ..BookSpec::default() };

        let mut book = Book::open(&spec, Variant::Standard, 7).unwrap();
        let order: Vec<_> = (0..size).map(|n| book.opening(n).unwrap()).collect();
        assert_eq!(order.iter().collect::<HashSet<_>>().len() as u64, size);
        assert_eq!(book.opening(size).unwrap(), order[0]);

        let later = BookSpec { start: 10_001.try_into().ok(), ..spec };
        let mut book = Book::open(&later, Variant::Standard, 7).unwrap();
        assert_eq!(book.opening(0).unwrap(), order[10_000]);
    }
}
