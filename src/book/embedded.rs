//! The books that are part of the program. `books/README.md` says how each was made.

use serde::{Deserialize, Serialize};

/// An embedded book, by its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Embedded {
    #[default]
    Ply6,
    Unbalanced,
    UnbalancedLarge,
}

impl Embedded {
    /// Its file's name and content.
    pub(super) fn file(self) -> (&'static str, &'static [u8]) {
        match self {
            Self::Ply6 => ("ply6.pgn", include_bytes!("../../books/ply6.pgn")),
            Self::Unbalanced => ("unbalanced.pgn", include_bytes!("../../books/unbalanced.pgn")),
            Self::UnbalancedLarge => {
                ("unbalanced-large.pgn.gz", include_bytes!("../../books/unbalanced-large.pgn.gz"))
            }
        }
    }
}
