//! Played games in PGN, with the comments of cutechess-cli, fastchess, fishtest and TCEC.
//!
//! Moves are counted and not replayed, so any variant can be rated, at the speed of reading.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, Read};
use std::ops::ControlFlow::{self, Continue};

use anyhow::{Context, Result, bail};
use pgn_reader::{RawComment, RawTag, Reader, SanPlus, Visitor};
use shakmaty::{ByColor, Color};

use super::games::{Game, Games};
use crate::chess::{Outcome, Reason};
use crate::privacy;
use crate::state::{GameStats, MoveStats, plies_before};
use crate::text::excerpt;

const MAX_PLIES: u32 = 20_000;

pub fn read(text: impl BufRead, games: &mut Games) -> Result<()> {
    let mut reader = Reader::build(Unindented { text, is_line_start: true })
        .set_supported_tag_line_length(4096)
        .set_supported_comment_length(1 << 14)
        .finish();
    let mut has_players = false;
    for number in 1u64.. {
        let read = reader
            .read_game(&mut Scribe)
            .with_context(|| format!("game {number} cannot be read; mend or remove it"))?;
        let Some(draft) = read else { break };
        // Text between games, such as a forum's, has neither.
        if draft.players.iter().all(String::is_empty) && draft.result.is_none() {
            continue;
        } else if draft.runs_on {
            bail!(
                "game {number} runs into the next: it is cut short, or has no result after its tags and moves; mend it"
            );
        } else if draft.ply - draft.first_ply > MAX_PLIES {
            bail!("game {number} is longer than the limit of {MAX_PLIES} plies");
        } else if draft.result.zip(draft.closing).is_some_and(|(tag, closing)| tag != closing) {
            bail!("game {number} has one result in its tag and another after its moves; mend it");
        }
        has_players |= draft.players.iter().all(|name| !name.is_empty());
        games.derives_nps |= draft.derives_nps;
        games.note_time_control(&draft.time_control);
        match draft.finish() {
            Some(game) => games.add(game)?,
            None => games.unfinished += 1,
        }
    }
    if !has_players {
        bail!(
            "no game has both a White and a Black tag, each on a line of its own and in plain quotes"
        );
    }
    Ok(())
}

/// Text without indents or blank lines. A forum adds both, and the reader takes them for structure.
struct Unindented<R> {
    text: R,
    is_line_start: bool,
}

impl<R: BufRead> Read for Unindented<R> {
    /// Fills the buffer, since the reader moves all that it holds before each call.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while filled < buffer.len() {
            let chunk = self.text.fill_buf()?;
            if chunk.is_empty() {
                break;
            }
            let rest = if self.is_line_start { chunk.trim_ascii_start() } else { chunk };
            let blanks = chunk.len() - rest.len();
            let rest = &rest[..rest.len().min(buffer.len() - filled)];
            let line = memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]);
            let length = line.len();
            buffer[filled..][..length].copy_from_slice(line);
            self.is_line_start = line.last().map_or(self.is_line_start, |&byte| byte == b'\n');
            self.text.consume(blanks + length);
            filled += length;
        }
        Ok(filled)
    }
}

#[derive(Default)]
struct Draft {
    /// It holds parts of a second game.
    runs_on: bool,
    time_control: String,
    /// Of the position and every move.
    moves: DefaultHasher,
    round: String,
    players: [String; 2],
    result: Option<Outcome>,
    closing: Option<Outcome>,
    termination: String,
    last_comment: Vec<u8>,
    first_ply: u32,
    ply: u32,
    /// The last move, until a comment has been read for it.
    uncommented: Option<SanPlus>,
    opening: Option<DefaultHasher>,
    searches: ByColor<Vec<MoveStats>>,
    derives_nps: bool,
    /// It was played in a cluster, whose machines' speeds are not to be pooled.
    has_worker: bool,
}

fn outcome(text: &str) -> Option<Outcome> {
    match text.replace(['–', '—', ':'], "-").replace(' ', "").as_str() {
        "1-0" => Some(Outcome::WhiteWins),
        "0-1" => Some(Outcome::BlackWins),
        "1/2-1/2" | "½-½" | "1/2" | "0.5-0.5" => Some(Outcome::Draw),
        _ => None,
    }
}

struct Scribe;

impl Visitor for Scribe {
    type Tags = Draft;
    type Movetext = Draft;
    type Output = Draft;

    fn begin_tags(&mut self) -> ControlFlow<Draft, Draft> {
        Continue(Draft::default())
    }

    fn tag(&mut self, draft: &mut Draft, name: &[u8], value: RawTag<'_>) -> ControlFlow<Draft> {
        let text =
            || excerpt(&value.decode_utf8_lossy().split_whitespace().collect::<Vec<_>>().join(" "));
        let is = |known: &str| name.trim_ascii().eq_ignore_ascii_case(known.as_bytes());
        if is("White") || is("Black") {
            let name = &mut draft.players[usize::from(is("Black"))];
            draft.runs_on |= !std::mem::replace(name, privacy::scrub(&text())).is_empty();
        } else if is("Result") {
            draft.result = outcome(&text());
        } else if is("TimeControl") {
            draft.time_control = text();
        } else if is("Round") {
            draft.round = text();
        } else if is("Worker") {
            draft.has_worker = true;
        } else if is("Termination") {
            draft.termination = text().to_lowercase();
        } else if is("FEN") {
            let fen = text();
            fen.hash(draft.opening.get_or_insert_default());
            fen.hash(&mut draft.moves);
            draft.first_ply = plies_before(&fen);
            draft.ply = draft.first_ply;
        }
        Continue(())
    }

