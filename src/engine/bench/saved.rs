//! Finding the results in bench output that someone saved, perhaps from a forum post.

use std::collections::BTreeSet;

use anyhow::{Context, Result};

use super::output::{self, Batch, Totals};
use crate::text::{as_displayed, regex};

/// The results of a saved log, in the log's order.
pub struct Saved {
    /// Each with its sweep over batch sizes, if it has one.
    pub results: Vec<(Totals, Vec<Batch>)>,
    /// How many more were unfinished, unreadable or perhaps not totals.
    pub left_out: u64,
    /// Each `Thread count` that it has, as Stockfish's `speedtest` prints it.
    pub threads: BTreeSet<u64>,
}

pub fn parse(text: &str) -> Result<Saved> {
    let (mut log, text) = (Log::default(), &as_displayed(text));
    let (lines, mut next) = (text.lines().collect::<Vec<_>>(), 0);
    while next < lines.len() {
        next += log.take(&lines, next)?;
    }
    let Log { mut results, mut left_out, loose, is_unfinished, .. } = log;

    // Lines that differ only in their numbers are separate results, and only the last of them is
    // sure to be a total.
    let form = |line: &str| regex!(r"[0-9\s,.]+").replace_all(line, "0").into_owned();
    if let Some(&last) = loose.last() {
        let alike =
            loose.iter().filter(|&&line| form(lines[line]) == form(lines[last])).count() as u64;
        match output::by_convention(text) {
            Some(totals) if results.is_empty() && !is_unfinished => {
                results.push((totals, Vec::new()));
                left_out += alike - 1;
            }
            _ => left_out += alike,
        }
    }
    let counts = regex!(r"Thread count\s*:\s*(\d+)").captures_iter(text);
    let threads = counts.filter_map(|found| found[1].parse().ok()).collect();
    Ok(Saved { results, left_out: left_out + u64::from(is_unfinished), threads })
}

/// What has been found in a log so far.
#[derive(Default)]
struct Log {
    results: Vec<(Totals, Vec<Batch>)>,
    left_out: u64,
    /// The numbers of the lines that give a speed, and belong to none of the results.
    loose: Vec<usize>,
    /// One of Lc0's benchmarks has begun, and its totals have not come.
    is_unfinished: bool,
    /// The heading of `backendbench`'s table has come, so rows of bare numbers are batches.
    is_in_table: bool,
}

impl Log {
    /// Takes in what begins at this line, and returns how many lines that was.
    fn take(&mut self, lines: &[&str], at: usize) -> Result<usize> {
        let line = lines[at];
        // A forum may have put blank lines between the three of a block.
        let block = || {
            let has_words = |&next: &usize| lines[next].contains(char::is_alphanumeric);
            let ends = (at..lines.len()).filter(has_words).take(3).last().unwrap_or(at);
            (lines[at..=ends].join("\n"), ends + 1 - at)
        };
        if let Some(start) = regex!(r"(?i)Total time \(ms\)").find(line) {
            let (text, length) = block();
            let totals = output::block_at_start(&text[start.start()..]).filter(adds_up).with_context(|| {
                format!("line {}: `Total time (ms)`, `Nodes searched` and `Nodes/second` must follow each other, with figures that agree", at + 1)
            })?;
            self.results.push((totals, Vec::new()));
            self.is_unfinished = false;
            return Ok(length);
        } else if regex!(r"\bTime\s*:|Total nodes searched").is_match(line)
            && let (text, length) = block()
            && is_other_block(&text)
        {
            match output::by_convention(&text) {
                Some(totals) => self.results.push((totals, Vec::new())),
                None => self.left_out += 1,
            }
            // The earlier lines with a speed were this bench's single positions.
            self.loose.retain(|&earlier| !regex!(r"(?i)#|position").is_match(lines[earlier]));
            return Ok(length);
        } else if let Some(batch) = output::batch(line)
            && (line.contains("nps") || self.is_in_table)
        {
            self.add_batch(batch);
        } else if line.contains("Benchmark batch size") {
            self.left_out += 1;
        } else if line.contains("Benchmark time") {
            self.is_unfinished = true;
        } else if line.contains("mean nps") {
            self.is_in_table = true;
        } else if output::gives_nps(line) {
            self.loose.push(at);
        }
        Ok(1)
    }

    /// A sweep goes on for as long as the sizes grow, and its result is its best batch.
    fn add_batch(&mut self, batch: Batch) {
        let totals = Totals { nps: batch.nps, batch_size: Some(batch.size), ..Totals::default() };
        match self.results.last_mut() {
            Some((best, sweep)) if sweep.last().is_some_and(|last| last.size < batch.size) => {
                sweep.push(batch);
                if batch.nps >= best.nps {
                    *best = totals;
                }
            }
            _ => self.results.push((totals, vec![batch])),
        }
    }
}

/// Whether these are the three lines that end Ethereal's `bench`, or Stockfish's `speedtest`.
fn is_other_block(text: &str) -> bool {
    regex!(r"Time\s*:.*\s+.*Nodes\s*:.*\s+.*NPS\s*:|Total nodes searched.*\s+.*Total search time.*\s+.*Nodes/second")
        .is_match(text)
}

/// A number that was cut short shows as a mismatch. Lc0 divides by one millisecond more than it prints.
fn adds_up(totals: &Totals) -> bool {
    let over = |millis: f64| 1000.0 * totals.nodes as f64 / millis;
    totals.nps > 0.0
        && (0.99 * over(totals.time_ms + 1.0) - 1.0..=1.01 * over(totals.time_ms) + 1.0)
            .contains(&totals.nps)
}
