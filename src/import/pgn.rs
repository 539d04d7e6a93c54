//! Played games in anyone's PGN. Each game of a file is used, or is left out and counted.
//!
//! Moves are counted and not replayed, so any variant can be rated, at the speed of reading.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::BufRead;
use std::ops::ControlFlow::{self, Continue};

use anyhow::{Result, bail, ensure};
use pgn_reader::shakmaty::san::Suffix;
use pgn_reader::{RawComment, RawTag, SanPlus, Visitor};
use shakmaty::{ByColor, Color};

use super::comment::Comments;
use super::defects::{Defect, Place};
use super::ending;
use super::games::{GameTotals, ImportedGame};
use crate::chess::pgn::LenientReader;
use crate::chess::{Outcome, Reason};
use crate::privacy;
use crate::state::{GameStats, MoveStats, plies_before};
use crate::text::excerpt;

const MAX_PLIES: u32 = 20_000;

/// How the programs of CCRL's and CEGT's testers mark a move from a book or a table. Those that
/// mean a real search of depth 1 write no sign before a score of zero.
const UNSEARCHED: [&str; 5] = ["+0.00/1 0s", "+0.00/0 0s", "B/0 0", "B 0", "B"];

/// Adds the games of one file to `games`. `file` is its name in messages.
pub fn read(text: impl BufRead, file: &str, games: &mut GameTotals) -> Result<()> {
    let (mut reader, mut has_players) = (LenientReader::new(text), false);
    while let Some((line, mut parser)) = reader.next_game()? {
        let (mut game, place) = (GameVisitor::default(), Place { file, line });
        // A game that cannot be read to its end can still be rated by its tags.
        let is_whole = parser.read_game(&mut game).is_ok();
        // Text between games, such as a forum post, has neither tags nor a result.
        if !game.has_tags && game.closing.is_none() {
            continue;
        }
        ensure!(
            game.ply - game.first_ply <= MAX_PLIES,
            "line {line}: the game is longer than the limit of {MAX_PLIES} plies"
        );
        ensure!(
            game.result.zip(game.closing).is_none_or(|(tag, closing)| tag == closing),
            "line {line}: the game has one result in its tag and another after its moves; correct it"
        );
        has_players |= game.players.iter().all(|name| !name.is_empty());
        games.derives_nps |= game.derives_nps;
        games.note_time_control(&game.time_control);
        for _ in 0..game.untagged_games {
            games.defects.note(Defect::WithoutTwoPlayers, place);
        }
        if game.unread_comments > game.searches.iter().map(Vec::len).sum::<usize>().max(1) {
            games.defects.note(Defect::UnknownComments, place);
        }
        if game.players.contains(&String::new()) || game.players[0] == game.players[1] {
            games.defects.note(Defect::WithoutTwoPlayers, place);
        } else if let Some(totals) = &game.totals {
            let counts: Option<Vec<u32>> =
                totals.split_whitespace().map(|n| n.parse().ok()).collect();
            let Some(&[wins, losses, draws]) = counts.as_deref() else {
                bail!(
                    "line {line}: `Results` must be White's wins, Black's wins and the draws; correct it"
                )
            };
            games.add_totals(game.players, [losses, draws, wins])?;
        } else if game.is_unfinished && game.closing.is_none() {
            games.defects.note(Defect::Unfinished, place);
        } else if let Some(game) = game.finish() {
            if !is_whole {
                games.defects.note(Defect::CutShort, place);
            }
            games.add(game, Some(reader.text()))?;
        } else {
            games.defects.note(Defect::WithoutResult, place);
        }
    }
    ensure!(
        has_players,
        "no game has both a White and a Black tag, each on a line of its own and in plain quotes"
    );
    Ok(())
}

/// One game, as far as it has been read.
#[derive(Default)]
struct GameVisitor {
    has_tags: bool,
    time_control: String,
    round: String,
    players: [String; 2],
    result: Option<Outcome>,
    /// The `Result` tag is `*`.
    is_unfinished: bool,
    /// The result after the moves.
    closing: Option<Outcome>,
    /// The `Results` tag of Lc0's `selfplay`, which stands for many games.
    totals: Option<String>,
    termination: String,
    last_comment: Vec<u8>,
    ends_in_mate: bool,
    first_ply: u32,
    ply: u32,
    /// A hash of the starting position and every move.
    moves: DefaultHasher,
    /// The same hash without the last move.
    earlier_moves: DefaultHasher,
    /// A hash of the starting position and the book moves. `None` if nothing marks an opening.
    opening: Option<DefaultHasher>,
    /// The last move, until a comment has been read for it.
    uncommented: Option<SanPlus>,
    has_book_comments: bool,
    comments: Comments,
    searches: ByColor<Vec<MoveStats>>,
    /// Comments with figures in them, none of which could be read.
    unread_comments: usize,
    derives_nps: bool,
    /// It was played in a cluster, whose machines' speeds are not to be pooled.
    has_worker: bool,
    /// Further moves have followed the result.
    runs_on: bool,
    /// How many games without tags follow this one, each known by its moves and its result.
    untagged_games: u64,
}

fn outcome(text: &str) -> Option<Outcome> {
    match text.replace(['–', '—', ':'], "-").replace(' ', "").as_str() {
        "1-0" => Some(Outcome::WhiteWins),
        "0-1" => Some(Outcome::BlackWins),
        "1/2-1/2" | "½-½" | "1/2" | "0.5-0.5" => Some(Outcome::Draw),
        _ => None,
    }
}

