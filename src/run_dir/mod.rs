//! A run's folder, and the one way by which events reach its journal, its state and its PGN.

mod games;
pub mod games_csv;

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
pub use games::GAMES;
use games::{GameFiles, POSITIONS, TABLE};

use crate::engine::{Launch, Log};
use crate::experiment::{Config, Experiment};
use crate::failure::{Failure, Unwritten, require, unwritten};
use crate::journal::{self, Event, Header};
use crate::schedule::ScheduledGame;
use crate::state::{CountedGame, RunState};
use crate::text::slug;

pub const JOURNAL: &str = "journal.jsonl";
pub const EXPERIMENT: &str = "experiment.toml";
const LOGS: &str = "logs";

/// Not the journal itself, which on Windows could then not be read while the run goes on.
const LOCK: &str = ".lock";

/// A file of this name asks the run to finish its pairs and stop.
const STOP: &str = "STOP";

/// Opens the log, if any, for an engine that a slot of the given number starts.
pub type LogOpener = Arc<dyn Fn(usize, &Launch) -> io::Result<Option<Log>> + Send + Sync>;

/// A front end's view of a run. An error from it ends the run.
pub trait Observer {
    /// Before the event is folded in.
    fn event(&mut self, event: &Event, state: &RunState) -> Result<()>;

    /// After each event, and several times a second.
    fn changed(&mut self, _state: &RunState, _run_dir: &Path) -> Result<()> {
        Ok(())
    }

