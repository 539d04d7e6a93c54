//! The conditions of a run, beginning with what differs between its engines.

use indexmap::IndexSet;

use super::figures::{clock_scale, short_hash};
use super::solve;
use crate::book::Order;
use crate::chess::{DrawRule, Variant};
use crate::engine::{EngineInfo, is_network_option};
use crate::experiment::{Experiment, GamesPlan, Participant, Preset, Tournament};
use crate::machine::{CardReport, Machine};
use crate::names::file_stem;
use crate::privacy;
use crate::summary::{RunInfo, Summary};
use crate::text::{counted, joined, non_empty};

/// Whether a condition is also given with the short answer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Importance {
    /// Only a full report has it.
    Detail,
    /// It pins down what was run. A post has it if there is room.
    Checksum,
    /// Without it, the result means nothing to a reader.
    Key,
}

/// The labels and values of a run's conditions that have at `least` this importance.
pub fn facts(
    summary: &Summary,
    run: &RunInfo,
    experiment: &Experiment,
    least: Importance,
) -> Vec<(String, String)> {
    use Importance::{Checksum, Detail, Key};

    let plan = experiment.games.as_ref();
    let mut games = plan.map(|plan| schedule(plan, experiment, summary.workers.is_empty()));
    if let Some((text, choice)) = games.as_mut().zip(run.concurrency.as_ref()) {
        *text += &format!("\nconcurrency chosen as {}: {}", choice.games, choice.reason);
    }
    let mut hardware = hardware(run);
    let mut engines = shared_and_own(&run.engines, |info| engine_parts(info, least <= Checksum));
    let mut limits = plan.map(|plan| time_control(plan, experiment));
    if let Some((text, scale)) = limits.as_mut().zip(run.clock_scale) {
        *text += &format!(
            "\n{}, as measured on {}",
            clock_scale(scale),
            experiment.name(experiment.baseline)
        );
    }
    if !summary.workers.is_empty() {
        hardware = counted(summary.workers.len() as u64, "worker") + ", listed under Workers";
        engines.push(
            "These are the coordinator's. What each worker ran is listed under Workers.".into(),
        );
        if let Some((text, nps)) = limits.as_mut().zip(plan.and_then(|plan| plan.reference_nps)) {
            let baseline = experiment.name(experiment.baseline);
            *text += &format!("\nscaled on each worker, as if {baseline} made {nps} NPS");
        }
    }
    let speeds = summary.games.iter().flat_map(|games| &games.engines).filter_map(|engine| {
        Some(format!("{}: {:.0} NPS in the games", engine.name, engine.means.nps?))
    });
    let begun = run.started.strftime("%Y-%m-%d");
    let software = format!("flagfall {}, seed {}, begun {begun}", run.flagfall, run.seed);
    let facts = [
        (Key, "Engines", lines(engines)),
        (Key, "Options", lines(shared_and_own(&run.engines, settings))),
        (Key, "Bench", summary.bench.as_ref().map(|bench| bench.work.clone())),
        (Key, "Suite", summary.solve.as_ref().map(|found| solve::suite(found, run.seed))),
        (
            Key,
            "Each search",
            summary.solve.as_ref().map(|found| {
                by_engine(
                    &Vec::from_iter(found.engines.iter().map(|it| it.limits.clone())),
                    experiment,
                )
            }),
        ),
        (Detail, "Built with", lines(build_commands(&run.engines))),
        (Detail, "Match", games),
        (Key, "Hardware", Some(hardware)),
        // With more engines, the table of speeds says it in less room.
        (Detail, "Speed", if run.engines.len() <= 4 { lines(speeds) } else { None }),
        (Key, "Time control", limits),
        (Key, "Book", plan.and_then(|plan| book(plan, run))),
        (Detail, "Tablebases", plan.map(tablebases)),
        (Key, "Adjudication", plan.map(adjudication)),
        (Detail, "Software", Some(software)),
        (Key, "Comments", experiment.comment.as_deref().map(|text| privacy::scrub(text.trim()))),
    ];
    let wanted = facts.into_iter().filter(|(importance, ..)| *importance >= least);
    wanted.filter_map(|(_, label, value)| Some((label.to_owned(), value?))).collect()
}

fn lines(lines: impl IntoIterator<Item = String>) -> Option<String> {
    non_empty(joined(lines, "\n"))
}

fn listed(parts: impl IntoIterator<Item = Option<String>>) -> String {
    joined(parts.into_iter().flatten(), ", ")
}

pub fn describe_engine(info: &EngineInfo) -> String {
    engine_parts(info, true).join(", ")
}

