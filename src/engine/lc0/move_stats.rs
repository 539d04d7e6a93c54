//! The lines of `VerboseMoveStats`, which show what the network said of the root and its children.

use crate::text::regex;

/// One line: a move of the root, or the root itself. A figure that is NaN is `Some(NaN)`.
#[derive(Clone, Debug, PartialEq)]
pub struct MoveStats {
    /// As Lc0 writes it. `None` is the root.
    pub played: Option<String>,
    /// The move's prior, from 0 to 1.
    pub policy: Option<f64>,
    /// The network's own outputs for the position. Those that a search has averaged are left out.
    pub value: Option<f64>,
    pub draw: Option<f64>,
    pub moves_left: Option<f64>,
}

impl MoveStats {
    pub fn parse(line: &str) -> Option<Self> {
        let (_, [name, visits, rest]) =
            regex!(r"^info string\s+(\S+)\s+\(\s*\d+\s*\)\s+N:\s*(\d+)(.*)")
                .captures(line)?
                .extract();
        let field = |label: &str| {
            let text = rest.split_once(label)?.1.split([')', '%']).next()?.trim();
            let is_blank = text.chars().all(|c| c == '-' || c == '.');
            // Each C library has its own spelling of NaN.
            (!is_blank).then(|| text.parse().unwrap_or(f64::NAN))
        };
        // The rules of chess, and not the network, give the figures of a finished game.
        let is_judged = regex!(r"\([TWL]\)").is_match(rest);
        let output = |label| if is_judged { None } else { field(label) };
        let once = |label| if visits == "1" { output(label) } else { None };
        let played = (name != "node").then(|| name.to_owned());
        Some(Self {
            // Lc0 wipes the prior of a move that is proved to lose.
            policy: played.as_ref().and(output("(P:")).map(|percent| percent / 100.0),
            value: output("(V:"),
            draw: once("(D:"),
            moves_left: once("(M:"),
            played,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::transcripts;

    #[test]
    fn every_recorded_versions_lines_are_read() {
        let cases: Vec<_> =
            transcripts().into_iter().filter(|case| case.stdout.contains(" N: ")).collect();
        assert!(cases.len() >= 2);
        for case in cases {
            let lines: Vec<_> = case
                .stdout
                .lines()
                .filter(|line| line.contains(" N: "))
                .map(|line| MoveStats::parse(line).unwrap())
                .collect();
            let root = lines.iter().position(|stats| stats.played.is_none()).unwrap();
            let policy: f64 = lines[..root].iter().map(|stats| stats.policy.unwrap()).sum();
            assert!((policy - 1.0).abs() < 0.01 && lines[root].value.is_some(), "{}", case.name);
        }
    }

    #[test]
    fn a_nan_is_a_figure_and_a_blank_is_none() {
        let line = "info string h2h3  (400 ) N:       1 (+ 0) (P: -nan(ind)%) (WL:  0.2) (D: 0.682) (M:  -.-) (Q:  0.2) (V:  -0.2485) ";
        let stats = MoveStats::parse(line).unwrap();
        assert!(stats.policy.unwrap().is_nan());
        assert_eq!((stats.value, stats.draw, stats.moves_left), (Some(-0.2485), Some(0.682), None));
    }
}
