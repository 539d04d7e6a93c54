//! How front ends follow a run.

use std::io;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::{Launch, Log};
use crate::journal::Event;
use crate::schedule::ScheduledGame;
use crate::state::{CountedGame, RunState};

/// Opens the log, if any, for an engine that the game slot of the given number starts.
pub type LogOpener = Arc<dyn Fn(usize, &Launch) -> io::Result<Option<Log>> + Send + Sync>;

/// The observers of a run, in the order in which they are called.
pub type Observers = Vec<Box<dyn Observer>>;

/// Something that follows a run, such as the progress display. An error from it ends the run.
pub trait Observer {
    /// Called when an event is in the journal, before it is applied to the state.
    fn event(&mut self, _event: &Event, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// Called after each event, and several times a second.
    fn changed(&mut self, _state: &RunState, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// Called when a game is handed out to be played.
    fn dealt(&mut self, _scheduled: &ScheduledGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// Called when a game has been added to the results.
    fn counted(&mut self, _game: &CountedGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// Called on a resume, for each game that was counted before it.
    fn recalled(&mut self, _game: &CountedGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// If any observer says no, the folder gets no `games.pgn`, `games.csv` or `games.epd`.
    fn wants_game_files(&self) -> bool {
        true
    }

    /// Where the engines' UCI lines are logged. The first observer that has an answer decides.
    fn log_opener(&self) -> Option<LogOpener> {
        None
    }
}
