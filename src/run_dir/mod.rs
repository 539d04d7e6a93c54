//! A run's folder, and the one way by which events reach its journal, its state and its PGN.

mod follower;
mod game_file;
mod games;
pub mod games_csv;
mod lock;
mod observer;
mod relocation;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
pub use follower::Follower;
pub use games::{GAMES, limits_in, pgn_of_game};
use games::{GameFiles, POSITIONS, TABLE};
use lock::LOCK;
pub use lock::{Lock, activity};
pub use observer::{LogOpener, Observer, Observers};
pub use relocation::{relocated, with_paths_moved};

use crate::engine::Program;
use crate::experiment::{Config, Experiment, Participant};
use crate::failure::{Unwritten, unwritten};
use crate::files::replace_file;
use crate::journal::{self, Event, Header};
use crate::schedule::ScheduledGame;
use crate::source;
use crate::state::{CountedGame, RunState};
use crate::summary::{Activity, Summary};
use crate::text::slug;

pub const JOURNAL: &str = "journal.jsonl";
pub const EXPERIMENT: &str = "experiment.toml";
pub const SUMMARY: &str = "summary.json";
const LOGS: &str = "logs";

/// A file of this name asks the run to finish its pairs and stop.
pub const STOP: &str = "STOP";
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// The folder of a run that this process is carrying out, and holds the lock on.
pub struct RunDir {
    path: PathBuf,
    journal: journal::Writer,
    games: GameFiles,
    state: RunState,
    observers: Observers,
    /// The experiment file as the journal has it.
    begun_with: String,
    /// When `--max-time` is up.
    deadline: Option<Instant>,
    _lock: Lock,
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
        let name = format!("{}-{}", jiff::ZonedDateTime::now().date(), slug(title));
        let name = name.trim_end_matches('-');
        let names =
            std::iter::once(name.into()).chain((2..u32::MAX).map(|n| format!("{name}-{n}")));
        let mut paths = names.map(|name: String| Path::new("runs").join(name));
        paths.find(|path| !path.exists()).context("every name in runs/ is taken; use --out")
    }

    pub fn create(path: &Path, experiment: &Experiment, observers: Observers) -> Result<Self> {
        let header = Header::new(experiment)?;
        let state = RunState::new(&header)?;
        create_folder(path)?;
        let lock = Lock::take(path)?;
        let is_new = !path.join(JOURNAL).exists();
        let filled = Self::fill(path, header, state, observers, lock);
        // On a full disk, what was written would keep the same command from using the folder.
        if filled.is_err() && is_new {
            Self::discard(path);
        }
        filled
    }

    fn fill(
        path: &Path,
        header: Header,
        state: RunState,
        observers: Observers,
        lock: Lock,
    ) -> Result<Self> {
        fs::create_dir_all(path.join(LOGS)).map_err(unwritten(path, LOGS))?;
        let journal = journal::Writer::create(&path.join(JOURNAL), &header)
            .map_err(unwritten(path, JOURNAL))?;
        fs::write(path.join(EXPERIMENT), &header.experiment)
            .map_err(unwritten(path, EXPERIMENT))?;
        let games = game_files(path, &state, &observers)?;
        let (path, begun_with) = (path.to_owned(), header.experiment);
        Ok(Self { path, journal, games, state, observers, begun_with, deadline: None, _lock: lock })
    }

    /// Opens a run to continue it, and makes its game files agree with its journal. `say` is told how
    /// far a long journal has been read.
    pub async fn reopen(path: &Path, mut observers: Observers, say: &dyn Fn(&str)) -> Result<Self> {
        ensure_run(path)?;
        let lock = Lock::take(path)?;
        let (mut reader, header) = open_journal(path)?;
        let mut state = RunState::new(&relocated(path, &header)?)?;
        let mut games = game_files(path, &state, &observers)?;
        let mut recall = |game: &CountedGame, state: &RunState| {
            games.append(game, state, path)?;
            observers.iter_mut().try_for_each(|observer| observer.recalled(game, state))
        };
        let (mut told, mut events) = (Instant::now(), 0u64);
        while fold_next(&mut reader, &mut state, &mut recall)? {
            events += 1;
            if events.is_multiple_of(256) {
                // Yielding lets the caller notice Ctrl+C.
                tokio::task::yield_now().await;
            }
            if told.elapsed() > PROGRESS_EVERY {
                say(&format!("Reading the journal: {:.0}%", 100.0 * reader.share_read()));
                told = Instant::now();
            }
        }
        games.flush(path)?;
        let journal = reader.into_writer().map_err(unwritten(path, JOURNAL))?;
        fs::create_dir_all(path.join(LOGS)).map_err(unwritten(path, LOGS))?;
        if path.join(STOP).exists() {
            fs::remove_file(path.join(STOP)).map_err(unwritten(path, STOP))?;
        }
        let (path, begun_with) = (path.to_owned(), header.experiment);
        Ok(Self { path, journal, games, state, observers, begun_with, deadline: None, _lock: lock })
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
        self.tell(|observer, state| observer.event(&event, state))?;
        if let Err(why) = self.state.apply(event) {
            // With that line in it, the journal could never be read again.
            self.journal.take_back().map_err(unwritten(&self.path, JOURNAL))?;
            return Err(why.context("a measurement was refused"));
        }
        while let Some(counted) = self.state.count_next() {
            for game in &counted {
                self.games.append(game, &self.state, &self.path)?;
                self.tell(|observer, state| observer.counted(game, state))?;
            }
        }
        self.games.flush(&self.path)?;
        self.tick()
    }

    pub fn announce(&mut self, scheduled: &ScheduledGame) -> Result<()> {
        self.tell(|observer, state| observer.dealt(scheduled, state))
    }

    fn tell(&mut self, news: impl Fn(&mut dyn Observer, &RunState) -> Result<()>) -> Result<()> {
        self.observers.iter_mut().try_for_each(|observer| news(&mut **observer, &self.state))
    }

    pub fn log_opener(&self) -> Option<LogOpener> {
        self.observers.iter().find_map(|observer| observer.log_opener())
    }

    /// Records a warning, unless the run already has it.
    pub fn warn(&mut self, text: String) -> Result<()> {
        if self.state.has_warned(&text) { Ok(()) } else { self.record(Event::Warning(text)) }
    }

    /// Lets the observers redraw, and syncs the journal if that is due. Call it several times a second.
    pub fn tick(&mut self) -> Result<()> {
        for observer in &mut self.observers {
            observer.changed(&self.state, &self.path)?;
        }
        Ok(self.journal.sync_if_due().map_err(unwritten(&self.path, JOURNAL))?)
    }

    /// Puts these tables at the end of the copy of the experiment, unless the user has edited it.
    pub fn add_to_experiment(&self, tables: &str) -> Result<()> {
        if tables.is_empty() || self.has_edited_experiment() {
            return Ok(());
        }
        Ok(replace_file(&self.path, EXPERIMENT, &format!("{}{tables}", self.begun_with))?)
    }

    /// Whether the copy of the experiment no longer says what the journal does.
    pub fn has_edited_experiment(&self) -> bool {
        Config::read(&self.path.join(EXPERIMENT)).is_ok_and(|copy| {
            let copy = Config { file: Vec::new(), ..copy };
            Config::parse(&self.begun_with, JOURNAL).is_ok_and(|stored| stored != copy)
        })
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.is_out_of_time() || self.path.join(STOP).exists()
    }

    /// Has the run finish its pairs and stop after this long. A later resume has no such limit.
    pub fn limit_time(&mut self, limit: Duration) -> Result<()> {
        self.deadline = Instant::now().checked_add(limit);
        self.record(Event::TimeLimit { ms: limit.as_millis() as u64 })
    }

    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Asks the run in `path` to finish its pairs and stop.
    pub fn ask_to_stop(path: &Path) -> Result<()> {
        ensure_run(path)?;
        leave_stop_request(path)
    }

    /// Removes the folder of a run that measured nothing, so that the mended command may use it.
    pub fn discard(path: &Path) {
        // Only our own files go; should anything else be there, the folder stays.
        let files = [JOURNAL, EXPERIMENT, GAMES, TABLE, POSITIONS, LOCK, SUMMARY];
        let tables = ["bench.csv", "agreement.csv", "ratings.csv", "solve.csv"];
        let reports = ["discord.txt", "report.txt", "report.md", "report.bbcode", "report.html"];
        for name in files.into_iter().chain(tables).chain(reports) {
            let _ = fs::remove_file(path.join(name));
        }
        let _ = [fs::remove_dir(path.join(LOGS)), fs::remove_dir(path)];
    }

    /// Puts the journal on the disk, and drops the observers.
    pub fn close(mut self) -> (RunState, Result<(), Unwritten>) {
        let synced = self.journal.sync().map_err(unwritten(&self.path, JOURNAL));
        let is_built = |engine: &Participant| matches!(engine.spec.program, Program::Commit { .. });
        if self.state.is_finished() && self.state.experiment.engines.iter().any(is_built) {
            source::release(&self.path);
        }
        (self.state, synced)
    }
}

