//! The JSON of `flagfall queue list`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::progress::RunProgress;

#[derive(Serialize)]
pub struct QueueList {
    pub format: u32,
    /// Those that have ended, then the one that is running, then the others in their order.
    pub queue: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryState {
    Waiting,
    Running,
    /// It gave its answer, whatever that was, or it was stopped by `--max-time` or `flagfall stop`.
    Done,
    /// An error kept it from its answer.
    Failed,
    Removed,
}

impl EntryState {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Waiting | Self::Running)
    }
}

/// One command in the queue.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub id: String,
    pub state: EntryState,
    pub command: Vec<String>,
    pub title: String,
    /// The folder in which it was added, and in which it runs.
    pub dir: PathBuf,
    /// Its `--out`, as a full path.
    pub out: Option<PathBuf>,
    /// The folder of its run or series, once it has begun.
    pub run: Option<PathBuf>,
    /// Once it has ended, its verdicts or its error.
    pub answer: Option<String>,
    /// The exit status that the command would have had.
    pub status: Option<u8>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<RunProgress>,
}
