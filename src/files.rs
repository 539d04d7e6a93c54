//! Small files: reading one that a person typed, guessing what went wrong with it, and replacing one.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::failure::{Unwritten, unwritten};
use crate::text::{decoded, regex};

const MAX_BYTES: u64 = 1 << 20;

/// In messages, `what` names the kind of file, and `otherwise` is the advice if its path is right.
pub fn read_small(path: &Path, what: &str, otherwise: &str) -> Result<String> {
    let (name, mut bytes) = (path.display(), Vec::new());
    File::open(path)
        .and_then(|file| decoded(file).take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|why| anyhow!("cannot read {name}: {why}; check the path, or {otherwise}"))?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "{name} is over the limit of 1 MiB for {what}");
    String::from_utf8(bytes)
        .ok()
        .with_context(|| format!("{name} is not UTF-8 text; save it as UTF-8"))
}

/// What a web page or a word processor may have done to a line that does not parse.
pub fn paste_hint(line: &str) -> Option<&'static str> {
    if line.trim_start().starts_with("```") {
        Some("remove the lines of backticks, which only fence the text on a web page")
    } else if regex!(r"\r.").is_match(line) {
        Some("its lines end in a carriage return alone; save it with Unix or Windows line ends")
    } else if line.contains(['“', '”', '„', '‘', '’']) {
        Some("these are typographic quotes; retype them as \" or '")
    } else if line.contains(['\u{a0}', '\u{200b}', '\u{202f}', '\u{feff}']) {
        Some("this line holds an invisible or non-breaking space; retype it")
    } else {
        None
    }
}

/// Replaces a file so that a reader finds the old one or the new one, never half of one.
pub fn replace_file(folder: &Path, name: &str, text: &str) -> Result<(), Unwritten> {
    let draft = folder.join(format!("{name}.new"));
    fs::write(&draft, text)
        .and_then(|()| fs::rename(&draft, folder.join(name)))
        // A partly written draft would only waste space on a full disk.
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .map_err(unwritten(folder, name))
}

pub fn current_folder() -> Result<std::path::PathBuf> {
    std::env::current_dir().context("the current folder is gone; change to one that exists")
}
