//! What a report says, and in which order.

use std::path::Path;

use anyhow::Result;

use super::{Block, Document, conditions, privacy, speed, strength, tune};
use crate::experiment::Experiment;
use crate::folder::replace_file;
use crate::summary::{Fold, Summary};

/// The finding comes first, then what might spoil it, the conditions and the figures.
pub fn compose(summary: &Summary, experiment: Option<&Experiment>) -> Document {
    let is_finished = summary.run.as_ref().is_none_or(|run| run.finished);
    let mut findings: Vec<String> = summary.tune.iter().map(tune::finding).collect();
    findings.extend(summary.worth.iter().map(tune::worth_finding));
    findings.extend(summary.bench.iter().filter_map(speed::finding));
    findings.extend(strength::finding(summary, is_finished));
    if !is_finished {
        findings.push("The run is not complete.".into());
    }
    let mut blocks = vec![Block::Paragraph(findings.join(" "))];
    if !summary.warnings.is_empty() {
        blocks.push(Block::Warnings(
            summary.warnings.iter().map(|text| privacy::scrub(text)).collect(),
        ));
    }
    blocks.extend(
        summary
            .run
            .as_ref()
            .zip(experiment)
            .map(|(run, experiment)| conditions::block(run, experiment, summary)),
    );
    let winner = summary.run.as_ref().and_then(|run| run.engines.first());
    blocks.extend(summary.tune.iter().flat_map(|found| tune::blocks(found, winner)));
    blocks.extend(summary.worth.iter().flat_map(tune::worth_blocks));
    blocks.extend(summary.bench.iter().flat_map(speed::blocks));
    blocks.extend(strength::blocks(summary));
    Document { title: summary.run.as_ref().map(|run| privacy::scrub(&run.title)), blocks }
}

/// Writes the files of a run's folder that are made from its fold.
pub fn write_files(fold: &Fold, folder: &Path, is_running: bool) -> Result<()> {
    let summary = fold.summary();
    let document = compose(&summary, Some(&fold.experiment));
    replace_file(folder, "summary.json", &(serde_json::to_string_pretty(&summary)? + "\n"))?;
    tune::write_files(fold, &summary, folder)?;
    replace_file(folder, "report.md", &document.markdown())?;
    replace_file(folder, "report.html", &document.html(is_running)?)
}
