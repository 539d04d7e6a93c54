//! The live display on stderr: redrawn in place on a terminal, and plain lines elsewhere.

mod status;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use shakmaty::Color;

use crate::chess::Remark;
use crate::engine::EngineInfo;
use crate::experiment::Stage;
use crate::journal::Event;
use crate::run_dir::Observer;
use crate::state::RunState;
use crate::terminal::note;
use crate::text::excerpt;

const REDRAW_EVERY: Duration = Duration::from_millis(200);
const PLAIN_LINE_EVERY: Duration = Duration::from_secs(5);

pub struct Progress {
    /// `None` when stderr is no terminal.
    spinner: Option<ProgressBar>,
    last_shown: Option<(Instant, String)>,
    has_shown_cost: bool,
    /// When this process began its games, and how many it has played.
    playing: Option<(Instant, u64)>,
}

impl Progress {
    pub fn new() -> Self {
        let spinner = Some(ProgressBar::new_spinner())
            .filter(|bar| io::stderr().is_terminal() && !bar.is_hidden());
        Self { spinner, last_shown: None, playing: None, has_shown_cost: false }
    }

    fn show(&mut self, state: &RunState) -> Result<()> {
        let pace = match self.playing {
            Some((since, played @ 2..)) => Some(played as f64 / since.elapsed().as_secs_f64()),
            _ => None,
        };
        let lines = status::lines(state, pace);
        let text = if self.spinner.is_some() { status::fitted(&lines) } else { lines.join("; ") };
        let earlier = self.last_shown.replace((Instant::now(), text.clone()));
        if let Some(spinner) = &self.spinner {
            if earlier.is_none() {
                spinner.set_style(ProgressStyle::with_template(
                    "{spinner} [{elapsed_precise}] {msg}",
                )?);
                spinner.enable_steady_tick(REDRAW_EVERY);
            }
            spinner.set_message(text);
        } else {
            // A log gets a line only when the count before the first comma has changed.
            let is_news =
                earlier.is_none_or(|(_, old)| old.split(',').next() != text.split(',').next());
            if is_news && !text.is_empty() {
                note(&text);
            }
        }
        Ok(())
    }

    fn warn(&self, text: &str) {
        self.say(&format!("warning: {text}"));
    }

    fn say(&self, text: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| note(text)),
            None => note(text),
        }
    }
}

impl Observer for Progress {
    fn event(&mut self, event: &Event, state: &RunState) -> Result<()> {
        match event {
            Event::Engines(engines) => {
                for text in engines.iter().flat_map(EngineInfo::warnings) {
                    self.warn(&text);
                }
            }
            Event::Warning(text) => self.warn(text),
            Event::Agreement { comparison, .. } => {
                if let Some(text) = comparison.warning(&state.experiment) {
                    self.warn(&text);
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
            let unit = if plan.schedule.is_some() { "game" } else { "pair" };
            let place = format!("{unit} {}", id.index + 1);
            if let Some(detail) = &game.ending.detail {
                let (name, reason) = (name(game.last_turn()), game.ending.reason.label());
                self.warn(&format!("{name} forfeits in {place}: {reason} ({})", excerpt(detail)));
            }
            if let Some(Remark { after, flaw, line, .. }) = game.remarks.first() {
                let (name, flaw) = (name(game.mover(*after)), flaw.describe());
                self.warn(&format!("in {place} {name} gave {flaw}: {}", excerpt(line)));
            }
        }
        Ok(())
    }

    fn changed(&mut self, state: &RunState, _folder: &Path) -> Result<()> {
        let awaits_machine = state.workers.is_empty()
            && (state.games.as_ref().is_some_and(|games| games.plan.is_concurrency_open)
                || state.experiment.pending_reference_nps().is_some());
        if !self.has_shown_cost && !state.info.engines.is_empty() && !awaits_machine {
            self.has_shown_cost = true;
            if let Some(text) = status::cost(state) {
                self.say(&text);
            }
        }
        let period = if self.spinner.is_some() { REDRAW_EVERY } else { PLAIN_LINE_EVERY };
        if self.playing.is_none() && state.stage() == Some(Stage::Games) {
            self.playing = Some((Instant::now(), 0));
        } else if self.last_shown.as_ref().is_some_and(|(when, _)| when.elapsed() < period) {
            return Ok(());
        }
        self.show(state)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(spinner) = &self.spinner {
            spinner.finish_and_clear();
        }
    }
}
