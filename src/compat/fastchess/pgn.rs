//! fastchess's PGN.

use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;

use crate::chess::pgn::{self, Notation, Tag};
use crate::chess::{Clock, GameRecord, Notes, Reason};
use crate::compat::console::{MatchView, time_tags};
use crate::compat::flags::Args;
use crate::state::CountedGame;

/// What a move's comment may hold besides its score, depth and time, in the order of writing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extra {
    TimeLeft,
    Latency,
    Nodes,
    Seldepth,
    Nps,
    Hashfull,
    Tbhits,
    Pv,
}

const EXTRAS: [(&str, Extra); 8] = [
    ("timeleft", Extra::TimeLeft),
    ("latency", Extra::Latency),
    ("nodes", Extra::Nodes),
    ("seldepth", Extra::Seldepth),
    ("nps", Extra::Nps),
    ("hashfull", Extra::Hashfull),
    ("tbhits", Extra::Tbhits),
    ("pv", Extra::Pv),
];

/// What `-pgnout` asks to be written with each move.
#[derive(Default)]
pub struct PgnStyle {
    notation: Notation,
    is_minimal: bool,
    extras: Vec<Extra>,
    pub patterns: Vec<String>,
}

/// By how many milliseconds our measure of a move exceeds the engine's.
pub fn latency_ms(game: &GameRecord, index: usize) -> i64 {
    game.moves[index].time.as_millis() as i64
        - game.notes.get(index).map_or(0, |notes| notes.time_ms as i64)
}

impl PgnStyle {
    pub fn new(keys: &mut Args) -> Result<Self> {
        let notations = [("san", Notation::San), ("lan", Notation::Long), ("uci", Notation::Uci)];
        let mut extras = Vec::new();
        for (key, extra) in EXTRAS {
            extras.extend(keys.is_on(key)?.then_some(extra));
        }
        Ok(Self {
            notation: keys.choice("notation", &notations)?.unwrap_or_default(),
            is_minimal: keys.is_on("min")?,
            extras,
            patterns: keys.all("match_line").concat(),
        })
    }

    pub fn needs_notes(&self) -> bool {
        let is_noted = |extra: &Extra| {
            matches!(extra, Extra::Latency | Extra::Hashfull | Extra::Tbhits | Extra::Pv)
        };
        !self.patterns.is_empty() || self.extras.iter().any(is_noted)
    }

    pub fn write(
        &self,
        place: [&str; 2],
        counted: &CountedGame,
        view: &MatchView,
        closing: &str,
    ) -> Result<String> {
        let CountedGame { scheduled, game } = counted;
        let limits = view.limits(scheduled.id);
        let mut clocks =
            limits.map(|limits| limits.tc.map(|tc| Clock::new(tc, &view.plan.rulebook)));
        let describe = |comment: &mut String, index: usize| {
            let side = usize::from(game.mover(index).is_black());
            if let Some(clock) = &mut clocks[side] {
                clock.charge(game.moves[index].time);
            }
            let left = clocks[side].map(|clock| clock.left()).or(limits[side].movetime);
            // Writing to a `String` cannot fail.
            let _ = self.describe(comment, game, index, left.unwrap_or_default());
        };
        let tags = self.tags(place, counted, view)?;
        let comments = (!self.is_minimal).then_some((describe, closing));
        pgn::write_game(&tags, game, view.plan.variant, self.notation, comments)
    }

    fn tags(&self, place: [&str; 2], counted: &CountedGame, view: &MatchView) -> Result<Vec<Tag>> {
        let (game, id) = (&counted.game, counted.scheduled.id);
        let mut tags = view.roster(place, counted);
        let setup = pgn::setup_tags(&game.opening, view.plan.variant)?;
        if self.is_minimal {
            return Ok([tags, setup].concat());
        }
        let keys =
            [["EngineWhiteName", "EngineWhiteAuthor"], ["EngineBlackName", "EngineBlackAuthor"]];
        for ([name, author], engine) in keys.into_iter().zip(view.plan.seating(id)) {
            let Some(info) = view.state.info.engines.get(engine) else { continue };
            let said = [(name, info.version.clone()), (author, info.author.clone())];
            tags.extend(said.into_iter().filter(|(_, value)| !value.is_empty()));
        }
        tags.extend(setup);
        tags.extend(time_tags(game, "%Y-%m-%dT%H:%M:%S %z"));
        tags.push(("PlyCount", game.plies().to_string()));
        let reason =
            if game.ending.reason == Reason::Stall { Reason::Crash } else { game.ending.reason };
        tags.push(("Termination", reason.termination().into()));
        let controls = view.limits(id).map(|limits| limits.pgn_control().unwrap_or("-".into()));
        tags.extend(pgn::control_tags(controls));
        Ok(tags)
    }

    fn describe(
        &self,
        comment: &mut String,
        game: &GameRecord,
        index: usize,
        left: Duration,
    ) -> std::fmt::Result {
        let (played, blank) = (&game.moves[index], Notes::default());
        let notes = game.notes.get(index).unwrap_or(&blank);
        played.score.iter().try_for_each(|score| write!(comment, "{score}"))?;
        let (depth, time) = (played.depth.unwrap_or(0), played.time);
        write!(comment, "/{depth} {}.{:03}s", time.as_secs(), time.subsec_millis())?;
        for extra in &self.extras {
            match extra {
                Extra::TimeLeft => {
                    write!(comment, ", tl={}.{:03}s", left.as_secs(), left.subsec_millis())
                }
                Extra::Latency => {
                    write!(comment, ", latency={:.3}s", latency_ms(game, index) as f64 / 1000.0)
                }
                Extra::Nodes => write!(comment, ", n={}", played.nodes.unwrap_or(0)),
                Extra::Seldepth => write!(comment, ", sd={}", played.seldepth.unwrap_or(0)),
                Extra::Nps => write!(comment, ", nps={}", played.nps.unwrap_or(0)),
                Extra::Hashfull => write!(comment, ", hashfull={}", notes.hashfull),
                Extra::Tbhits => write!(comment, ", tbhits={}", notes.tbhits),
                Extra::Pv => write!(comment, ", pv=\"{}\"", notes.pv),
            }?;
        }
        notes.lines.iter().try_for_each(|line| write!(comment, ", line=\"{line}\""))
    }
}
