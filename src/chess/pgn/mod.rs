//! Portable Game Notation.

mod read;
mod write;

pub use read::{Games, Located, RawGame};
pub use write::{
    Notation, Tag, control_tags, roster, setup_tags, write_game, write_opening, write_tags,
};
