//! Portable Game Notation.

mod read;
mod write;

pub use read::{Games, Located, RawGame};
pub use write::{write_game, write_opening};
