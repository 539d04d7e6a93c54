//! The queue's folder: a list of entries that any number of processes may change.
//!
//! `queue.json` is the list. Each entry that has not ended has a folder, named by its id, with what
//! it is to do. The process that is running an entry holds the lock on the queue's folder, so an entry
//! that is marked as running while nobody holds that lock was killed, and waits to be resumed.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::unwritten;
use crate::run_dir::{self, Lock};
use crate::source;
use crate::summary::queue::{Entry, EntryState, QueueList};
use crate::summary::{Activity, JSON_FORMAT, RunProgress};

const FORMAT: u32 = 1;
const LIST: &str = "queue.json";
const WORK: &str = "work.json";
/// Held while the list is being changed.
const LIST_LOCK: &str = "queue.lock";
/// Held by the one runner that takes entries, so that they all get its environment and `--on-finish`.
const RUNNER_LOCK: &str = "runner.lock";

const MAX_OPEN: usize = 1000;
/// Only the latest entries that have ended stay in the list. Their runs stay where they are.
const KEPT_ENDED: usize = 50;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    format: u32,
    last_id: u64,
    entries: Vec<Entry>,
}

impl Stored {
    /// The place of an entry that has not ended.
    fn place_of_open(&self, id: &str) -> Result<usize> {
        let place = self.entries.iter().position(|entry| entry.id == id);
        let place = place.with_context(|| {
            format!("there is no entry {id}; `flagfall queue list` has the ids")
        })?;
        ensure!(
            self.entries[place].state.is_open(),
            "entry {id} has ended already, and stays in the list only as a record"
        );
        Ok(place)
    }

    fn first_waiting(&self) -> Option<usize> {
        self.entries.iter().position(|entry| entry.state == EntryState::Waiting)
    }
}

#[derive(Clone)]
pub struct Queue {
    folder: PathBuf,
}

/// The right to run an entry. No other can be had while this one is held.
pub struct Claim {
    pub entry: Entry,
    _lock: Lock,
}

impl Queue {
    /// The folder `FLAGFALL_QUEUE`, or else the user's own. It is made when it is first changed.
    pub fn locate() -> Result<Self> {
        let chosen = std::env::var_os("FLAGFALL_QUEUE").filter(|path| !path.is_empty());
        let usual = || Some(dirs::data_local_dir()?.join("flagfall").join("queue"));
        let folder = chosen.map(PathBuf::from).or_else(usual);
        let folder = folder.context("there is no home folder; set FLAGFALL_QUEUE to a folder")?;
        Ok(Self { folder: std::path::absolute(folder)? })
    }

    pub fn entries(&self) -> Result<Vec<Entry>> {
        Ok(self.read()?.entries)
    }

    /// The entries, with what `progress_of` says of each open one's folder.
    pub fn list(&self, progress_of: impl Fn(&Path) -> Option<RunProgress>) -> Result<QueueList> {
        let mut queue = self.entries()?;
        for entry in queue.iter_mut().filter(|entry| entry.state.is_open()) {
            entry.progress = entry.run.as_deref().and_then(&progress_of);
            if entry.state == EntryState::Waiting {
                let begun = entry.progress.take().filter(|progress| progress.done > 0);
                entry.progress = begun.map(|begun| RunProgress { seconds_left: None, ..begun });
            }
        }
        Ok(QueueList { format: JSON_FORMAT, queue })
    }

