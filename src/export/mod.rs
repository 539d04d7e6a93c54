//! The files of a run's folder that are derived from its state, and can always be made again.

mod best;
pub mod csv;
mod listing;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use listing::listed;

use crate::files::replace_file;
use crate::import::{self, Request};
use crate::report::{
    Document, Games, Home, Medium, RunPage, commit_lines_of_run, compose, of_series, series_page,
    with_conditions,
};
use crate::run_dir::{Observer, SUMMARY, activity};
use crate::series;
use crate::state::RunState;
use crate::summary::series::SeriesSummary;
use crate::summary::{Activity, Summary};

const REFRESH_EVERY: Duration = Duration::from_secs(10);

/// Keeps the page and the other derived files up to date while a run goes on.
pub struct Refresher {
    last_written: Instant,
}

impl Refresher {
    pub fn new() -> Self {
        Self { last_written: Instant::now() }
    }
}

impl Observer for Refresher {
    fn changed(&mut self, state: &RunState, folder: &Path) -> Result<()> {
        if self.last_written.elapsed() >= REFRESH_EVERY {
            // On Windows this fails while a spreadsheet has a file open, which must not end a run.
            let _ = write_files(state, folder, true).and_then(|it| refresh_series(it, folder));
            self.last_written = Instant::now();
        }
        Ok(())
    }
}

/// Writes a run's derived files, and returns the summary from which its reports were made.
/// For a run that extends others and has stopped, that summary covers them all.
pub fn write_files(state: &RunState, folder: &Path, is_running: bool) -> Result<Summary> {
    let summary = Summary::of(state);
    replace_file(folder, SUMMARY, &(serde_json::to_string_pretty(&summary)? + "\n"))?;
    best::write(state, &summary, folder)?;
    if let Some(bench) = &summary.bench {
        replace_file(folder, "bench.csv", &csv::of_benches(&[bench]))?;
    }
    if let Some(agreement) = &summary.agreement {
        replace_file(folder, "agreement.csv", &csv::of_agreements(&[agreement]))?;
    }
    if state.solve.is_some() && !is_running {
        replace_file(folder, "solve.csv", &csv::of_attempts(&[state]))?;
    }
    let (summary, experiments) = if state.experiment.extends.is_some() && !is_running {
        let (summary, runs) = import::collect(&[folder], Request::default())?;
        (summary, runs.into_iter().map(|run| run.experiment).collect())
    } else {
        (summary, vec![state.experiment.clone()])
    };
    if let Some(ratings) = summary.ratings.as_ref().filter(|list| list.players.len() > 2) {
        replace_file(folder, "ratings.csv", &csv::of_ratings(Some(ratings)))?;
    }
    replace_file(folder, "discord.txt", &with_conditions(&summary, &experiments).discord())?;
    let [text, post] = [Medium::Text, Medium::Post].map(|it| compose(&summary, &experiments, it));
    let page = RunPage {
        summary: &summary,
        experiments: &experiments,
        commit_lines: if summary.runs.is_empty() { commit_lines_of_run(state).ok() } else { None },
        activity: Some(if is_running { Activity::Running } else { Activity::Stopped }),
        games: if is_running { Games::WHILE_RUNNING } else { Games::OF_REPORT },
    };
    write_reports([&text, &post, &page.document()], folder, is_running)?;
    Ok(summary)
}

/// If the run in `folder` is part of a series, shows its progress in that series' reports.
fn refresh_series(run: Summary, folder: &Path) -> Result<()> {
    match folder.parent() {
        Some(series) if series::is_series(series) && activity(series) == Activity::Running => {
            write_series(&series::live_summary(series, |_| run.progress)?, series, true)
        }
        _ => Ok(()),
    }
}

/// Writes the summary and the reports of a series. Each of its runs has files of its own.
pub fn write_series(summary: &SeriesSummary, folder: &Path, is_running: bool) -> Result<()> {
    replace_file(folder, SUMMARY, &(serde_json::to_string_pretty(summary)? + "\n"))?;
    let report = of_series(summary);
    replace_file(folder, "discord.txt", &report.discord())?;
    let activity = if is_running { Activity::Running } else { Activity::Stopped };
    let page = series_page(summary, &series::run_names(folder), Some(activity));
    write_reports([&report, &report, &page], folder, is_running)
}

fn write_reports(
    [text, post, page]: [&Document; 3],
    folder: &Path,
    is_running: bool,
) -> Result<()> {
    replace_file(folder, "report.txt", &text.text())?;
    replace_file(folder, "report.md", &post.markdown())?;
    replace_file(folder, "report.bbcode", &post.bbcode())?;
    let home = Home::File {
        runs_in: String::new(),
        is_in_series: folder.parent().is_some_and(series::is_series),
        written: is_running.then(jiff::Timestamp::now),
    };
    Ok(replace_file(folder, "report.html", &page.html(&home)?)?)
}
