//! The runs that pages are open on. A thread for each keeps its state up with its journal.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use indexmap::IndexMap;

use crate::run_dir::{self, Follower};
use crate::state::Sweeps;
use crate::viewer::GameList;

/// Beyond this many runs, the one that was asked for longest ago is dropped.
const MOST_FOLLOWED: usize = 12;
/// A thread reads for this long at most, and then lets requests see what it has.
const READ_FOR: Duration = Duration::from_millis(25);
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// A request waits this long for a journal to be read, and is then answered with what there is.
const PATIENCE: Duration = Duration::from_millis(400);

/// Locks a mutex whose value stays usable even if a request panicked while holding it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What has been read of a journal.
pub struct Reading {
    pub follower: Follower,
    pub games: GameList,
    sweeps: Sweeps,
    /// Whether the end of the journal has been reached at least once.
    pub has_caught_up: bool,
    problem: Option<String>,
}

impl Reading {
    /// Returns whether it came to the journal's end.
    fn read_on(&mut self) -> Result<bool> {
        let began = Instant::now();
        while began.elapsed() < READ_FOR {
            let has_read = self.follower.advance(|number, counted, state| {
                let Some(games) = &state.games else { return };
                let players = games.plan.seating(counted.scheduled.id);
                let mut heading = games.highlights.heading_of(counted, players, number);
                if let Some(first) = self.sweeps.mark(&mut heading, counted.scheduled.opening) {
                    self.games.mark_sweep(first);
                }
                self.games.push(&heading, players.map(|engine| state.experiment.name(engine)));
            })?;
            if !has_read {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub struct LiveRun {
    reading: Mutex<Reading>,
    caught_up: Condvar,
    opened: Instant,
}

impl LiveRun {
    fn open(folder: &Path) -> Result<Arc<Self>> {
        let (games, sweeps, has_caught_up, problem) = Default::default();
        let follower = Follower::open(folder)?;
        let reading = Reading { follower, games, sweeps, has_caught_up, problem };
        let (caught_up, opened) = (Condvar::new(), Instant::now());
        let run = Arc::new(Self { reading: reading.into(), caught_up, opened });
        let followed = Arc::downgrade(&run);
        std::thread::Builder::new().spawn(move || follow(&followed))?;
        Ok(run)
    }

    /// A short journal has been read to its end by the time that this returns.
    pub fn reading(&self) -> Result<MutexGuard<'_, Reading>> {
        let is_behind = |it: &mut Reading| !it.has_caught_up && it.problem.is_none();
        let patience = PATIENCE.saturating_sub(self.opened.elapsed());
        let waited = self.caught_up.wait_timeout_while(lock(&self.reading), patience, is_behind);
        let (reading, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if let Some(problem) = &reading.problem {
            bail!("{problem}");
        }
        Ok(reading)
    }
}

/// Reads until the run is dropped, or its journal turns out to be damaged.
fn follow(run: &Weak<LiveRun>) {
    while let Some(run) = run.upgrade() {
        let mut reading = lock(&run.reading);
        let read = reading.read_on();
        reading.has_caught_up |= matches!(read, Ok(true));
        reading.problem = read.as_ref().err().map(|why| format!("{why:#}"));
        drop(reading);
        run.caught_up.notify_all();
        let Ok(is_at_end) = read else { return };
        std::thread::sleep(if is_at_end { LOOK_EVERY } else { Duration::from_millis(1) });
    }
}

/// By folder and by the time at which each began, since a folder may be deleted and used again.
#[derive(Default)]
pub struct LiveRuns(Mutex<IndexMap<(PathBuf, jiff::Timestamp), Arc<LiveRun>>>);

impl LiveRuns {
    pub fn get(&self, folder: &Path) -> Result<Arc<LiveRun>> {
        let key = (folder.to_owned(), run_dir::header(folder)?.started);
        let mut runs = lock(&self.0);
        let run = runs.shift_remove(&key).map_or_else(|| LiveRun::open(folder), Ok)?;
        runs.insert(key, Arc::clone(&run));
        if runs.len() > MOST_FOLLOWED {
            runs.shift_remove_index(0);
        }
        Ok(run)
    }
}