    fn begin_movetext(&mut self, draft: Draft) -> ControlFlow<Draft, Draft> {
        Continue(draft)
    }

    fn san(&mut self, draft: &mut Draft, san: SanPlus) -> ControlFlow<Draft> {
        // What follows the result is talk about the game.
        if draft.closing.is_none() {
            san.hash(&mut draft.moves);
            (draft.ply, draft.uncommented) = (draft.ply.saturating_add(1), Some(san));
        }
        Continue(())
    }

    fn comment(&mut self, draft: &mut Draft, comment: RawComment<'_>) -> ControlFlow<Draft> {
        let comment = comment.as_bytes().trim_ascii();
        draft.runs_on |=
            comment.contains(&b'[') && memchr::memmem::find(comment, b"[White \"").is_some();
        comment.clone_into(&mut draft.last_comment);
        match draft.uncommented.take().filter(|_| draft.ply - draft.first_ply <= MAX_PLIES) {
            Some(san) if comment.starts_with(b"book") => {
                san.hash(draft.opening.get_or_insert_default())
            }
            Some(_) => draft.think(std::str::from_utf8(comment).unwrap_or_default()),
            None => {}
        }
        Continue(())
    }

    fn outcome(&mut self, draft: &mut Draft, closing: pgn_reader::Outcome) -> ControlFlow<Draft> {
        draft.closing = draft.closing.or(outcome(closing.as_str()));
        Continue(())
    }

    fn end_game(&mut self, draft: Draft) -> Draft {
        draft
    }
}

impl Draft {
    /// Reads `+0.31/14 0.25s, n=45519, nps=151730`, or TCEC's `d=40, mt=49879, s=98441511, n=...`.
    fn think(&mut self, comment: &str) {
        let mut searched = MoveStats::default();
        let number = |text: &str| text.parse::<f64>().ok().filter(|x| (0.0..1e18).contains(x));
        for word in comment.split_ascii_whitespace().map(|word| word.trim_end_matches(',')) {
            match word.split_once('=') {
                Some(("d", depth)) => searched.depth = number(depth),
                Some(("n", nodes)) => searched.nodes = number(nodes),
                Some(("s" | "nps", nps)) => searched.nps = number(nps),
                Some(("mt", millis)) => {
                    searched.seconds = number(millis).map(|millis| millis / 1000.0)
                }
                Some(_) => {}
                None => match word.split_once('/') {
                    Some((score, depth)) if score.contains(['.', 'M']) => {
                        searched.depth = searched.depth.or(number(depth))
                    }
                    _ => {
                        searched.seconds =
                            searched.seconds.or_else(|| number(word.strip_suffix('s')?))
                    }
                },
            }
        }
        if self.has_worker {
            searched.nps = None;
        } else if let (None, Some(nodes), Some(seconds @ 0.001..)) =
            (searched.nps, searched.nodes, searched.seconds)
        {
            (searched.nps, self.derives_nps) = (Some(nodes / seconds), true);
        }
        if searched != MoveStats::default() {
            let ply = self.ply - 1;
            self.searches[Color::from_black(ply % 2 == 1)]
                .push(MoveStats { move_number: ply / 2 + 1, ..searched });
        }
    }

    fn reason(&self, outcome: Outcome) -> Option<Reason> {
        let words = format!(
            "{} {}",
            self.termination,
            String::from_utf8_lossy(&self.last_comment).to_lowercase()
        );
        let adjudicated = if outcome == Outcome::Draw {
            Reason::DrawAdjudication
        } else {
            Reason::ResignAdjudication
        };
        let signs = [
            ("time forfeit", Reason::TimeForfeit),
            ("on time", Reason::TimeForfeit),
            ("illegal move", Reason::IllegalMove),
            ("stall", Reason::Stall),
            ("abandoned", Reason::Crash),
            ("disconnect", Reason::Crash),
            ("syzygy", Reason::Tablebase),
            ("maximal game length", Reason::MoveCap),
            ("adjudication", adjudicated),
            (" mates", Reason::Checkmate),
            ("stalemate", Reason::Stalemate),
            ("repetition", Reason::Repetition),
            ("fifty moves", Reason::FiftyMoves),
            ("insufficient", Reason::InsufficientMaterial),
        ];
        signs.into_iter().find_map(|(sign, reason)| words.contains(sign).then_some(reason))
    }

    /// `None` for a game without a result.
    fn finish(self) -> Option<Game> {
        let outcome = self.result.or(self.closing)?;
        let reason = self.reason(outcome);
        let loser = outcome.winner().map_or(Color::from_black(self.ply % 2 == 1), |winner| !winner);
        let at_fault = reason.filter(|reason| reason.is_forfeit()).map(|_| loser);
        let stats = GameStats {
            outcome,
            reason,
            at_fault,
            plies: (self.ply - self.first_ply) as usize,
            moves: self.searches,
        };
        Some(Game {
            moves: self.moves.finish(),
            round: self.round,
            players: self.players,
            opening: self.opening.map(|hasher| hasher.finish()),
            stats,
        })
    }
}
