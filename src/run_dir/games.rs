//! The counted games as PGN and CSV and, on request, their final positions.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, anyhow};

use super::games_csv;
use crate::chess::pgn::{self, Notation};
use crate::chess::{Limits, PlayedMove, fen_of};
use crate::experiment::{Experiment, GamesPlan};
use crate::failure::{Failure, Unwritten, unwritten};
use crate::state::{CountedGame, RunState};

pub const GAMES: &str = "games.pgn";
pub const TABLE: &str = "games.csv";
pub const POSITIONS: &str = "games.epd";

/// The open files to which each counted game is appended, by their names.
#[derive(Default)]
pub struct GameFiles(Vec<(&'static str, BufWriter<File>)>);

impl GameFiles {
    pub fn create(folder: &Path, state: &RunState, suffix: &str) -> Result<Self, Unwritten> {
        let Some(plan) = &state.experiment.games else { return Ok(Self::default()) };
        let create = |name| {
            let file = File::create(folder.join(format!("{name}{suffix}")))
                .map_err(unwritten(folder, name))?;
            let mut file = BufWriter::new(file);
            let header = if name == TABLE { games_csv::HEADER } else { "" };
            file.write_all(header.as_bytes()).map_err(unwritten(folder, name))?;
            Ok((name, file))
        };
        let names = [GAMES, TABLE].into_iter().chain(plan.writes_epd.then_some(POSITIONS));
        names.map(create).collect::<Result<_, _>>().map(Self)
    }

    pub fn take_place(&self, folder: &Path) -> Result<(), Unwritten> {
        let rename = |name| fs::rename(folder.join(format!("{name}.new")), folder.join(name));
        self.0.iter().try_for_each(|(name, _)| rename(name).map_err(unwritten(folder, name)))
    }

    pub fn append(
        &mut self,
        counted: &CountedGame,
        state: &RunState,
        folder: &Path,
    ) -> Result<(), Failure> {
        let Some(plan) = &state.experiment.games else { return Ok(()) };
        let CountedGame { scheduled, game } = counted;
        for (name, file) in &mut self.0 {
            let text = match *name {
                GAMES => pgn_of(counted, &state.experiment, plan),
                TABLE => {
                    let names =
                        plan.seating(scheduled.id).map(|engine| state.experiment.name(engine));
                    Ok(games_csv::row(&scheduled.round.to_string(), names, &game.into()))
                }
                _ => game.replay(plan.variant).map(|game| fen_of(game.position()) + "\n"),
            };
            let text =
                text.map_err(|why| anyhow!("a game in the journal cannot be replayed: {why}"))?;
            file.write_all(text.as_bytes()).map_err(unwritten(folder, name))?;
        }
        Ok(())
    }

    pub fn flush(&mut self, folder: &Path) -> Result<(), Unwritten> {
        self.0.iter_mut().try_for_each(|(name, file)| file.flush().map_err(unwritten(folder, name)))
    }
}

fn pgn_of(
    CountedGame { scheduled, game }: &CountedGame,
    experiment: &Experiment,
    plan: &GamesPlan,
) -> Result<String, String> {
    let [white, black] = plan.seating(scheduled.id).map(|engine| &experiment.engines[engine]);
    let (date, names) = (
        jiff::tz::Offset::UTC.to_datetime(game.started).date(),
        [white, black].map(|engine| &*engine.spec.name),
    );
    let mut tags = pgn::roster([&experiment.title, "?"], date, scheduled.round, names, game);
    tags.extend(pgn::setup_tags(&game.opening, plan.variant)?);
    tags.push(("GameStartTime", format!("{:.0}", game.started)));
    tags.extend(game.origin.as_ref().map(|origin| ("Worker", origin.worker.clone())));
    let factor = game.origin.as_ref().and_then(|origin| origin.time_factor).unwrap_or(1.0);
    let control =
        |limits: Limits| limits.with_time_odds(factor).pgn_control().unwrap_or_else(|| "-".into());
    tags.extend(pgn::control_tags([white.limits, black.limits].map(control)));
    tags.push(("PlyCount", game.plies().to_string()));
    tags.push(("Termination", game.ending.reason.termination().into()));
    let describe = |comment: &mut String, index: usize| describe(comment, &game.moves[index]);
    let closing = game.ending.to_string();
    pgn::write_game(&tags, game, plan.variant, Notation::San, Some((describe, &closing)))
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
