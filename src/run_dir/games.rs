//! The counted games as PGN and CSV and, on request, their final positions.

use std::fmt::{Display, Write as _};
use std::path::Path;

use anyhow::{Result, anyhow};

use super::game_file::GameFile;
use super::games_csv;
use crate::book::Eco;
use crate::chess::pgn::{self, Notation, Tag};
use crate::chess::{GameRecord, Limits, PlayedMove, fen_of};
use crate::experiment::{Experiment, GamesPlan};
use crate::failure::{Unwritten, unwritten};
use crate::state::{CountedGame, RunState};

pub const GAMES: &str = "games.pgn";
pub const TABLE: &str = "games.csv";
pub const POSITIONS: &str = "games.epd";

/// The open files to which each counted game is appended.
#[derive(Default)]
pub struct GameFiles {
    files: Vec<(&'static str, GameFile)>,
    eco: Option<Eco>,
}

impl GameFiles {
    /// Opens the files. Their contents are kept as long as they match the games that are then appended.
    pub fn open(folder: &Path, state: &RunState) -> Result<Self> {
        let Some(plan) = &state.experiment.games else { return Ok(Self::default()) };
        let eco = plan.eco.as_deref().map(Eco::read).transpose()?;
        let mut files = Vec::new();
        for name in [GAMES, TABLE].into_iter().chain(plan.writes_epd.then_some(POSITIONS)) {
            let mut file = GameFile::open(&folder.join(name)).map_err(unwritten(folder, name))?;
            if name == TABLE {
                file.put_line(games_csv::HEADER).map_err(unwritten(folder, name))?;
            }
            files.push((name, file));
        }
        Ok(Self { files, eco })
    }

    pub fn append(&mut self, counted: &CountedGame, state: &RunState, folder: &Path) -> Result<()> {
        let Some(plan) = &state.experiment.games else { return Ok(()) };
        let CountedGame { scheduled, game } = counted;

        for (name, file) in &mut self.files {
            let written = match *name {
                GAMES => {
                    let mut tags = tags_of(counted, &state.experiment, plan)?;
                    tags.extend(self.eco.iter().flat_map(|eco| eco.tags(game)).cloned());
                    match has_game(file, &tags, game) {
                        Ok(false) => file.append(&pgn_of(&tags, game, plan)?),
                        found => found.map(drop),
                    }
                }
                TABLE => {
                    let names =
                        plan.seating(scheduled.id).map(|engine| state.experiment.name(engine));
                    let round = scheduled.round.to_string();
                    file.put_line(&games_csv::row(&round, names, &game.into()))
                }
                _ => file.put_line(
                    &(fen_of(game.replay(plan.variant).map_err(unplayable)?.position()) + "\n"),
                ),
            };
            written.map_err(unwritten(folder, name))?;
        }
        Ok(())
    }

    /// Ends each file after the last game that it has been given.
    pub fn flush(&mut self, folder: &Path) -> Result<(), Unwritten> {
        for (name, file) in &mut self.files {
            file.flush().map_err(unwritten(folder, name))?;
        }
        Ok(())
    }
}

/// Spelling out the moves is most of the cost of a PGN, so a game is known by its tags and its
/// number of comments, which is one for each ply.
fn has_game(file: &mut GameFile, tags: &[Tag], game: &GameRecord) -> std::io::Result<bool> {
    let closing = format!("{}\n\n", game.ending.outcome);
    file.has_next(
        |read| read.ends_with(closing.as_bytes()),
        |read| {
            read.strip_prefix(pgn::write_tags(tags).as_bytes()).is_some_and(|moves| {
                memchr::memchr_iter(b'{', moves).count() == game.plies().max(1)
                    && memchr::memchr(0, moves).is_none()
            })
        },
    )
}

/// A game as `games.pgn` has it, but for any name of its opening.
pub fn pgn_of_game(
    game: &CountedGame,
    experiment: &Experiment,
    plan: &GamesPlan,
) -> Result<String> {
    pgn_of(&tags_of(game, experiment, plan)?, &game.game, plan)
}

/// The limits of White and Black, as the machine that played this game scaled them.
pub fn limits_in(counted: &CountedGame, experiment: &Experiment, plan: &GamesPlan) -> [Limits; 2] {
    let factor = match &counted.game.origin {
        Some(origin) => origin.time_factor,
        None => plan.clock_scale.map(|scale| scale.time_factor),
    };
    let scaled =
        |engine: usize| experiment.engines[engine].limits.with_time_odds(factor.unwrap_or(1.0));
    plan.seating(counted.scheduled.id).map(scaled)
}

fn tags_of(
    counted @ CountedGame { scheduled, game }: &CountedGame,
    experiment: &Experiment,
    plan: &GamesPlan,
) -> Result<Vec<Tag>> {
    let [white, black] = plan.seating(scheduled.id).map(|engine| &experiment.engines[engine]);
    let date = jiff::tz::Offset::UTC.to_datetime(game.started).date();
    let names = [white, black].map(|engine| &*engine.spec.name);
    let mut tags = pgn::roster([&experiment.title, "?"], date, scheduled.round, names, game);
    tags.extend(pgn::setup_tags(&game.opening, plan.variant).map_err(unplayable)?);
    tags.push(("GameStartTime", format!("{:.0}", game.started)));
    tags.extend(game.origin.as_ref().map(|origin| ("Worker", origin.worker.clone())));
    let control = |limits: Limits| limits.pgn_control().unwrap_or_else(|| "-".into());
    tags.extend(pgn::control_tags(limits_in(counted, experiment, plan).map(control)));
    tags.push(("PlyCount", game.plies().to_string()));
    tags.push(("Termination", game.ending.reason.termination().into()));
    Ok(tags)
}

fn pgn_of(tags: &[Tag], game: &GameRecord, plan: &GamesPlan) -> Result<String> {
    let describe = |comment: &mut String, index: usize| describe(comment, &game.moves[index]);
    let closing = game.ending.to_string();
    pgn::write_game(tags, game, plan.variant, Notation::San, Some((describe, &closing)))
        .map_err(unplayable)
}

fn unplayable(why: impl Display) -> anyhow::Error {
    anyhow!("a game in the journal cannot be replayed: {why}")
}

/// `+0.31/14 0.250s, n=45519, sd=17, nps=151730`, the form that fastchess made common.
fn describe(comment: &mut String, played: &PlayedMove) {
    // Writing to a `String` cannot fail.
    if let Some(score) = played.score {
        let _ = write!(comment, "{score}/{} ", played.depth.unwrap_or(0));
    }
    let _ = write!(comment, "{}.{:03}s", played.time.as_secs(), played.time.subsec_millis());
    let seldepth = played.seldepth.map(u64::from);
    for (key, figure) in [(", n=", played.nodes), (", sd=", seldepth), (", nps=", played.nps)] {
        if let Some(figure) = figure {
            let _ = write!(comment, "{key}{figure}");
        }
    }
}
