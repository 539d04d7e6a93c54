//! The figures in a move's comment, in the styles of the tools that write PGN.

use crate::figure::{count, number, seconds};
use crate::state::MoveStats;

const MILLISECOND: f64 = 0.001;

/// Reads the comments of one game.
#[derive(Default)]
pub struct Comments {
    /// A score has had a decimal point. Tools that count in pawns give a bare time in seconds, and
    /// those that count in centipawns give it in milliseconds.
    counts_pawns: bool,
}

impl Comments {
    /// What a comment says of its move's search. What it does not say, or not readably, is `None`.
    pub fn read(&mut self, comment: &str) -> MoveStats {
        // fastchess ends with quoted lines, and Arena begins with a variation in brackets.
        let comment = comment.split('"').next().unwrap_or_default();
        let comment = comment
            .strip_prefix('(')
            .and_then(|rest| rest.split_once(')'))
            .map_or(comment, |(_, rest)| rest);
        let words: Vec<&str> = comment
            .split_ascii_whitespace()
            .map(|word| word.trim_end_matches([',', ']']))
            .collect();
        let mut stats = MoveStats::default();
        for (place, &word) in words.iter().enumerate() {
            let rest = &words[place + 1..];
            match word.split_once('=') {
                Some(("d" | "depth", depth)) => stats.depth = number(depth),
                Some(("n" | "nodes", nodes)) => stats.nodes = with_unit(nodes, rest, count),
                Some(("s" | "nps", nps)) => stats.nps = with_unit(nps, rest, count),
                Some(("mt", time)) => {
                    stats.seconds = with_unit(time, rest, |time| seconds(time, Some(MILLISECOND)))
                }
                Some(_) => {}
                None if word == "[%emt" => {
                    stats.seconds = rest.first().and_then(|time| seconds(time, Some(1.0)))
                }
                None if word == "[%eval" => {
                    stats.depth = rest.first().and_then(|score| number(score.split_once(',')?.1))
                }
                None if stats.depth.is_none() && self.by_position(word, rest, &mut stats) => {}
                None if word.ends_with('s') => {
                    stats.seconds = stats.seconds.or_else(|| seconds(word, None))
                }
                None => {}
            }
        }
        stats
    }

    /// Reads the styles that begin with the score and have no labels. Returns whether `word` began one.
    fn by_position(&mut self, word: &str, rest: &[&str], stats: &mut MoveStats) -> bool {
        let mut parts = word.split('/');
        let score = parts.next().unwrap_or_default();
        if number(score.trim_start_matches(['+', '-', 'M', '#'])).is_none()
            || word.starts_with("1/2-")
        {
            return false;
        }
        self.counts_pawns |= score.contains('.');
        let (depth, rest) = match (parts.next(), rest) {
            // `+0.50/14 0.2s`, or fastchess's old `+0.50/14/400000 200ms`.
            (Some(depth), _) => (depth, rest),
            // OpenBench's `+0.50 14/30 200 400000`.
            (None, [depths, rest @ ..]) if let Some((depth, _)) = depths.split_once('/') => {
                (depth, rest)
            }
            (None, _) => return false,
        };
        stats.depth = number(depth);
        stats.nodes = parts.next().and_then(count).or(stats.nodes);
        match *rest {
            [time, nodes, ..] if let (Some(time), Some(nodes)) = (number(time), number(nodes)) => {
                (stats.seconds, stats.nodes) = (Some(time * MILLISECOND), Some(nodes))
            }
            [time, ref rest @ ..] => {
                let bare = if self.counts_pawns { 1.0 } else { MILLISECOND };
                stats.seconds = with_unit(time, rest, |time| seconds(time, Some(bare)));
            }
            [] => {}
        }
        stats.depth.is_some()
    }
}

/// A figure whose unit may be the next word, as in TCEC's `s=20000 kN/s`.
fn with_unit(figure: &str, rest: &[&str], read: impl Fn(&str) -> Option<f64>) -> Option<f64> {
    let unit =
        rest.first().filter(|word| word.starts_with(char::is_alphabetic) && !word.contains('='));
    unit.and_then(|unit| read(&format!("{figure} {unit}"))).or_else(|| read(figure))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tools_style_gives_its_depth_time_and_nodes() {
        for (comment, time, nodes) in [
            ("+0.50/14 0.200s, n=400000, sd=30, pv=\"e4 9s\"", 0.2, Some(4e5)),
            ("-M5/14 0.2s, White mates", 0.2, None),
            ("+0.50/14/400000 200ms", 0.2, Some(4e5)),
            ("+0.50 14/30 200 400000", 0.2, Some(4e5)),
            ("+0.50/14 200 400000", 0.2, Some(4e5)),
            ("-50/14 200", 0.2, None),
            ("(d2-d4 d7-d5) +0.50/14 3", 3.0, None),
            ("+0.50/14 1:03", 63.0, None),
            ("[%eval 50,14] [%emt 0:00:03]", 3.0, None),
            ("d=14, mt=200, n=400 k, pv=e4 e5", 0.2, Some(4e5)),
        ] {
            let stats = Comments::default().read(comment);
            let read = (stats.depth, stats.seconds, stats.nodes);
            assert_eq!(read, (Some(14.0), Some(time), nodes), "{comment}");
        }
        let without_figures = Comments::default().read("Draw by 3-fold repetition 1/2-1/2");
        assert_eq!(without_figures, MoveStats::default());
    }
}
