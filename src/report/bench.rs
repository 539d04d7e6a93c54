//! The speed comparison in words and tables.

use super::figures::{gain, gain_interval, percent};
use super::{Block, Table};
use crate::journal::{Batch, Regime};
use crate::stats::SpeedVerdict;
use crate::summary::{BenchSummary, EngineSpeed};
use crate::text::listed;

/// Of a sweep's sizes, about this many are shown. `summary.json` has them all.
const BATCH_ROWS: usize = 16;

/// Of a larger bench's challengers with one verdict, only so many are named in its finding.
const NAMED: usize = 4;

pub fn finding(bench: &BenchSummary) -> Option<String> {
    let challengers: Vec<_> =
        bench.engines.iter().filter_map(|engine| Some((engine, engine.speedup?))).collect();
    match challengers[..] {
        [] => {
            let only = bench.engines.first()?;
            Some(format!("{} searches {} nodes per second.", only.name, only.nps?))
        }
        [(engine, speedup)] => of_one(bench, engine, speedup),
        _ => Some(of_several(bench, challengers)),
    }
}

fn of_one(bench: &BenchSummary, engine: &EngineSpeed, speedup: f64) -> Option<String> {
    let (name, baseline, size) = (&engine.name, &bench.baseline, percent(speedup.abs()));
    let claim = match engine.verdict? {
        SpeedVerdict::Faster => format!("{name} is {size} faster than {baseline}"),
        SpeedVerdict::Slower => format!("{name} is {size} slower than {baseline}"),
        SpeedVerdict::Equal => {
            format!("{name} is as fast as {baseline}, to within {}", percent(bench.margin))
        }
        SpeedVerdict::Undecided => format!(
            "{name} measured {} in speed against {baseline}, which is undecided",
            gain(speedup)
        ),
    };
    let interval = match engine.speedup_ci {
        Some(interval) => format!("95% interval {}", gain_interval(interval)),
        None if bench.rounds == 1 => "single runs, without an error bar".into(),
        None => "too few rounds for an interval".into(),
    };
    let is_cut_short = engine.verdict == Some(SpeedVerdict::Undecided) && bench.rounds > 1;
    let advice = if is_cut_short { " More rounds would narrow that." } else { "" };
    Some(format!("{claim} ({interval}).{advice}"))
}

/// What has been shown comes first, and within a verdict the largest gap.
fn of_several(bench: &BenchSummary, mut challengers: Vec<(&EngineSpeed, f64)>) -> String {
    challengers.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let mut parts = Vec::new();
    for (verdict, words) in [
        (SpeedVerdict::Faster, "faster"),
        (SpeedVerdict::Slower, "slower"),
        (SpeedVerdict::Equal, "as fast"),
        (SpeedVerdict::Undecided, "undecided"),
    ] {
        let such = challengers.iter().filter(|(engine, _)| engine.verdict == Some(verdict));
        let mut names: Vec<String> =
            such.map(|(engine, speedup)| format!("{} ({})", engine.name, gain(*speedup))).collect();
        let count = names.len();
        if count > NAMED {
            names.splice(NAMED.., [format!("{} more", count - NAMED)]);
        }
        if count > 0 {
            parts.push(format!(
                "{} {} {words}",
                listed(&names),
                if count == 1 { "is" } else { "are" }
            ));
        }
    }
    let caveat =
        if bench.rounds == 1 { " These are single runs, without an error bar." } else { "" };
    format!("Against {}, {}.{caveat}", bench.baseline, parts.join("; "))
}

pub fn verdict(verdict: SpeedVerdict) -> String {
    format!("{verdict:?}").to_lowercase()
}

fn name(engine: &EngineSpeed) -> Option<String> {
    Some(engine.name.clone())
}

fn whole(figure: Option<u64>) -> Option<String> {
    figure.map(|n| n.to_string())
}

