//! fastchess's result lines and warnings.
//!
//! fishtest counts each line that has "disconnect", "stall", "on time" or "timeout" as one fault,
//! and OpenBench reads ASCII up to the first blank line.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use shakmaty::fen::Epd;
use shakmaty::{Chess, EnPassantMode, Position};

use super::figures;
use super::log::{Level, LogFile};
use super::pgn::{PgnStyle, latency_ms};
use crate::chess::{Ending, Flaw, GameRecord, Reason, Remark};
use crate::compat::console::{DialectOutput, MatchView, clock_time, score_line};
use crate::engine::Ignored;
use crate::schedule::ScheduledGame;
use crate::state::CountedGame;
use crate::terminal::{note, print};
use crate::uci::Score;

/// Prints a run in fastchess's words and layout.
pub struct Fastchess {
    pub started: Instant,
    pub event: String,
    pub site: String,
    pub style: PgnStyle,
    pub is_like_cutechess: bool,
    /// In pairs if pairs are counted, and otherwise in games. With 0, totals are printed only at the end.
    pub rating_interval: u64,
    pub score_interval: u64,
    /// `-testEnv`: a warning takes one line, and flagfall's own are left out.
    pub is_for_programs: bool,
    pub is_strict: bool,
    pub shows_latency: bool,
    pub log: Option<LogFile>,
    pub config: PathBuf,
}

impl Fastchess {
    fn log(&mut self, level: Level, lines: &str) -> Result<()> {
        self.log.as_mut().map_or(Ok(()), |log| log.record(level, lines))
    }

    fn warn(&mut self, parts: &[String]) -> Result<()> {
        let text =
            format!("Warning; {}\n", parts.join(if self.is_for_programs { " :: " } else { "\n" }));
        print(&text.replace(|c: char| self.is_for_programs && !c.is_ascii(), "?"))?;
        self.log(Level::Warn, &text)?;
        ensure!(!self.is_strict, "-strict ends the run at its first warning");
        Ok(())
    }
}

/// The position of a game before the engines' move of this index.
fn position_lines(game: &GameRecord, index: usize) -> [String; 2] {
    let moves =
        game.opening.moves.iter().chain(game.moves.iter().take(index).map(|played| &played.uci));
    let start = game.opening.fen.as_ref().map_or("startpos".into(), |fen| format!("fen {fen}"));
    let moves: Vec<String> = moves.map(ToString::to_string).collect();
    [format!("Position; {start}"), format!("Moves; {}", moves.join(" "))]
}

fn complaint(Remark { flaw, word, .. }: &Remark, name: &str) -> String {
    let at_move = |what: &str| format!("{what} - move {word} from {name}");
    match flaw {
        Flaw::IllegalMove => at_move("Illegal PV move"),
        Flaw::PastRepetition => at_move("PV continues after threefold repetition"),
        Flaw::PastFiftyMoves => at_move("PV continues after fifty-move rule"),
        Flaw::PastCheckmate => at_move("PV continues after checkmate"),
        Flaw::PastStalemate => at_move("PV continues after stalemate"),
        Flaw::OtherMovePlayed => at_move("Bestmove does not match beginning of last PV"),
        Flaw::ShortMate => format!("Incomplete mating PV - from {name}"),
        Flaw::LongMate => format!("Too long mating PV - from {name}"),
        Flaw::NoMate => format!("Mating PV does not end with checkmate - from {name}"),
        Flaw::NoScore => format!("No info line available to extract score from engine {name}"),
    }
}

impl DialectOutput for Fastchess {
    fn say(&mut self, lines: &str) -> Result<()> {
        print(lines)?;
        self.log(Level::Info, lines)
    }

    fn advise(&mut self, text: &str) {
        if !self.is_for_programs {
            note(&format!("warning: {text}"));
        }
    }

    fn ignored(&mut self, engine: &str, Ignored { option, value }: &Ignored) -> Result<()> {
        self.warn(&[match value {
            Some(value) => format!("Invalid value for option {option}; {value}"),
            None => format!("{engine} doesn't have option {option}"),
        }])
    }

