//! Bench output that someone saved. Each result is a single run, so none has an error bar.

use std::collections::BTreeSet;
use std::io::Read;

use anyhow::{Context, Result, ensure};

use crate::engine::bench::saved::{self, Saved};
use crate::experiment::Method;
use crate::journal::{Batch, Sample};
use crate::stats::SpeedVerdict;
use crate::summary::{BenchSummary, EngineSpeed};
use crate::text::{counted, hint, joined};

const MAX_BYTES: u64 = 64 << 20;

/// One result that was found in saved bench output.
pub struct Run {
    name: String,
    sample: Sample,
    batches: Vec<Batch>,
    /// Each number of threads that its log names.
    threads: BTreeSet<u64>,
}

/// Every result in a log, in the log's order. `notes` gets what had to be left out.
pub fn read(bytes: impl Read, file: &str, notes: &mut Vec<String>) -> Result<Vec<Run>> {
    let mut buffer = Vec::new();
    bytes.take(MAX_BYTES + 1).read_to_end(&mut buffer)?;
    ensure!(
        buffer.len() as u64 <= MAX_BYTES,
        "it does not begin like a PGN, and is over the limit of 64 MiB for a bench log"
    );
    let Saved { results, left_out, threads } = saved::parse(&String::from_utf8_lossy(&buffer))?;
    ensure!(
        !results.is_empty(),
        "it holds neither PGN games nor a finished bench whose figures can be read; save a bench with both its streams, as in `stockfish bench > log 2>&1`"
    );
    if left_out > 0 {
        notes.push(format!("{file}: left out {}: unfinished, unreadable, or not the last of its kind. Give each result of another engine its own file.", counted(left_out, "result")));
    }
    let several = results.len() > 1;
    let runs = results.into_iter().zip(1..).map(|((totals, batches), number)| {
        let name = if several { format!("{file} #{number}") } else { file.to_owned() };
        Run { name, sample: totals.into(), batches, threads: threads.clone() }
    });
    Ok(runs.collect())
}

pub fn thread_warning(runs: &[Run]) -> Option<String> {
    let counts = BTreeSet::from_iter(runs.iter().flat_map(|run| &run.threads));
    (counts.len() > 1).then(|| {
        let counts = joined(counts.iter().map(ToString::to_string), ", ");
        format!("These speeds are of different numbers of threads: {counts}.")
    })
}

/// The baseline is the first, unless `anchor` names another.
pub fn summary(runs: Vec<Run>, anchor: Option<&str>) -> Result<Option<BenchSummary>> {
    if runs.is_empty() {
        return Ok(None);
    }
    let names = || runs.iter().map(|run| run.name.as_str());
    let wanted = anchor.unwrap_or(&runs[0].name);
    let baseline = names().position(|name| name == wanted).with_context(|| {
        format!("the anchor `{wanted}` is not among the players; {}", hint(wanted, names()))
    })?;
    let base = &runs[baseline];
    let speed = |(index, Run { name, sample, batches, .. }): (usize, &Run)| EngineSpeed {
        name: name.clone(),
        nps: Some(sample.nps.round() as u64),
        paired_nps: Some(sample.nps.round() as u64),
        median_nps: Some(sample.nps.round() as u64),
        speedup: (index != baseline && batches.is_empty() == base.batches.is_empty())
            .then(|| sample.nps / base.sample.nps - 1.0),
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
        baseline: base.name.clone(),
        method: if base.batches.is_empty() { Method::Native } else { Method::Backendbench },
        turns: None,
        why_no_finer_turns: None,
        rounds_at_once: None,
        work: "saved bench output".into(),
        regime: None,
        rounds: 1,
        margin: 0.0,
        engines: runs.iter().enumerate().map(speed).collect(),
    }))
}
