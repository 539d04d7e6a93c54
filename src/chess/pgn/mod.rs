//! Portable Game Notation.
//!
//! Played games are read by the `pgn-reader` crate, through [`LenientReader`]: a damaged game must
//! not spoil the rest of its file. Openings are read by [`StrictReader`], because a damaged opening
//! must be refused with its line number, and the crate silently skips any word that it cannot read.

mod lenient;
mod strict;
mod write;

pub use lenient::LenientReader;
pub use strict::{RawGame, StrictReader};
pub use write::{
    Notation, Tag, control_tags, roster, setup_tags, write_game, write_opening, write_tags,
};