fn engine_parts(info: &EngineInfo, has_checksums: bool) -> Vec<String> {
    let checksum = |sum| has_checksums.then(|| short_hash(sum));
    let network = info.network.as_ref().map(|network| {
        let shape = network.shape.map(|shape| shape.body.to_string());
        let details = non_empty(listed([shape, checksum(&network.sha256)]));
        // Where room is short, a file that the engine is named after is not named again.
        let is_named =
            !has_checksums && info.name.split(' ').any(|it| it == file_stem(&network.file));
        format!(
            "network {}{}",
            if is_named { "as named" } else { &network.file },
            details.map(|it| format!(" ({it})")).unwrap_or_default()
        )
    });
    let parts = [
        Some(info.version.clone()),
        info.commit.as_ref().map(|commit| privacy::scrub(&commit.to_string())),
        info.backend.as_ref().map(|backend| format!("backend {backend}")),
        network,
        info.cuda.as_ref().map(|version| format!("CUDA {version}")),
        info.cudnn.as_ref().map(|version| format!("cuDNN {version}")),
        checksum(&info.binary_sha256).map(|sum| format!("binary SHA-256 {sum}")),
    ];
    parts.into_iter().flatten().collect()
}

fn build_commands(engines: &[EngineInfo]) -> Vec<String> {
    let is_shared = engines.iter().all(|info| info.build == engines[0].build);
    let line = |info: &EngineInfo| {
        let command = joined(info.build.as_ref()?.split(' ').map(privacy::setting), " ");
        Some(if is_shared { command } else { format!("{}: {command}", info.name) })
    };
    engines.iter().take(if is_shared { 1 } else { usize::MAX }).filter_map(line).collect()
}

fn schedule(plan: &GamesPlan, experiment: &Experiment, is_local: bool) -> String {
    let engines = experiment.engines.len();
    let who = match (&plan.pairings[..], plan.tournament) {
        (&[[a, b]], _) => format!("{} against {}", experiment.name(a), experiment.name(b)),
        (_, Tournament::Gauntlet) if plan.seeds < 2 => {
            format!("gauntlet of {}", experiment.name(0))
        }
        (_, Tournament::Gauntlet) => format!("gauntlet of {} engines", plan.seeds.min(engines - 1)),
        (_, Tournament::Knockout) => format!("knockout of {engines} engines"),
        (_, Tournament::RoundRobin) if plan.newcomers > 0 => {
            let newcomers = counted(plan.newcomers as u64, "engine");
            format!("{newcomers} joining {} others", engines - plan.newcomers)
        }
        (_, Tournament::RoundRobin) => format!("round robin of {engines} engines"),
        (all, Tournament::Baseline) => {
            format!("{} engines, each against {}", all.len(), experiment.name(experiment.baseline))
        }
        (_, Tournament::Pyramid) => format!("pyramid of {engines} engines"),
    };
    listed([
        Some(who),
        (plan.variant == Variant::Chess960).then(|| "Chess960".into()),
        is_local.then(|| format!("{} at a time", counted(plan.concurrency as u64, "game"))),
        (is_local && plan.affinity).then(|| "pinned to cores".into()),
    ])
}

pub fn machine(machine: &Machine) -> String {
    let memory =
        machine.memory_bytes.map(|bytes| format!("{:.0} GiB", bytes as f64 / f64::from(1 << 30)));
    let threads = counted(machine.threads as u64, "thread");
    listed([Some(machine.cpu.clone()), Some(threads), memory, Some(machine.os.clone())])
}

fn hardware(run: &RunInfo) -> String {
    let mut parts = vec![machine(&run.machine)];
    if run.gpus.is_empty() {
        let named =
            run.engines.iter().map(|info| info.gpus.join(", ")).filter(|names| !names.is_empty());
        parts.extend(named.collect::<std::collections::BTreeSet<_>>());
    }
    parts.extend(run.gpus.iter().map(card));
    parts.join("\n")
}

fn card(card: &CardReport) -> String {
    listed([
        Some(format!("GPU {}: {}", card.index, card.name)),
        card.mean_clock_mhz.map(|mhz| format!("{mhz:.0} MHz")),
        card.mean_power_w.map(|watts| format!("{watts:.0} W")),
        card.max_temperature_c.map(|degrees| format!("up to {degrees} C")),
    ])
}

/// A line for each engine with what it does not share with all others, and then one with the rest.
fn shared_and_own(
    engines: &[EngineInfo],
    parts: impl Fn(&EngineInfo) -> Vec<String>,
) -> Vec<String> {
    let all: Vec<IndexSet<String>> =
        engines.iter().map(|info| parts(info).into_iter().collect()).collect();
    let Some(mut shared) = all.first().cloned() else { return Vec::new() };
    shared.retain(|part| all.iter().all(|parts| parts.contains(part)));
    let own = engines.iter().zip(&all).map(|(info, parts)| (info.name.as_str(), parts - &shared));
    // `maia-1100 nodes=1` and `maia-1100 nodes=2` share one line, as `maia-1100`.
    let mut own = Vec::from_iter(own);
    let family = |name: &str| name.split(' ').next().unwrap_or_default().to_owned();
    let families = IndexSet::<_>::from_iter(
        own.iter().map(|(name, parts)| (family(name), joined(parts, ", "))),
    );
    let is_by_family =
        IndexSet::<_>::from_iter(families.iter().map(|(name, _)| name)).len() == families.len();
    if is_by_family && families.len() < own.len() {
        let mut seen = IndexSet::new();
        own.retain_mut(|(name, _)| {
            *name = name.split(' ').next().unwrap_or_default();
            seen.insert(*name)
        });
    }
    let everyone = match engines {
        [only] => &only.name,
        _ => "all",
    };
    let line = |(label, parts)| Some(format!("{label}: {}", non_empty(joined(parts, ", "))?));
    own.into_iter().chain([(everyone, shared.clone())]).filter_map(line).collect()
}

