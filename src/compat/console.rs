//! A run as a peer would show it: lines on the terminal, and the files that the user named.
//!
//! Games are told in the order in which they are counted, so every total is of whole, early games.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use shakmaty::Chess;

use super::State;
use super::outfile::OutFile;
use crate::chess::GameRecord;
use crate::engine::Ignored;
use crate::experiment::{GameId, MatchPlan};
use crate::folder::{Observer, Tap};
use crate::journal::Event;
use crate::summary::{CountedGame, Fixture, Fold, Standings};

/// A run with a match, and its engines as the dialect calls them.
pub struct Scene<'a> {
    pub fold: &'a Fold,
    pub standings: &'a Standings,
    pub plan: &'a MatchPlan,
    unnamed: &'a HashSet<String>,
}

impl Scene<'_> {
    pub fn name(&self, engine: usize) -> &str {
        let name = self.fold.experiment.name(engine);
        self.fold
            .facts
            .engines
            .get(engine)
            .filter(|_| self.unnamed.contains(name))
            .map_or(name, |facts| &facts.version)
    }

    /// White and Black.
    pub fn players(&self, id: GameId) -> [&str; 2] {
        self.plan.seating(id).map(|engine| self.name(engine))
    }

    /// How many games are planned. A knockout may need more.
    pub fn total(&self) -> u64 {
        let ties = || {
            (self.plan.engines as u64 - 1) * self.plan.schedule.unwrap_or_default().encounter.get()
        };
        self.plan.max_games.map_or_else(ties, |games| games * self.plan.pairings.len() as u64)
    }
}

/// What sets a dialect's output apart.
pub trait Voice {
    fn say(&mut self, lines: &str) -> Result<()>;

    /// One of flagfall's own warnings.
    fn advise(&mut self, text: &str);

    fn ignored(&mut self, engine: &str, option: &Ignored) -> Result<()>;

    /// Warns of what the engines printed in a game.
    fn remark(&mut self, players: [&str; 2], game: &GameRecord) -> Result<()>;

    fn reason(&self, game: &GameRecord) -> String;

    /// The statistics that follow a game's line.
    fn after_game(&self, fixture: &Fixture, scene: &Scene) -> String;

    /// The last lines of a run.
    fn closing(&self, scene: &Scene) -> String;

    fn pgn(&self, game: &CountedGame, scene: &Scene) -> Result<String, String>;

    fn position(&self, position: &Chess) -> String;
}

pub struct Outputs {
    pub voice: Box<dyn Voice>,
    pub pgn: Option<OutFile>,
    pub epd: Option<OutFile>,
    pub tap: Option<Tap>,
    /// The engines that go by their `id name`.
    pub unnamed: HashSet<String>,
    pub keeps_folder: bool,
    /// To be saved once the run has a folder.
    pub state: Option<State>,
}

/// The run holds one handle, and whoever started it another, for the closing lines.
#[derive(Clone)]
pub struct Console(Rc<RefCell<Outputs>>);

fn scene<'a>(fold: &'a Fold, unnamed: &'a HashSet<String>) -> Result<Scene<'a>> {
    let standings = fold.standings.as_ref().context("the run has no match")?;
    Ok(Scene { fold, standings, plan: &standings.plan, unnamed })
}

impl Console {
    pub fn new(outputs: Outputs) -> Self {
        Self(Rc::new(RefCell::new(outputs)))
    }

    pub fn close(&self, fold: &Fold) -> Result<()> {
        let Outputs { voice, unnamed, .. } = &mut *self.0.borrow_mut();
        voice.say(&voice.closing(&scene(fold, unnamed)?))
    }
}

