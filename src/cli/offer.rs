//! What `resume` and `report` say when they are given no run.

use std::path::Path;

use anyhow::anyhow;
use indexmap::IndexSet;

use super::output::quoted;
use crate::failure::Failure;
use crate::series::history::{self, Filter};
use crate::series::is_series;

const OFFERED: usize = 5;

/// An error that shows `command` with each of the latest runs, ready to paste.
pub fn offer_runs(command: &str, only_unfinished: bool) -> Failure {
    let filter = Filter { only_unfinished, last: Some(OFFERED), ..Filter::default() };
    let runs = history::list("runs".as_ref(), &filter).map(|list| list.history).unwrap_or_default();
    let mut lines = IndexSet::new();
    for path in runs.iter().rev().map(|run| Path::new(&run.path)) {
        // A comparison within a series is continued and reported through the series.
        let folder = path.ancestors().find(|folder| is_series(folder)).unwrap_or(path);
        lines.insert(format!("\n  flagfall {command} {}", quoted(folder)));
    }
    let kind = if only_unfinished { "unfinished runs" } else { "runs" };
    Failure::Input(if lines.is_empty() {
        anyhow!("name a run's folder; there are no {kind} in runs/")
    } else {
        anyhow!("name a run's folder. The latest {kind} are:{}", String::from_iter(lines))
    })
}
