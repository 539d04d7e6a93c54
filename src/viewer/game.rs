//! One game, spelt out so that the viewer needs to know no rules of chess.
//!
//! A run's game is first written as PGN, so that it takes the same way as a game from anyone's file.

use std::ops::ControlFlow::{self, Break, Continue};

use pgn_reader::{RawComment, RawTag, SanPlus, Visitor};
use serde::Serialize;
use shakmaty::{ByColor, Chess, Color, Position, Square};

use crate::chess::pgn::LenientReader;
use crate::chess::{Clock, Variant, fen_of};
use crate::experiment::Experiment;
use crate::import::Comments;
use crate::state::CountedGame;
use crate::text::regex;
use crate::{figure, privacy, run_dir};

/// The plot shows a mate, and any larger score, as this.
const MOST_CENTIPAWNS: f64 = 9999.0;

#[derive(Clone, Serialize)]
pub struct ShownGame {
    pgn: String,
    /// The position before the first move.
    fen: String,
    plies: Vec<Ply>,
    /// Whether the moves end early, at one that is not legal.
    is_cut_short: bool,
}

#[derive(Clone, Default, Serialize)]
#[serde(into = "PlyRow")]
struct Ply {
    san: String,
    /// Each square that it changes, with the piece or the dot that stands there then: `e2.e4P`.
    changes: String,
    /// The fields of the FEN that follow the board.
    fen_fields: String,
    /// The mover's score from White's side, as text and in centipawns.
    score: Option<(String, i32)>,
    depth: Option<u32>,
    spent_ms: Option<u64>,
    /// What is left on the mover's clock.
    clock_ms: Option<u64>,
}

/// A ply is sent as an array, since names would halve the games that fit on a page.
type PlyRow =
    (String, String, String, Option<(String, i32)>, Option<u32>, Option<u64>, Option<u64>);

impl From<Ply> for PlyRow {
    fn from(ply: Ply) -> Self {
        (ply.san, ply.changes, ply.fen_fields, ply.score, ply.depth, ply.spent_ms, ply.clock_ms)
    }
}

impl ShownGame {
    /// `None` if the text has no game, or no position of chess to start from.
    pub fn of_pgn(text: &str) -> Option<Self> {
        let mut reader = LenientReader::new(text.as_bytes());
        let (_, mut parser) = reader.next_game().ok()??;
        let mut replay = Replay::default();
        let is_whole = matches!(parser.read_game(&mut replay), Ok(Some(true)));
        let pgn = privacy::scrub(text);
        Some(Self { pgn, fen: replay.first_fen?, plies: replay.plies, is_cut_short: !is_whole })
    }

    pub fn of_run(counted: &CountedGame, experiment: &Experiment) -> Option<Self> {
        let (plan, game) = (experiment.games.as_ref()?, &counted.game);
        let mut shown = Self::of_pgn(&run_dir::pgn_of_game(counted, experiment, plan).ok()?)?;
        let [white, black] = run_dir::limits_in(counted, experiment, plan)
            .map(|limits| limits.tc.map(|tc| Clock::new(tc, &plan.rulebook)));
        let mut clocks = ByColor { white, black };
        let plies = shown.plies.iter_mut().skip(game.opening.moves.len());
        for (index, (ply, played)) in plies.zip(&game.moves).enumerate() {
            let mover = game.mover(index);
            let Some(clock) = &mut clocks[mover] else { continue };
            if !game.is_from_book(index) {
                clock.charge(played.time);
            }
            ply.clock_ms = Some(clock.left().as_millis() as u64);
            let spender = *clock;
            clocks[!mover].iter_mut().for_each(|other| other.wait(&spender, played.time));
        }
        Some(shown)
    }
}

/// A game as far as it has been read.
#[derive(Default)]
struct Replay {
    fen_tag: Option<String>,
    first_fen: Option<String>,
    position: Chess,
    plies: Vec<Ply>,
    comments: Comments,
}

impl Visitor for Replay {
    type Tags = ();
    type Movetext = ();
    /// Whether every move was legal.
    type Output = bool;

    fn begin_tags(&mut self) -> ControlFlow<bool> {
        Continue(())
    }