impl Outputs {
    fn save(
        &mut self,
        counted: &CountedGame,
        fold: &Fold,
        put: fn(&mut OutFile, &str) -> Result<()>,
    ) -> Result<()> {
        let scene = scene(fold, &self.unnamed)?;
        if let Some(file) = &mut self.pgn {
            put(file, &self.voice.pgn(counted, &scene).map_err(anyhow::Error::msg)?)?;
        }
        if let Some(file) = &mut self.epd {
            let end = counted.game.replay(scene.plan.variant).map_err(anyhow::Error::msg)?;
            put(file, &(self.voice.position(end.position()) + "\n"))?;
        }
        Ok(())
    }
}

impl Observer for Console {
    fn event(&mut self, event: &Event, _fold: &Fold) -> Result<()> {
        let Outputs { voice, unnamed, pgn, epd, .. } = &mut *self.0.borrow_mut();
        pgn.iter_mut().chain(epd).try_for_each(OutFile::open)?;
        match event {
            Event::Warning(text) => voice.advise(text),
            Event::Engines(engines) => {
                for facts in engines {
                    let name =
                        if unnamed.contains(&facts.name) { &facts.version } else { &facts.name };
                    facts
                        .ignored_options
                        .iter()
                        .try_for_each(|option| voice.ignored(name, option))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn changed(&mut self, _fold: &Fold, folder: &Path) -> Result<()> {
        self.0.borrow_mut().state.take().map_or(Ok(()), |state| state.save(folder))
    }

    fn dealt(&mut self, &Fixture { id, number, .. }: &Fixture, fold: &Fold) -> Result<()> {
        let Outputs { voice, unnamed, .. } = &mut *self.0.borrow_mut();
        let scene = scene(fold, unnamed)?;
        let ([white, black], total) = (scene.players(id), scene.total().max(number));
        voice.say(&format!("Started game {number} of {total} ({white} vs {black})\n"))
    }

    fn counted(&mut self, counted: &CountedGame, fold: &Fold) -> Result<()> {
        let outputs = &mut *self.0.borrow_mut();
        outputs.save(counted, fold, OutFile::write)?;
        let (Outputs { voice, unnamed, pgn, .. }, CountedGame { fixture, game }) =
            (outputs, counted);
        let scene = scene(fold, unnamed)?;
        let [white, black] = scene.players(fixture.id);
        let remarked = voice.remark([white, black], game);
        let checksum = pgn.as_ref().and_then(OutFile::checksum_line).unwrap_or_default();
        let (number, result, reason) = (fixture.number, game.ending.outcome, voice.reason(game));
        let totals = voice.after_game(fixture, &scene);
        voice.say(&format!(
            "{checksum}Finished game {number} ({white} vs {black}): {result} {{{reason}}}\n{totals}"
        ))?;
        remarked
    }

    fn recalled(&mut self, counted: &CountedGame, fold: &Fold) -> Result<()> {
        self.0.borrow_mut().save(counted, fold, OutFile::restore)
    }

    fn wants_game_files(&self) -> bool {
        self.0.borrow().keeps_folder
    }

    fn tap(&self) -> Option<Tap> {
        self.0.borrow().tap.clone()
    }
}

/// Wins, losses and draws, then the score and the number of games.
pub fn score_line(
    label: &str,
    [losses, draws, wins]: [u64; 3],
    fixed: fn(f64, usize) -> String,
) -> String {
    let games = wins + losses + draws;
    let score = fixed((wins as f64 + draws as f64 / 2.0) / games as f64, 3);
    format!("{label}: {wins} - {losses} - {draws}  [{score}] {games}\n")
}

/// A game's duration as `01:02:03`, and the local times of its start and end.
pub fn times(game: &GameRecord) -> (String, [jiff::ZonedDateTime; 2]) {
    let waits = std::time::Duration::from_micros(game.latency.total_us);
    let length = game.moves.iter().map(|played| played.time).sum::<std::time::Duration>() + waits;
    let end = game.started.checked_add(length).unwrap_or(game.started);
    (
        clock_time(length),
        [game.started, end].map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system())),
    )
}

pub fn clock_time(length: std::time::Duration) -> String {
    let seconds = length.as_secs();
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
