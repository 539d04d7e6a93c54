//! A folder of a run or a series, as a row in a list of them.

use std::path::Path;

use anyhow::{Context, Result};

use crate::report::{self, ListedFolder};
use crate::run_dir;
use crate::series;

/// The row for `folder`, from its stored summary. `root` is the folder that is being listed.
pub fn listed(folder: &Path, root: &Path) -> Result<ListedFolder> {
    let path = folder.strip_prefix(root)?.iter().map(|part| part.to_string_lossy());
    let (path, activity) = (crate::text::joined(path, "/"), run_dir::activity(folder));
    if series::is_series(folder) {
        let summary = series::live_summary(folder, |_| None)?;
        let (answer, begun) = (report::series_answer(&summary), series::begun(folder)?);
        let (title, is_finished) = (summary.title, summary.finished);
        return Ok(ListedFolder { path, title, begun, is_finished, activity, answer });
    }
    let summary = run_dir::latest_summary(folder)?;
    let answer = report::finding(&summary);
    let run = summary.run.context("its summary names no run")?;
    let (title, begun, is_finished) = (run.title, run.started, run.finished);
    Ok(ListedFolder { path, title, begun, is_finished, activity, answer })
}
