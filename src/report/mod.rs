//! Results for people. Everything here reads a [`Summary`](crate::summary::Summary) and computes
//! nothing: [`compose`] decides what is said, and a [`Document`] knows how each format writes it.

mod compose;
mod conditions;
mod document;
mod figures;
mod html;
mod plots;
mod progress;
mod ratings;
mod speed;
mod strength;
mod svg;
mod terminal;
mod tune;
mod workers;

pub use compose::{compose, finding, write_files};
pub use conditions::describe_engine;
pub use document::{Block, Document, Table};
pub use progress::Progress;
pub use terminal::{note, print};
