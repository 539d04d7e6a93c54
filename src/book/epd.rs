//! Books with one position on each line, as EPD or as FEN.

use std::io::BufRead;

use crate::chess::pgn::Located;
use crate::chess::{Opening, Variant, fen_of};
use crate::text::{NUL_BYTE, excerpt, regex};

const MAX_LINE_BYTES: usize = 64 << 10;

/// The lines that are neither blank nor comments.
pub struct Lines<R> {
    source: R,
    text: Vec<u8>,
    line: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, text: Vec::new(), line: 0 }
    }

    pub fn next_entry(&mut self) -> Result<Option<(u64, &[u8])>, Located> {
        loop {
            self.text.clear();
            self.line += 1;
            let fault = |fault| Err(Located { line: self.line, fault });
            // `read_until` is too slow for a book of millions of lines.
            while !self.text.ends_with(b"\n") && self.text.len() <= MAX_LINE_BYTES {
                let chunk = match self.source.fill_buf() {
                    Ok([]) if self.text.is_empty() => return Ok(None),
                    Ok([]) => break,
                    Ok(chunk) => chunk,
                    Err(why) => return fault(why.to_string()),
                };
                let length = memchr::memchr(b'\n', chunk).map_or(chunk.len(), |end| end + 1);
                self.text.extend_from_slice(&chunk[..length]);
                self.source.consume(length);
            }
            if self.text.len() > MAX_LINE_BYTES {
                return fault("the line is longer than the limit of 64 KiB".into());
            }
            if !matches!(self.text.trim_ascii_start(), [] | [b'#' | b';', ..] | [b'/', b'/', ..]) {
                return Ok(Some((self.line, &self.text)));
            }
        }
    }
}

/// Four fields, then the two counters of a FEN or the operations of an EPD, or neither.
pub fn opening(line: &[u8], variant: Variant, fen_counters: bool) -> Result<Opening, String> {
    if line.contains(&0) {
        return Err(NUL_BYTE.into());
    }
    let line = String::from_utf8_lossy(line);
    // Files joined end to end have a byte-order mark at each seam.
    let line = line.trim_start_matches('\u{feff}').trim();
    let mut words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|w| !w.is_empty());
    let fields: Vec<&str> = words.by_ref().take(4).collect();
    if fields.len() < 4 {
        return Err(format!("`{}` is no FEN, which has at least four fields", excerpt(line)));
    }
    let rest: Vec<&str> = words.take_while(|word| !word.starts_with('"')).collect();
    if rest.iter().any(|word| regex!(r"^([[:alnum:]]+/){7}[[:alnum:]]+$").is_match(word)) {
        return Err("there are two positions on this line, and each needs its own".into());
    }
    let is_number = |word: &&&str| word.bytes().all(|byte| byte.is_ascii_digit());
    let mut counters = rest.iter().take_while(is_number).filter(|_| fen_counters);
    let operand = |opcode| rest.iter().skip_while(|&&word| word != opcode).nth(1);
    let halfmoves = counters.next().or(operand("hmvc")).unwrap_or(&"0");
    let fullmoves = counters.next().or(operand("fmvn")).unwrap_or(&"1");

    let position = variant.position(&format!("{} {halfmoves} {fullmoves}", fields.join(" ")))?;
    Ok(Opening { fen: Some(fen_of(&position)), moves: Vec::new() })
}

/// The 960 initial positions, in the order of Scharnagl's numbers.
pub fn all_chess960() -> String {
    let knights = (0..5).flat_map(|first| (first..4).map(move |second| [first, second]));
    let mut book = String::new();
    for [first_knight, second_knight] in knights {
        for n in 0..96 {
            let mut rank = ['.'; 8];
            rank[2 * (n % 4) + 1] = 'b';
            rank[2 * (n / 4 % 4)] = 'b';
            let others = [(n / 16, 'q'), (first_knight, 'n'), (second_knight, 'n')];
            for (nth, piece) in others.into_iter().chain([(0, 'r'), (0, 'k'), (0, 'r')]) {
                if let Some(square) = rank.iter_mut().filter(|square| **square == '.').nth(nth) {
                    *square = piece;
                }
            }
            let black = String::from_iter(rank);
            let white = black.to_uppercase();
            book += &format!("{black}/pppppppp/8/8/8/8/PPPPPPPP/{white} w KQkq -\n");
        }
    }
    book
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOARD: &str = "4k3/p7/8/8/8/8/P7/4K3 b - -";

    fn fen(line: &str) -> Result<String, String> {
        opening(line.as_bytes(), Variant::Standard, true).map(|opening| opening.fen.unwrap())
    }

    #[test]
    fn counters_come_from_fen_fields_or_opcodes() {
        for (rest, counters) in [
            ("", "0 1"),
            (";", "0 1"),
            (" 3 17;\r\n", "3 17"),
            ("\t3\t17 bm a5;", "3 17"),
            (" bm a5; fmvn 17; hmvc 3;", "3 17"),
            (" dm 4; c0 \"hmvc 9\";", "0 1"),
        ] {
            assert_eq!(fen(&format!("{BOARD}{rest}")), Ok(format!("{BOARD} {counters}")));
        }
    }

    #[test]
    fn a_line_is_never_read_in_part() {
        assert!(fen(&format!("{BOARD}\r{BOARD}")).unwrap_err().contains("two positions"));
        assert!(fen("4k3/p7/8/8/8/8/P7/4K3 b").unwrap_err().contains("four fields"));
    }

    #[test]
    fn there_are_960_arrays_and_number_518_is_the_usual_one() {
        let book = all_chess960();
        let legal =
            book.lines().map(|line| opening(line.as_bytes(), Variant::Chess960, true).unwrap());
        assert_eq!(legal.collect::<std::collections::HashSet<_>>().len(), 960);
        assert!(book.lines().nth(518).unwrap().starts_with("rnbqkbnr/"));
    }
}
