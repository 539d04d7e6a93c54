//! Test suites: positions whose right moves are known, as EPD or as Lichess's puzzle CSV.

mod epd;
mod lichess;
mod moves;
mod problem;
mod sample;

#[cfg(test)]
mod tests;

use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
pub use problem::{Problem, Solution};
use sample::{Entry, Sample};
use serde::{Deserialize, Serialize};
#[cfg(test)]
pub use tests::problems_in;

use crate::archive;
use crate::chess::Variant;
use crate::machine::sha256_of_file;
use crate::text::{Lines, NUL_BYTE, chess_text, excerpt, joined};

const MAX_LINE_BYTES: usize = 16 << 10;
/// Any further damaged lines are only counted.
const NAMED_DAMAGE: usize = 200;

/// How many of a file's positions are taken.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    /// A file of no more positions than this is taken whole.
    pub whole_up_to: usize,
    /// Of a larger file, this many are drawn.
    pub drawn: usize,
}

/// What a run records of its suite's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SuiteInfo {
    pub name: String,
    pub sha256: String,
    /// The lines of the file that are meant as positions, whether or not they are sound.
    pub entries: u64,
    pub is_sample: bool,
    /// How many were found damaged. Of a sample, only the lines that were drawn are checked.
    pub damaged: u64,
    /// The first of those.
    pub left_out: Vec<DamagedLine>,
}

impl SuiteInfo {
    /// Names the first damaged lines. A full report has more of them, each with its fault.
    pub fn warning(&self) -> Option<String> {
        const EXPLAINED: usize = 3;
        const NAMED: usize = 20;
        let line = |(place, DamagedLine { line, fault }): (usize, &DamagedLine)| {
            if place < EXPLAINED {
                format!("line {line} ({fault})")
            } else {
                format!("line {line}")
            }
        };
        let others = self.damaged.saturating_sub(NAMED as u64);
        let others = (others > 0).then(|| format!("and {others} more"));
        let lines =
            joined(self.left_out.iter().take(NAMED).enumerate().map(line).chain(others), ", ");
        (self.damaged > 0).then(|| format!("Left out of {}: {lines}.", self.name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DamagedLine {
    pub line: u64,
    pub fault: String,
}

/// The positions of a run. A sample is in the order of its draw, so its start is a sample too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub info: SuiteInfo,
    pub problems: Vec<Problem>,
}

impl Suite {
    pub fn read(path: &Path, size: Size, variant: Variant, seed: u64) -> Result<Self> {
        let shown = path.display();
        ensure!(path.is_file(), "cannot open the suite {shown}; check the path");
        let (scanned, sha256) = std::thread::scope(|scope| {
            let hashing = scope.spawn(|| sha256_of_file(path));
            (scan(path, Sample::new(size, seed)), hashing.join())
        });
        let (sample, columns) = scanned?;
        let sha256 =
            sha256.ok().and_then(Result::ok).with_context(|| format!("cannot read {shown}"))?;
        let (entries, is_sample) = (sample.entries(), sample.is_partial());

        let lines = sample.into_entries();
        let columns = columns.or_else(|| lichess::Columns::guess(&lines));
        let (mut problems, mut left_out) = (Vec::new(), Vec::new());
        for entry in lines {
            if is_sample && problems.len() == size.drawn {
                break;
            }
            match problem_of(&entry, columns.as_ref(), variant) {
                Ok(problem) => problems.push(problem),
                Err(why) => left_out
                    .push(DamagedLine { line: entry.line, fault: excerpt(&format!("{why:#}")) }),
            }
        }
        left_out.sort_by_key(|damaged| damaged.line);
        if problems.is_empty() {
            let first = left_out.first().map(|it| format!(" (line {}: {})", it.line, it.fault));
            bail!(
                "{shown} holds no position to solve{}; a suite is EPD with `bm` or `am`, or Lichess's puzzle CSV",
                first.unwrap_or_default()
            );
        }
        let (name, damaged) = (path.file_name().unwrap_or_default(), left_out.len() as u64);
        left_out.truncate(NAMED_DAMAGE);
        let name = excerpt(&name.to_string_lossy());
        Ok(Self {
            info: SuiteInfo { name, sha256, entries, is_sample, damaged, left_out },
            problems,
        })
    }
}

fn problem_of(
    entry: &Entry,
    columns: Option<&lichess::Columns>,
    variant: Variant,
) -> Result<Problem> {
    ensure!(entry.text.len() <= MAX_LINE_BYTES, "it is longer than the limit of 16 KiB");
    let text = String::from_utf8_lossy(&entry.text);
    let text = text.trim_start_matches('\u{feff}').trim();
    // Some published suites end each line as a string of C.
    let text = text.strip_suffix('\0').unwrap_or(text);
    ensure!(!text.contains('\0'), NUL_BYTE);
    let problem = match columns {
        Some(columns) => columns.problem(text, variant),
        None => epd::problem(text, variant),
    };
    Ok(Problem { line: entry.line, ..problem? })
}

/// Offers every line of the file to the sample, and returns the columns if it has a header.
fn scan(path: &Path, mut sample: Sample) -> Result<(Sample, Option<lichess::Columns>)> {
    let (mut columns, mut files) = (None, 0);
    let is_suite =
        |name: &Path| matches!(archive::inner_extension(name).as_deref(), Some("epd" | "csv"));
    archive::unpack(path, &is_suite, &mut |_, bytes: &mut dyn Read| {
        files += 1;
        ensure!(files == 1, "{} holds several suites; unpack it, and name one", path.display());
        let text = BufReader::with_capacity(1 << 16, chess_text(bytes));
        let mut lines = Lines::new(text, MAX_LINE_BYTES + 1);
        let (mut number, mut is_at_start) = (0, true);
        let unreadable = || {
            format!("cannot read {} to its end; if it is cut short, fetch it again", path.display())
        };
        while lines.advance().with_context(unreadable)? {
            // The rest of an overlong line comes in further pieces.
            if !std::mem::replace(&mut is_at_start, lines.text().ends_with(b"\n")) {
                continue;
            }
            number += 1;
            match lines.text().trim_ascii() {
                [] | [b'#' | b';' | b'%', ..] | [b'/', b'/', ..] | [0 | 0x1a] => {}
                text if sample.entries() == 0 && columns.is_none() => {
                    columns = lichess::Columns::of_header(text);
                    if columns.is_none() {
                        sample.offer(number, lines.text());
                    }
                }
                _ => sample.offer(number, lines.text()),
            }
        }
        Ok(())
    })?;
    ensure!(files > 0, "{} holds no .epd or .csv file", path.display());
    Ok((sample, columns))
}
