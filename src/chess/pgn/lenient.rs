//! Reading played games with the `pgn-reader` crate, which is given one game at a time.
//!
//! Given a whole file, the crate has no line numbers, takes a blank line for the end of a game, and
//! lets an unclosed comment swallow the next game. So the games are cut apart here, by lines alone.

use std::io::BufRead;

use anyhow::{Result, ensure};
use memchr::memmem;
use pgn_reader::Reader;

use crate::text::Lines;

const MAX_GAME_BYTES: usize = 16 << 20;
/// A game has each of these tags once, so a repeat begins the next game.
const ROSTER: [&[u8]; 5] = [b"event", b"white", b"black", b"result", b"results"];

type GameParser<'a> = Reader<&'a [u8]>;

/// The games of a PGN file, one at a time. A fault in one game spoils no other.
pub struct LenientReader<R> {
    lines: Lines<R>,
    /// How many bytes at the end of the current line belong to no game yet.
    unread: usize,
    game: Vec<u8>,
}

impl<R: BufRead> LenientReader<R> {
    pub fn new(source: R) -> Self {
        Self { lines: Lines::new(source, MAX_GAME_BYTES), unread: 0, game: Vec::new() }
    }

    /// The number of a game's first line, and a parser for that game alone. Indents and blank lines,
    /// which forums add, are left out.
    pub fn next_game(&mut self) -> Result<Option<(u64, GameParser<'_>)>> {
        self.game.clear();
        let (mut first_line, mut has_moves, mut seen) = (0, false, [false; ROSTER.len()]);
        while self.unread > 0 || self.lines.advance()? {
            let line = self.lines.text();
            if self.unread == 0 {
                self.unread = line.len();
            }
            let text = &line[line.len() - self.unread..];
            // Files joined end to end have a byte-order mark at each seam.
            let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
            if let Some(name) = tag_name(text) {
                let place = ROSTER.iter().position(|known| name.eq_ignore_ascii_case(known));
                let repeats = place.is_some_and(|place| std::mem::replace(&mut seen[place], true));
                if has_moves || repeats {
                    break;
                }
            } else {
                has_moves |= !text.is_empty();
            }
            if self.game.is_empty() {
                first_line = self.lines.number();
            }
            // After an interrupted write, the next game begins in the middle of a line.
            let (ours, next) = text.split_at(glued_game(text).unwrap_or(text.len()));
            self.game.extend_from_slice(ours);
            ensure!(
                self.game.len() < MAX_GAME_BYTES,
                "line {first_line}: the game is longer than the limit of 16 MiB"
            );
            self.unread = next.len();
            if !next.is_empty() {
                break;
            }
        }
        let parser = Reader::build(&self.game[..])
            .set_supported_tag_line_length(4096)
            .set_supported_comment_length(1 << 14);
        Ok((!self.game.is_empty()).then(|| (first_line, parser.finish())))
    }

    /// The text of the game that was given last.
    pub fn text(&self) -> &[u8] {
        &self.game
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
    let find = |tag: &str| memmem::find(rest, tag.as_bytes()).map(|start| start + 1);
    match find("[Event \"") {
        None if tag_name(line).is_none() => find("[White \""),
        event => event,
    }
}
