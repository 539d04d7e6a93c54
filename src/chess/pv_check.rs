//! Checking the lines that an engine says it expects.

use memchr::memmem;
use serde::{Deserialize, Serialize};
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{Chess, Position};

use super::live_game::{LiveGame, advance};
use crate::uci::{Info, Score};

/// How strictly principal variations are checked. Each level includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PvCheck {
    Legal,
    /// No line goes on after the game has ended, and the last begins with the move played.
    Sound,
    /// A line with a mate score is that mate.
    Mates,
}

/// What is wrong with a principal variation that an engine printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    IllegalMove,
    PastRepetition,
    PastFiftyMoves,
    PastCheckmate,
    PastStalemate,
    ShortMate,
    LongMate,
    NoMate,
    OtherMovePlayed,
    NoScore,
}

impl Flaw {
    pub fn describe(self) -> &'static str {
        match self {
            Flaw::IllegalMove => "a PV with an illegal move",
            Flaw::PastRepetition | Flaw::PastFiftyMoves => "a PV that goes on after a draw",
            Flaw::PastCheckmate | Flaw::PastStalemate => "a PV that goes on after the last move",
            Flaw::ShortMate | Flaw::LongMate | Flaw::NoMate => {
                "a PV that is not the mate it claims"
            }
            Flaw::OtherMovePlayed => "a last PV that does not begin with its move",
            Flaw::NoScore => "no score",
        }
    }
}

/// A flaw in what an engine printed, which has no bearing on the result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// How many moves the engines had made before this search.
    pub after: usize,
    pub flaw: Flaw,
    /// The move at fault, if there is one.
    pub word: String,
    pub line: String,
}

/// Checks principal variations. Successive lines of a search mostly begin alike, so each is checked
/// only from where it leaves the one before.
pub struct PvChecker {
    level: PvCheck,
    /// The text of the last line's moves, as far as they were sound.
    text: Vec<u8>,
    /// After each of those moves: where it ends in `text`, and the position.
    steps: Vec<(usize, Chess)>,
    /// The game's positions that could still repeat, then those of `steps`.
    keys: Vec<Zobrist64>,
    score: memmem::Finder<'static>,
    pv: memmem::Finder<'static>,
}

impl PvChecker {
    pub fn new(level: PvCheck) -> Self {
        let (text, steps, keys) = Default::default();
        let [score, pv] = [" score ", " pv "].map(memmem::Finder::new);
        Self { level, text, steps, keys, score, pv }
    }

    /// Tells `found` of each flaw in the output of a search in `game` that ended in `played`.
    pub fn check<'a>(
        &mut self,
        game: &LiveGame,
        lines: impl Iterator<Item = &'a [u8]>,
        played: &str,
        mut found: impl FnMut(Flaw, &[u8], &[u8]),
    ) {
        self.text.clear();
        self.steps.clear();
        self.keys.clear();
        self.keys.extend(game.repeatable());
        let (mut main_line, mut count) = (None, 0);
        for line in lines {
            count += 1;
            let is_info = line.starts_with(b"info ") && !line.starts_with(b"info string");
            let score = self.score.find(line).filter(|_| is_info).map(|at| &line[at + 7..]);
            if score.is_none() && (!is_info || self.level > PvCheck::Legal) {
                continue;
            }
            let moves = self.pv.find(line).map_or(&[][..], |at| &line[at + 4..]);
            let claims_mate = score.is_some_and(|score| score.starts_with(b"mate"));
            if let Err((flaw, word)) = self.follow(game.position(), moves) {
                found(flaw, word, line);
            } else if claims_mate
                && self.level == PvCheck::Mates
                && let Some(flaw) = self.false_mate(line)
            {
                found(flaw, b"", line);
            }
            if !Info::is_side_line(line) {
                main_line = Some((line, words(moves).next()));
            }
        }
        match main_line {
            _ if self.level == PvCheck::Legal => {}
            None if count > 1 => found(Flaw::NoScore, b"", b""),
            Some((line, Some(first)))
                if first != played.as_bytes() && exact_score(line).is_some() =>
            {
                found(Flaw::OtherMovePlayed, played.as_bytes(), line)
            }
            _ => {}
        }
    }

    fn follow<'a>(&mut self, root: &Chess, moves: &'a [u8]) -> Result<(), (Flaw, &'a [u8])> {
        let alike = self.text.iter().zip(moves).take_while(|(a, b)| a == b).count();
        let is_shared =
            |end: usize| end <= alike && moves.get(end).is_none_or(|&byte| byte == b' ');
        while self.steps.pop_if(|(end, _)| !is_shared(*end)).is_some() {
            self.keys.pop();
        }
        let mut end = self.steps.last().map_or(0, |(end, _)| *end);
        self.text.truncate(end);
        for word in words(&moves[end..]) {
            let Ok(written @ UciMove::Normal { .. }) = UciMove::from_ascii(word) else { break };
            let mut position = self.steps.last().map_or(root, |(_, position)| position).clone();
            let legal = written.to_move(&position).ok();
            let key = self.keys.last().copied().unwrap_or_default();
            let Some(legal) = legal.filter(|_| self.claimable(&position, key).is_none()) else {
                return Err((self.flaw_of_refused_move(&position, key), word));
            };
            self.keys.push(advance(&mut position, key, legal));
            let start = end;
            end += moves[end..].iter().take_while(|&&byte| byte == b' ').count() + word.len();
            self.text.extend(&moves[start..end]);
            self.steps.push((end, position));
        }
        Ok(())
    }

    /// The draw that the rules would have called here.
    fn claimable(&self, position: &Chess, key: Zobrist64) -> Option<Flaw> {
        match position.halfmoves() {
            _ if self.level == PvCheck::Legal => None,
            ..8 => None,
            100.. => Some(Flaw::PastFiftyMoves),
            _ => (self.keys.iter().filter(|&&earlier| earlier == key).count() >= 3)
                .then_some(Flaw::PastRepetition),
        }
    }

    fn flaw_of_refused_move(&self, position: &Chess, key: Zobrist64) -> Flaw {
        match self.claimable(position, key) {
            _ if self.level == PvCheck::Legal => Flaw::IllegalMove,
            _ if position.is_checkmate() => Flaw::PastCheckmate,
            Some(draw) => draw,
            None if position.is_stalemate() => Flaw::PastStalemate,
            None => Flaw::IllegalMove,
        }
    }

    fn false_mate(&self, line: &[u8]) -> Option<Flaw> {
        let (Score::Mate(moves), (_, last)) = (exact_score(line)?, self.steps.last()?) else {
            return None;
        };
        let plies = 2 * moves.unsigned_abs() as usize - usize::from(moves > 0);
        match self.steps.len().cmp(&plies) {
            std::cmp::Ordering::Less => Some(Flaw::ShortMate),
            std::cmp::Ordering::Greater => Some(Flaw::LongMate),
            std::cmp::Ordering::Equal => (!last.is_checkmate()).then_some(Flaw::NoMate),
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b' ').filter(|word| !word.is_empty())
}

