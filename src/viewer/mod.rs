//! Games in the form that the page's viewer reads. `report/viewer.js` is the other side of this.

mod game;
mod list;

pub use game::ShownGame;
use indexmap::IndexMap;
pub use list::GameList;
use serde::Serialize;

use crate::experiment::Experiment;
use crate::state::GameSource;
use crate::summary::HighlightsSummary;

/// The games that a page carries within itself.
#[derive(Clone, Default, Serialize)]
pub struct CarriedGames {
    list: GameList,
    /// By number.
    games: IndexMap<u64, ShownGame>,
}

impl CarriedGames {
    /// As many of the sample as fit in about so many bytes. `experiment` is that of a run's games.
    pub fn of(sample: &HighlightsSummary, experiment: Option<&Experiment>, bytes: usize) -> Self {
        let (mut carried, mut used) = (Self::default(), 0);
        for kept in &sample.games {
            let game = match &kept.source {
                GameSource::Played(game) => experiment.and_then(|it| ShownGame::of_run(game, it)),
                GameSource::Pgn(text) => ShownGame::of_pgn(&String::from_utf8_lossy(text)),
            };
            let Some(game) = game else { continue };
            used += serde_json::to_vec(&game).map_or(0, |json| json.len());
            if used > bytes {
                break;
            }
            carried.list.push(&kept.heading, kept.heading.players.map(|it| &*sample.names[it]));
            carried.games.insert(kept.heading.number, game);
        }
        carried
    }

    pub fn count(&self) -> u64 {
        self.games.len() as u64
    }
}
