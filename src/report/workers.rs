//! A cluster's machines, side by side.

use super::document::Link;
use super::figures::{gain, gain_interval, short_hash, word};
use super::{Block, Table, bench, conditions};
use crate::journal::WorkerEngine;
use crate::summary::{EngineSpeed, WorkerSummary};
use crate::text::{joined, non_empty};

pub fn finding(workers: &[WorkerSummary]) -> Vec<String> {
    const MAX_DESCRIBED: usize = 5;
    let found = workers.iter().filter_map(|worker| {
        Some(format!("On {}, {}", worker.info.name, bench::finding(worker.bench.as_ref()?)?))
    });
    found.take(MAX_DESCRIBED).collect()
}

pub fn blocks(workers: &[WorkerSummary]) -> Vec<Block> {
    if workers.is_empty() {
        return Vec::new();
    }
    let hardware = |WorkerSummary { info, .. }: &WorkerSummary| {
        let mut parts = vec![conditions::machine(&info.machine)];
        parts.extend(info.cards.iter().map(|card| format!("GPU {card}")));
        parts.extend(info.gpus.clone());
        let builds: String = info.engines.iter().map(|own| format!("\n{}", build(own))).collect();
        (info.name.clone(), parts.join(", ") + &builds)
    };
    let machines = Block::Facts(workers.iter().map(hardware).collect());
    let mut blocks = vec![Block::Heading("Workers".into()), machines];

    let mut benched: Vec<(&str, &EngineSpeed)> = Vec::new();
    for WorkerSummary { info, bench, .. } in workers {
        let engines = bench.iter().flat_map(|bench| &bench.engines);
        benched.extend(engines.map(|engine| (&*info.name, engine)));
    }
    let speeds = Table::of(
        &benched,
        &[
            ("Worker", &|(worker, _)| Some((*worker).into())),
            ("Engine", &|(_, engine)| Some(engine.name.clone())),
            ("NPS", &|(_, engine)| engine.paired_nps.map(|nps| nps.to_string())),
            ("Speed-up", &|(_, engine)| engine.speedup.map(gain)),
            ("95% interval", &|(_, engine)| engine.speedup_ci.map(gain_interval)),
            ("Verdict", &|(_, engine)| engine.verdict.map(word)),
        ],
    );

    let played: Vec<&WorkerSummary> = workers.iter().filter(|worker| worker.games > 0).collect();
    let nps = |worker: &&WorkerSummary| {
        non_empty(joined(worker.nps.iter().map(|(name, nps)| format!("{name} {nps:.0}")), ", "))
    };
    let games = Table::of(
        &played,
        &[
            ("Worker", &|worker| Some(worker.info.name.clone())),
            ("Games", &|worker| Some(worker.games.to_string())),
            ("NPS", &nps),
            ("Clock", &|worker| worker.time_factor.map(|factor| format!("x{factor:.2}"))),
            ("Forfeits", &|worker| Some(worker.forfeits.to_string())),
            ("Residual", &|worker| {
                let mark = if worker.outlier { " outlier" } else { "" };
                Some(format!("{:+.1}{mark}", worker.residual?))
            }),
            ("Playing s", &|worker| Some(format!("{:.1}", worker.playing_s))),
            ("Waiting s", &|worker| Some(format!("{:.1}", worker.waiting_s))),
        ],
    );
    let games =
        games.linked(&played, |it| Some(Link::Games(vec![("worker", it.info.name.clone())])));
    blocks.extend([speeds, games].map(Block::Table).into_iter().filter(|table| !table.is_empty()));
    blocks
}

fn build(WorkerEngine { name, version, binary_sha256, args, env }: &WorkerEngine) -> String {
    let mut line = format!("{name}: {version}, binary SHA-256 {}", short_hash(binary_sha256));
    for (label, words) in [("arguments", args), ("environment", env)] {
        if !words.is_empty() {
            line += &format!(", {label} {}", words.join(" "));
        }
    }
    line
}