fn exact_score(line: &[u8]) -> Option<Score> {
    Info::parse_any(&String::from_utf8_lossy(line)).filter(|info| !info.is_bound)?.score
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::{Opening, Variant};

    fn flaws(level: PvCheck, lines: &[&str], played: &str) -> Vec<(Flaw, String)> {
        let game = LiveGame::new(&Opening::default(), Variant::Standard).unwrap();
        let lines: Vec<_> = lines.iter().map(|rest| format!("info depth 1 score {rest}")).collect();
        let mut found = Vec::new();
        PvChecker::new(level).check(
            &game,
            lines.iter().map(String::as_bytes),
            played,
            |flaw, word, _| found.push((flaw, String::from_utf8_lossy(word).into_owned())),
        );
        found
    }

    #[test]
    fn each_flaw_is_found_at_its_level_and_not_below() {
        let repeated = format!("cp 0 pv {}f2f3", "g1f3 g8f6 f3g1 f6g8 ".repeat(2));
        for (line, played, level, flaw, word) in [
            ("cp 0 pv f2f3 e7e5 f3f5", "f2f3", PvCheck::Legal, Flaw::IllegalMove, "f3f5"),
            (&repeated, "g1f3", PvCheck::Sound, Flaw::PastRepetition, "f2f3"),
            ("cp 0 pv e2e4", "f2f3", PvCheck::Sound, Flaw::OtherMovePlayed, "f2f3"),
            ("mate -2 pv f2f3 e7e5 g2g4", "f2f3", PvCheck::Mates, Flaw::ShortMate, ""),
            ("mate 1 pv f2f3 e7e5", "f2f3", PvCheck::Mates, Flaw::LongMate, ""),
            ("mate -1 pv f2f3 e7e5", "f2f3", PvCheck::Mates, Flaw::NoMate, ""),
        ] {
            assert_eq!(flaws(level, &[line], played), [(flaw, word.into())], "{line}");
            for lower in [PvCheck::Legal, PvCheck::Sound].into_iter().filter(|&l| l < level) {
                assert_eq!(flaws(lower, &[line], played), [], "{line}");
            }
        }
        let mated = ["mate -2 pv f2f3 e7e5 g2g4 d8h4", "cp 0 pv f2f3 e7e5 g2g4 d8h4 a2a3"];
        assert_eq!(flaws(PvCheck::Mates, &mated, "f2f3"), [(Flaw::PastCheckmate, "a2a3".into())]);
        assert_eq!(flaws(PvCheck::Mates, &["mate 3 lowerbound pv e2e4"], "f2f3"), []);
    }

    #[test]
    fn a_line_is_judged_alike_whatever_came_before_it() {
        let lines = [
            "cp 0 pv e2e4 e7e5 g1f3",
            "cp 0 pv e2e4  e7e6 e4e5",
            "cp 0 pv e2e4 e7e5 e4e5",
            "cp 0 pv e2e4 e7e5q",
            "cp 0 pv e2e4 e7e5 hashfull 3",
            "cp 0 pv e2e4",
        ];
        for (first, second) in lines.iter().flat_map(|a| lines.map(|b| (*a, b))) {
            let alone = [first, second].map(|line| flaws(PvCheck::Sound, &[line], "e2e4")).concat();
            assert_eq!(flaws(PvCheck::Sound, &[first, second], "e2e4"), alone);
        }
    }
}
