//! Books with one position on each line, as EPD or as FEN.

use std::io::BufRead;

use anyhow::{Result, bail, ensure};

use crate::chess::{Opening, Variant, fen_of};
use crate::text::{LineError, Lines, NUL_BYTE, excerpt, regex};

const MAX_LINE_BYTES: usize = 64 << 10;

/// The lines that are neither blank nor comments.
pub struct Entries<R>(Lines<R>);

impl<R: BufRead> Entries<R> {
    pub fn new(source: R) -> Self {
        Self(Lines::new(source, MAX_LINE_BYTES + 1))
    }

    pub fn next_entry(&mut self) -> Result<Option<(u64, &[u8])>, LineError> {
        let lines = &mut self.0;
        while lines.advance().map_err(|why| LineError::new(lines.number(), why))? {
            if lines.text().len() > MAX_LINE_BYTES {
                let fault = "the line is longer than the limit of 64 KiB";
                return Err(LineError::new(lines.number(), fault));
            }
            if !matches!(lines.text().trim_ascii_start(), [] | [b'#' | b';', ..] | [b'/', b'/', ..])
            {
                return Ok(Some((lines.number(), lines.text())));
            }
        }
        Ok(None)
    }
}

/// Reads four fields, then the two counters of a FEN or the operations of an EPD, or neither.
pub fn opening(line: &[u8], variant: Variant, fen_counters: bool) -> Result<Opening> {
    ensure!(!line.contains(&0), NUL_BYTE);
    let line = String::from_utf8_lossy(line);
    // Files joined end to end have a byte-order mark at each seam.
    let line = line.trim_start_matches('\u{feff}').trim();
    let mut words = line.split(|c: char| c.is_whitespace() || c == ';').filter(|w| !w.is_empty());
    let fields: Vec<&str> = words.by_ref().take(4).collect();
    ensure!(fields.len() == 4, "`{}` is not a FEN, which has at least four fields", excerpt(line));
    let rest: Vec<&str> = words.take_while(|word| !word.starts_with('"')).collect();
    if rest.iter().any(|word| regex!(r"^([[:alnum:]]+/){7}[[:alnum:]]+$").is_match(word)) {
        bail!("there are two positions on this line, and each needs its own");
    }
    let mut counters =
        rest.iter().take_while(|word| fen_counters && word.bytes().all(|b| b.is_ascii_digit()));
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

    fn fen(line: &str) -> Result<String> {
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
            assert_eq!(fen(&format!("{BOARD}{rest}")).unwrap(), format!("{BOARD} {counters}"));
        }
    }

    #[test]
    fn a_line_is_never_read_in_part() {
        let error = |line: &str| fen(line).unwrap_err().to_string();
        assert!(error(&format!("{BOARD}\r{BOARD}")).contains("two positions"));
        assert!(error("4k3/p7/8/8/8/8/P7/4K3 b").contains("four fields"));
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
