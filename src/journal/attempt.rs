//! What one engine made of one position of a suite.

use std::ops::Add;

use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// Its own moves, up to the first wrong one.
    pub moves: Vec<UciMove>,
    /// If it solved the position: what it had spent when it came to a right move and kept to one.
    /// For a line, that is summed over its moves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub solved: Option<Effort>,
    /// The time of all its searches.
    pub ms: u64,
    /// Why it gave no legal move, as words that follow "it".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effort {
    pub ms: u64,
    /// `None` if the engine does not count them.
    pub nodes: Option<u64>,
}

impl Add for Effort {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let nodes = self.nodes.zip(other.nodes).map(|(own, more)| own.saturating_add(more));
        Self { ms: self.ms.saturating_add(other.ms), nodes }
    }
}
