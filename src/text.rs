//! Text that comes from people and engines: decoding it, quoting it, and guessing what was meant.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

/// UTF-8 from a file as editors and shells save it, with or without a byte-order mark.
pub fn decoded(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes)
}

/// The message for a book that holds a NUL byte.
pub const NUL_BYTE: &str =
    "there is a NUL byte here, so the file is damaged, or is UTF-16 without a byte-order mark";

/// Chess text with only the blanks and line ends that its formats know. Text that went through a
/// web page has no-break spaces, and some old files end their lines with a carriage return alone.
pub fn chess_text(bytes: impl Read) -> impl Read {
    PlainBlanks(BufReader::with_capacity(1 << 17, decoded(bytes)))
}

struct PlainBlanks<R>(BufReader<R>);

impl<R: Read> Read for PlainBlanks<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let mut done = 0;
        while let Some(place) =
            memchr::memchr2(b'\r', 0xc2, &buffer[done..length]).map(|offset| done + offset)
        {
            done = place + 1;
            let next = if done < length {
                Some(buffer[done])
            } else {
                self.0.fill_buf()?.first().copied()
            };
            match (buffer[place], next) {
                (b'\r', Some(b'\n')) => {}
                // Published books have one at the end of a `FEN` tag's value.
                (b'\r', Some(b'"')) => buffer[place] = b' ',
                (b'\r', _) => buffer[place] = b'\n',
                (_, Some(0xa0)) if done < length => buffer[place..=done].fill(b' '),
                (_, Some(0xa0)) => {
                    buffer[place] = b' ';
                    self.0.consume(1);
                }
                _ => {}
            }
        }
        Ok(length)
    }
}

/// A program's output as a terminal shows it: without colours, and without what a carriage return
/// or a backspace has taken back.
pub fn as_displayed(output: &str) -> String {
    let mut shown = String::with_capacity(output.len());
    for line in console::strip_ansi_codes(output).lines() {
        let start = shown.len();
        for c in line.rsplit('\r').find(|part| !part.trim().is_empty()).unwrap_or_default().chars()
        {
            if c != '\x08' {
                shown.push(c);
            } else if shown.len() > start {
                shown.pop();
            }
        }
        shown.push('\n');
    }
    shown
}

/// The numbered lines of a text, one at a time. A line longer than `most_bytes` comes in pieces,
/// so that a file without line ends cannot fill the memory.
pub struct Lines<R> {
    source: R,
    most_bytes: usize,
    text: Vec<u8>,
    number: u64,
}

impl<R: BufRead> Lines<R> {
    pub fn new(source: R, most_bytes: usize) -> Self {
        Self { source, most_bytes, text: Vec::new(), number: 0 }
    }

    /// Moves to the next line, and returns whether there is one.
    pub fn advance(&mut self) -> io::Result<bool> {
        self.text.clear();
        self.number += 1;
        // `read_until` is too slow for a book of millions of lines.
        while !self.text.ends_with(b"\n") {
            let chunk = self.source.fill_buf()?;
            let length = memchr::memchr(b'\n', chunk).map_or(chunk.len(), |end| end + 1);
            let length = length.min(self.most_bytes - self.text.len());
            if length == 0 {
                break;
            }
            self.text.extend_from_slice(&chunk[..length]);
            self.source.consume(length);
        }
        Ok(!self.text.is_empty())
    }

    /// The current line, with its line end.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The number of the current line, counted from 1.
    pub fn number(&self) -> u64 {
        self.number
    }
}

/// A fault in a file, and the line that it is on.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {fault}")]
pub struct LineError {
    pub line: u64,
    pub fault: String,
}

impl LineError {
    pub fn new(line: u64, fault: impl ToString) -> Self {
        Self { line, fault: fault.to_string() }
    }
}

/// The choice that `word` is a typo for, or a part of, ignoring case. `None` if none is that close.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = excerpt(word).to_lowercase();
    let distance = |choice: &'a str| {
        let lower = choice.to_lowercase();
        let (edits, length) = (strsim::osa_distance(&word, &lower), word.chars().count());
        let is_close = edits <= length.div_ceil(4).min(3) && edits < length
            || length >= 3 && lower.contains(&word);
        is_close.then_some((edits, choice))
    };
    Some(choices.into_iter().filter_map(distance).min_by_key(|&(edits, _)| edits)?.1)
}

/// ``; the nearest is `x` ``, or nothing if no choice is close.
pub fn if_near<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, choices).map(|near| format!("; the nearest is `{near}`")).unwrap_or_default()
}

/// What to write in the place of an unknown `word`: the nearest choice, or else all of them.
pub fn hint<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 50;
    let choices: Vec<&str> = choices.into_iter().collect();
    match nearest(word, choices.iter().copied()) {
        Some(near) => format!("the nearest is `{near}`"),
        None if choices.is_empty() => "there is none to choose from".into(),
        None => {
            let names: Vec<String> = choices.into_iter().map(excerpt).collect();
            format!("choose from {}", listed_up_to(&names, LISTED))
        }
    }
}

