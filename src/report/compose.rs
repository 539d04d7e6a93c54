//! What a report says, and in which order.

use super::{Block, Document, bench, conditions, games, plots, ratings, tune, workers, worth};
use crate::experiment::{Experiment, Stage};
use crate::privacy;
use crate::summary::Summary;
use crate::text::counted;

/// The finding comes first, then what might spoil it, the conditions and the figures.
/// `experiments` are those of the summary's run, or of each of its runs.
pub fn compose(summary: &Summary, experiments: &[Experiment]) -> Document {
    let mut warnings = summary.warnings.clone();
    warnings.extend(differences(&summary.runs, experiments));
    for (run, number) in summary.runs.iter().zip(1..) {
        let own = run.warnings.iter().filter(|text| !summary.warnings.contains(text));
        warnings.extend(own.map(|text| format!("Run {number}: {text}")));
    }
    let mut blocks = vec![Block::Paragraph(finding(summary))];
    blocks.extend(
        (!warnings.is_empty())
            .then(|| Block::Warnings(warnings.iter().map(|text| privacy::scrub(text)).collect())),
    );
    blocks.extend(
        experiments
            .first()
            .and_then(|experiment| conditions::facts(summary, experiment))
            .map(Block::Facts),
    );
    for ((run, experiment), number) in summary.runs.iter().zip(experiments).zip(1..) {
        blocks.extend([
            Block::Heading(format!("Run {number}: {}", privacy::scrub(&experiment.title))),
            Block::Paragraph(finding(run)),
        ]);
        blocks.extend(conditions::facts(run, experiment).map(Block::Facts));
        blocks.extend(run.bench.iter().map(bench::table));
    }

    for stage in Stage::ALL {
        blocks.extend(section(stage, summary));
    }
    Document { title: summary.run.as_ref().map(|run| privacy::scrub(&run.title)), blocks }
}

/// A stage's tables and plots, or nothing if the summary lacks that stage.
fn section(stage: Stage, summary: &Summary) -> Vec<Block> {
    let mut blocks = Vec::new();
    match stage {
        Stage::Tune => {
            if let Some(found) = &summary.tune {
                let winner = summary.run.as_ref().and_then(|run| run.engines.first());
                blocks.extend(tune::blocks(found, winner));
            }
        }
        Stage::Worth => blocks.extend(summary.worth.iter().flat_map(worth::blocks)),
        Stage::Bench => {
            if let Some(bench) = &summary.bench {
                blocks.extend(bench::blocks(bench));
                blocks.push(plots::of_bench(bench));
            }
        }
        Stage::Games => {
            blocks.extend(workers::blocks(&summary.workers));
            blocks.extend(games::games(summary));
            if let Some(table) = &summary.ratings {
                blocks.extend(ratings::blocks(table));
                blocks.push(plots::of_ratings(table));
            }
            blocks.extend(games::results(summary));
        }
    }
    blocks
}

/// The answer, in a sentence or two for each stage.
pub fn finding(summary: &Summary) -> String {
    let mut findings = Vec::new();
    if !summary.runs.is_empty() {
        findings.push(format!("This compares {}.", counted(summary.runs.len() as u64, "run")));
    }
    for stage in Stage::ALL {
        match stage {
            Stage::Tune => findings.extend(summary.tune.as_ref().map(tune::finding)),
            Stage::Worth => findings.extend(summary.worth.as_ref().map(worth::finding)),
            Stage::Bench => {
                findings.extend(summary.bench.as_ref().and_then(bench::finding));
                findings.extend(workers::finding(&summary.workers));
            }
            Stage::Games => findings.extend(games::finding(summary)),
        }
    }
    if summary.run.as_ref().is_some_and(|run| !run.finished) {
        findings.push("The run is not complete.".into());
    }
    findings.join(" ")
}

/// Where runs that are put together were not made alike.
fn differences(runs: &[Summary], experiments: &[Experiment]) -> Vec<String> {
    let all: Vec<_> = runs
        .iter()
        .zip(experiments)
        .filter_map(|(run, experiment)| conditions::comparable(run, experiment))
        .collect();
    let Some(first) = all.first() else { return Vec::new() };
    let differs = |&place: &usize| {
        let mut known = all.iter().filter_map(|conditions| conditions[place].1.as_ref());
        known.next().is_some_and(|one| known.any(|other| other != one))
    };
    let labels: Vec<&str> = (0..first.len()).filter(differs).map(|place| first[place].0).collect();
    let mut warnings = Vec::new();
    if !labels.is_empty() {
        warnings.push(format!(
            "The runs differ in {}, so their figures cannot simply be compared or pooled.",
            labels.join(", ")
        ));
    }
    let seeds: Vec<u64> = experiments
        .iter()
        .filter(|experiment| experiment.games.is_some())
        .map(|experiment| experiment.seed)
        .collect();
    if (1..seeds.len()).any(|place| seeds[..place].contains(&seeds[place])) {
        warnings.push(
            "Two runs have the same seed, so their openings, and perhaps their games, repeat."
                .into(),
        );
    }
    warnings
}
