//! Cutting a PGN file into its games, so that a fault in one spoils no other and has a line number.

use std::io::{BufRead, Read};

use anyhow::{Result, ensure};
use memchr::memmem;

const MAX_GAME_BYTES: usize = 16 << 20;
/// A game has each of these once, so a second begins the next game.
const ROSTER: [&[u8]; 5] = [b"event", b"white", b"black", b"result", b"results"];

/// The games of a PGN file, one at a time, as text.
pub struct Splitter<R> {
    source: R,
    /// The line that has been read, as far as it belongs to no game yet.
    pending: Vec<u8>,
    line: u64,
    game: Vec<u8>,
}

impl<R: BufRead> Splitter<R> {
    pub fn new(source: R) -> Self {
        Self { source, pending: Vec::new(), line: 0, game: Vec::new() }
    }

    /// The number of a game's first line, and its text without indents and blank lines. A forum adds
    /// both, and the parser would take them for structure.
    pub fn next_game(&mut self) -> Result<Option<(u64, &[u8])>> {
        self.game.clear();
        let (mut first_line, mut has_moves, mut seen) = (0, false, [false; ROSTER.len()]);
        loop {
            if self.pending.is_empty() {
                if (&mut self.source)
                    .take(MAX_GAME_BYTES as u64)
                    .read_until(b'\n', &mut self.pending)?
                    == 0
                {
                    break;
                }
                self.line += 1;
            }
            // Files joined end to end have a byte-order mark at each seam.
            let text = self
                .pending
                .strip_prefix("\u{feff}".as_bytes())
                .unwrap_or(&self.pending)
                .trim_ascii_start();
            if let Some(name) = tag_name(text) {
                let place = ROSTER.iter().position(|known| name.eq_ignore_ascii_case(known));
                if has_moves || place.is_some_and(|place| std::mem::replace(&mut seen[place], true))
                {
                    break;
                }
            } else {
                has_moves |= !text.is_empty();
            }
            if self.game.is_empty() {
                first_line = self.line;
            }
            // After a torn write, the next game begins in the middle of a line.
            let glued = glued_game(text);
            self.game.extend_from_slice(&text[..glued.unwrap_or(text.len())]);
            ensure!(
                self.game.len() < MAX_GAME_BYTES,
                "line {first_line}: the game is longer than the limit of 16 MiB"
            );
            let rest = glued.map_or(0, |start| text.len() - start);
            self.pending.drain(..self.pending.len() - rest);
            if glued.is_some() {
                break;
            }
        }
        Ok((!self.game.is_empty()).then_some((first_line, &self.game)))
    }
}

/// `White` for a line that begins `[White "`.
fn tag_name(line: &[u8]) -> Option<&[u8]> {
    let inside = line.strip_prefix(b"[")?;
    let name = inside[..memchr::memchr(b'"', inside)?].trim_ascii();
    (!name.is_empty() && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        .then_some(name)
}

/// Where the first tag of another game stands within a line.
fn glued_game(line: &[u8]) -> Option<usize> {
    let rest = line.get(1..).filter(|rest| rest.contains(&b'['))?;
    let event = memmem::find(rest, b"[Event \"");
    let start = if tag_name(line).is_some() {
        event
    } else {
        event.or_else(|| memmem::find(rest, b"[White \""))
    };
    start.map(|start| start + 1)
}