/// Asks the process that holds the lock on the folder of a run or a series to stop.
pub fn leave_stop_request(path: &Path) -> Result<()> {
    ensure!(
        activity(path) == Activity::Running,
        "the run in {} is not running, so there is nothing to stop",
        path.display()
    );
    Ok(fs::write(path.join(STOP), "").map_err(unwritten(path, STOP))?)
}

/// The summary that the run in `path` last wrote, unless it is missing or damaged.
pub fn read_summary(path: &Path) -> Option<Summary> {
    let summary: Summary = serde_json::from_slice(&fs::read(path.join(SUMMARY)).ok()?).ok()?;
    summary.run.is_some().then_some(summary)
}

/// Reading the stored summary is far quicker than replaying the journal, but a run has none in its
/// first seconds.
pub fn latest_summary(path: &Path) -> Result<Summary> {
    match read_summary(path) {
        Some(summary) => Ok(summary),
        None => Ok(Summary::of(&replay(path, |_, _| Ok(()))?)),
    }
}

/// Whether the journal has a whole first line. If not, the run was killed before it measured anything.
pub fn has_begun(path: &Path) -> bool {
    File::open(path.join(JOURNAL)).is_ok_and(|file| {
        let mut line = Vec::new();
        BufReader::new(file).read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n")
    })
}

