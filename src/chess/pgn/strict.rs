//! Reading openings. Every word of a main line is either understood or reported with its line.

use std::io::BufRead;

use anyhow::{Context, Result, bail};
use shakmaty::san::SanPlus;
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Move, Position};

use crate::chess::{Opening, Variant, fen_of};
use crate::text::{LineError, Lines, NUL_BYTE, excerpt, regex};

const MAX_GAME_BYTES: usize = 4 << 20;
const MAX_NESTING: usize = 100;
const RESULTS: [&str; 5] = ["1-0", "0-1", "1/2-1/2", "½-½", "*"];

/// A game cut into tags and words, with comments, variations and move numbers left out.
#[derive(Debug, Default)]
pub struct RawGame {
    pub line: u64,
    pub fen: Option<String>,
    /// Its `ECO`, `Opening` and `Variation` tags.
    pub names: Vec<super::Tag>,
    moves: Vec<(u64, String)>,
}

impl RawGame {
    /// The main line, up to `plies` moves of it.
    pub fn opening(&self, variant: Variant, plies: usize) -> Result<Opening, LineError> {
        let start = self.fen.as_deref().map(|fen| variant.position(fen));
        let start = start.transpose().map_err(|why| LineError::new(self.line, why))?;
        let mut opening = Opening { fen: start.as_ref().map(fen_of), moves: Vec::new() };
        let mut position = start.unwrap_or_default();
        for (line, word) in self.moves.iter().take(plies) {
            let legal = legal_move(&position, word).map_err(|why| LineError::new(*line, why))?;
            opening.moves.push(legal.to_uci(variant.castling()));
            position.play_unchecked(legal);
        }
        Ok(opening)
    }
}

fn legal_move(position: &Chess, word: &str) -> Result<Move> {
    let coordinates = || word.parse::<UciMove>().ok()?.to_move(position).ok();
    let algebraic = || word.replace('0', "O").parse::<SanPlus>().ok()?.san.to_move(position).ok();
    coordinates().or_else(algebraic).with_context(|| {
        let dots = position.turn().fold_wb(".", "...");
        format!("{}{dots} {} is not a legal move", position.fullmoves(), excerpt(word))
    })
}

/// The games of a PGN file, one at a time. The first fault ends the reading.
pub struct StrictReader<R> {
    lines: Lines<R>,
    /// The current line, of which the first `at` bytes have been read.
    text: String,
    at: usize,
}

/// How far into a game the reader is.
#[derive(Default)]
struct Progress {
    game: Option<RawGame>,
    /// The tags so far that a game has only once.
    tags: Vec<String>,
    has_movetext: bool,
    /// The lines on which the open comment and the open variations began.
    comment_since: Option<u64>,
    variations_since: Vec<u64>,
}

impl Progress {
    fn game(&mut self, line: u64) -> &mut RawGame {
        self.game.get_or_insert_with(|| RawGame { line, ..RawGame::default() })
    }

    fn finish(self) -> Result<Option<RawGame>, LineError> {
        match (self.comment_since, self.variations_since.first()) {
            (Some(line), _) => Err(LineError::new(line, "this comment is never closed")),
            (_, Some(&line)) => Err(LineError::new(line, "this variation is never closed")),
            _ => Ok(self.game),
        }
    }
}

impl<R: BufRead> StrictReader<R> {
    pub fn new(source: R) -> Self {
        Self { lines: Lines::new(source, MAX_GAME_BYTES + 1), text: String::new(), at: 0 }
    }

    /// A game ends at its result, at the next game's tags, or with the file.
    pub fn next_game(&mut self) -> Result<Option<RawGame>, LineError> {
        let mut progress = Progress::default();
        self.read_game(&mut progress).map_err(|why| LineError::new(self.lines.number(), why))?;
        progress.finish()
    }

    fn read_game(&mut self, progress: &mut Progress) -> Result<()> {
        let mut bytes = 0;
        loop {
            if self.at == self.text.len() {
                let has_line = self.lines.advance();
                let line = self.lines.text();
                (self.text, self.at) = (String::from_utf8_lossy(line).into_owned(), 0);
                bytes += line.len();
                if line.contains(&0) {
                    bail!(NUL_BYTE);
                } else if !has_line? {
                    return Ok(());
                } else if bytes > MAX_GAME_BYTES {
                    bail!("a game is longer than the limit of 4 MiB");
                }
            }
            if self.read_token(progress)? {
                return Ok(());
            }
        }
    }

