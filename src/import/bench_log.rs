//! Bench output that someone saved. Each result is a single run, so none has an error bar.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use crate::bench::output;
use crate::experiment::Method;
use crate::journal::{Batch, Sample};
use crate::stats::SpeedVerdict;
use crate::summary::{BenchSummary, EngineSpeed};
use crate::text::{counted, regex};

const MAX_BYTES: u64 = 64 << 20;

/// One result that was found in saved bench output.
pub struct Run {
    name: String,
    sample: Sample,
    batches: Vec<Batch>,
}

/// Every result in a log, in the log's order. `notes` gets what had to be left out.
pub fn read(bytes: impl Read, file: &str, notes: &mut Vec<String>) -> Result<Vec<Run>> {
    let mut buffer = Vec::new();
    bytes.take(MAX_BYTES + 1).read_to_end(&mut buffer)?;
    ensure!(
        buffer.len() as u64 <= MAX_BYTES,
        "it does not begin like a PGN, and is over the limit of 64 MiB for a bench log"
    );
    let mut log = Log::default();
    let text = String::from_utf8_lossy(&buffer);
    let (lines, mut next) = (text.lines().collect::<Vec<_>>(), 0);
    while next < lines.len() {
        next += log.take(&lines, next)?;
    }
    let Log { mut results, mut left_out, loose, is_unfinished, .. } = log;

    // Lines of one form are as many results, and of those only the last is sure to be a total.
    let form = |line: &str| regex!(r"[0-9\s,.]+").replace_all(line, "0").into_owned();
    if let Some(&last) = loose.last() {
        let alike =
            loose.iter().filter(|&&line| form(lines[line]) == form(lines[last])).count() as u64;
        match output::by_convention(&text) {
            Some(sample) if results.is_empty() && !is_unfinished => {
                results.push((sample, Vec::new()));
                left_out += alike - 1;
            }
            _ => left_out += alike,
        }
    }
    ensure!(
        !results.is_empty(),
        "it holds neither PGN games nor a finished bench whose figures can be read; save a bench with both its streams, as in `stockfish bench > log 2>&1`"
    );
    if let count @ 1.. = left_out + u64::from(is_unfinished) {
        notes.push(format!("{file}: left out {}: unfinished, unreadable, or not the last of its kind. Give each result of another engine its own file.", counted(count, "result")));
    }
    let several = results.len() > 1;
    let name = |number| if several { format!("{file} #{number}") } else { file.to_owned() };
    Ok(results
        .into_iter()
        .zip(1..)
        .map(|((sample, batches), number)| Run { name: name(number), sample, batches })
        .collect())
}

/// What has been found in a log so far.
#[derive(Default)]
struct Log {
    /// Each with its sweep, if it is one.
    results: Vec<(Sample, Vec<Batch>)>,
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
            let ends = (at..lines.len())
                .filter(|&next| lines[next].contains(char::is_alphanumeric))
                .take(3)
                .last()
                .unwrap_or(at);
            (lines[at..=ends].join("\n"), ends + 1 - at)
        };
        if let Some(start) = regex!(r"(?i)Total time \(ms\)").find(line) {
            let (text, length) = block();
            let sample = output::block_at_start(&text[start.start()..]).filter(adds_up).with_context(|| {
                format!("line {}: `Total time (ms)`, `Nodes searched` and `Nodes/second` must follow each other, with figures that agree", at + 1)
            })?;
            self.results.push((sample, Vec::new()));
            self.is_unfinished = false;
            return Ok(length);
        } else if regex!(r"\bTime\s*:").is_match(line)
            && let (text, length) = block()
            && regex!(r"Time\s*:.*\s.*Nodes\s*:.*\s.*NPS\s*:").is_match(&text)
        {
            match output::by_convention(&text) {
                Some(sample) => self.results.push((sample, Vec::new())),
                None => self.left_out += 1,
            }
            // Those were its positions.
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
        let sample = Sample { nps: batch.nps, batch_size: Some(batch.size), ..Sample::default() };
        match self.results.last_mut() {
            Some((best, sweep)) if sweep.last().is_some_and(|last| last.size < batch.size) => {
                sweep.push(batch);
                if batch.nps >= best.nps {
                    *best = sample;
                }
            }
            _ => self.results.push((sample, vec![batch])),
        }
    }
}

/// A number that was cut short shows as a mismatch. Lc0 divides by one millisecond more than it prints.
fn adds_up(sample: &Sample) -> bool {
    let over = |millis: f64| 1000.0 * sample.nodes as f64 / millis;
    sample.nps > 0.0
        && (0.99 * over(sample.time_ms + 1.0) - 1.0..=1.01 * over(sample.time_ms) + 1.0)
            .contains(&sample.nps)
}

/// The baseline is the first, unless `anchor` names another.
pub fn summary(runs: Vec<Run>, anchor: Option<&str>) -> Result<Option<BenchSummary>> {
    if runs.is_empty() {
        return Ok(None);
    }
    let baseline = anchor
        .map(|wanted| super::find(wanted, runs.iter().map(|run| run.name.as_str())))
        .transpose()?
        .unwrap_or(0);
    let speed = |(index, Run { name, sample, batches }): (usize, &Run)| EngineSpeed {
        name: name.clone(),
        nps: Some(sample.nps.round() as u64),
        paired_nps: Some(sample.nps.round() as u64),
        median_nps: Some(sample.nps.round() as u64),
        speedup: (index != baseline && batches.is_empty() == runs[baseline].batches.is_empty())
            .then(|| sample.nps / runs[baseline].sample.nps - 1.0),
        verdict: (index != baseline).then_some(SpeedVerdict::Undecided),
        runs: 1,
        nodes: batches.is_empty().then_some(sample.nodes),
        time_ms: batches.is_empty().then_some(sample.time_ms.round() as u64),
        batch_size: sample.batch_size,
        batches: batches.clone(),
        samples: vec![sample.clone()],
        ..EngineSpeed::default()
    };
    Ok(Some(BenchSummary {
        baseline: runs[baseline].name.clone(),
        method: if runs[baseline].batches.is_empty() {
            Method::Native
        } else {
            Method::Backendbench
        },
        work: "saved bench output".into(),
        regime: None,
        rounds: 1,
        margin: 0.0,
        engines: runs.iter().enumerate().map(speed).collect(),
    }))
}
