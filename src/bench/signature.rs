//! An engine's signature: the node count of its plain `bench`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What an engine's plain `bench` gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signature {
    /// It has no such command, or that prints no node count.
    Missing,
    Nodes(u64),
    /// Two runs gave these different counts.
    Unsteady([u64; 2]),
    /// How it ended, and its last lines.
    Crashed(String),
}

impl Signature {
    pub fn nodes(&self) -> Option<u64> {
        if let Self::Nodes(nodes) = self { Some(*nodes) } else { None }
    }
}

/// A clause about the engine: `its bench gives 1234567 nodes`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("its `bench` gives no node count"),
            Self::Nodes(nodes) => write!(f, "its bench gives {nodes} nodes"),
            Self::Unsteady([first, second]) => {
                write!(f, "its bench does not repeat: it gave {first} nodes and then {second}")
            }
            Self::Crashed(_) => f.write_str("its `bench` crashed"),
        }
    }
}
