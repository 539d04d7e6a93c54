//! What an entry of the queue is to do, as its folder keeps it.

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use crate::book::Book;
use crate::cli::output::Output;
use crate::cli::with_engines;
use crate::engine::{EngineInfo, Program};
use crate::experiment::Experiment;
use crate::journal::Header;
use crate::run::{Amendments, describe_engine};
use crate::series::Plan;
use crate::suite::Suite;

/// A command with its files read and its refs pinned.
#[derive(Serialize, Deserialize)]
pub struct Work {
    pub kind: WorkKind,
    pub output: Output,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkKind {
    /// `engines` are those that are not built from git, as they were when the entry was added.
    Run {
        header: Box<Header>,
        engines: Vec<EngineInfo>,
    },
    Series(Box<Plan>),
    Resume(Amendments),
}

/// Checks the book, the suite and each engine's options, and returns what was found of the engines. Nothing is
/// loaded or built, since that would disturb a running entry or wait for it.
pub fn check(experiment: &Experiment) -> Result<Vec<EngineInfo>> {
    if let Some(plan) = &experiment.games {
        Book::open(&plan.book, plan.variant, experiment.seed)?;
    }
    if let Some(plan) = &experiment.solve {
        Suite::read(&plan.suite, plan.size, plan.variant, experiment.seed)?;
    }
    with_engines(async {
        let mut engines = Vec::new();
        for participant in &experiment.engines {
            if !matches!(participant.spec.program, Program::Commit { .. }) {
                engines.push(describe_engine(participant, experiment).await?);
            }
        }
        Ok(engines)
    })
}

/// A binary that was rebuilt while its entry waited would be tested under the old one's name.
pub fn ensure_unchanged(experiment: &Experiment, then: &[EngineInfo]) -> Result<()> {
    for (now, then) in check(experiment)?.iter().zip(then) {
        if let Some(part) = now.change_since(then) {
            bail!(
                "the {part} of `{}` has changed since it was queued; queue a copy that stays as it \
                 is, or name a commit with `ref`",
                now.name
            );
        }
    }
    Ok(())
}
