//! What a report says, and in which order.

use std::path::Path;

use anyhow::Result;

use super::{Block, Document, conditions, plots, ratings, speed, strength, tune, workers};
use crate::experiment::Experiment;
use crate::folder::replace_file;
use crate::privacy;
use crate::summary::{Fold, Summary, csv};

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
        blocks.extend(run.bench.iter().map(speed::table));
    }

    if let Some(found) = &summary.tune {
        blocks
            .extend(tune::blocks(found, summary.run.as_ref().and_then(|run| run.engines.first())));
    }
    blocks.extend(summary.worth.iter().flat_map(tune::worth_blocks));
    if let Some(bench) = &summary.bench {
        blocks.extend(speed::blocks(bench).into_iter().chain([plots::of_bench(bench)]));
    }
    blocks.extend(workers::blocks(&summary.workers));
    blocks.extend(strength::games(summary));
    if let Some(table) = &summary.ratings {
        blocks.extend(ratings::blocks(table).into_iter().chain([plots::of_ratings(table)]));
    }
    blocks.extend(strength::results(summary));
    Document { title: summary.run.as_ref().map(|run| privacy::scrub(&run.title)), blocks }
}

pub fn finding(summary: &Summary) -> String {
    let is_finished = summary.run.as_ref().is_none_or(|run| run.finished);
    let mut findings: Vec<String> = summary.tune.iter().map(tune::finding).collect();
    findings.extend((!summary.runs.is_empty()).then(|| {
        format!("This compares {}.", crate::text::counted(summary.runs.len() as u64, "run"))
    }));
    findings.extend(summary.worth.iter().map(tune::worth_finding));
    findings.extend(summary.bench.iter().filter_map(speed::finding));
    findings.extend(workers::finding(&summary.workers));
    findings.extend(strength::finding(summary));
    findings.extend((!is_finished).then(|| "The run is not complete.".into()));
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
        .filter(|experiment| experiment.play.is_some())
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

/// Writes the files of a run's folder that are made from its fold.
pub fn write_files(fold: &Fold, folder: &Path, is_running: bool) -> Result<()> {
    let summary = fold.summary();
    let document = compose(&summary, std::slice::from_ref(&fold.experiment));
    replace_file(folder, "summary.json", &(serde_json::to_string_pretty(&summary)? + "\n"))?;
    tune::write_files(fold, &summary, folder)?;
    if let Some(bench) = &summary.bench {
        replace_file(
            folder,
            "bench.csv",
            &(csv::BENCH_HEADER.to_owned() + &csv::bench_rows(bench)),
        )?;
    }
    replace_file(folder, "report.txt", &document.text())?;
    replace_file(folder, "report.md", &document.markdown())?;
    replace_file(folder, "report.bbcode", &document.bbcode())?;
    replace_file(folder, "report.html", &document.html(is_running)?)
}
