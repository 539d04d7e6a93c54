//! The answer: what a run found, in plain words, and the few figures that it rests on.

use indexmap::IndexMap;

use super::conditions::Importance;
use super::figures::clock_scale;
use super::{
    Block, Document, agreement, baseline, bench, conditions, curve, games, ratings, solve,
    tournament, tune, workers, worth,
};
use crate::engine::Head;
use crate::experiment::{Experiment, Stage};
use crate::privacy;
use crate::summary::Summary;
use crate::text::{counted, listed_up_to, non_empty};

pub const NOT_COMPLETE: &str = "The run is not complete.";

/// The verdicts, their figures, and what might spoil them.
pub fn answer(summary: &Summary) -> Document {
    let mut blocks = vec![Block::Verdicts(verdicts(summary)), figures(summary)];
    blocks.extend(summary.bench.as_ref().and_then(bench::standings));
    blocks.extend(summary.solve.as_ref().map(|found| solve::table(found, false)));
    if let Some(name) = summary.common_opponent() {
        blocks.push(baseline::table(summary, name));
    } else if summary.challenger().is_some() {
        blocks.push(tournament::pairings(summary));
    } else if summary.knockout.is_none() {
        blocks.extend(
            summary.ratings.iter().filter(|list| list.players.len() > 2).map(ratings::standings),
        );
    }
    blocks.extend(summary.curve.as_ref().and_then(curve::by_line));
    let mut warnings = summary.warnings.clone();
    for (run, number) in summary.runs.iter().zip(1..) {
        let own = run.warnings.iter().filter(|text| !summary.warnings.contains(text));
        warnings.extend(own.map(|text| format!("Run {number}: {text}")));
    }
    blocks.push(Block::warnings(&warnings));
    blocks.retain(|block| !block.is_empty());
    Document { title: title(summary).as_deref().map(privacy::scrub), blocks }
}

/// Several runs have a title only if they are one comparison.
fn title(summary: &Summary) -> Option<String> {
    let last = summary.runs.last().unwrap_or(summary).run.as_ref()?;
    let players = summary.games.as_ref().map_or(0, |games| games.engines.len());
    let is_alike = |run: &Summary| run.run.as_ref().is_some_and(|it| it.title == last.title);
    let is_one =
        summary.baseline.is_some() || summary.runs.len() > 1 && summary.runs.iter().all(is_alike);
    if summary.run.is_some() || summary.solve.is_some() || is_one && last.engines.len() == players {
        return Some(last.title.clone());
    }
    let others = counted(players.saturating_sub(1) as u64, "engine");
    Some(format!("{others} against {}", summary.baseline.as_ref()?))
}

/// The answer with the key conditions, for a reader who did not make the run. If there are several
/// runs, the conditions are those of the last. Checksums are left out before anything else is.
pub fn with_conditions(summary: &Summary, experiments: &[Experiment]) -> Document {
    let full = with_facts(summary, experiments, Importance::Checksum);
    if full.fits_discord() { full } else { with_facts(summary, experiments, Importance::Key) }
}

fn with_facts(summary: &Summary, experiments: &[Experiment], least: Importance) -> Document {
    let mut document = answer(summary);
    let run = summary.runs.last().unwrap_or(summary);
    let mut last = experiments.last().cloned();
    // Where one run's openings began says nothing of several runs together.
    if let (Some(Experiment { games: Some(plan), .. }), [_, _, ..]) = (&mut last, experiments) {
        plan.book.start = None;
    }
    let mut info = run.run.clone();
    // A network whose file is gone still has its row against the baseline.
    if let Some(info) = info.as_mut().filter(|_| summary.baseline.is_some()) {
        let earlier = summary.runs.iter().flat_map(|it| &it.run).flat_map(|it| &it.engines);
        for engine in earlier {
            if info.engines.iter().all(|known| known.name != engine.name) {
                info.engines.push(engine.clone());
            }
        }
    }
    let facts = last.zip(info).map(|(last, info)| conditions::facts(run, &info, &last, least));
    if let Some(mut facts) = facts {
        if !summary.runs.is_empty() {
            facts.insert(0, ("Conditions".into(), "those of the last run".into()));
        }
        let place =
            document.blocks.iter().take_while(|block| !matches!(block, Block::Warnings(_))).count();
        document.blocks.insert(place, Block::Facts(facts));
    }
    document
}

