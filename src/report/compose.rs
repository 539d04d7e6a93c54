//! What a report says, and in which order.

use super::{
    Block, Document, agreement, bench, conditions, games, plots, ratings, tournament, tune,
    workers, worth,
};
use crate::experiment::{Experiment, Stage};
use crate::privacy;
use crate::summary::Summary;
use crate::text::counted;

/// The finding comes first, then what might spoil it, the conditions and the figures.
/// `experiments` are those of the summary's run, or of each of its runs.
pub fn compose(summary: &Summary, experiments: &[Experiment]) -> Document {
    let mut warnings = summary.warnings.clone();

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
        Stage::Agreement => blocks.extend(summary.agreement.iter().flat_map(agreement::blocks)),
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
            blocks.extend(summary.knockout.iter().flat_map(tournament::bracket));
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
            Stage::Agreement => {
                if let Some(found) = &summary.agreement {
                    findings.extend(
                        agreement::findings(found, summary.tune.is_some())
                            .iter()
                            .map(|text| privacy::scrub(text)),
                    );
                }
            }
            Stage::Worth => findings.extend(summary.worth.as_ref().map(worth::finding)),
            Stage::Bench => {
                findings.extend(summary.bench.as_ref().and_then(bench::finding));
                findings.extend(workers::finding(&summary.workers));
            }
            Stage::Games => {
                findings.extend(tournament::findings(summary));
                findings.extend(games::finding(summary));
            }
        }
    }
    if summary.run.as_ref().is_some_and(|run| !run.finished) {
        findings.push("The run is not complete.".into());
    }
    findings.join(" ")
}
