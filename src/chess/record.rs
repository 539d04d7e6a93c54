//! A finished game, as the journal keeps it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use shakmaty::Color;
use shakmaty::uci::UciMove;

use super::{Ending, LiveGame, Opening, Remark, Variant};
use crate::uci::Score;

/// A finished game: its opening, the engines' moves with their figures, and its ending.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GameRecord {
    pub started: jiff::Timestamp,
    pub opening: Opening,
    pub moves: Vec<PlayedMove>,
    pub ending: Ending,
    pub latency: Latency,
    /// One for each move, up to the last move that has notes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Notes>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// Where in a cluster a game was played.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub worker: String,
    /// The factor by which the game's clocks were scaled.
    pub time_factor: Option<f64>,
    /// This game's share of the time that its slot spent playing the job, and waiting for it.
    pub playing_ms: u64,
    pub waiting_ms: u64,
}

impl GameRecord {
    /// The game at its end.
    pub fn replay(&self, variant: Variant) -> anyhow::Result<LiveGame> {
        let mut opening = self.opening.clone();
        opening.moves.extend(self.moves.iter().map(|played| played.uci));
        LiveGame::new(&opening, variant)
    }

    /// The length of the game, book moves included.
    pub fn plies(&self) -> usize {
        self.opening.moves.len() + self.moves.len()
    }

    /// Whether this move came from its engine's own book, with no search.
    pub fn is_from_book(&self, index: usize) -> bool {
        self.notes.get(index).is_some_and(|notes| notes.is_from_book)
    }

    /// The side that made, or was to make, the engines' move of this index.
    pub fn mover(&self, index: usize) -> Color {
        let black_starts = self.opening.fen.as_ref().is_some_and(|fen| fen.contains(" b "));
        Color::from_black(black_starts) ^ ((self.opening.moves.len() + index) % 2 == 1)
    }

    /// The side to move at the end, which is the one at fault after a forfeit.
    pub fn last_turn(&self) -> Color {
        self.mover(self.moves.len())
    }
}

/// An engine's move, with what it reported on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct PlayedMove {
    pub uci: UciMove,
    /// Measured by flagfall, to the microsecond.
    pub time: Duration,
    pub score: Option<Score>,
    pub depth: Option<u32>,
    pub seldepth: Option<u32>,
    pub nodes: Option<u64>,
    pub nps: Option<u64>,
}

/// A move is stored as an array, since names would double the size of a journal.
type Row = (UciMove, u64, Option<Score>, Option<u32>, Option<u32>, Option<u64>, Option<u64>);

impl From<Row> for PlayedMove {
    fn from((uci, micros, score, depth, seldepth, nodes, nps): Row) -> Self {
        Self { uci, time: Duration::from_micros(micros), score, depth, seldepth, nodes, nps }
    }
}

impl From<PlayedMove> for Row {
    fn from(m: PlayedMove) -> Self {
        (m.uci, m.time.as_micros() as u64, m.score, m.depth, m.seldepth, m.nodes, m.nps)
    }
}

/// What is kept of a move only on request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    pub is_from_book: bool,
    /// The time that the engine itself reported.
    pub time_ms: u64,
    pub hashfull: u32,
    pub tbhits: u64,
    pub pv: String,
    /// For each pattern that was asked for, the last line that it matches.
    pub lines: Vec<String>,
}

/// flagfall's own time from one engine's `bestmove` to the other's `go`. No clock is charged for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Latency {
    pub turns: u64,
    pub total_us: u64,
    pub longest_us: u64,
}

impl Latency {
    pub fn record(&mut self, gap: Duration) {
        let micros = gap.as_micros() as u64;
        self.merge(Self { turns: 1, total_us: micros, longest_us: micros });
    }

    pub fn merge(&mut self, other: Self) {
        self.turns = self.turns.saturating_add(other.turns);
        self.total_us = self.total_us.saturating_add(other.total_us);
        self.longest_us = self.longest_us.max(other.longest_us);
    }
}
