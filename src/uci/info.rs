//! What an engine prints during a search.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

/// An evaluation from the side of the engine that gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Score {
    Cp(i32),
    /// In moves; negative or zero when the engine is the one mated.
    Mate(i32),
}

impl Score {
    /// As the other side sees it.
    pub fn negated(self) -> Self {
        match self {
            Score::Cp(cp) => Score::Cp(cp.saturating_neg()),
            Score::Mate(moves) => Score::Mate(moves.saturating_neg()),
        }
    }

    /// A mate lies beyond every number of centipawns.
    pub fn centipawns(self) -> i64 {
        match self {
            Score::Cp(cp) => cp.into(),
            Score::Mate(moves) if moves > 0 => 1 << 40,
            Score::Mate(_) => -(1 << 40),
        }
    }
}

/// As in cutechess-cli's PGN comments: pawns, or the plies to mate.
impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Score::Cp(0) => f.write_str("0.00"),
            Score::Cp(cp) => {
                let (sign, size) = (if cp > 0 { '+' } else { '-' }, cp.unsigned_abs());
                write!(f, "{sign}{}.{:02}", size / 100, size % 100)
            }
            Score::Mate(moves) if moves > 0 => write!(f, "+M{}", 2 * i64::from(moves) - 1),
            Score::Mate(moves) => write!(f, "-M{}", -2 * i64::from(moves)),
        }
    }
}

/// Which of a search's lines speak for its move.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scores {
    /// The last score, even if it is only a bound, and the last counts.
    #[default]
    Last,
    /// The last exact score, or failing that the last bound, and the last counts.
    LastExact,
    /// All from the last line with an exact score, or failing that with a bound.
    ExactLine,
    /// The last score and the last depth. Without a depth, no score counts.
    WithDepth,
}

impl Scores {
    fn prefers_exact(self) -> bool {
        matches!(self, Self::LastExact | Self::ExactLine)
    }
}

/// The figures of an `info` line on the principal variation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Info {
    pub score: Option<Score>,
    /// The true score is only known to lie beyond this one.
    pub is_bound: bool,
    pub depth: Option<u32>,
    pub seldepth: Option<u32>,
    pub time: Option<Duration>,
    pub nodes: Option<u64>,
    pub nps: Option<u64>,
    pub hashfull: Option<u32>,
    pub tbhits: Option<u64>,
}

impl Info {
    /// `None` for any other line, and for the second and later lines of a MultiPV search.
    pub fn parse(line: &str) -> Option<Self> {
        if Self::is_side_line(line.as_bytes()) { None } else { Self::parse_any(line) }
    }

    pub fn is_side_line(line: &[u8]) -> bool {
        static MULTIPV: LazyLock<Finder> = LazyLock::new(|| Finder::new("multipv"));
        let after = MULTIPV.find(line).map_or(&[][..], |at| &line[at + "multipv".len()..]);
        let rank = after.split(u8::is_ascii_whitespace).find(|word| !word.is_empty());
        rank.and_then(|rank| str::from_utf8(rank).ok()?.parse::<u32>().ok()) > Some(1)
    }

    /// Like [`Self::parse`], for a line of any rank.
    pub fn parse_any(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        words.next().filter(|&word| word == "info")?;
        let mut info = Self::default();
        while let Some(word) = words.next() {
            match word {
                "string" => break,
                "lowerbound" | "upperbound" => info.is_bound = true,
                "cp" => info.score = number(&mut words).map(Score::Cp),
                "mate" => info.score = number(&mut words).map(Score::Mate),
                "depth" => info.depth = number(&mut words),
                "seldepth" => info.seldepth = number(&mut words),
                "time" => info.time = number(&mut words).map(Duration::from_millis),
                "nodes" => info.nodes = number(&mut words),
                "nps" => info.nps = number(&mut words),
                "hashfull" => info.hashfull = number(&mut words),
                "tbhits" => info.tbhits = number(&mut words),
                _ => {}
            }
        }
        Some(info)
    }

