//! The files of a run's folder that are derived from its state, and can always be made again.

mod best;
pub mod csv;

use std::path::Path;

use anyhow::Result;

use crate::files::replace_file;
use crate::report::{Document, compose, of_series};
use crate::state::RunState;
use crate::summary::Summary;
use crate::summary::series::SeriesSummary;

/// Writes the files of a run's folder that are made from its state.
pub fn write_files(state: &RunState, folder: &Path, is_running: bool) -> Result<()> {
    let summary = Summary::of(state);
    let document = compose(&summary, std::slice::from_ref(&state.experiment));
    replace_file(folder, "summary.json", &(serde_json::to_string_pretty(&summary)? + "\n"))?;
    best::write(state, &summary, folder)?;
    if let Some(bench) = &summary.bench {
        replace_file(folder, "bench.csv", &csv::of_benches(&[bench]))?;
    }
    if let Some(agreement) = &summary.agreement {
        replace_file(folder, "agreement.csv", &csv::of_agreements(&[agreement]))?;
    }
    write_reports(&document, folder, is_running)
}

/// The same for a series. Each of its runs has its own.
pub fn write_series(summary: &SeriesSummary, folder: &Path) -> Result<()> {
    replace_file(folder, "summary.json", &(serde_json::to_string_pretty(summary)? + "\n"))?;
    write_reports(&of_series(summary), folder, false)
}

fn write_reports(document: &Document, folder: &Path, is_running: bool) -> Result<()> {
    replace_file(folder, "report.txt", &document.text())?;
    replace_file(folder, "report.md", &document.markdown())?;
    replace_file(folder, "report.bbcode", &document.bbcode())?;
    replace_file(folder, "report.html", &document.html(is_running)?)?;
    Ok(())
}