pub fn table(bench: &BenchSummary) -> Block {
    let has_sat_out = bench.engines.iter().any(|engine| engine.runs < bench.rounds as usize);
    Block::Table(Table::of(
        &bench.engines,
        &[
            ("Engine", &name),
            ("Batch", &|e| whole(e.batch_size.map(u64::from))),
            ("Rounds", &|e| has_sat_out.then(|| e.runs.to_string())),
            ("Nodes/second", &|e| whole(e.paired_nps)),
            ("Speed-up", &|e| e.speedup.map(gain)),
            ("95% interval", &|e| e.speedup_ci.map(gain_interval)),
            ("Verdict", &|e| Some(e.verdict.map_or("baseline".into(), verdict))),
            ("Outputs", &|e| e.agreement.map(|likeness| likeness.word().into())),
        ],
    ))
}

pub fn blocks(bench: &BenchSummary) -> Vec<Block> {
    let shared = if bench.engines.len() > 2 { " The intervals hold together." } else { "" };
    let up_to = if bench.engines.iter().any(|engine| engine.runs < bench.rounds as usize) {
        "Up to "
    } else {
        ""
    };
    let method = match bench.rounds {
        1 => format!("Single runs of {}, without an error bar.", bench.work),
        rounds => {
            format!(
                "{up_to}{rounds} rounds, in random order, of {}. A speed-up is the median of the rounds' own ratios, and \
                 the speeds are those of the rounds that every engine ran.{shared}",
                bench.work
            )
        }
    };
    let regime = match bench.regime {
        Some(Regime::GameMove) => {
            " The searches are as long as a move of this experiment's games, and the speeds hold for such moves."
        }
        Some(Regime::FullBatches) => {
            " The searches are long enough to fill the batches, so the speeds hold for long moves; in fast games a large batch gains less."
        }
        Some(Regime::PartBatches) => {
            " The searches are too short to fill the largest batch, so the speeds hold for moves of that length; in longer ones a large batch gains more."
        }
        None => "",
    };
    let costs = Table::of(
        &bench.engines,
        &[
            ("A median run", &name),
            ("Total time (ms)", &|e| whole(e.time_ms)),
            ("Nodes searched", &|e| whole(e.nodes)),
            ("CPU time (ms)", &|e| whole(e.cpu_ms)),
            ("Peak memory (MiB)", &|e| whole(e.peak_memory_bytes.map(|bytes| bytes >> 20))),
            ("Nodes/joule", &|e| e.nodes_per_joule.map(|n| format!("{n:.1}"))),
            ("Instructions/node", &|e| e.instructions_per_node.map(|n| format!("{n:.0}"))),
            ("Cycles/node", &|e| e.cycles_per_node.map(|n| format!("{n:.0}"))),
            ("Cache misses/node", &|e| e.cache_misses_per_node.map(|n| format!("{n:.2}"))),
            ("TFLOP/s", &|e| e.tflops.map(|n| format!("{n:.3}"))),
            ("Of peak", &|e| e.share_of_peak.map(percent)),
        ],
    );
    let mut blocks =
        vec![Block::Heading("Bench".into()), Block::Paragraph(method + regime), table(bench)];
    blocks.extend((costs.header.len() > 1).then_some(Block::Table(costs)));
    blocks.extend(bench.engines.iter().filter(|engine| !engine.batches.is_empty()).map(sweep));
    blocks
}

fn sweep(engine: &EngineSpeed) -> Block {
    let step = engine.batches.len().div_ceil(BATCH_ROWS);
    let shown: Vec<Batch> = engine.batches.iter().rev().step_by(step).rev().copied().collect();
    Block::Table(Table::of(
        &shown,
        &[
            ("One sweep", &|_| Some(engine.name.clone())),
            ("Batch", &|batch| Some(batch.size.to_string())),
            ("Latency (ms)", &|batch| Some(format!("{:.3}", batch.latency_ms))),
            ("Nodes/second", &|batch| Some(format!("{:.0}", batch.nps))),
        ],
    ))
}
