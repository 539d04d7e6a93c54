//! The files of a run's folder that are derived from its state, and can always be made again.

mod best;
pub mod csv;

use std::path::Path;

use anyhow::Result;

use crate::files::replace_file;
use crate::report::compose;
use crate::state::RunState;
use crate::summary::Summary;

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
    replace_file(folder, "report.txt", &document.text())?;
    replace_file(folder, "report.md", &document.markdown())?;
    replace_file(folder, "report.bbcode", &document.bbcode())?;
    replace_file(folder, "report.html", &document.html(is_running)?)?;
    Ok(())
}
