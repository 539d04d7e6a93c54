//! A bounded sample of games for a page to show, with the telling ones preferred.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::games::CountedGame;
use crate::chess::{Outcome, Reason};

/// A little more than a page has room for.
const MAX_PLIES: usize = 22_000;
/// No kind of game is crowded out below this many plies.
const LEAST_PLIES: usize = MAX_PLIES / 12;
/// A game's tags take as much room on a page as this many plies do.
const PLIES_OF_TAGS: usize = 5;
/// A ply and its comment take about this much of a PGN.
const BYTES_OF_PLY: usize = 50;
/// With more games than this waiting for their second halves, the games are not in pairs.
const MAX_WAITING: usize = 10_000;

/// What a list of games shows of one, and can be filtered by.
#[derive(Clone, Debug)]
pub struct GameHeading {
    /// From 1, in the order in which the games were counted.
    pub number: u64,
    /// White and Black.
    pub players: [usize; 2],
    pub outcome: Outcome,
    pub reason: Reason,
    pub plies: usize,
    /// Its winner also won the same opening with the other colour.
    pub is_sweep: bool,
    /// Its place among the openings that results are grouped by.
    pub opening_group: Option<usize>,
    pub worker: Option<String>,
}

#[derive(Clone)]
pub enum GameSource {
    Played(Arc<CountedGame>),
    /// The game's text in someone's file.
    Pgn(Arc<[u8]>),
}

#[derive(Clone)]
pub struct KeptGame {
    pub heading: GameHeading,
    pub source: GameSource,
}

impl KeptGame {
    fn size_in_plies(&self) -> usize {
        let of_text = match &self.source {
            GameSource::Played(_) => 0,
            GameSource::Pgn(text) => text.len() / BYTES_OF_PLY,
        };
        PLIES_OF_TAGS + self.heading.plies.max(of_text)
    }
}

/// Finds the pairs that one engine won with both colours.
#[derive(Default)]
pub struct Sweeps {
    /// The number and result of each game whose partner has not come, by its opening and players.
    waiting: HashMap<(u64, [usize; 2]), (u64, Outcome)>,
}

impl Sweeps {
    /// If this game completes such a pair, marks it, and returns the number of the pair's first game.
    /// `opening` is the same for the two games of a pair.
    pub fn mark(&mut self, game: &mut GameHeading, opening: u64) -> Option<u64> {
        let [white, black] = game.players;
        let Some((number, outcome)) = self.waiting.remove(&(opening, [black, white])) else {
            if self.waiting.len() < MAX_WAITING {
                self.waiting.insert((opening, game.players), (game.number, game.outcome));
            }
            return None;
        };
        game.is_sweep = outcome.winner().zip(game.outcome.winner()).is_some_and(|(a, b)| a != b);
        game.is_sweep.then_some(number)
    }
}

/// The kinds of game, the most telling first.
#[derive(Clone, Copy)]
enum GameKind {
    Forfeit,
    Sweep,
    Decisive,
    Draw,
}

/// The latest games of one kind, the oldest first.
#[derive(Default)]
struct Latest {
    games: VecDeque<KeptGame>,
    plies: usize,
}

impl Latest {
    fn remove(&mut self, place: usize) -> Option<KeptGame> {
        self.games.remove(place).inspect(|game| self.plies -= game.size_in_plies())
    }
}

#[derive(Default)]
pub struct GameSample {
    /// By [`GameKind`].
    kinds: [Latest; 4],
    sweeps: Sweeps,
}

impl GameSample {
    /// `opening` is the same for the two games of a pair, if that is known.
    pub fn add(&mut self, mut game: KeptGame, opening: Option<u64>) {
        let first = opening.and_then(|opening| self.sweeps.mark(&mut game.heading, opening));
        if let Some(mut first) = first.and_then(|number| self.take(number)) {
            first.heading.is_sweep = true;
            self.put(first);
        }
        self.put(game);
        while self.kinds.iter().map(|kind| kind.plies).sum::<usize>() > MAX_PLIES
            && let Some(kind) = self.kinds.iter_mut().rfind(|kind| kind.plies > LEAST_PLIES)
        {
            kind.remove(0);
        }
    }

    /// The most telling first, and of each kind the latest first.
    pub fn games(&self) -> Vec<KeptGame> {
        self.kinds.iter().flat_map(|kind| kind.games.iter().rev().cloned()).collect()
    }

    fn put(&mut self, game: KeptGame) {
        let kind = match game.heading {
            GameHeading { reason, .. } if reason.is_forfeit() => GameKind::Forfeit,
            GameHeading { is_sweep: true, .. } => GameKind::Sweep,
            GameHeading { outcome: Outcome::Draw, .. } => GameKind::Draw,
            _ => GameKind::Decisive,
        };
        let latest = &mut self.kinds[kind as usize];
        latest.plies += game.size_in_plies();
        latest.games.push_back(game);
    }

    fn take(&mut self, number: u64) -> Option<KeptGame> {
        [GameKind::Decisive, GameKind::Forfeit].into_iter().find_map(|kind| {
            let latest = &mut self.kinds[kind as usize];
            latest.remove(latest.games.iter().rposition(|game| game.heading.number == number)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_wins_outlast_thousands_of_draws_and_come_first() {
        let mut sample = GameSample::default();
        for number in 1..=4000 {
            let outcome = match number {
                1 | 3 | 4 => Outcome::WhiteWins,
                2 => Outcome::BlackWins,
                _ => Outcome::Draw,
            };
            let heading = GameHeading {
                number,
                players: if number % 2 == 1 { [0, 1] } else { [1, 0] },
                outcome,
                reason: Reason::Unknown,
                plies: 95,
                is_sweep: false,
                opening_group: None,
                worker: None,
            };
            let game = KeptGame { heading, source: GameSource::Pgn(Arc::default()) };
            sample.add(game, Some(number.div_ceil(2)));
        }
        let kept = sample.games();
        let first = kept[..5].iter().map(|game| (game.heading.number, game.heading.is_sweep));
        assert!(first.eq([(2, true), (1, true), (4, false), (3, false), (4000, false)]));
        assert_eq!(kept.len(), MAX_PLIES / 100);
    }
}
