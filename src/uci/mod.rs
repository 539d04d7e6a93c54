//! The text of the Universal Chess Interface, with no process behind it.

mod go;
mod info;
mod option;

pub use go::{Clocks, Go};
pub use info::{BestMove, Info, Score, Scores};
pub use option::{Declared, Settings};
