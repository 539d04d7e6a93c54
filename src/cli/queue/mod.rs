//! `flagfall queue`.

mod add;
mod runner;
mod work;

use anyhow::Result;
use clap::Subcommand;

use super::output::quoted;
use super::{Status, print_json};
use crate::failure::Failure;
use crate::queue::Queue;
use crate::summary::queue::EntryState;
use crate::terminal::{note, print};
use crate::{report, series};

#[derive(Subcommand)]
pub enum QueueCommand {
    /// Check a command that makes a run, pin its refs, and put it last; prints the entry's id
    #[command(after_help = "Example:\n  flagfall queue add -- test new-pruning --sprt 0,5")]
    Add {
        /// The command, without `flagfall`
        #[arg(required = true, trailing_var_arg = true, value_name = "ARGS")]
        command: Vec<String>,
    },
    /// Show what has ended, what is running and what is waiting
    #[command(after_help = "Example:\n  flagfall queue list")]
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Drop an entry; if it is running, it finishes its pairs and can be resumed
    #[command(after_help = "Example:\n  flagfall queue remove 3")]
    Remove {
        /// As `queue list` shows it
        id: String,
    },
    /// Make an entry the next to run
    #[command(after_help = "Example:\n  flagfall queue first 3")]
    First {
        /// As `queue list` shows it
        id: String,
    },
    /// Run the entries one at a time, and wait for more
    #[command(after_help = "Example:\n  flagfall queue run --until-empty")]
    Run(runner::Runner),
}

impl QueueCommand {
    pub fn execute(self) -> Result<Status, Failure> {
        let queue = Queue::locate().map_err(Failure::input)?;
        match self {
            Self::Add { command } => print(&(add::add(&queue, command)? + "\n"))?,
            Self::List { json } => {
                let list = queue.list(series::stored_progress).map_err(Failure::input)?;
                if json {
                    print_json(&list)?;
                } else {
                    print(&report::of_queue(&list).for_stdout())?;
                }
            }
            Self::Remove { id } => remove(&queue, &id).map_err(Failure::input)?,
            Self::First { id } => {
                queue.put_first(&id).map_err(Failure::input)?;
                note(&format!("No waiting entry comes before entry {id} now."));
            }
            Self::Run(runner) => return runner.work_through(&queue).map_err(Failure::input),
        }
        Ok(Status::Done)
    }
}

fn remove(queue: &Queue, id: &str) -> Result<()> {
    let entry = queue.remove(id)?;
    note(&format!("Removed: {}", entry.title));
    if entry.state == EntryState::Running {
        note("It will stop once its pairs in play, or its bench round, are finished.");
    }
    if let Some(run) = &entry.run {
        note(&format!("To continue it later: flagfall queue add -- resume {}", quoted(run)));
    }
    Ok(())
}