    /// Returns whether the game is complete.
    fn read_token(&mut self, progress: &mut Progress) -> Result<bool> {
        let (rest, line) = (&self.text[self.at..], self.lines.number());
        if progress.comment_since.is_some() {
            let end = rest.find('}');
            progress.comment_since.take_if(|_| end.is_some());
            self.at += end.map_or(rest.len(), |end| end + 1);
            return Ok(false);
        }
        let Some(first) = rest.chars().next() else { return Ok(false) };
        let (mut length, mut complete) = (first.len_utf8(), false);
        match first {
            ';' => length = rest.len(),
            '%' if self.at == 0 => length = rest.len(),
            '{' => progress.comment_since = Some(line),
            '(' if progress.variations_since.len() == MAX_NESTING => {
                bail!("variations nest deeper than the limit of {MAX_NESTING}")
            }
            '(' => progress.variations_since.push(line),
            ')' => drop(progress.variations_since.pop().context("this `)` closes no variation")?),
            '[' => {
                let tag =
                    regex!(r#"^\[\s*([[:word:]]+)\s*"((?:[^"\\]|\\.)*|.*)"\s*\]"#).captures(rest);
                let tag = tag.with_context(|| format!("`{}` is not a PGN tag", excerpt(rest)))?;
                let name = tag[1].to_lowercase();
                if progress.has_movetext || progress.tags.contains(&name) {
                    return Ok(true);
                }
                let game = progress.game(line);
                if name == "fen" {
                    game.fen = Some(tag[2].trim().to_owned());
                }
                let naming = ["ECO", "Opening", "Variation"];
                if let Some(known) = naming.iter().find(|known| known.eq_ignore_ascii_case(&name)) {
                    game.names.push((known, excerpt(&tag[2].replace("\\\"", "\""))));
                }
                // A game may have no moves, so a repeat of one of these tags begins the next game.
                if matches!(name.as_str(), "event" | "result" | "fen") {
                    progress.tags.push(name);
                }
                length = tag[0].len();
            }
            // Files joined end to end have a byte-order mark at each seam.
            _ if first.is_whitespace() || first == '\u{feff}' => {}
            _ => {
                let is_end = |c: char| c.is_whitespace() || "{}();[$".contains(c);
                length += rest[length..].find(is_end).unwrap_or(rest.len() - length);
                if progress.variations_since.is_empty() {
                    complete = main_line_word(&rest[..length], line, progress);
                }
            }
        }
        self.at += length;
        Ok(complete)
    }
}

/// Takes in a word of the main line, and tells whether it was the result.
fn main_line_word(word: &str, line: u64, progress: &mut Progress) -> bool {
    progress.has_movetext = true;
    let game = progress.game(line);
    if RESULTS.contains(&word) {
        return true;
    }
    let after_number = word.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = after_number.is_empty() || after_number.starts_with(['.', '…']);
    let text = if numbered { after_number.trim_start_matches(['.', '…']) } else { word };
    let text = text.trim_end_matches(['!', '?']);
    if !text.is_empty() && !text.starts_with('$') && text != "e.p." {
        game.moves.push((line, text.to_owned()));
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(pgn: &str) -> Result<Vec<String>, LineError> {
        let (mut games, mut lines) = (StrictReader::new(pgn.as_bytes()), Vec::new());
        while let Some(game) = games.next_game()? {
            let moves = game.opening(Variant::Standard, usize::MAX)?.moves;
            lines.push(moves.iter().map(UciMove::to_string).collect::<Vec<_>>().join(" "));
        }
        Ok(lines)
    }

    #[test]
    fn only_the_main_line_counts() {
        let pgn = "[Event \"a \\\"b\\\" ]\"]\r\n\r\n\r\n1.e4! {two\r\n[lines]} (1. d4 (1. c4) *) \
                   1... e5$2 ; Nf3\r\n2. g1f3 1/2-1/2 1. d4 *\n[Result \"*\"]\n\n[Result \"*\"]\n1. c4";
        assert_eq!(lines(pgn).unwrap(), ["e2e4 e7e5 g1f3", "d2d4", "", "c2c4"]);
    }

    #[test]
    fn a_word_that_is_no_move_is_named_with_its_line() {
        for (pgn, line, fault) in [
            ("1. e4 e5\n2. Sf3 *", 2, "2. Sf3 is not a legal move"),
            ("1. e4 *\n\n1. e4 e4 *", 3, "1... e4 is not a legal move"),
            ("1. e4 {oops\n\n1. d4 *", 1, "this comment is never closed"),
            ("1. e4 (1. d4 *\n[Event \"b\"]\n1. c4 *", 1, "this variation is never closed"),
        ] {
            assert_eq!(lines(pgn), Err(LineError::new(line, fault)));
        }
    }
}