    fn remark(&mut self, players: [&str; 2], game: &GameRecord) -> Result<()> {
        let name = |index| players[usize::from(game.mover(index).is_black())];
        for remark in &game.remarks {
            let [position, moves] = position_lines(game, remark.after);
            let info = format!("Info; {}", remark.line);
            let parts = [complaint(remark, name(remark.after)), info, position, moves];
            self.warn(&parts[..if remark.flaw == Flaw::NoScore { 1 } else { 4 }])?;
        }
        for (index, both) in game.moves.windows(2).enumerate() {
            if let (Some(Score::Mate(first)), Some(Score::Mate(second))) =
                (both[0].score, both[1].score)
                && first.signum() * second.signum() > 0
            {
                let [a, b] = [index, index + 1].map(|index| {
                    format!("{} ({})", name(index), game.mover(index).fold_wb("White", "Black"))
                });
                let [position, moves] = position_lines(game, index + 2);
                let mismatch =
                    format!("Sign mismatch in mate scores {first} and {second} from {a} and {b}");
                self.warn(&[mismatch, position, moves])?;
            }
        }
        if self.shows_latency {
            let line =
                |index| format!("Engine {} latency: {}ms\n", name(index), latency_ms(game, index));
            self.log(Level::Info, &(0..game.moves.len()).map(line).collect::<String>())?;
        }
        match &game.ending {
            Ending { reason: Reason::IllegalMove, detail: Some(written), .. } => {
                self.warn(&[format!("Illegal move {written} played by {}", name(game.moves.len()))])
            }
            _ => Ok(()),
        }
    }

    fn reason(&self, game: &GameRecord) -> String {
        let reason = match game.ending.reason {
            Reason::MoveCap => Reason::DrawAdjudication,
            other => other,
        };
        let overrun = game.ending.overrun_ms.map(|ms| format!(" ({ms}ms overrun)"));
        let ending = Ending { outcome: game.ending.outcome, ..Ending::draw(reason) };
        format!("{ending}{}", overrun.unwrap_or_default())
    }

    fn after_game(&self, scheduled: &ScheduledGame, view: &MatchView) -> String {
        let ScheduledGame { id, number, round, .. } = *scheduled;
        let pairing = &view.games.pairings[id.pairing];
        let score = || match pairing.head_to_head.tally.games {
            Some(games) if self.is_like_cutechess => {
                let [first, second] =
                    view.plan.pairings[id.pairing].map(|engine| view.name(engine));
                score_line(&format!("Score of {first} vs {second}"), games, figures::fixed)
            }
            _ => String::new(),
        };
        let totals_in =
            if self.is_like_cutechess { figures::like_cutechess } else { figures::like_fastchess };
        let totals = || totals_in(id.pairing, view);
        let is_due =
            |count: u64, interval| count.is_multiple_of(interval) || number == view.total();
        let is_rating_due = match pairing.head_to_head.tally.pairs {
            Some(_) => number.is_multiple_of(2) && is_due(round, self.rating_interval),
            None => is_due(number, self.rating_interval),
        };
        let mut text = String::from_iter(is_due(number, self.score_interval).then(score));
        text.extend(is_rating_due.then(totals));
        if let (Some(test), Some(accepted)) = (view.plan.sprt(), pairing.verdict) {
            let verdict = if self.is_like_cutechess {
                "Tournament finished".into()
            } else {
                format!("SPRT ({}) completed - {accepted:?} was accepted", figures::bounds(&test))
            };
            text += &format!("{}{}{verdict}\n", score(), totals());
        }
        text
    }

    fn closing(&self, view: &MatchView) -> String {
        let mut text = String::new();
        for engine in 0..view.plan.engines {
            let timeouts = view.games.ended(engine, 0, &[Reason::TimeForfeit]);
            let crashes = view.games.ended(engine, 0, &[Reason::Crash, Reason::Stall]);
            if timeouts + crashes > 0 && !self.is_like_cutechess {
                let name = view.name(engine);
                text += &format!("Player: {name}\n  Timeouts: {timeouts}\n  Crashed: {crashes}\n");
            }
        }
        if !text.is_empty() {
            text = format!("\n{text}\n");
        }
        if !view.games.is_finished() {
            let config = self.config.display();
            text += &format!(
                "Tournament was interrupted. To resume the tournament, run: fastchess -config file={config}\n"
            );
        }
        format!(
            "{text}Finished match\nTotal Time: {} (hours:minutes:seconds)\n\n",
            clock_time(self.started.elapsed())
        )
    }

    fn pgn(&self, counted: &CountedGame, view: &MatchView) -> Result<String> {
        let game = &counted.game;
        let closing = match game.ending.reason {
            Reason::IllegalMove => game.ending.to_string(),
            _ => self.reason(game),
        };
        self.style.write([&self.event, &self.site], counted, view, &closing)
    }

    fn position(&self, position: &Chess) -> String {
        let epd = Epd::from_position(position, EnPassantMode::Legal);
        format!("{epd} hmvc {}; fmvn {};", position.halfmoves(), position.fullmoves())
    }
}
