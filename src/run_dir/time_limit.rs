//! Stopping a match after a set time.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::STOP;
use super::observer::Observer;
use crate::experiment::Stage;
use crate::failure::unwritten;
use crate::state::RunState;

/// Asks the run to finish its pairs and stop, once this process has played games for so long.
pub struct TimeLimit {
    limit: Duration,
    began: Option<Instant>,
    has_asked: bool,
}

impl TimeLimit {
    pub fn new(limit: Duration) -> Self {
        Self { limit, began: None, has_asked: false }
    }
}

impl Observer for TimeLimit {
    fn changed(&mut self, state: &RunState, folder: &Path) -> Result<()> {
        if !self.has_asked
            && state.stage() == Some(Stage::Games)
            && self.began.get_or_insert_with(Instant::now).elapsed() >= self.limit
        {
            std::fs::write(folder.join(STOP), OUT_OF_TIME).map_err(unwritten(folder, STOP))?;
            self.has_asked = true;
        }
        Ok(())
    }
}

/// What tells this request to stop from one that a person made.
const OUT_OF_TIME: &str = "--max-time\n";

/// Whether the run in `folder` was last stopped by a [`TimeLimit`].
pub fn ran_out_of_time(folder: &Path) -> bool {
    std::fs::read_to_string(folder.join(STOP)).is_ok_and(|text| text == OUT_OF_TIME)
}
