//! Drivers above runs. A series is a folder with a plan, and an ordinary run for each comparison.
//!
//! A driver decides its next run from the plan and the runs so far, and from nothing else. So a series
//! is resumed by driving it again from the start: the runs that are complete are only read.

mod bisect;
mod commits;
mod extend;
mod findings;
mod folder;
pub mod history;
mod lineage;
mod live;
mod plan;
mod stage_runs;
mod test;
mod trend;

use std::path::Path;

use anyhow::Result;
pub use extend::{ensure_unchanged, extension};
pub use folder::{
    Series, ask_to_stop, begun, discard_if_empty, is_series, run_names, stays_within,
    stored_summary,
};
pub use lineage::{ensure_no_repeat_in_the_way, latest_addition, openings_taken};
pub use live::{current_run, live_summary, stored_progress};
pub use plan::{BisectPlan, Plan, Question, TestPlan, TrendPlan, WorkingTree};
pub use stage_runs::complete_stages;

use crate::failure::Failure;
use crate::run::{Ended, Task};
use crate::summary::series::SeriesSummary;

/// What a series needs of its front end.
pub trait FrontEnd {
    /// Carries out one run and writes its reports. Only a run that `has_games` may go to a cluster.
    async fn carry_out(&self, task: Task<'_>, has_games: bool) -> Result<Ended, Failure>;

    /// Writes the reports of the series itself.
    fn publish(&self, summary: &SeriesSummary, folder: &Path, is_running: bool) -> Result<()>;
}

/// Why a step of a series gave no result.
#[derive(Debug)]
pub enum Halt {
    /// One of its commits cannot be built or run. Other commits may do better.
    Unusable(String),
    /// It broke off, and may be resumed.
    Failed(anyhow::Error),
    /// It was stopped by Ctrl+C or by `flagfall stop`.
    Interrupted,
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl<F: FrontEnd> Series<F> {
    /// Goes on until the question is answered. The summary is that of all that was done, however it ended.
    pub async fn drive(mut self) -> (SeriesSummary, Result<(), Halt>) {
        let result = match self.plan.question.clone() {
            Question::Test(plan) => plan.drive(&mut self).await,
            Question::Bisect(plan) => plan.drive(&mut self).await,
            Question::Trend(plan) => plan.drive(&mut self).await,
        };
        let result = self.end(result).await;
        let published = self.publish_as(false);
        (self.summary, result.and(published))
    }
}
