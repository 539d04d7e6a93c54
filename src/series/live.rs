//! Where a run or a series stands now, for a process that is not carrying it out.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folder::{is_series, runs_of, stored_summary};
use crate::run_dir;
use crate::summary::series::{SeriesSummary, TestState};
use crate::summary::{Activity, RunProgress};

/// The run that stands for the progress of `folder`: itself, or the run that a series is making.
pub fn current_run(folder: &Path) -> Option<PathBuf> {
    if is_series(folder) {
        runs_of(folder).find(|run| run_dir::activity(run) == Activity::Running)
    } else {
        Some(folder.to_owned())
    }
}

/// The progress of a run or a series, as its files last gave it. That is up to ten seconds old.
pub fn stored_progress(folder: &Path) -> Option<RunProgress> {
    run_dir::latest_summary(&current_run(folder)?).ok()?.progress
}

/// The stored summary of a series, with what `progress_of` says of its folder now.
pub fn live_summary(
    series: &Path,
    progress_of: impl FnOnce(&Path) -> Option<RunProgress>,
) -> Result<SeriesSummary> {
    let mut summary = stored_summary(series)?;
    summary.progress = None;
    if run_dir::activity(series) == Activity::Running {
        summary.progress = progress_of(series);
    } else {
        summary.stop_tests();
    }
    Ok(summary)
}

impl SeriesSummary {
    pub(super) fn stop_tests(&mut self) {
        for test in self.tests.iter_mut().filter(|test| test.state == Some(TestState::Running)) {
            test.state = Some(TestState::Stopped);
        }
    }
}
