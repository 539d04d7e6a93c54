//! Games and bench samples as CSV, for people's own analysis.

use std::borrow::Cow;

use shakmaty::Color;

use super::effort::Effort;
use super::{BenchSummary, Scoresheet};

pub const GAMES_HEADER: &str = "round,white,black,result,ending,plies,\
    white_depth,white_nodes,white_nps,white_move_ms,black_depth,black_nodes,black_nps,black_move_ms\n";
pub const BENCH_HEADER: &str =
    "round,engine,nps,nodes,time_ms,batch_size,cpu_ms,peak_memory_bytes,joules\n";

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

fn row(texts: &[&str], figures: impl IntoIterator<Item = Option<f64>>) -> String {
    let figures = figures.into_iter().map(|figure| {
        figure.map(|x| ((x * 1000.0).round() / 1000.0).to_string()).unwrap_or_default()
    });
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    // Writing to memory cannot fail.
    let _ = writer.write_record(texts.iter().map(|text| inert(text).into_owned()).chain(figures));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

pub fn game_row(round: &str, [white, black]: [&str; 2], sheet: &Scoresheet) -> String {
    let means = [Color::White, Color::Black].map(|side| Effort::of(&sheet.thoughts[side]).means());
    let figures =
        means.into_iter().flat_map(|means| [means.depth, means.nodes, means.nps, means.move_ms]);
    // As in `summary.json`.
    let ending = serde_json::to_value(sheet.reason).unwrap_or_default();
    let texts =
        [round, white, black, &sheet.outcome.to_string(), ending.as_str().unwrap_or_default()];
    row(&texts, [Some(sheet.plies as f64)].into_iter().chain(figures))
}

pub fn bench_rows(bench: &BenchSummary) -> String {
    let rows = bench.engines.iter().flat_map(|engine| {
        engine.samples.iter().zip(1u32..).map(|(sample, round)| {
            let measured = [sample.nps, sample.nodes as f64, sample.time_ms].map(Some);
            let optional = [
                sample.batch_size.map(f64::from),
                sample.cpu_ms,
                sample.peak_memory_bytes.map(|n| n as f64),
                sample.joules,
            ];
            row(&[&round.to_string(), &engine.name], measured.into_iter().chain(optional))
        })
    });
    rows.collect()
}