    /// Puts `entry` last, and returns the id that it is given. `keep` is to keep the entry's commits
    /// for as long as the folder that it is shown exists.
    pub fn add(
        &self,
        entry: Entry,
        work: &impl Serialize,
        keep: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<String> {
        self.change(|stored| {
            let open = || stored.entries.iter().filter(|other| other.state.is_open());
            ensure!(open().count() < MAX_OPEN, "the queue is at its limit of {MAX_OPEN} entries");
            if let Some(other) = open().find(|other| entry.out.is_some() && other.out == entry.out)
            {
                bail!("entry {} has the same --out; choose another folder", other.id);
            }
            stored.last_id += 1;
            let id = stored.last_id.to_string();
            let folder = self.folder.join(&id);
            fs::create_dir_all(&folder).map_err(unwritten(&folder, ""))?;
            write_json(&folder, WORK, work)?;
            keep(&folder)?;
            stored.entries.push(Entry { id: id.clone(), ..entry });
            Ok(id)
        })
    }

    /// Returns the entry as it was. If it was running, its runner will stop it.
    pub fn remove(&self, id: &str) -> Result<Entry> {
        self.change(|stored| {
            let place = stored.place_of_open(id)?;
            let before = stored.entries[place].clone();
            stored.entries[place].state = EntryState::Removed;
            Ok(before)
        })
        .inspect(|before| {
            if before.state == EntryState::Waiting {
                self.clear_up(id);
            }
        })
    }

    /// Makes a waiting entry the next to run.
    pub fn put_first(&self, id: &str) -> Result<()> {
        self.change(|stored| {
            let place = stored.place_of_open(id)?;
            if let Some(first) = stored.first_waiting().filter(|&first| first < place) {
                stored.entries[first..=place].rotate_right(1);
            }
            Ok(())
        })
    }

    /// Makes this process the queue's runner while it keeps the file, unless another process is.
    pub fn become_runner(&self) -> Result<Option<File>> {
        let file = self.lock_file(RUNNER_LOCK).map_err(unwritten(&self.folder, RUNNER_LOCK))?;
        Ok(file.try_lock().is_ok().then_some(file))
    }

    /// Takes the first waiting entry, unless there is none or another entry is running.
    pub fn claim(&self) -> Result<Option<Claim>> {
        // Looking first spares an idle runner from writing the list again and again.
        if self.is_busy() || self.read()?.first_waiting().is_none() {
            return Ok(None);
        }
        self.change(|stored| {
            let (Some(first), false) = (stored.first_waiting(), self.is_busy()) else {
                return Ok(None);
            };
            let lock = Lock::take(&self.folder)?;
            stored.entries[first].state = EntryState::Running;
            Ok(Some(Claim { entry: stored.entries[first].clone(), _lock: lock }))
        })
    }

    /// What an open entry is to do.
    pub fn work_of<T: DeserializeOwned>(&self, entry: &Entry) -> Result<T> {
        let path = self.folder.join(&entry.id).join(WORK);
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}; add the command again", path.display()))
    }

    /// Changes the claimed entry in the list.
    pub fn update(&self, claim: &Claim, change: impl FnOnce(&mut Entry)) -> Result<()> {
        self.change(|stored| {
            stored.entries.iter_mut().find(|entry| entry.id == claim.entry.id).map(change);
            Ok(())
        })
    }

    /// As [`Self::update`], for the change that ends the entry.
    pub fn finish(&self, claim: Claim, change: impl FnOnce(&mut Entry)) -> Result<()> {
        self.update(&claim, change)?;
        self.clear_up(&claim.entry.id);
        Ok(())
    }

    fn clear_up(&self, id: &str) {
        let folder = self.folder.join(id);
        source::release(&folder);
        let _ = [fs::remove_file(folder.join(WORK)), fs::remove_dir(folder)];
    }

    fn lock_file(&self, name: &str) -> std::io::Result<File> {
        fs::create_dir_all(&self.folder)?;
        File::options().create(true).write(true).truncate(false).open(self.folder.join(name))
    }

    fn is_busy(&self) -> bool {
        run_dir::activity(&self.folder) == Activity::Running
    }

    fn read(&self) -> Result<Stored> {
        let path = self.folder.join(LIST);
        // An entry that ends while the list is being read must not look as if it had been killed.
        let was_busy = self.is_busy();
        let mut stored: Stored = match fs::read(&path) {
            Err(why) if why.kind() == ErrorKind::NotFound => Stored::default(),
            bytes => {
                let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
                serde_json::from_slice(&bytes).with_context(|| {
                    format!("{} is damaged; delete it to begin an empty queue", path.display())
                })?
            }
        };
        ensure!(stored.format <= FORMAT, "a newer flagfall wrote {}; upgrade", path.display());
        if !was_busy && !self.is_busy() {
            for entry in stored.entries.iter_mut().filter(|it| it.state == EntryState::Running) {
                entry.state = EntryState::Waiting;
            }
        }
        Ok(stored)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Stored) -> Result<T>) -> Result<T> {
        let _lock = self
            .lock_file(LIST_LOCK)
            .and_then(|file| file.lock().map(|()| file))
            .map_err(unwritten(&self.folder, LIST_LOCK))?;
        let mut stored = self.read()?;
        let result = change(&mut stored)?;
        stored.entries.sort_by_key(|entry| entry.state.is_open());
        let ended = stored.entries.iter().filter(|entry| !entry.state.is_open()).count();
        stored.entries.drain(..ended.saturating_sub(KEPT_ENDED));
        write_json(&self.folder, LIST, &Stored { format: FORMAT, ..stored })?;
        Ok(result)
    }
}

/// Replaces a file so that even a power cut leaves the old one or the new one. Only its owner can
/// read it, since a command may hold a secret.
fn write_json(folder: &Path, name: &str, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_vec_pretty(value)?;
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&text)?;
        draft.as_file().sync_all()?;
        fs::rename(draft.into_temp_path().keep()?, folder.join(name))
    };
    Ok(write().map_err(unwritten(folder, name))?)
}
