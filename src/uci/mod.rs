//! The text of the Universal Chess Interface, with no process behind it.

mod backend_opts;
mod go;
mod info;
mod option;

pub use backend_opts::{BackendOpts, CHILDREN, OptValue};
pub use go::{Clocks, Go};
pub use info::{BestMove, Info, Score, Scores};
pub use option::{Declared, Settings};
