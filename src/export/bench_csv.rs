//! A bench's samples as CSV, for people's own analysis.

use crate::summary::BenchSummary;
use crate::text::csv_row;

pub const HEADER: &str =
    "round,engine,nps,nodes,time_ms,batch_size,cpu_ms,peak_memory_bytes,joules\n";

pub fn rows(bench: &BenchSummary) -> String {
    let rows = bench.engines.iter().flat_map(|engine| {
        engine.samples.iter().zip(1u32..).map(|(sample, round)| {
            let measured = [sample.nps, sample.nodes as f64, sample.time_ms].map(Some);
            let optional = [
                sample.batch_size.map(f64::from),
                sample.cpu_ms,
                sample.peak_memory_bytes.map(|n| n as f64),
                sample.joules,
            ];
            csv_row(&[&round.to_string(), &engine.name], measured.into_iter().chain(optional))
        })
    });
    rows.collect()
}
