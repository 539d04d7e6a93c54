//! The live display on stderr: redrawn in place on a terminal, and plain lines elsewhere.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use shakmaty::Color;

use crate::chess::Remark;
use crate::engine::EngineInfo;
use crate::experiment::{Objective, Stage};
use crate::export::write_files;
use crate::journal::Event;
use crate::report::{gain, gain_interval};
use crate::run_dir::Observer;
use crate::state::{BenchState, GamesState, RunState, TuneState};
use crate::stats::EloEstimate;
use crate::summary::Summary;
use crate::terminal::note;
use crate::text::{counted, excerpt};

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(5);
const FILES_EVERY: Duration = Duration::from_secs(10);

/// Shows how far a run has come, and keeps its folder's reports fresh meanwhile.
pub struct Progress {
    /// `None` when stderr is no terminal.
    spinner: Option<ProgressBar>,
    last_shown: Option<(Instant, String)>,
    files_written: Instant,
    has_told_cost: bool,
    /// When this process began its games, and how many it has played.
    playing: Option<(Instant, u64)>,
}

impl Progress {
    pub fn new() -> Self {
        let spinner = Some(ProgressBar::new_spinner())
            .filter(|bar| io::stderr().is_terminal() && !bar.is_hidden());
        Self {
            spinner,
            last_shown: None,
            files_written: Instant::now(),
            playing: None,
            has_told_cost: false,
        }
    }

    fn say(&self, text: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| note(text)),
            None => note(text),
        }
    }

    /// The lines that say how far the present stage has come.
    fn status(&mut self, state: &RunState) -> Vec<String> {
        let lines = match state.stage() {
            Some(Stage::Tune) => state.tune.as_ref().map(tune_lines),
            Some(Stage::Agreement) => state.agreement.as_ref().and_then(|agreement| {
                let [engine, reference] =
                    agreement.due()?.map(|engine| state.experiment.name(engine));
                Some(vec![format!("Agreement: comparing {engine} with {reference}")])
            }),
            Some(Stage::Worth) => None,
            Some(Stage::Bench) => state.bench.as_ref().map(|bench| bench_lines(state, bench)),
            Some(Stage::Games) | None => {
                state.games.as_ref().map(|games| self.games_lines(state, games))
            }
        };
        lines.unwrap_or_default()
    }

    fn games_lines(&mut self, state: &RunState, games: &GamesState) -> Vec<String> {
        let (since, played) = *self.playing.get_or_insert((Instant::now(), 0));
        let total =
            games.plan.max_games.map(|cap| format!(" of {}", cap * games.pairings.len() as u64));
        let mut parts =
            vec![format!("Games {}{}", games.crosstable.games(), total.unwrap_or_default())];
        if games.crosstable.forfeits() > 0 {
            parts.push(format!("{} forfeited", games.crosstable.forfeits()));
        }
        if played > 1 {
            let per_second = played as f64 / since.elapsed().as_secs_f64();
            parts.push(format!("{:.1} games/min", 60.0 * per_second));
            // Until the results vary, they say nothing of a test's length.
            let planned = || {
                Some(games.plan.expected_games()?[0] - games.crosstable.games() as f64)
                    .filter(|&left| left > 0.0)
            };
            if let Some(left) = games.games_left().or_else(planned)
                && let Ok(time) = Duration::try_from_secs_f64(left / per_second)
            {
                let count = if games.plan.sprt().is_some() {
                    format!("{:.0} games and ", roughly(left))
                } else {
                    String::new()
                };
                parts.push(format!("about {count}{} left", HumanDuration(time)));
            }
        }
        std::iter::once(parts.join(", ")).chain(pairing_lines(state, games)).collect()
    }
}

/// To two figures, which is more than a forecast is good for.
fn roughly(games: f64) -> f64 {
    let step = 10f64.powf((games.log10().floor() - 1.0).max(0.0));
    (games / step).round() * step
}

/// What the games of a run that has played none are likely to cost.
fn cost(state: &RunState) -> Option<String> {
    let games = state.games.as_ref().filter(|games| games.is_empty())?;
    let of_search = state.tune.as_ref().map_or(0, |tune| {
        tune.plan.games(tune.heats.len() + tune.sweeps.left()).saturating_sub(tune.runs)
    });
    let [usual, longest] = games.plan.expected_games()?.map(|games| games + of_search as f64);
    let with_time = |count: f64| {
        let time = state.experiment.game_time().and_then(|game| {
            Duration::try_from_secs_f64(game.as_secs_f64() * count / games.plan.concurrency as f64)
                .ok()
        });
        let count = if games.plan.sprt().is_some() { roughly(count) } else { count };
        format!(
            "{count:.0} games{}",
            time.map(|time| format!(" and {}", HumanDuration(time))).unwrap_or_default()
        )
    };
    let if_midway = if longest > usual {
        format!(", or {} if the truth lies between the bounds", with_time(longest))
    } else {
        String::new()
    };
    let untimed = if state.experiment.game_time().is_none() {
        " The first games will show how long that takes."
    } else {
        ""
    };
    Some(format!("Expect about {}{if_midway}.{untimed}", with_time(usual)))
}

fn tune_lines(tune: &TuneState) -> Vec<String> {
    let found = tune.summary(None, None, false);
    let unit = if found.objective == Objective::Speed { "run" } else { "game" };
    let best = if found.changes.is_empty() { "untuned".into() } else { found.changes.join(" ") };
    vec![
        format!("Tune: {}, {} rejected", counted(found.runs, unit), found.rejected.len()),
        format!("leading: {best}"),
    ]
}

