//! The live display on stderr: redrawn in place on a terminal, and plain lines elsewhere.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use shakmaty::Color;

use super::figures::{gain, gain_interval};
use super::{note, write_files};
use crate::chess::Remark;
use crate::engine::Facts;
use crate::experiment::Objective;
use crate::folder::Observer;
use crate::journal::Event;
use crate::stats::EloEstimate;
use crate::summary::{Fold, Standings};
use crate::text::{counted, excerpt};

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(5);
const FILES_EVERY: Duration = Duration::from_secs(10);

pub struct Progress {
    /// `None` when stderr is no terminal.
    spinner: Option<ProgressBar>,
    last_shown: Option<(Instant, String)>,
    files_written: Instant,
    /// When this process began its games, and how many it has played.
    playing: Option<(Instant, u64)>,
}

impl Progress {
    pub fn new() -> Self {
        let spinner = Some(ProgressBar::new_spinner())
            .filter(|bar| io::stderr().is_terminal() && !bar.is_hidden());
        Self { spinner, last_shown: None, files_written: Instant::now(), playing: None }
    }

    fn say(&self, text: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| note(text)),
            None => note(text),
        }
    }

    fn status(&mut self, fold: &Fold) -> Vec<String> {
        if let Some(found) = fold
            .tuning
            .as_ref()
            .filter(|_| fold.is_searching())
            .map(|tuning| tuning.summary(None, None, false))
        {
            let unit = if found.objective == Objective::Speed { "run" } else { "game" };
            let best =
                if found.changes.is_empty() { "untuned".into() } else { found.changes.join(" ") };
            return vec![
                format!("Tune: {}, {} rejected", counted(found.runs, unit), found.rejected.len()),
                format!("leading: {best}"),
            ];
        }
        if let Some(speeds) = fold.speeds.as_ref().filter(|speeds| !speeds.is_finished()) {
            let Some(bench) = fold.summary().bench else {
                return vec!["Bench: warming up, with one run of each engine".into()];
            };
            let figures = bench.engines.iter().filter_map(|engine| {
                let interval = engine.speedup_ci.map_or("(no interval yet)".into(), gain_interval);
                Some(format!("{} {} {interval}", engine.name, gain(engine.speedup?)))
            });
            let limit = speeds
                .plan
                .max_time
                .map_or(counted(speeds.plan.max_rounds.into(), "round"), |time| {
                    HumanDuration(time).to_string()
                });
            let done = counted(speeds.rounds.into(), "round");
            return std::iter::once(format!("Bench: {done} done, and it ends within {limit}"))
                .chain(figures)
                .collect();
        }
        let Some(standings) = &fold.standings else { return Vec::new() };
        let (since, played) = *self.playing.get_or_insert((Instant::now(), 0));
        let total = standings
            .plan
            .max_games
            .map(|games| format!(" of {}", games * standings.pairings.len() as u64));
        let mut parts =
            vec![format!("Games {}{}", standings.scorebook.games(), total.unwrap_or_default())];
        parts.extend(
            (standings.scorebook.forfeits() > 0)
                .then(|| format!("{} forfeited", standings.scorebook.forfeits())),
        );
        if played > 1 {
            let per_second = played as f64 / since.elapsed().as_secs_f64();
            parts.push(format!("{:.1} games/min", 60.0 * per_second));
            let left = standings
                .games_left()
                .and_then(|games| Duration::try_from_secs_f64(games / per_second).ok());
            parts.extend(left.map(|time| format!("about {} left", HumanDuration(time))));
        }
        std::iter::once(parts.join(", ")).chain(pairing_lines(fold, standings)).collect()
    }
}

/// The first few pairings that have a result.
fn pairing_lines(fold: &Fold, standings: &Standings) -> Vec<String> {
    let pairings = standings.pairings.iter().zip(&standings.plan.pairings).take(10);
    let lines = pairings.filter_map(|(pairing, &[a, b])| {
        let [losses, draws, wins] = pairing.duel.tally.games.filter(|games| *games != [0; 3])?;
        let opponent = if standings.pairings.len() > 1 {
            format!(" - {}", fold.experiment.name(b))
        } else {
            String::new()
        };
        let mut line = format!("{}{opponent}: +{wins} ={draws} -{losses}", fold.experiment.name(a));
        if let EloEstimate { elo: Some(elo), elo_err95: Some(error), .. } =
            EloEstimate::new(pairing.duel.tally.counts())
        {
            line += &format!(", Elo {elo:+.1} +/- {error:.1}");
        }
        if let Some(test) = standings.plan.sprt {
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
    fn event(&mut self, event: &Event, fold: &Fold) -> Result<()> {
        match event {
            Event::Engines(engines) => engines
                .iter()
                .flat_map(Facts::warnings)
                .for_each(|text| self.say(&format!("warning: {text}"))),
            Event::Warning(text) => self.say(&format!("warning: {text}")),
            _ => {}
        }
        for (id, game) in event.games() {
            self.playing.iter_mut().for_each(|(_, played)| *played += 1);
            let Some(plan) = &fold.experiment.play else { return Ok(()) };
            let name =
                |side: Color| fold.experiment.name(plan.seating(id)[usize::from(side.is_black())]);
            let place = format!(
                "{} {}",
                if plan.schedule.is_some() { "game" } else { "pair" },
                id.pair + 1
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

    fn changed(&mut self, fold: &Fold, folder: &Path) -> Result<()> {
        let period = if self.spinner.is_some() { REDRAW_EVERY } else { PLAIN_LINE_EVERY };
        let begins_games = self.playing.is_none()
            && fold.standings.is_some()
            && !fold.is_searching()
            && fold.speeds.as_ref().is_none_or(|speeds| speeds.is_finished());
        if begins_games || self.last_shown.as_ref().is_none_or(|(when, _)| when.elapsed() >= period)
        {
            let text = self.status(fold).join(if self.spinner.is_some() { "\n  " } else { "; " });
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
            let _ = write_files(fold, folder, true);
            self.files_written = Instant::now();
        }
        Ok(())
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