fn settings(info: &EngineInfo) -> Vec<String> {
    let option = |(name, value)| format!("{name}={}", privacy::option_value(name, value));
    let options = info.options.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    // A network is named with its engine.
    let options = options.filter(|(name, _)| info.network.is_none() || !is_network_option(name));
    // A head is given with the limits.
    let mut arguments = privacy::arguments(&info.args);
    arguments.retain(|word| info.head.is_none_or(|head| *word != format!("{head}head")));
    let arguments = non_empty(arguments.join(" "));
    options.map(option).chain(arguments.map(|words| format!("arguments {words}"))).collect()
}

fn time_control(plan: &GamesPlan, experiment: &Experiment) -> String {
    let each = experiment.engines.iter().map(|engine| {
        let margin = engine.game_options.time_margin.map(|time| time.0).or(plan.time_margin);
        listed([
            Some(engine.describe(engine.limits)),
            engine.game_options.ponder.then(|| "pondering".into()),
            margin.map(|margin| format!("margin {} ms", margin.as_millis())),
            engine.book.as_ref().map(|_| "with its own book".into()),
        ])
    });
    by_engine(&Vec::from_iter(each), experiment)
}

/// The limits that `each` engine has, once if all have the same, or else with the engines that have them.
fn by_engine(each: &[String], experiment: &Experiment) -> String {
    let kinds = IndexSet::<&String>::from_iter(each);
    if kinds.len() == 1 {
        return each[0].clone();
    }
    let is_in_name = |engine: &Participant| {
        let tag = engine.spec.head.map(|head| format!("head={head}"));
        let tag = tag.or(engine.limits.nodes.map(|nodes| format!("nodes={nodes}")));
        tag.is_some_and(|tag| engine.spec.name.split(' ').any(|word| word == tag))
    };
    if experiment.engines.iter().all(is_in_name) {
        return format!("as named: {}", joined(kinds, "; "));
    }
    let line = |limits: &String| {
        let engines = (0..each.len()).filter(|&engine| each[engine] == *limits);
        let names = Vec::from_iter(engines.map(|engine| experiment.name(engine).to_owned()));
        format!("{}: {limits}", crate::text::listed(&names))
    };
    joined(kinds.iter().copied().map(line), "\n")
}

fn book(plan: &GamesPlan, run: &RunInfo) -> Option<String> {
    let book = run.book.as_ref()?;
    Some(listed([
        Some(book.name.clone()),
        Some(counted(book.openings as u64, "opening")),
        Some(if plan.book.order == Order::Random { "random order" } else { "in order" }.into()),
        plan.book.start.map(|start| format!("from number {start}")),
        plan.book.plies.map(|plies| format!("cut at {plies} plies")),
        plan.schedule
            .is_none_or(|schedule| schedule.is_balanced())
            .then(|| "each with both colours".into()),
    ]))
}

fn tablebases(plan: &GamesPlan) -> String {
    let Some(syzygy) = &plan.syzygy else { return "none for adjudication".into() };
    listed([
        Some("Syzygy adjudication".into()),
        syzygy.pieces.map(|pieces| format!("up to {pieces} pieces")),
        (syzygy.fifty_move_rule == Some(false)).then(|| "without the fifty-move rule".into()),
    ])
}

fn adjudication(plan: &GamesPlan) -> String {
    let rules = plan.adjudication;
    let draw = rules.draw.map(|DrawRule { movenumber, movecount, score }| {
        format!("draw from move {movenumber} after {movecount} moves within {score} cp")
    });
    let resign = rules.resign.map(|rule| {
        let who = if rule.twosided { ", if both agree" } else { "" };
        format!("loss after {} moves at -{} cp{who}", rule.movecount, rule.score)
    });
    let cap = rules.max_moves.map(|moves| format!("draw at move {moves}"));
    let bias = plan.preset.map(|preset| match preset {
        Preset::Fishtest => "as fishtest, which hides any change in converting won games",
        Preset::Openbench => {
            "as OpenBench, which hides any change in converting won games or saving lost ones"
        }
        Preset::Fast => "fast, which hides most changes in the endgame",
    });
    lines([bias.map(String::from), draw, resign, cap].into_iter().flatten())
        .unwrap_or_else(|| "none".into())
}
