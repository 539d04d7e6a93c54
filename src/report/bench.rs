//! The speed comparison in words and tables.

use super::figures::{Quoted, gain, gain_interval, percent, word};
use super::{Block, Table};
use crate::experiment::Turns;
use crate::journal::Regime;
use crate::stats::SpeedVerdict;
use crate::summary::{BenchSummary, EngineSpeed};
use crate::text::{counted, listed_up_to};

/// About this many batch sizes of a sweep are shown. `summary.json` has them all.
const BATCH_ROWS: usize = 16;

/// A finding names at most this many engines for each verdict.
const MAX_NAMED: usize = 4;

pub fn finding(bench: &BenchSummary) -> Option<String> {
    let challengers: Vec<_> =
        bench.engines.iter().filter_map(|engine| Some((engine, engine.speedup?))).collect();
    match challengers[..] {
        [] => {
            let only = bench.engines.first()?;
            Some(format!("{} searches {} nodes per second.", only.name, only.nps?))
        }
        [(engine, _)] => of_one(bench, engine),
        _ => Some(of_several(bench, challengers)),
    }
}

fn of_one(bench: &BenchSummary, engine: &EngineSpeed) -> Option<String> {
    let (name, baseline, speedup) = (&engine.name, &bench.baseline, engine.gain()?);
    let is_large = engine.verdict? == SpeedVerdict::Faster && speedup.value >= 1.0;
    let quoted = if is_large { Quoted::factor(speedup) } else { Quoted::gain(speedup) };
    let size = quoted.value.trim_start_matches(['+', '-']);
    let claim = match engine.verdict? {
        SpeedVerdict::Faster if is_large => format!("{name} is {size} times as fast as {baseline}"),
        SpeedVerdict::Faster => format!("{name} is {size} faster than {baseline}"),
        SpeedVerdict::Slower => format!("{name} is {size} slower than {baseline}"),
        SpeedVerdict::Equal => {
            // In percent, without the noise of binary fractions.
            let margin = (1e6 * bench.margin).round() / 1e4;
            format!("{name} is as fast as {baseline}, to within {margin}%")
        }
        SpeedVerdict::Undecided => format!(
            "{name} measured {} in speed against {baseline}, which is undecided",
            quoted.value
        ),
    };
    let interval = match quoted.range() {
        Some(range) => format!("95% interval {range}"),
        None if bench.rounds == 1 => "single runs, without an error bar".into(),
        None => "too few rounds for an interval".into(),
    };
    let is_cut_short = engine.verdict == Some(SpeedVerdict::Undecided) && bench.rounds > 1;
    let advice = if is_cut_short { " More rounds would narrow that." } else { "" };
    Some(format!("{claim} ({interval}).{advice}"))
}

/// Regressions come first, and within a verdict the largest gap.
fn of_several(bench: &BenchSummary, mut challengers: Vec<(&EngineSpeed, f64)>) -> String {
    challengers.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let mut parts = Vec::new();
    for (verdict, words) in [
        (SpeedVerdict::Slower, "slower"),
        (SpeedVerdict::Faster, "faster"),
        (SpeedVerdict::Equal, "as fast"),
        (SpeedVerdict::Undecided, "undecided"),
    ] {
        let such = challengers.iter().filter(|(engine, _)| engine.verdict == Some(verdict));
        let names: Vec<String> = such.map(|(engine, _)| engine.name.clone()).collect();
        let verb = if names.len() == 1 { "is" } else { "are" };
        if !names.is_empty() {
            parts.push(format!("{} {verb} {words}", listed_up_to(&names, MAX_NAMED)));
        }
    }
    let caveat = match bench.rounds {
        1 => " These are single runs, without an error bar.",
        _ if challengers.iter().all(|(engine, _)| engine.speedup_ci.is_none()) => {
            " There are too few rounds for an interval, and more engines need more."
        }
        _ => "",
    };
    format!("Against {}: {}.{caveat}", bench.baseline, parts.join("; "))
}

fn name(engine: &EngineSpeed) -> Option<String> {
    Some(engine.name.clone())
}

fn whole(figure: Option<u64>) -> Option<String> {
    figure.map(|n| n.to_string())
}

/// The challengers of a larger bench, the slowest first.
pub fn standings(bench: &BenchSummary) -> Option<Block> {
    let mut rows: Vec<_> = bench.engines.iter().filter_map(|e| Some((e, e.gain()?))).collect();
    rows.sort_by(|a, b| a.1.value.total_cmp(&b.1.value));
    let table = Table::of(
        &rows,
        &[
            ("Engine", &|(e, _)| name(e)),
            ("NPS", &|(e, _)| whole(e.paired_nps)),
            ("Speed-up", &|(_, speedup)| Some(Quoted::gain(*speedup).value)),
            ("95% interval", &|(_, speedup)| Quoted::gain(*speedup).range()),
        ],
    );
    (rows.len() > 1).then_some(Block::Table(table))
}

