//! The two standard streams.

use std::io::{self, Write};

use crate::failure::{Unwritten, unwritten};

/// A line on stderr. If nobody is there to read it, the run goes on.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn warn(text: impl std::fmt::Display) {
    note(&format!("warning: {text}"));
}

/// Writes to stdout. A closed pipe, as after `head`, is not an error.
pub fn print(text: &str) -> Result<(), Unwritten> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => {
            Err(unwritten("".as_ref(), "the standard output")(why))
        }
        _ => Ok(()),
    }
}