pub fn finding(summary: &Summary) -> String {
    verdicts(summary).join(" ")
}

/// A sentence or two for each question.
fn verdicts(summary: &Summary) -> Vec<String> {
    let mut verdicts = Vec::new();
    let is_cut_short = |summary: &Summary| summary.run.as_ref().is_some_and(|run| !run.finished);
    if is_cut_short(summary) {
        verdicts.push(NOT_COMPLETE.into());
    } else if summary.runs.iter().any(is_cut_short) {
        verdicts.push("Not every run is complete.".into());
    }
    for stage in Stage::ALL {
        match stage {
            Stage::Tune => verdicts.extend(summary.tune.as_ref().map(tune::finding)),
            Stage::Agreement => {
                let Some(found) = &summary.agreement else { continue };
                let text = agreement::findings(found, summary.tune.is_some()).join(" ");
                verdicts.extend(non_empty(privacy::scrub(&text)));
            }
            Stage::Worth => verdicts.extend(summary.worth.as_ref().map(worth::finding)),
            Stage::Bench => {
                verdicts.extend(summary.bench.as_ref().and_then(bench::finding));
                verdicts.extend(workers::finding(&summary.workers));
            }
            Stage::Solve => verdicts.extend(summary.solve.as_ref().map(solve::finding)),
            // The verdict of `worth` already gives the result of its games.
            Stage::Games if summary.worth.is_some() => {}
            Stage::Games => {
                let against_one =
                    summary.common_opponent().and_then(|it| baseline::finding(summary, it));
                verdicts.extend(tournament::findings(summary));
                if summary.challenger().is_none() && summary.knockout.is_none() {
                    verdicts.extend(against_one.or_else(|| games::finding(summary)));
                }
                verdicts.extend(summary.curve.as_ref().and_then(curve::finding));
            }
        }
    }
    verdicts.extend(without_search(summary));
    if !summary.runs.is_empty() {
        verdicts.push(format!("This draws on {}.", counted(summary.runs.len() as u64, "run")));
    }
    verdicts
}

/// Which engines played by one head of their network.
fn without_search(summary: &Summary) -> Vec<String> {
    let runs = summary.runs.iter().chain([summary]).filter_map(|summary| summary.run.as_ref());
    let heads = runs.flat_map(|run| &run.engines).map(|info| (&info.name, info.head));
    let heads = IndexMap::<_, _>::from_iter(heads);
    let is_in_name = |(name, head): (&&String, &Option<Head>)| {
        head.is_none_or(|it| name.contains(&format!("head={it}")))
    };
    if heads.values().any(Option::is_some) && heads.iter().all(is_in_name) {
        return vec![
            "An engine with a head in its name played by that head alone, without search.".into(),
        ];
    }
    let sentence = |head: Head| {
        let names = heads.iter().filter(|(_, own)| **own == Some(head));
        let names = Vec::from_iter(names.map(|(name, _)| (*name).clone()));
        let who =
            if names.len() == heads.len().max(2) { "All".into() } else { listed_up_to(&names, 2) };
        (!names.is_empty())
            .then(|| format!("{who} played by the {head} head alone, without search."))
    };
    [Head::Policy, Head::Value].into_iter().filter_map(sentence).collect()
}

fn figures(summary: &Summary) -> Block {
    // The table against a baseline, or that of a suite, has every run's results.
    let listed = if summary.common_opponent().is_some() || summary.solve.is_some() {
        0
    } else {
        summary.runs.len()
    };
    let labels: Vec<String> = (1..=listed).map(|number| format!("Run {number}")).collect();
    let mut facts: Vec<(&str, Option<String>)> = vec![
        ("Forecast", summary.worth.as_ref().and_then(worth::forecast)),
        ("NPS", summary.bench.as_ref().and_then(bench::speeds)),
    ];
    if let Some(result) = summary.head_to_head.as_ref().filter(|result| result.games > 0) {
        facts.extend_from_slice(&games::figures(result));
    }
    facts.push(("Clock", summary.run.as_ref().and_then(|run| run.clock_scale).map(clock_scale)));
    for (label, run) in labels.iter().zip(&summary.runs) {
        facts.push((label, Some(finding(run))));
    }
    Block::facts(facts)
}