    fn dealt(&mut self, _scheduled: &ScheduledGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    fn counted(&mut self, _game: &CountedGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// A game that was counted before this process took up the run.
    fn recalled(&mut self, _game: &CountedGame, _state: &RunState) -> Result<()> {
        Ok(())
    }

    /// Whether the folder is to have `games.pgn` and its like.
    fn wants_game_files(&self) -> bool {
        true
    }

    fn log_opener(&self) -> Option<LogOpener> {
        None
    }
}

/// The folder of a run that this process is carrying out, and holds the lock on.
pub struct RunDir {
    path: PathBuf,
    journal: journal::Writer,
    games: GameFiles,
    state: RunState,
    observer: Box<dyn Observer>,
    _lock: File,
}

impl RunDir {
    /// Fails if `out` holds anything. Without it, finds a name that no earlier run has.
    pub fn choose(out: Option<&Path>, title: &str) -> Result<PathBuf> {
        if let Some(out) = out {
            let is_free =
                !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            let resume = if out.join(JOURNAL).exists() {
                ", or continue that run with `flagfall resume`"
            } else {
                ""
            };
            ensure!(
                is_free,
                "{} is in use and is never overwritten; choose another --out{resume}",
                out.display()
            );
            return Ok(out.to_owned());
        }
        let name = format!("{}-{}", jiff::ZonedDateTime::now().date(), slug(title))
            .trim_end_matches('-')
            .to_owned();
        let names =
            std::iter::once(name.clone()).chain((2..u32::MAX).map(|n| format!("{name}-{n}")));
        let mut paths = names.map(|name| Path::new("runs").join(name));
        paths.find(|path| !path.exists()).context("every name in runs/ is taken; use --out")
    }

    pub fn create(
        path: &Path,
        experiment: &Experiment,
        observer: Box<dyn Observer>,
    ) -> Result<Self, Failure> {
        let header = Header::new(experiment)?;
        let state = RunState::new(&header)?;
        fs::create_dir_all(path.join(LOGS)).map_err(|why| {
            anyhow!("cannot create {}: {why}; choose another folder with --out", path.display())
        })?;
        let lock = lock(path)?;
        let journal = journal::Writer::create(&path.join(JOURNAL), &header)
            .map_err(unwritten(path, JOURNAL))?;
        fs::write(path.join(EXPERIMENT), &header.experiment)
            .map_err(unwritten(path, EXPERIMENT))?;
        let games = game_files(path, &state, &*observer, "")?;
        Ok(Self { path: path.to_owned(), journal, games, state, observer, _lock: lock })
    }

    /// Opens a run to continue it. The PGN is made anew from the journal, so the two agree.
    pub fn reopen(path: &Path, mut observer: Box<dyn Observer>) -> Result<Self, Failure> {
        ensure_run(path)?;
        let lock = lock(path)?;
        let (mut reader, header) = journal::Reader::open(&path.join(JOURNAL))?;
        let mut state = RunState::new(&header)?;
        let mut games = game_files(path, &state, &*observer, ".new")?;
        fold_rest(&mut reader, &mut state, |game, state| {
            games.append(game, state, path)?;
            observer.recalled(game, state).map_err(Failure::Run)
        })?;
        games.flush(path)?;
        games.take_place(path)?;
        let journal = reader.into_writer().map_err(unwritten(path, JOURNAL))?;
        fs::create_dir_all(path.join(LOGS)).map_err(unwritten(path, LOGS))?;
        if path.join(STOP).exists() {
            fs::remove_file(path.join(STOP)).map_err(unwritten(path, STOP))?;
        }
        Ok(Self { path: path.to_owned(), journal, games, state, observer, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn logs(&self) -> PathBuf {
        self.path.join(LOGS)
    }

    pub fn state(&self) -> &RunState {
        &self.state
    }

    /// The journal is written first: what it lacks has not happened.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(&event).map_err(unwritten(&self.path, JOURNAL))?;
        self.observer.event(&event, &self.state)?;
        self.state.apply(event)?;
        while let Some(counted) = self.state.count_next() {
            for game in &counted {
                self.games.append(game, &self.state, &self.path).map_err(Failure::into_error)?;
                self.observer.counted(game, &self.state)?;
            }
        }
        self.games.flush(&self.path)?;
        self.tick()
    }

    pub fn announce(&mut self, scheduled: &ScheduledGame) -> Result<()> {
        self.observer.dealt(scheduled, &self.state)
    }

    pub fn log_opener(&self) -> Option<LogOpener> {
        self.observer.log_opener()
    }

    /// Records a warning, unless the run already has it.
    pub fn warn(&mut self, text: String) -> Result<()> {
        if self.state.has_warned(&text) { Ok(()) } else { self.record(Event::Warning(text)) }
    }

    /// Does what is due by the clock.
    pub fn tick(&mut self) -> Result<()> {
        self.observer.changed(&self.state, &self.path)?;
        Ok(self.journal.sync_if_due().map_err(unwritten(&self.path, JOURNAL))?)
    }

    /// Whether the copy of the experiment no longer says what the journal does.
    pub fn has_edited_experiment(&self) -> bool {
        Config::read(&self.path.join(EXPERIMENT))
            .is_ok_and(|copy| !self.state.experiment.is_made_from(&copy))
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.path.join(STOP).exists()
    }

    /// Asks the run in `path` to finish its pairs and stop.
    pub fn ask_to_stop(path: &Path) -> Result<(), Failure> {
        ensure_run(path)?;
        require!(
            lock(path).is_err(),
            "the run in {} is not running, so there is nothing to stop",
            path.display()
        );
        Ok(fs::write(path.join(STOP), "").map_err(unwritten(path, STOP))?)
    }

    /// Removes the folder of a run that measured nothing, so that the mended command may use it.
    pub fn discard(path: &Path) {
        // Only our own files go; should anything else be there, the folder stays.
        for name in [
            JOURNAL,
            EXPERIMENT,
            GAMES,
            TABLE,
            POSITIONS,
            LOCK,
            "summary.json",
            "bench.csv",
            "report.txt",
            "report.md",
            "report.bbcode",
            "report.html",
        ] {
            let _ = fs::remove_file(path.join(name));
        }
        let _ = fs::remove_dir(path.join(LOGS)).and_then(|()| fs::remove_dir(path));
    }

    /// Puts the journal on the disk, and gives up the display.
    pub fn close(mut self) -> (RunState, Result<(), Unwritten>) {
        let synced = self.journal.sync().map_err(unwritten(&self.path, JOURNAL));
        (self.state, synced)
    }
}

/// Folds a run's journal without touching its folder, and shows `visit` each game as it is counted.
pub fn replay(
    path: &Path,
    visit: impl FnMut(&CountedGame, &RunState) -> Result<(), Failure>,
) -> Result<RunState, Failure> {
    ensure_run(path)?;
    let (mut reader, header) = journal::Reader::open(&path.join(JOURNAL))?;
    let mut state = RunState::new(&header)?;
    fold_rest(&mut reader, &mut state, visit)?;
    Ok(state)
}

fn fold_rest(
    reader: &mut journal::Reader,
    state: &mut RunState,
    mut visit: impl FnMut(&CountedGame, &RunState) -> Result<(), Failure>,
) -> Result<(), Failure> {
    while let Some(event) = reader.next_event()? {
        state.apply(event).with_context(|| reader.damage())?;
        while let Some(counted) = state.count_next() {
            for game in &counted {
                visit(game, state)?;
            }
        }
    }
    Ok(())
}

fn game_files(
    path: &Path,
    state: &RunState,
    observer: &dyn Observer,
    suffix: &str,
) -> Result<GameFiles, Unwritten> {
    if observer.wants_game_files() {
        GameFiles::create(path, state, suffix)
    } else {
        Ok(GameFiles::default())
    }
}

/// Whether `path` holds a run that no process is working on.
pub fn is_idle_run(path: &Path) -> bool {
    ensure_run(path).is_ok() && lock(path).is_ok()
}

fn ensure_run(path: &Path) -> Result<()> {
    ensure!(
        path.join(JOURNAL).is_file(),
        "{} has no {JOURNAL}; name the folder of a run",
        path.display()
    );
    Ok(())
}

fn lock(folder: &Path) -> Result<File, Failure> {
    let file = File::options().create(true).append(true).read(true).open(folder.join(LOCK));
    let file = file.map_err(unwritten(folder, LOCK))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Failure::Input(anyhow!(
            "another flagfall process holds {}; wait for it, or end it with `flagfall stop`",
            folder.display()
        ))),
        Err(TryLockError::Error(why)) => Err(unwritten(folder, LOCK)(why).into()),
    }
}
