//! The latest of what was said to and by an engine, in bounded memory.

use std::time::Instant;

use super::Log;
use crate::uci::{Info, Scores};

const KEPT_BYTES: usize = 32 << 10;

/// Lines of the conversation, marked `>` or `<`.
///
/// It doubles as the store of a search's `info` lines, which are parsed from the end once the
/// clock has stopped. Most searches need only their last line read.
#[derive(Default)]
pub struct Transcript {
    recent: Vec<u8>,
    older: Vec<u8>,
    search_starts_at: usize,
    /// What the present search said in lines that are no longer in `recent`.
    carried: Info,
    pub scores: Scores,
    pub log: Option<Log>,
}

impl Transcript {
    pub fn new(log: Option<Log>) -> Self {
        Self { log, ..Self::default() }
    }

    pub fn record(&mut self, direction: u8, line: &[u8]) {
        if self.recent.len() > 4 * KEPT_BYTES {
            self.carried = self.merged_info();
            self.turn_over();
        }
        self.recent.extend_from_slice(&[direction, b' ']);
        self.recent.extend_from_slice(line);
        self.recent.push(b'\n');
        if let Some(log) = &mut self.log {
            log.record(direction, line);
        }
    }

    fn turn_over(&mut self) {
        std::mem::swap(&mut self.recent, &mut self.older);
        self.recent.clear();
        self.search_starts_at = 0;
    }

    pub fn begin_search(&mut self) {
        // Done here, it spares all but the most talkative searches from being split.
        if self.recent.len() > KEPT_BYTES {
            self.turn_over();
        }
        self.search_starts_at = self.recent.len();
        self.carried = Info::default();
    }

    /// What the engine printed in the search begun last, or at least its final part.
    pub fn search_lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        Lines(&self.recent[self.search_starts_at..]).filter_map(|line| line.strip_prefix(b"< "))
    }

    /// The last figures of the search begun last.
    pub fn search_info(&self) -> Info {
        self.merged_info().settled(self.scores)
    }

    fn merged_info(&self) -> Info {
        let mut info = Info::default();
        for line in self.search_lines().rev().filter(|line| !line.starts_with(b"bestmove")) {
            if let Some(earlier) = Info::parse(&String::from_utf8_lossy(line)) {
                info = info.or_earlier(earlier, self.scores);
                if info.is_complete(self.scores) {
                    return info;
                }
            }
        }
        info.or_earlier(self.carried, self.scores)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[&self.older[..], &self.recent[..]].concat()).into_owned()
    }
}

/// Whole lines, found with `memchr`, which is many times faster than `split`.
struct Lines<'a>(&'a [u8]);

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (line, rest) = self.0.split_at(memchr::memchr(b'\n', self.0)?);
        self.0 = &rest[1..];
        Some(line)
    }
}

impl DoubleEndedIterator for Lines<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (_newline, lines) = self.0.split_last()?;
        let line;
        (self.0, line) = lines.split_at(memchr::memrchr(b'\n', lines).map_or(0, |end| end + 1));
        Some(line)
    }
}

/// The start and the end of a stream: an engine names its hardware first and its error last.
#[derive(Default)]
pub struct Ends {
    first: Vec<u8>,
    last: Vec<u8>,
    /// When the latest bytes came in.
    pub arrived: Option<Instant>,
}

impl Ends {
    pub fn push(&mut self, bytes: &[u8]) {
        self.arrived = Some(Instant::now());
        let (first, last) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.first.len()));
        self.first.extend(first);
        self.last.extend(last);
        if self.last.len() > 2 * KEPT_BYTES {
            self.last.splice(..self.last.len() - KEPT_BYTES, *b"\n[...]\n");
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[&self.first[..], &self.last[..]].concat()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::transcripts;
    use crate::uci::{BestMove, Score};

    #[test]
    fn a_score_outlasts_any_amount_of_chatter_but_not_its_search() {
        let mut transcript = Transcript::default();
        transcript.record(b'<', b"info depth 3 score cp 7 nodes 9");
        for _ in 0..99_999 {
            transcript.record(b'<', b"info string chatter");
        }
        assert_eq!(transcript.search_info().score, Some(Score::Cp(7)));
        assert!(transcript.text().len() < 9 * KEPT_BYTES);
        transcript.begin_search();
        assert_eq!(transcript.search_info(), Info::default());
    }

    #[test]
    fn every_recorded_search_gives_its_listed_figures() {
        let mut searches = 0;
        for case in transcripts().iter().filter(|case| case.parsed.contains("bestmove=")) {
            let mut listed = case.parsed.split(" | ").filter(|part| part.starts_with("bestmove="));
            let mut transcript = Transcript::default();
            for line in case.stdout.lines() {
                transcript.record(b'<', line.as_bytes());
                let Some(best) = BestMove::parse(line.as_bytes()) else { continue };
                let Info { score, depth, time, nodes, nps, .. } = transcript.search_info();
                let ours = [
                    Some(format!("bestmove={}", best.played)),
                    depth.map(|depth| format!("depth={depth}")),
                    time.map(|time| format!("time_ms={}", time.as_millis())),
                    nodes.map(|nodes| format!("nodes={nodes}")),
                    nps.map(|nps| format!("nps={nps}")),
                    score.map(|score| match score {
                        Score::Cp(cp) => format!("cp={cp}"),
                        Score::Mate(moves) => format!("mate={moves}"),
                    }),
                ];
                let ours = ours.into_iter().flatten().collect::<Vec<_>>().join(" ");
                assert_eq!(
                    listed.next().unwrap().split(" wdl=").next(),
                    Some(&*ours),
                    "{}",
                    case.name
                );
                transcript.begin_search();
                searches += 1;
            }
            assert_eq!(listed.next(), None, "{}", case.name);
        }
        assert!(searches > 60, "{searches}");
    }
}
