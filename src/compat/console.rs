//! A run as a peer would show it: lines on the terminal, and the files that the user named.
//!
//! Games are printed in the order in which they are counted, so no total favours short games.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use shakmaty::Chess;

use super::outfile::OutFile;
use crate::chess::pgn::{self, Tag};
use crate::chess::{GameRecord, Limits};
use crate::engine::Ignored;
use crate::experiment::GamesPlan;
use crate::journal::Event;
use crate::run_dir::{LogOpener, Observer};
use crate::schedule::{GameId, ScheduledGame};
use crate::state::{CountedGame, GamesState, RunState, points};
use crate::stats::{Classic, SprtVerdict};

/// A run with a match, and its engines as the dialect calls them.
pub struct MatchView<'a> {
    pub state: &'a RunState,
    pub games: &'a GamesState,
    pub plan: &'a GamesPlan,
    unnamed: &'a HashSet<String>,
}

impl MatchView<'_> {
    pub fn name(&self, engine: usize) -> &str {
        let name = self.state.experiment.name(engine);
        match self.state.info.engines.get(engine) {
            Some(info) if self.unnamed.contains(name) => &info.version,
            _ => name,
        }
    }

    /// White and Black.
    pub fn players(&self, id: GameId) -> [&str; 2] {
        self.plan.seating(id).map(|engine| self.name(engine))
    }

    /// The search limits of White and Black.
    pub fn limits(&self, id: GameId) -> [Limits; 2] {
        self.plan.seating(id).map(|engine| self.state.experiment.engines[engine].limits)
    }

    /// The seven tags that open a game's PGN. `place` is its event and its site.
    pub fn roster(&self, place: [&str; 2], counted: &CountedGame) -> Vec<Tag> {
        let CountedGame { scheduled, game } = counted;
        let date = local(game.started).date();
        pgn::roster(place, date, scheduled.round, self.players(scheduled.id), game)
    }

    /// How many games are planned. A knockout may need more.
    pub fn total(&self) -> u64 {
        let ties = || (self.plan.engines as u64 - 1) * self.plan.encounter();
        self.plan.max_games.map_or_else(ties, |games| games * self.plan.pairings.len() as u64)
    }
}

/// What sets a dialect's output apart.
pub trait DialectOutput {
    fn say(&mut self, lines: &str) -> Result<()>;

    /// Prints one of flagfall's own warnings.
    fn advise(&mut self, text: &str);

    fn ignored(&mut self, engine: &str, option: &Ignored) -> Result<()>;

    /// Warns of what the engines printed in a game.
    fn remark(&mut self, players: [&str; 2], game: &GameRecord) -> Result<()>;

    fn reason(&self, game: &GameRecord) -> String;

    /// The statistics that follow a game's line.
    fn after_game(&self, scheduled: &ScheduledGame, view: &MatchView) -> String;

    /// The last lines of a run.
    fn closing(&self, view: &MatchView) -> String;

    fn pgn(&self, game: &CountedGame, view: &MatchView) -> Result<String>;

    fn position(&self, position: &Chess) -> String;
}

/// Everywhere that a dialect writes to: the terminal, the user's files and the engines' log.
pub struct Outputs {
    pub output: Box<dyn DialectOutput>,
    pub pgn: Option<OutFile>,
    pub epd: Option<OutFile>,
    pub log_opener: Option<LogOpener>,
    /// The engines that were given no name, and are shown under their `id name`.
    pub unnamed: HashSet<String>,
    pub keeps_folder: bool,
}

/// The run holds one handle, and whoever started it another, for the closing lines.
#[derive(Clone)]
pub struct Console(Rc<RefCell<Outputs>>);

fn view<'a>(state: &'a RunState, unnamed: &'a HashSet<String>) -> Result<MatchView<'a>> {
    let games = state.games.as_ref().context("the run has no match")?;
    Ok(MatchView { state, games, plan: &games.plan, unnamed })
}

impl Console {
    pub fn new(outputs: Outputs) -> Self {
        Self(Rc::new(RefCell::new(outputs)))
    }

    pub fn close(&self, state: &RunState) -> Result<()> {
        let Outputs { output, unnamed, .. } = &mut *self.0.borrow_mut();
        output.say(&output.closing(&view(state, unnamed)?))
    }

