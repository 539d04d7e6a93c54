//! Keeping builds and timed work apart, among all the processes that share a cache.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::{Commit, cache_folder, entries_of, lock_file};
use crate::terminal::note;
use crate::text::listed;

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// The folder in which each holder of the lock says what it is doing.
const NOTICES: &str = "busy";
const TIMING: &str = "timing engines";

/// A hold on the lock, with the notice that tells those who wait whose it is.
pub(super) struct Turn {
    _notice: Option<NamedTempFile>,
    _lock: File,
}

/// While this is held, nothing builds.
pub struct Timing {
    _turn: Option<Turn>,
}

impl Timing {
    /// Waits for any build to end. Where there can be no cache, nothing builds anyway.
    pub async fn begin() -> Self {
        Self::of(TIMING).await
    }

    /// As [`Self::begin`], and tells other processes the name of the run that is being timed.
    pub async fn begin_run(name: &str) -> Self {
        Self::of(&format!("{TIMING} for {name}")).await
    }

    async fn of(work: &str) -> Self {
        let waiting = "Waiting for another flagfall's build to end";
        Self { _turn: take_turn(File::try_lock_shared, work, waiting).await.ok() }
    }

    /// A warning that names the timed work of other processes, if there is any.
    pub fn warning(&self) -> Option<String> {
        let own = format!("process {} ", std::process::id());
        let mut others = read_notices(&cache_folder().ok()?.join(NOTICES));
        others.retain(|text| text.contains(TIMING) && !text.starts_with(&own));
        (!others.is_empty()).then(|| {
            format!(
                "This run began while {}. The two may disturb each other; `flagfall queue` runs \
                 one thing at a time.",
                listed(&others)
            )
        })
    }
}

/// While this is held, nothing is timed and nothing else builds.
pub(super) async fn for_building(commit: &Commit) -> Result<Turn> {
    let waiting = "Waiting to build, since another flagfall is busy";
    take_turn(File::try_lock, &format!("building {commit}"), waiting).await
}

/// It looks again and again, so that Ctrl+C is heard meanwhile.
async fn take_turn(
    attempt: fn(&File) -> Result<(), TryLockError>,
    work: &str,
    waiting: &str,
) -> Result<Turn> {
    let cache = cache_folder()?;
    let (path, notices) = (cache.join("timing.lock"), cache.join(NOTICES));
    let unlockable =
        || format!("cannot lock {}; set FLAGFALL_CACHE to a local folder", path.display());
    let (file, mut said) = (lock_file(&path).with_context(unlockable)?, None);
    loop {
        match attempt(&file) {
            Ok(()) => return Ok(Turn { _notice: post(&notices, work).ok(), _lock: file }),
            Err(TryLockError::Error(why)) => return Err(why).with_context(unlockable),
            Err(TryLockError::WouldBlock) => {}
        }
        // This also gives a new holder the time to post its notice.
        tokio::time::sleep(LOOK_EVERY).await;
        let holders = read_notices(&notices);
        if holders.is_empty() && said.is_none() {
            note(waiting);
        } else if !holders.is_empty() && said.as_ref() != Some(&holders) {
            note(&format!("{waiting}: {}", listed(&holders)));
        }
        if !holders.is_empty() || said.is_none() {
            said = Some(holders);
        }
    }
}

fn post(notices: &Path, work: &str) -> std::io::Result<NamedTempFile> {
    fs::create_dir_all(notices)?;
    let mut notice = NamedTempFile::new_in(notices)?;
    write!(notice, "process {} is {work}", std::process::id())?;
    notice.as_file().lock_shared()?;
    Ok(notice)
}

/// A notice that has a text and no lock is that of a process that was killed, and is removed.
fn read_notices(notices: &Path) -> Vec<String> {
    let mut texts = Vec::new();
    for path in entries_of(notices) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        if text.is_empty() {
            continue;
        }
        if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(path);
        } else {
            texts.push(text);
        }
    }
    texts.sort();
    texts.dedup();
    texts
}
