//! Reading a run's journal as it grows, without touching its folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{fold, open_journal};
use crate::journal::Reader;
use crate::schedule::{GameId, ScheduledGame};
use crate::state::{CountedGame, RunState};

/// A run's state so far, and the way back to each of its games.
pub struct Follower {
    folder: PathBuf,
    reader: Reader,
    state: RunState,
    /// The byte at which the journal has each game that is yet to be counted.
    uncounted: HashMap<GameId, u64>,
    /// The same for the counted games, in their order.
    counted: Vec<(ScheduledGame, u64)>,
}

impl Follower {
    pub fn open(folder: &Path) -> Result<Self> {
        let (reader, header) = open_journal(folder)?;
        let (state, uncounted, counted) = (RunState::new(&header)?, HashMap::new(), Vec::new());
        Ok(Self { folder: folder.to_owned(), reader, state, uncounted, counted })
    }

    pub fn state(&self) -> &RunState {
        &self.state
    }

    /// Takes in the next event, and tells whether there was one yet. `visit` is shown each game as it
    /// is counted, with its number.
    pub fn advance(&mut self, mut visit: impl FnMut(u64, &CountedGame, &RunState)) -> Result<bool> {
        let start = self.reader.position();
        let Some(event) = self.reader.next_event()? else {
            self.reader.unread_torn_line()?;
            return Ok(false);
        };
        self.uncounted.extend(event.games().into_iter().map(|(id, _)| (id, start)));
        fold(event, &self.reader, &mut self.state, &mut |game, state| {
            let start = self.uncounted.remove(&game.scheduled.id).context("a game is missing")?;
            self.counted.push((game.scheduled, start));
            visit(self.counted.len() as u64, game, state);
            Ok(())
        })?;
        Ok(true)
    }

    /// The counted game of this number, from 1.
    pub fn game(&self, number: usize) -> Result<CountedGame> {
        let place = number.checked_sub(1).and_then(|index| self.counted.get(index));
        let &(scheduled, start) = place.with_context(|| format!("there is no game {number}"))?;
        let event = open_journal(&self.folder)?.0.event_at(start)?;
        let games = event.iter().flat_map(|event| event.games());
        let game = games.into_iter().find(|(id, _)| *id == scheduled.id);
        Ok(CountedGame { scheduled, game: game.context("the journal has changed")?.1.clone() })
    }
}