    /// Fills the gaps from an earlier line. Figures that belong together stay together: a depth
    /// with its score, and a time with its node count.
    pub fn or_earlier(self, earlier: Self, scores: Scores) -> Self {
        let weight = |info: Self| info.score.map(|_| !scores.prefers_exact() || !info.is_bound);
        let judged = if weight(self) >= weight(earlier) { self } else { earlier };
        let counted = if self.nodes.is_some() { self } else { earlier };
        let depth = match scores {
            Scores::Last | Scores::LastExact => judged.depth.or(earlier.depth),
            Scores::ExactLine => return judged,
            Scores::WithDepth => self.depth.or(earlier.depth),
        };
        let Self { score, is_bound, seldepth, .. } = judged;
        Self { score, is_bound, seldepth, depth, ..counted }
    }

    /// Whether earlier lines have nothing to add.
    pub fn is_complete(&self, scores: Scores) -> bool {
        self.score.is_some()
            && match scores {
                Scores::Last => self.nodes.is_some(),
                Scores::LastExact => self.nodes.is_some() && !self.is_bound,
                Scores::ExactLine => !self.is_bound,
                Scores::WithDepth => self.depth.is_some(),
            }
    }

    /// Without a score that `scores` does not count.
    pub fn settled(self, scores: Scores) -> Self {
        let counts = scores != Scores::WithDepth || self.depth > Some(0);
        if counts { self } else { Self { score: None, ..self } }
    }
}

fn number<'a, T: std::str::FromStr>(words: &mut impl Iterator<Item = &'a str>) -> Option<T> {
    words.next()?.parse().ok()
}

/// A `bestmove` line. The words are kept as they came, since they may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BestMove {
    pub played: String,
    pub ponder: Option<shakmaty::uci::UciMove>,
}

impl BestMove {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let rest = line.trim_ascii_start().strip_prefix(b"bestmove")?;
        if rest.first().is_some_and(|byte| !byte.is_ascii_whitespace()) {
            return None;
        }
        let rest = String::from_utf8_lossy(rest);
        let mut words = rest.split_ascii_whitespace();
        let played = words.next().unwrap_or_default().to_owned();
        let ponder = words.skip_while(|&word| word != "ponder").nth(1);
        Some(Self { played, ponder: ponder.and_then(|word| word.parse().ok()) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info(line: &str) -> Info {
        Info::parse(line).unwrap()
    }

    #[test]
    fn figures_in_free_text_and_side_lines_are_not_the_searchs() {
        assert_eq!(info("info string nodes 5 score cp 9"), Info::default());
        assert_eq!(Info::parse("info depth 4 multipv 2 score cp 9 nodes 5"), None);
        assert_eq!(Info::parse("info\tmultipv\t2\tnodes\t5"), None);
        assert_eq!(info("info  multipv  1  nodes  5").nodes, Some(5));
    }

    #[test]
    fn a_progress_line_updates_the_counts_but_not_the_depth_of_the_score() {
        let scored = info("info depth 9 score cp -31 time 10 nodes 900 nps 90000 pv e2e4");
        let merged = info("info depth 10 nodes 2000 time 20").or_earlier(scored, Scores::Last);
        assert_eq!((merged.score, merged.depth), (Some(Score::Cp(-31)), Some(9)));
        assert_eq!((merged.nodes, merged.nps), (Some(2000), None));
    }

    #[test]
    fn a_bound_gives_way_to_an_exact_score_where_the_rules_say_so() {
        let (exact, bound) =
            (info("info depth 9 score cp 5"), info("info depth 10 score cp 9 lowerbound"));
        for (scores, cp, depth) in [
            (Scores::Last, 9, 10),
            (Scores::ExactLine, 5, 9),
            (Scores::LastExact, 5, 9),
            (Scores::WithDepth, 9, 10),
        ] {
            let merged = bound.or_earlier(exact, scores).settled(scores);
            assert_eq!((merged.score, merged.depth), (Some(Score::Cp(cp)), Some(depth)));
        }
    }

    #[test]
    fn scores_are_written_in_pawns_and_mates_in_plies() {
        let scores = [Score::Cp(0), Score::Cp(-5), Score::Cp(130), Score::Mate(3), Score::Mate(-2)];
        assert_eq!(scores.map(|s| s.to_string()), ["0.00", "-0.05", "+1.30", "+M5", "-M4"]);
    }

    #[test]
    fn bestmove_is_a_whole_word() {
        assert_eq!(BestMove::parse(b"bestmoves e2e4"), None);
        assert_eq!(BestMove::parse(b"bestmove").unwrap().played, "");
        assert_eq!(BestMove::parse(b"bestmove e2e4\r").unwrap().played, "e2e4");
    }
}
