//! Naming a game's opening from a file of ECO lines.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Position};

use crate::chess::pgn::{StrictReader, Tag};
use crate::chess::{GameRecord, Opening, Variant};
use crate::text::{LineError, chess_text, excerpt};

const MAX_BYTES: u64 = 16 << 20;
const TABLE_ADVICE: &str =
    "each line must be a code, a name and moves, in that order, with tabs between";
const PGN_ADVICE: &str = "correct the PGN or, if the file is a table, end its name in .tsv";

/// The tags for each named position, so that a game which transposes gets its name too.
#[derive(Default)]
pub struct Eco {
    tags: HashMap<Zobrist64, Vec<Tag>>,
    /// The plies of the longest line.
    depth: usize,
}

impl Eco {
    /// From a PGN with `ECO`, `Opening` and `Variation` tags, or from lines of a code, a name and moves with tabs between.
    pub fn read(path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display(), Vec::new());
        File::open(path)
            .and_then(|file| chess_text(file).take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read the ECO file {name}; check its path"))?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "the ECO file {name} is over the limit of 16 MiB");
        let is_table = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("tsv"));
        let mut eco = Self::default();
        let (read, advice) = if is_table {
            (eco.add_table(&String::from_utf8_lossy(&bytes)), TABLE_ADVICE)
        } else {
            (eco.add_pgn(&bytes, &[]), PGN_ADVICE)
        };
        read.map_err(|error| anyhow!("{name}, {error}; {advice}"))?;
        ensure!(
            !eco.tags.is_empty(),
            "{name} names no opening; it must be a PGN with ECO tags, or a .tsv of codes, names and moves"
        );
        Ok(eco)
    }

    fn add_table(&mut self, text: &str) -> Result<(), LineError> {
        for (row, line) in text.lines().zip(1..) {
            let cells: Vec<_> = row.split('\t').map(|cell| cell.trim().trim_matches('"')).collect();
            match cells[..] {
                _ if cells.concat().is_empty() => {}
                [heading, _, _, ..] if heading.eq_ignore_ascii_case("eco") => {}
                [code, name, moves, ..] => {
                    let tags = [("ECO", excerpt(code)), ("Opening", excerpt(name))];
                    self.add_pgn(moves.as_bytes(), &tags)
                        .map_err(|error| LineError { line, ..error })?;
                }
                _ => return Err(LineError::new(line, "too few columns")),
            }
        }
        Ok(())
    }

    /// `tags` are for a game that has none of its own.
    fn add_pgn(&mut self, pgn: &[u8], tags: &[Tag]) -> Result<(), LineError> {
        let mut games = StrictReader::new(pgn);
        while let Some(game) = games.next_game()? {
            let line = game.opening(Variant::Standard, usize::MAX)?;
            let tags = [tags, &game.names].concat();
            if !tags.is_empty()
                && let Some(&key) = positions(&line, []).last()
            {
                self.depth = self.depth.max(line.moves.len());
                self.tags.entry(key).or_insert(tags);
            }
        }
        Ok(())
    }

    /// The tags of the last named position that the game passed through, if there is one.
    pub fn tags(&self, game: &GameRecord) -> &[Tag] {
        let played = game.moves.iter().take(self.depth).map(|played| played.uci);
        let keys = positions(&game.opening, played);
        keys.iter().rev().find_map(|key| self.tags.get(key)).map_or(&[], Vec::as_slice)
    }
}

/// Every position of the opening and the moves after it, as far as they are standard chess.
fn positions(opening: &Opening, then: impl IntoIterator<Item = UciMove>) -> Vec<Zobrist64> {
    let Ok(mut position) = opening.start(Variant::Standard) else { return Vec::new() };
    let mut keys = vec![position.zobrist_hash(EnPassantMode::Legal)];
    for uci in opening.moves.iter().copied().chain(then) {
        let Ok(legal) = uci.to_move(&position) else { break };
        position.play_unchecked(legal);
        keys.push(position.zobrist_hash(EnPassantMode::Legal));
    }
    keys
}