/// The speeds of a bench of two, or the baseline's of a larger one, and how they were measured.
pub fn speeds(bench: &BenchSummary) -> Option<String> {
    let turns = match bench.turns {
        Some(turns @ (Turns::Slice | Turns::Position)) => format!(", taking turns by {turns}"),
        _ => String::new(),
    };
    let speeds = match &bench.engines[..] {
        [first, second] => {
            let [own, base] =
                if first.name == bench.baseline { [second, first] } else { [first, second] };
            format!("{} against {}", own.paired_nps?, base.paired_nps?)
        }
        _ if turns.is_empty() => return None,
        many => {
            let baseline = many.iter().find(|engine| engine.name == bench.baseline)?;
            format!("{} for {}", baseline.paired_nps?, baseline.name)
        }
    };
    Some(format!("{speeds}, in {}{turns}", counted(bench.rounds.into(), "round")))
}

/// Whether some engines stopped before the last round, having reached their verdict.
fn has_unequal_rounds(bench: &BenchSummary) -> bool {
    bench.engines.iter().any(|engine| engine.runs < bench.rounds as usize)
}

pub fn table(bench: &BenchSummary) -> Block {
    Block::Table(Table::of(
        &bench.engines,
        &[
            ("Engine", &name),
            ("Batch", &|e| whole(e.batch_size.map(u64::from))),
            ("Rounds", &|e| has_unequal_rounds(bench).then(|| e.runs.to_string())),
            ("Nodes/second", &|e| whole(e.paired_nps)),
            ("Speed-up", &|e| e.speedup.map(gain)),
            ("95% interval", &|e| e.speedup_ci.map(gain_interval)),
            ("Verdict", &|e| Some(e.verdict.map_or("baseline".into(), word))),
            ("Outputs", &|e| e.agreement.map(word)),
        ],
    ))
}

/// How the engines alternated, and why no more finely, with a space before it.
fn turns(bench: &BenchSummary) -> String {
    let how = match bench.turns {
        Some(Turns::Slice) => "in slices on one core, timed by CPU time without their start-up",
        Some(Turns::Position) => "after each position, timed by the clock",
        Some(Turns::Run) if bench.engines.len() > 1 => "after each whole run",
        _ => return String::new(),
    };
    let at_once = match bench.rounds_at_once {
        Some(rounds @ 2..) if bench.rounds > 1 => {
            format!(" Up to {rounds} rounds ran at once, each on a core of its own.")
        }
        _ => String::new(),
    };
    match &bench.why_no_finer_turns {
        Some(why) => format!(" The engines took turns {how}, since {why}.{at_once}"),
        None => format!(" The engines took turns {how}.{at_once}"),
    }
}

pub fn blocks(bench: &BenchSummary) -> Vec<Block> {
    let intervals = bench.engines.iter().filter(|engine| engine.speedup_ci.is_some()).count();
    let shared = if intervals > 1 {
        " With 95% confidence, all the intervals are right at once."
    } else {
        ""
    };
    let up_to = if has_unequal_rounds(bench) { "Up to " } else { "" };
    let speeds = if bench.turns == Some(Turns::Slice) || bench.rounds_at_once > Some(1) {
        "an engine that runs alone"
    } else {
        "the rounds that every engine ran"
    };
    let (work, turns) = (&bench.work, turns(bench));
    let method = match bench.rounds {
        1 => format!("Single runs of {work}, without an error bar.{turns}"),
        rounds => format!(
            "{up_to}{rounds} rounds, in random order, of {work}.{turns} A speed-up is the median of the rounds' own \
             ratios, and the speeds are those of {speeds}.{shared}"
        ),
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
    vec![Block::Heading("Bench".into()), Block::Paragraph(method + regime), table(bench)]
}

/// What a run costs each engine, and any sweeps of batch sizes.
pub fn details(bench: &BenchSummary) -> Vec<Block> {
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
    let mut blocks = Vec::from_iter((costs.header.len() > 1).then_some(Block::Table(costs)));
    blocks.extend(bench.engines.iter().filter(|engine| !engine.batches.is_empty()).map(sweep));
    blocks
}

fn sweep(engine: &EngineSpeed) -> Block {
    let step = engine.batches.len().div_ceil(BATCH_ROWS);
    let shown: Vec<_> = engine.batches.iter().rev().step_by(step).rev().collect();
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