fn bench_lines(state: &RunState, bench: &BenchState) -> Vec<String> {
    let Some(found) = Summary::of(state).bench else {
        return vec!["Bench: warming up, with one run of each engine".into()];
    };
    let figures = found.engines.iter().filter_map(|engine| {
        let interval = engine.speedup_ci.map_or("(no interval yet)".into(), gain_interval);
        Some(format!("{} {} {interval}", engine.name, gain(engine.speedup?)))
    });
    let limit = match bench.plan.max_time {
        Some(time) => HumanDuration(time).to_string(),
        None => counted(bench.plan.max_rounds.into(), "round"),
    };
    let done = counted(bench.rounds.into(), "round");
    std::iter::once(format!("Bench: {done} done, and it ends within {limit}"))
        .chain(figures)
        .collect()
}

/// The first few pairings that have a result.
fn pairing_lines(state: &RunState, games: &GamesState) -> Vec<String> {
    let pairings = games.pairings.iter().zip(&games.plan.pairings).take(10);
    let lines = pairings.filter_map(|(pairing, &[a, b])| {
        let [losses, draws, wins] =
            pairing.head_to_head.tally.games.filter(|games| *games != [0; 3])?;
        let opponent = if games.pairings.len() > 1 {
            format!(" - {}", state.experiment.name(b))
        } else {
            String::new()
        };
        let mut line =
            format!("{}{opponent}: +{wins} ={draws} -{losses}", state.experiment.name(a));
        if let EloEstimate { elo: Some(elo), elo_err95: Some(error), .. } =
            EloEstimate::new(pairing.head_to_head.tally.counts())
        {
            line += &format!(", Elo {elo:+.1} +/- {error:.1}");
        }
        if let Some(test) = games.plan.sprt() {
            let ([lower, upper], llr) = (test.llr_bounds(), pairing.llr);
            let place = (20.0 * (llr - lower) / (upper - lower)).round().clamp(0.0, 20.0) as usize;
            let gauge = format!("{}o{}", "-".repeat(place), "-".repeat(20 - place));
            line += &format!(", LLR {llr:.2} ({}) {lower:.2} |{gauge}| {upper:.2}", test.model);
        }
        Some(line)
    });
    lines.collect()
}

impl Observer for Progress {
    fn event(&mut self, event: &Event, state: &RunState) -> Result<()> {
        match event {
            Event::Engines(engines) => {
                for text in engines.iter().flat_map(EngineInfo::warnings) {
                    self.say(&format!("warning: {text}"));
                }
            }
            Event::Warning(text) => self.say(&format!("warning: {text}")),
            Event::Agreement { comparison, .. } => {
                if let Some(text) = comparison.warning(&state.experiment) {
                    self.say(&format!("warning: {text}"));
                }
            }
            _ => {}
        }
        for (id, game) in event.games() {
            if let Some((_, played)) = &mut self.playing {
                *played += 1;
            }
            let Some(plan) = &state.experiment.games else { return Ok(()) };
            let name =
                |side: Color| state.experiment.name(plan.seating(id)[usize::from(side.is_black())]);
            let place = format!(
                "{} {}",
                if plan.schedule.is_some() { "game" } else { "pair" },
                id.index + 1
            );
            if let Some(detail) = &game.ending.detail {
                let (name, reason) = (name(game.last_turn()), game.ending.reason.label());
                self.say(&format!(
                    "warning: {name} forfeits in {place}: {reason} ({})",
                    excerpt(detail)
                ));
            }
            if let Some(Remark { after, flaw, line, .. }) = game.remarks.first() {
                let name = name(game.mover(*after));
                self.say(&format!(
                    "warning: in {place} {name} gave {}: {}",
                    flaw.describe(),
                    excerpt(line)
                ));
            }
        }
        Ok(())
    }

    fn changed(&mut self, state: &RunState, folder: &Path) -> Result<()> {
        if !self.has_told_cost
            && !state.info.engines.is_empty()
            && state
                .games
                .as_ref()
                .is_none_or(|games| !games.plan.is_concurrency_open || !state.workers.is_empty())
        {
            self.has_told_cost = true;
            if let Some(text) = cost(state) {
                self.say(&text);
            }
        }
        let period = if self.spinner.is_some() { REDRAW_EVERY } else { PLAIN_LINE_EVERY };
        let begins_games = self.playing.is_none() && state.stage() == Some(Stage::Games);
        if begins_games || self.last_shown.as_ref().is_none_or(|(when, _)| when.elapsed() >= period)
        {
            let text = self.status(state).join(if self.spinner.is_some() { "\n  " } else { "; " });
            let earlier =
                self.last_shown.replace((Instant::now(), text.clone())).map(|(_, text)| text);
            match &self.spinner {
                Some(spinner) => {
                    if earlier.is_none() {
                        spinner.set_style(ProgressStyle::with_template(
                            "{spinner} [{elapsed_precise}] {msg}",
                        )?);
                        spinner.enable_steady_tick(REDRAW_EVERY);
                    }
                    spinner.set_message(text);
                }
                // A log gets a line when there is news, not because the clock moved.
                None if !text.is_empty()
                    && earlier
                        .is_none_or(|old| old.split(',').next() != text.split(',').next()) =>
                {
                    note(&text)
                }
                None => {}
            }
        }
        if self.files_written.elapsed() >= FILES_EVERY {
            // On Windows this fails while a spreadsheet has one of them open, which must not end a run.
            let _ = write_files(state, folder, true);
            self.files_written = Instant::now();
        }
        Ok(())
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
    }
}
