//! The files of a run's folder that are derived from its state, and can always be made again.

mod best;
pub mod csv;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::files::replace_file;
use crate::import::{self, Request};
use crate::report::{Document, Medium, compose, of_series, with_conditions};
use crate::run_dir::{Observer, SUMMARY};
use crate::state::RunState;
use crate::summary::Summary;
use crate::summary::series::SeriesSummary;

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
            let _ = write_files(state, folder, true);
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
    let (summary, experiments) = if state.experiment.extends.is_some() && !is_running {
        import::collect(&[folder], Request::default())?
    } else {
        (summary, vec![state.experiment.clone()])
    };
    if let Some(ratings) = summary.ratings.as_ref().filter(|list| list.players.len() > 2) {
        replace_file(folder, "ratings.csv", &csv::of_ratings(Some(ratings)))?;
    }
    replace_file(folder, "discord.txt", &with_conditions(&summary, &experiments).discord())?;
    write_reports(|medium| compose(&summary, &experiments, medium), folder, is_running)?;
    Ok(summary)
}

/// Writes the summary and the reports of a series. Each of its runs has files of its own.
pub fn write_series(summary: &SeriesSummary, folder: &Path) -> Result<()> {
    replace_file(folder, SUMMARY, &(serde_json::to_string_pretty(summary)? + "\n"))?;
    replace_file(folder, "discord.txt", &of_series(summary).discord())?;
    write_reports(|_| of_series(summary), folder, false)
}

fn write_reports(
    document: impl Fn(Medium) -> Document,
    folder: &Path,
    is_running: bool,
) -> Result<()> {
    let post = document(Medium::Post);
    replace_file(folder, "report.txt", &document(Medium::Text).text())?;
    replace_file(folder, "report.md", &post.markdown())?;
    replace_file(folder, "report.bbcode", &post.bbcode())?;
    replace_file(folder, "report.html", &document(Medium::Page).html(is_running)?)?;
    Ok(())
}