impl Visitor for GameVisitor {
    type Tags = ();
    type Movetext = ();
    type Output = ();

    fn begin_tags(&mut self) -> ControlFlow<()> {
        Continue(())
    }

    fn tag(&mut self, (): &mut (), name: &[u8], value: RawTag<'_>) -> ControlFlow<()> {
        let text =
            || excerpt(&value.decode_utf8_lossy().split_whitespace().collect::<Vec<_>>().join(" "));
        let is = |known: &str| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes());
        if is("White") || is("Black") {
            self.players[usize::from(is("Black"))] =
                Some(privacy::scrub(&text())).filter(|name| name != "?").unwrap_or_default();
        } else if is("Result") {
            self.result = outcome(&text());
            self.is_unfinished = text() == "*";
        } else if is("Results") {
            self.totals = Some(text());
        } else if is("TimeControl") {
            self.time_control = text();
        } else if is("Round") {
            self.round = text();
        } else if is("Worker") {
            self.has_worker = true;
        } else if is("Termination") || is("TerminationDetails") {
            self.termination.extend([" ", &text()]);
        } else if is("FEN") {
            let fen = text();
            fen.hash(self.opening.get_or_insert_default());
            fen.hash(&mut self.moves);
            self.first_ply = plies_before(&fen);
            self.ply = self.first_ply;
        }
        self.has_tags |= ["Event", "White", "Black", "Result"].into_iter().any(is);
        Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> ControlFlow<()> {
        Continue(())
    }

    fn san(&mut self, (): &mut (), san: SanPlus) -> ControlFlow<()> {
        // What follows the result is talk about the game, or a game without tags.
        self.runs_on = self.closing.is_some();
        if !self.runs_on {
            self.earlier_moves = self.moves.clone();
            san.hash(&mut self.moves);
            self.ends_in_mate = san.suffix == Some(Suffix::Checkmate);
            (self.ply, self.uncommented) = (self.ply.saturating_add(1), Some(san));
        }
        Continue(())
    }

    fn comment(&mut self, (): &mut (), comment: RawComment<'_>) -> ControlFlow<()> {
        let comment = comment.as_bytes().trim_ascii();
        comment.clone_into(&mut self.last_comment);
        if let Some(san) = self.uncommented.take()
            && self.ply - self.first_ply <= MAX_PLIES
        {
            if comment.get(..4).is_some_and(|word| word.eq_ignore_ascii_case(b"book")) {
                self.has_book_comments = true;
                san.hash(self.opening.get_or_insert_default());
            } else {
                self.read_search(&String::from_utf8_lossy(comment));
            }
        }
        Continue(())
    }

    fn outcome(&mut self, (): &mut (), closing: pgn_reader::Outcome) -> ControlFlow<()> {
        self.untagged_games += u64::from(std::mem::take(&mut self.runs_on));
        self.closing = self.closing.or(outcome(closing.as_str()));
        Continue(())
    }

    fn end_game(&mut self, (): ()) {}
}

impl GameVisitor {
    /// Takes in the comment on the last move.
    fn read_search(&mut self, comment: &str) {
        if UNSEARCHED.contains(&comment) {
            return;
        }
        let mut searched = self.comments.read(comment);
        if searched == MoveStats::default() {
            self.unread_comments += usize::from(comment.contains(|c: char| c.is_ascii_digit()));
            return;
        }
        if self.searches.iter().all(Vec::is_empty) {
            // The moves before the first search are the book's, whether a tool says so or not.
            let is_zero = |figure: Option<f64>| figure.is_none_or(|figure| figure == 0.0);
            if is_zero(searched.nodes)
                && is_zero(searched.seconds)
                && (searched.nodes.is_some() || is_zero(searched.depth))
            {
                return;
            }
            if !self.has_book_comments && self.ply > self.first_ply + 1 {
                self.opening = Some(self.earlier_moves.clone());
            }
        }
        searched.nps = searched.nps.filter(|&nps| nps > 0.0);
        if self.has_worker {
            searched.nps = None;
        } else if let (None, Some(nodes), Some(seconds @ 0.001..)) =
            (searched.nps, searched.nodes, searched.seconds)
            && !comment.contains("nps=")
        {
            (searched.nps, self.derives_nps) = (Some(nodes / seconds), true);
        }
        let ply = self.ply - 1;
        self.searches[Color::from_black(ply % 2 == 1)]
            .push(MoveStats { move_number: ply / 2 + 1, ..searched });
    }

    /// `None` for a game without a result.
    fn finish(self) -> Option<ImportedGame> {
        let outcome = self.result.or(self.closing)?;
        let words = format!("{} {}", self.termination, String::from_utf8_lossy(&self.last_comment));
        let is_mate = self.ends_in_mate && outcome != Outcome::Draw;
        let reason =
            if is_mate { Some(Reason::Checkmate) } else { ending::reason(&words, outcome) };
        let loser = outcome.winner().map_or(Color::from_black(self.ply % 2 == 1), |winner| !winner);
        let at_fault = reason.is_some_and(Reason::is_forfeit).then_some(loser);
        let plies = (self.ply - self.first_ply) as usize;
        let stats = GameStats { outcome, reason, at_fault, plies, moves: self.searches };
        Some(ImportedGame {
            moves: self.moves.finish(),
            round: self.round,
            players: self.players,
            opening: self.opening.map(|hasher| hasher.finish()),
            stats,
        })
    }
}
