//! The latest of what was said to and by an engine, in bounded memory.

use std::fs::File;
use std::io::{self, Write};
use std::time::Instant;

use crate::uci::Info;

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
    log: Option<Log>,
}

/// A copy of everything, with the milliseconds since the engine's start.
struct Log {
    file: File,
    started: Instant,
    pending: Vec<u8>,
    failure: Option<io::Error>,
}

impl Log {
    fn flush(&mut self) {
        self.failure = self.failure.take().or(self.file.write_all(&self.pending).err());
        self.pending.clear();
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Transcript {
    pub fn new(log: Option<File>) -> Self {
        let log = log.map(|file| Log {
            file,
            started: Instant::now(),
            pending: Vec::new(),
            failure: None,
        });
        Self { log, ..Self::default() }
    }

    pub fn record(&mut self, direction: u8, line: &[u8]) {
        if self.recent.len() > KEPT_BYTES {
            self.carried = self.search_info();
            std::mem::swap(&mut self.recent, &mut self.older);
            self.recent.clear();
            self.search_starts_at = 0;
        }
        let start = self.recent.len();
        self.recent.extend([direction, b' ']);
        self.recent.extend(line);
        self.recent.push(b'\n');
        if let Some(log) = &mut self.log {
            log.pending
                .extend(format!("{:.3} ", log.started.elapsed().as_secs_f64() * 1e3).bytes());
            log.pending.extend(&self.recent[start..]);
            if log.pending.len() > 32 * KEPT_BYTES {
                log.flush();
            }
        }
    }

    pub fn begin_search(&mut self) {
        self.search_starts_at = self.recent.len();
        self.carried = Info::default();
    }

    /// The last figures of the search begun last.
    pub fn search_info(&self) -> Info {
        let (mut rest, mut info) = (&self.recent[self.search_starts_at..], Info::default());
        while let Some((_newline, lines)) = rest.split_last() {
            let start = memchr::memrchr(b'\n', lines).map_or(0, |end| end + 1);
            if let Some(line) = lines[start..].strip_prefix(b"< ")
                && let Some(earlier) = Info::parse(&String::from_utf8_lossy(line))
            {
                info = info.or_earlier(earlier);
                if info.is_complete() {
                    return info;
                }
            }
            rest = &rest[..start];
        }
        info.or_earlier(self.carried)
    }

    /// Writes out the log, if there is one, and reports any write that failed.
    pub fn flush_log(&mut self) -> io::Result<()> {
        let Some(log) = &mut self.log else { return Ok(()) };
        log.flush();
        log.failure.take().map_or(Ok(()), Err)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&[&self.older[..], &self.recent[..]].concat()).into_owned()
    }
}

/// The start and the end of a stream: an engine names its hardware first and its error last.
#[derive(Default)]
pub struct Ends {
    first: Vec<u8>,
    last: Vec<u8>,
}

impl Ends {
    pub fn push(&mut self, bytes: &[u8]) {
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
        (0..99_999).for_each(|_| transcript.record(b'<', b"info string chatter"));
        assert_eq!(transcript.search_info().score, Some(Score::Cp(7)));
        assert!(transcript.text().len() < 3 * KEPT_BYTES);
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