    fn save(
        &self,
        counted: &CountedGame,
        state: &RunState,
        put: fn(&mut OutFile, &str) -> Result<()>,
    ) -> Result<()> {
        let Outputs { output, unnamed, pgn, epd, .. } = &mut *self.0.borrow_mut();
        let view = view(state, unnamed)?;
        if let Some(file) = pgn {
            put(file, &output.pgn(counted, &view)?)?;
        }
        if let Some(file) = epd {
            let end = counted.game.replay(view.plan.variant)?;
            put(file, &(output.position(end.position()) + "\n"))?;
        }
        Ok(())
    }
}

impl Observer for Console {
    fn event(&mut self, event: &Event, _state: &RunState) -> Result<()> {
        let Outputs { output, unnamed, pgn, epd, .. } = &mut *self.0.borrow_mut();
        pgn.iter_mut().chain(epd).try_for_each(OutFile::open)?;
        match event {
            Event::Warning(text) => output.advise(text),
            Event::Engines(engines) => {
                for info in engines {
                    let name =
                        if unnamed.contains(&info.name) { &info.version } else { &info.name };
                    for option in &info.ignored_options {
                        output.ignored(name, option)?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn dealt(&mut self, scheduled: &ScheduledGame, state: &RunState) -> Result<()> {
        let ScheduledGame { id, number, .. } = *scheduled;
        let Outputs { output, unnamed, .. } = &mut *self.0.borrow_mut();
        let view = view(state, unnamed)?;
        let ([white, black], total) = (view.players(id), view.total().max(number));
        output.say(&format!("Started game {number} of {total} ({white} vs {black})\n"))
    }

    fn counted(&mut self, counted: &CountedGame, state: &RunState) -> Result<()> {
        self.save(counted, state, OutFile::write)?;
        let Outputs { output, unnamed, pgn, .. } = &mut *self.0.borrow_mut();
        let CountedGame { scheduled, game } = counted;
        let view = view(state, unnamed)?;
        let [white, black] = view.players(scheduled.id);
        let remarked = output.remark([white, black], game);
        let checksum = pgn.as_ref().and_then(OutFile::checksum_line).unwrap_or_default();
        let (number, result, reason) = (scheduled.number, game.ending.outcome, output.reason(game));
        let totals = output.after_game(scheduled, &view);
        output.say(&format!(
            "{checksum}Finished game {number} ({white} vs {black}): {result} {{{reason}}}\n{totals}"
        ))?;
        remarked
    }

    fn recalled(&mut self, counted: &CountedGame, state: &RunState) -> Result<()> {
        self.save(counted, state, OutFile::restore)
    }

    fn wants_game_files(&self) -> bool {
        self.0.borrow().keeps_folder
    }

    fn log_opener(&self) -> Option<LogOpener> {
        self.0.borrow().log_opener.clone()
    }
}

/// Wins, losses and draws, then the score and the number of games.
pub fn score_line(
    label: &str,
    [losses, draws, wins]: [u64; 3],
    fixed: fn(f64, usize) -> String,
) -> String {
    let games = wins + losses + draws;
    let score = fixed(points([losses, draws, wins]) / games as f64, 3);
    format!("{label}: {wins} - {losses} - {draws}  [{score}] {games}\n")
}

/// The Elo of a match of two in cutechess-cli's words, with each figure as `write` has it.
pub fn elo_line(figures: Classic, write: impl Fn(f64) -> String) -> String {
    let Classic { elo, elo_err95, los, level, .. } = figures;
    let [elo, error, los, draws] = [elo, elo_err95, 100.0 * los, 100.0 * level].map(write);
    format!("Elo difference: {elo} +/- {error}, LOS: {los} %, DrawRatio: {draws} %\n")
}

/// What ends cutechess-cli's SPRT line.
pub fn acceptance(verdict: SprtVerdict) -> &'static str {
    match verdict {
        SprtVerdict::H1 => " - H1 was accepted",
        SprtVerdict::H0 => " - H0 was accepted",
        SprtVerdict::Undecided => "",
    }
}

/// The tags for a game's duration, start and end, with local times in this `strftime` format.
pub fn time_tags(game: &GameRecord, format: &str) -> [Tag; 3] {
    let waits = Duration::from_micros(game.latency.total_us);
    let length = game.moves.iter().map(|played| played.time).sum::<Duration>() + waits;
    let end = game.started.checked_add(length).unwrap_or(game.started);
    let [start, end] = [game.started, end].map(|time| local(time).strftime(format).to_string());
    [("GameDuration", clock_time(length)), ("GameStartTime", start), ("GameEndTime", end)]
}

fn local(time: jiff::Timestamp) -> jiff::ZonedDateTime {
    time.to_zoned_datetime(jiff::tz::TimeZone::system())
}

pub fn clock_time(length: Duration) -> String {
    let seconds = length.as_secs();
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