/// The start of `text`, safe to quote in a message: one line, without control characters.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 300;
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut shown: String = chars.by_ref().take(LONGEST).collect();
    if chars.next().is_some() {
        shown.push_str("...");
    }
    shown
}

/// Letters, digits and hyphens, fit for a file's name.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    joined(words, "-").chars().take(48).collect()
}

/// `1 game`, `2 games`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

pub fn joined(parts: impl IntoIterator<Item = impl Into<String>>, separator: &str) -> String {
    parts.into_iter().map(Into::into).collect::<Vec<_>>().join(separator)
}

pub fn non_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

/// `a`, `a and b`, `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

/// `a, b and 7 more`, with no more than `most` items named.
pub fn listed_up_to(items: &[String], most: usize) -> String {
    match items.split_at_checked(most) {
        Some((named, others @ [_, ..])) => {
            format!("{} and {} more", named.join(", "), others.len())
        }
        _ => listed(items),
    }
}

/// What stands for text that has been left out.
pub const GAP: &str = "...";

/// `text` on one line of at most `most` characters. A figure is kept whole or not at all.
pub fn clipped(text: &str, most: usize) -> String {
    let line = text.replace(char::is_control, " ");
    if line.chars().count() <= most {
        return line;
    }
    let end = line.char_indices().nth(most.saturating_sub(GAP.len())).map_or(0, |(at, _)| at);
    let mut figures = regex!(r"[-+]?[0-9]+(?:[.,/][0-9]+)*%?").find_iter(&line);
    let cut = figures.find(|figure| figure.range().contains(&end));
    line[..cut.map_or(end, |figure| figure.start())].to_owned() + GAP
}

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a valid pattern"));
        &*REGEX
    }};
}
pub(crate) use regex;

/// Stores a type as the text that its `Display` writes and its `FromStr` reads.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                crate::text::Scalar::deserialize(from)?.0.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// A string, number or boolean, as text. People write `tc = 60` as readily as `tc = "60"`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Scalar(pub String);

impl<'de> serde::Deserialize<'de> for Scalar {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(from)? {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(n) => Ok(Self(n.to_string())),
            toml::Value::Float(x) => Ok(Self(x.to_string())),
            toml::Value::Boolean(flag) => Ok(Self(flag.to_string())),
            other => Err(serde::de::Error::custom(format!(
                "expected a number, true, false or text in quotes, not this {}",
                other.type_str()
            ))),
        }
    }
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe comes first.
fn escape_formula(text: &str) -> std::borrow::Cow<'_, str> {
    if text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// One line of CSV, with its figures to three decimals. A missing figure is an empty cell.
pub fn csv_row(texts: &[&str], figures: impl IntoIterator<Item = Option<f64>>) -> String {
    let figures = figures.into_iter().map(|figure| {
        figure.map(|x| ((x * 1000.0).round() / 1000.0).to_string()).unwrap_or_default()
    });
    let mut writer = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    // Writing to memory cannot fail.
    let texts = texts.iter().map(|text| escape_formula(text).into_owned());
    let _ = writer.write_record(texts.chain(figures));
    String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_choice_survives_slips_of_the_finger() {
        let options = ["Threads", "Hash", "Clear Hash", "Move Overhead", "MultiPV"];
        for (typed, meant) in
            [("Treads", "Threads"), ("hsah", "Hash"), ("Overhead", "Move Overhead")]
        {
            assert_eq!(nearest(typed, options), Some(meant));
        }
        assert_eq!(nearest("weights", ["white_scores", "restart", "gpus"]), None);
        assert_eq!(hint("x", ["a", "b"]), "choose from a and b");
    }

    #[test]
    fn odd_blanks_become_plain_wherever_a_read_ends() {
        for size in 1..9 {
            let (mut source, mut chunk, mut text) =
                (chess_text("a\u{a0}b\r\nc\r\r½".as_bytes()), vec![0; size], Vec::new());
            while let length @ 1.. = source.read(&mut chunk).unwrap() {
                text.extend(&chunk[..length]);
            }
            assert_eq!(String::from_utf8(text).unwrap().replace("  ", " "), "a b\r\nc\n\n½");
        }
    }

    #[test]
    fn output_is_read_as_a_terminal_shows_it() {
        let output = "\x1b[1;32m12\x1b[0m nodes\r\n9 nps\r\x1b[K349\x085 nps\r\n\x08é\x08.";
        assert_eq!(as_displayed(output), "12 nodes\n345 nps\n.\n");
    }

    #[test]
    fn a_figure_is_never_cut() {
        let cuts = [9, 12, 13, 14].map(|most| clipped("gain +15.5% today", most));
        assert_eq!(cuts, ["gain ...", "gain ...", "gain ...", "gain +15.5%..."]);
    }

    #[test]
    fn an_excerpt_is_one_short_line() {
        assert_eq!(excerpt(" a\x1b[2Jb\r\nc "), "a [2Jb  c");
        assert_eq!(excerpt(&"é".repeat(9999)).chars().count(), 303);
    }
}
