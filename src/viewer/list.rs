//! A list of games that stays small with a hundred thousand of them.

use indexmap::IndexSet;
use serde::Serialize;

use crate::chess::Outcome;
use crate::state::GameHeading;

/// A game's number, White, Black, result, ending, plies, opening group and worker, and whether its
/// pair was won with both colours. Each text but the result is a place in the list's `words`.
#[derive(Clone, Serialize)]
struct Row(u64, usize, usize, Outcome, usize, usize, Option<usize>, Option<usize>, bool);

#[derive(Clone, Default, Serialize)]
pub struct GameList {
    words: IndexSet<String>,
    rows: Vec<Row>,
}

impl GameList {
    /// `players` are the names of White and Black.
    pub fn push(&mut self, game: &GameHeading, players: [&str; 2]) {
        let mut place = |word: &str| match self.words.get_index_of(word) {
            Some(place) => place,
            None => self.words.insert_full(word.to_owned()).0,
        };
        let ([white, black], ending) = (players.map(&mut place), place(game.reason.label()));
        let worker = game.worker.as_deref().map(place);
        let &GameHeading { number, outcome, plies, opening_group, is_sweep, .. } = game;
        self.rows.push(Row(
            number,
            white,
            black,
            outcome,
            ending,
            plies,
            opening_group,
            worker,
            is_sweep,
        ));
    }

    /// Marks the game of this number as one of a pair that was won with both colours.
    pub fn mark_sweep(&mut self, number: u64) {
        if let Some(Row(.., is_sweep)) = self.rows.iter_mut().rfind(|Row(own, ..)| *own == number) {
            *is_sweep = true;
        }
    }

    /// The list without its first so many games.
    pub fn after(&self, games: usize) -> Self {
        Self { words: self.words.clone(), rows: self.rows.get(games..).unwrap_or_default().into() }
    }
}