    fn tag(&mut self, (): &mut (), name: &[u8], value: RawTag<'_>) -> ControlFlow<bool> {
        if name.trim_ascii().eq_ignore_ascii_case(b"FEN") {
            self.fen_tag = Some(value.decode_utf8_lossy().trim().to_owned());
        }
        Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> ControlFlow<bool> {
        if let Some(fen) = &self.fen_tag {
            // Standard chess is one of Chess960's starts, and castling is written alike in both.
            let Ok(position) = Variant::Chess960.position(fen) else { return Break(false) };
            self.position = position;
        }
        self.first_fen = Some(fen_of(&self.position));
        Continue(())
    }

    fn san(&mut self, (): &mut (), written: SanPlus) -> ControlFlow<bool> {
        let Ok(legal) = written.san.to_move(&self.position) else { return Break(false) };
        let before = self.position.board().clone();
        let san = SanPlus::from_move_and_play_unchecked(&mut self.position, legal).to_string();
        let change = |square| {
            let now = self.position.board().piece_at(square);
            (now != before.piece_at(square))
                .then(|| format!("{square}{}", now.map_or('.', |piece| piece.char())))
        };
        let changes = Square::ALL.into_iter().filter_map(change).collect();
        let fen = fen_of(&self.position);
        let fen_fields = fen.split_once(' ').unwrap_or_default().1.to_owned();
        self.plies.push(Ply { san, changes, fen_fields, ..Ply::default() });
        Continue(())
    }

    fn comment(&mut self, (): &mut (), comment: RawComment<'_>) -> ControlFlow<bool> {
        let Some(ply) = self.plies.last_mut() else { return Continue(()) };
        let comment = String::from_utf8_lossy(comment.as_bytes());
        let (searched, millis) = (self.comments.read(&comment), |s: f64| (1e3 * s).round() as u64);
        ply.score = ply.score.take().or(score_in(&comment, !self.position.turn()));
        ply.depth = ply.depth.or(searched.depth.map(|depth| depth as u32));
        ply.spent_ms = ply.spent_ms.or(searched.seconds.map(millis));
        // A bare `tl` is TCEC's, in milliseconds.
        let clock = regex!(r"\[%clk\s+([\d:.]+)|\btl=([\d:.]+s?)").captures(&comment);
        let clock = clock.and_then(|found| match found.get(1) {
            Some(time) => figure::seconds(time.as_str(), Some(1.0)),
            None => figure::seconds(&found[2], Some(0.001)),
        });
        ply.clock_ms = ply.clock_ms.or(clock.map(millis));
        Continue(())
    }

    fn end_game(&mut self, (): ()) -> bool {
        true
    }
}

/// A comment's score from White's side, as text and in centipawns. Match runners begin with the
/// mover's own score, while `[%eval` and TCEC's `wv=` give White's.
fn score_in(comment: &str, mover: Color) -> Option<(String, i32)> {
    let score = regex!(
        r"(?:(?<white>\[%eval\s+|\bwv=)|^\s*(?:\([^)]*\)\s*)?)(?<before>[+-]?)(?<mate>[M#]?)(?<after>-?)(?<size>\d+(?:\.\d+)?)(?<depth>/\d|\s+\d+/\d)?"
    );
    let is_score = |found: &regex::Captures| {
        found.name("white").is_some()
            || found.name("depth").is_some() && !comment.starts_with("1/2-")
    };
    let found = score.captures_iter(comment).find(is_score)?;
    let is_flipped = found.name("white").is_none() && mover.is_black();
    let is_for_black = (&found["before"] == "-" || &found["after"] == "-") != is_flipped;
    let (sign, size) = (if is_for_black { -1.0 } else { 1.0 }, &found["size"]);
    if !found["mate"].is_empty() {
        let text = format!("{}{}{size}", if is_for_black { '-' } else { '+' }, &found["mate"]);
        return Some((text, (sign * MOST_CENTIPAWNS) as i32));
    }
    let centipawns =
        sign * size.parse::<f64>().ok()? * if size.contains('.') { 100.0 } else { 1.0 };
    let text =
        if centipawns == 0.0 { "0.00".into() } else { format!("{:+.2}", centipawns / 100.0) };
    Some((text, centipawns.round().clamp(-MOST_CENTIPAWNS, MOST_CENTIPAWNS) as i32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_on_blacks_move_is_shown_from_whites_side() {
        for (comment, shown) in [
            ("+0.31/14 0.2s", Some(("-0.31", -31))),
            ("+M1/2 0.001s, Black mates", Some(("-M1", -9999))),
            ("0.00/9 1s", Some(("0.00", 0))),
            ("-50/14 200", Some(("+0.50", 50))),
            ("+0.50 14/30 200 400000", Some(("-0.50", -50))),
            ("(d2-d4) +0.50/14 3", Some(("-0.50", -50))),
            ("[%eval 50,14] [%emt 0:00:03]", Some(("+0.50", 50))),
            ("[%eval #-3]", Some(("-#3", -9999))),
            ("d=14, mt=200, wv=-1.20", Some(("-1.20", -120))),
            ("0.250s", None),
            ("1/2-1/2 by repetition", None),
            ("book", None),
        ] {
            let expected = shown.map(|(text, centipawns)| (text.to_owned(), centipawns));
            assert_eq!(score_in(comment, Color::Black), expected, "{comment}");
        }
    }

    #[test]
    fn a_game_is_shown_up_to_its_first_illegal_move() {
        let pgn =
            "[FEN \"4k3/8/8/8/8/8/8/4K2R w K - 0 1\"]\n1. O-O {[%clk 0:01:03]} Ke7 2. Qh5 Ke6 *";
        let game = ShownGame::of_pgn(pgn).unwrap();
        let Ply { changes, fen_fields, clock_ms, .. } = &game.plies[0];
        assert_eq!((&**changes, &**fen_fields), ("e1.f1Rg1Kh1.", "b - - 1 1"));
        assert_eq!((*clock_ms, game.plies.len(), game.is_cut_short), (Some(63_000), 2, true));
    }
}
