//! cutechess-cli's result lines and PGN.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use shakmaty::{Chess, Color};

use super::figures::{control, fixed, significant};
use super::table::{self, Column};
use crate::chess::pgn::{self, Notation};
use crate::chess::{Ending, GameRecord, PlayedMove, fen_of};
use crate::compat::console::{
    DialectOutput, MatchView, acceptance, elo_line, score_line, time_tags,
};
use crate::engine::Ignored;
use crate::schedule::ScheduledGame;
use crate::state::CountedGame;
use crate::stats::Classic;
use crate::terminal::{note, print};

/// Prints a run in cutechess-cli's words and layout.
pub struct Cutechess {
    pub event: String,
    pub site: String,
    pub is_minimal: bool,
    /// In games. With 0, the ranking is printed only at the end.
    pub rating_interval: u64,
    pub outcome_interval: u64,
    pub columns: Vec<Column>,
}

impl Cutechess {
    fn ranking(&self, view: &MatchView) -> String {
        let games = view.games;
        if let Some(bracket) = games.bracket() {
            return table::bracket(bracket, view);
        }
        let mut text = if view.plan.engines > 2 {
            table::ranking(&self.columns, view) + "\n"
        } else {
            duel(view)
        };
        if let Some(test) = view.plan.sprt() {
            let (llr, [lower, upper]) =
                (games.field_llr.unwrap_or(games.pairings[0].llr), test.llr_bounds());
            let verdict = acceptance(test.verdict(llr));
            let (share, [llr, lower, upper]) =
                (fixed(100.0 * llr / upper, 1), [llr, lower, upper].map(significant));
            text +=
                &format!("SPRT: llr {llr} ({share}%), lbound {lower}, ubound {upper}{verdict}\n");
        }
        text
    }

    /// Of the ranking and the outcomes, those whose interval is `due` at this game count. The closing
    /// lines ask for those that are not due, since the last game has printed the others.
    fn at_intervals(&self, view: &MatchView, due: bool) -> String {
        let is_wanted = |interval| {
            (interval > 0 && view.games.crosstable.games().is_multiple_of(interval)) == due
        };
        let ranking = is_wanted(self.rating_interval).then(|| self.ranking(view));
        let outcomes = is_wanted(self.outcome_interval).then(|| outcomes(view));
        [ranking, outcomes].into_iter().flatten().collect()
    }
}

fn duel(view: &MatchView) -> String {
    let [white, black] =
        [Color::White, Color::Black].map(|colour| view.games.results(0, Some(colour)));
    let name = view.name(0);
    let sides = [
        (format!("{name} playing White"), white),
        (format!("{name} playing Black"), black),
        ("White vs Black".into(), [0, 1, 2].map(|place| white[place] + black[2 - place])),
    ];
    let mut text = String::new();
    for (label, results) in sides {
        if results != [0; 3] {
            text += &score_line(&format!("...      {label}"), results, fixed);
        }
    }
    text + &elo_line(Classic::cutechess(view.games.results(0, None)), |number| fixed(number, 1))
}

fn outcomes(view: &MatchView) -> String {
    let mut text = String::from("\n");
    for (engine, endings) in view.games.endings.iter().enumerate() {
        let mut counts = BTreeMap::<String, u64>::new();
        for (&(is_white, outcome, reason), games) in endings {
            let prefix = ["Loss: ", "", "Win: "][outcome.half_points(Color::from_white(is_white))];
            let ending = Ending { outcome, ..Ending::draw(reason) };
            *counts.entry(format!("{prefix}{ending}")).or_default() += games;
        }
        text += &format!("Player: {}\n", view.name(engine));
        text.extend(counts.iter().map(|(ending, games)| format!("   \"{ending}\": {games}\n")));
    }
    text
}

/// `+0.31/14 0.25s`, with fewer decimals the longer the time.
fn describe(comment: &mut String, played: &PlayedMove) {
    // Writing to a `String` cannot fail.
    if let Some((score, depth)) = played.score.zip(played.depth) {
        let _ = write!(comment, "{score}/{depth} ");
    }
    let decimals = match played.time.as_millis() {
        1..100 => 3,
        100..1000 => 2,
        1000..10_000 => 1,
        _ => 0,
    };
    let _ = write!(comment, "{:.decimals$}s", played.time.as_millis() as f64 / 1000.0);
}

impl DialectOutput for Cutechess {
    fn say(&mut self, lines: &str) -> Result<()> {
        Ok(print(lines)?)
    }

    fn advise(&mut self, text: &str) {
        note(&format!("Warning: {text}"));
    }

    fn ignored(&mut self, engine: &str, Ignored { option, value }: &Ignored) -> Result<()> {
        self.advise(&match value {
            Some(value) => format!("Invalid value for option {option}: {value}"),
            None => format!("{engine} doesn't have option {option}"),
        });
        Ok(())
    }

    fn remark(&mut self, players: [&str; 2], game: &GameRecord) -> Result<()> {
        for remark in &game.remarks {
            let name = players[usize::from(game.mover(remark.after).is_black())];
            self.advise(&format!("Illegal PV move {} from {name}", remark.word));
            self.advise(&format!("PV: {}", remark.line.split_once(" pv ").unwrap_or_default().1));
        }
        Ok(())
    }

    fn reason(&self, game: &GameRecord) -> String {
        game.ending.to_string()
    }

    fn after_game(&self, _scheduled: &ScheduledGame, view: &MatchView) -> String {
        let label = format!("Score of {} vs {}", view.name(0), view.name(1));
        let score = (view.plan.engines == 2)
            .then(|| score_line(&label, view.games.results(0, None), fixed));
        score.unwrap_or_default() + &self.at_intervals(view, true)
    }

    fn closing(&self, view: &MatchView) -> String {
        self.at_intervals(view, false) + "Finished match\n"
    }

    fn pgn(&self, counted: &CountedGame, view: &MatchView) -> Result<String> {
        let (game, variant) = (&counted.game, view.plan.variant);
        let mut others = pgn::setup_tags(&game.opening, variant)?;
        if let Some((_, value)) = others.iter_mut().find(|(name, _)| *name == "Variant") {
            *value = "fischerandom".into();
        }
        if !self.is_minimal {
            others.extend(time_tags(game, "%Y-%m-%dT%H:%M:%S%.3f %Z"));
            others.push(("PlyCount", game.plies().to_string()));
            let termination = game.ending.reason.termination();
            if termination != "normal" {
                others.push(("Termination", termination.into()));
            }
            others.extend(pgn::control_tags(view.limits(counted.scheduled.id).map(control)));
        }
        others.sort();
        let tags = [view.roster([&self.event, &self.site], counted), others].concat();
        let describe = |comment: &mut String, index: usize| describe(comment, &game.moves[index]);
        let closing = self.reason(game);
        let comments = (!self.is_minimal).then_some((describe, &*closing));
        pgn::write_game(&tags, game, variant, Notation::San, comments)
    }

    fn position(&self, position: &Chess) -> String {
        fen_of(position)
    }
}