/// Folds a run's journal without touching its folder, and shows `visit` each game as it is counted.
pub fn replay(
    path: &Path,
    mut visit: impl FnMut(&CountedGame, &RunState) -> Result<()>,
) -> Result<RunState> {
    let (mut reader, header) = open_journal(path)?;
    let mut state = RunState::new(&header)?;
    while fold_next(&mut reader, &mut state, &mut visit)? {}
    Ok(state)
}

/// As [`replay`], but if the run has been moved, its paths are adjusted to the new place.
pub fn replay_here(path: &Path) -> Result<RunState> {
    let (mut reader, header) = open_journal(path)?;
    let mut state = RunState::new(&relocated(path, &header)?)?;
    while fold_next(&mut reader, &mut state, &mut |_, _| Ok(()))? {}
    Ok(state)
}

/// The folder of the run that the one in `path` extends. Runs are usually moved together, so a
/// neighbouring folder of the recorded name is preferred to the recorded path.
pub fn extended_by(path: &Path) -> Result<Option<PathBuf>> {
    let stored_in = |folder: &Path| open_journal(folder)?.1.experiment();
    let experiment = stored_in(path)?;
    let Some(recorded) = &experiment.extends else { return Ok(None) };
    let neighbour = recorded.file_name().map(|name| path.with_file_name(name));
    // An extension has the seed of its run, and that run's engines after its newcomers. If all play
    // the baseline, it needs only that one.
    let is_it = |folder: &PathBuf| {
        let is_ours = |stored: Experiment| {
            let has_its_baseline = stored.is_against_baseline()
                && stored.name(stored.baseline) == experiment.name(experiment.baseline);
            stored.seed == experiment.seed
                && (has_its_baseline || experiment.names().ends_with(&stored.names()))
        };
        folder != path && stored_in(folder).is_ok_and(is_ours)
    };
    let found = neighbour.into_iter().chain([recorded.clone()]).find(is_it);
    found.map(Some).with_context(|| {
        let what_is_there = if stored_in(recorded).is_ok() {
            ", which holds a run with other engines or another seed"
        } else {
            ""
        };
        format!(
            "the run that this one extends is no longer in {}{what_is_there}; put it back, or beside this one",
            recorded.display()
        )
    })
}

/// Takes in the journal's next event, and tells whether there was one.
fn fold_next(
    reader: &mut journal::Reader,
    state: &mut RunState,
    visit: &mut impl FnMut(&CountedGame, &RunState) -> Result<()>,
) -> Result<bool> {
    let Some(event) = reader.next_event()? else { return Ok(false) };
    fold(event, reader, state, visit).map(|()| true)
}

/// Takes in the event that `reader` has just read, and shows `visit` the games that it lets be counted.
fn fold(
    event: Event,
    reader: &journal::Reader,
    state: &mut RunState,
    visit: &mut impl FnMut(&CountedGame, &RunState) -> Result<()>,
) -> Result<()> {
    state.apply(event).with_context(|| reader.damage())?;
    while let Some(counted) = state.count_next() {
        for game in &counted {
            visit(game, state)?;
        }
    }
    Ok(())
}

fn game_files(path: &Path, state: &RunState, observers: &Observers) -> Result<GameFiles> {
    if observers.iter().all(|observer| observer.wants_game_files()) {
        GameFiles::open(path, state)
    } else {
        Ok(GameFiles::default())
    }
}

/// Whether `path` holds a run that no process is working on.
pub fn is_idle_run(path: &Path) -> bool {
    ensure_run(path).is_ok() && activity(path) != Activity::Running
}

/// Creates the folder of a run or a series. If that fails, the user has to name another.
pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(|why| {
        anyhow!("cannot create {}: {why}; choose another folder with --out", path.display())
    })
}

pub fn header(path: &Path) -> Result<Header> {
    Ok(open_journal(path)?.1)
}

fn open_journal(path: &Path) -> Result<(journal::Reader, Header)> {
    ensure_run(path)?;
    journal::Reader::open(&path.join(JOURNAL))
}

fn ensure_run(path: &Path) -> Result<()> {
    ensure!(
        path.join(JOURNAL).is_file(),
        "{} has no {JOURNAL}; name the folder of a run",
        path.display()
    );
    Ok(())
}
