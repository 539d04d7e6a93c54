//! Bench output that someone saved. Each result is a single run, so none has an error bar.

use std::io::Read;

use anyhow::{Context, Result, ensure};

use crate::bench::output;
use crate::experiment::Method;
use crate::journal::{Batch, Sample};
use crate::stats::SpeedVerdict;
use crate::summary::{BenchSummary, EngineSpeed};
use crate::text::regex;

const MAX_BYTES: u64 = 64 << 20;

/// One result that was found in saved bench output.
pub struct Run {
    name: String,
    sample: Sample,
    batches: Vec<Batch>,
}

pub fn read(bytes: impl Read, file: &str) -> Result<Vec<Run>> {
    let mut buffer = Vec::new();
    bytes.take(MAX_BYTES + 1).read_to_end(&mut buffer)?;
    ensure!(
        buffer.len() as u64 <= MAX_BYTES,
        "it does not begin like a PGN, and is over the limit of 64 MiB for a bench log"
    );
    let text = String::from_utf8_lossy(&buffer);

    let mut runs = Vec::new();
    for start in regex!(r"(?i)Total time \(ms\)").find_iter(&text).map(|found| found.start()) {
        // A number that was cut short or retyped with separators shows as a mismatch.
        // Lc0 divides by one millisecond more than it prints.
        let adds_up = |s: &Sample| {
            let over = |millis: f64| 1000.0 * s.nodes as f64 / millis;
            s.nps > 0.0
                && (0.99 * over(s.time_ms + 1.0) - 1.0..=1.01 * over(s.time_ms) + 1.0)
                    .contains(&s.nps)
        };
        let sample = output::block_at_start(&text[start..]).filter(adds_up).with_context(|| {
            format!(
                "line {}: `Total time (ms)`, `Nodes searched` and `Nodes/second` must follow each other, \
                 with plain digits that agree",
                1 + text[..start].matches('\n').count()
            )
        })?;
        runs.push((sample, Vec::new()));
    }
    let ethereal = regex!(r"Time\s*:.*\s+Nodes\s*:.*\s+NPS\s*:.*").find_iter(&text);
    runs.extend(
        ethereal.filter_map(|block| Some((output::by_convention(block.as_str())?, Vec::new()))),
    );
    let batches: Vec<Batch> = text.lines().filter_map(output::batch).collect();
    for sweep in batches.chunk_by(|a, b| a.size < b.size).filter(|_| text.contains("nps")) {
        let best = sweep.iter().max_by(|a, b| a.nps.total_cmp(&b.nps));
        runs.extend(best.map(|best| {
            (
                Sample { nps: best.nps, batch_size: Some(best.size), ..Sample::default() },
                sweep.to_vec(),
            )
        }));
    }
    if runs.is_empty() && !text.contains("Benchmark time") {
        runs.extend(output::by_convention(&text).map(|sample| (sample, Vec::new())));
    }
    ensure!(
        !runs.is_empty(),
        "it holds neither PGN games nor a finished bench; save a bench with both its streams, as in `stockfish bench > log 2>&1`"
    );
    let several = runs.len() > 1;
    let name = |number| if several { format!("{file} #{number}") } else { file.to_owned() };
    Ok(runs
        .into_iter()
        .zip(1..)
        .map(|((sample, batches), number)| Run { name: name(number), sample, batches })
        .collect())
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
        rounds: 1,
        margin: 0.0,
        engines: runs.iter().enumerate().map(speed).collect(),
    }))
}
