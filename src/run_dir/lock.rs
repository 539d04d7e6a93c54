//! The lock on the folder of a run or a series, and what it tells other processes.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::failure::unwritten;
use crate::summary::Activity;

/// The lock has a file of its own, since on Windows nobody could read a locked journal.
pub(super) const LOCK: &str = ".lock";

/// A process that only looks at the lock holds it for an instant, so it is tried several times.
const TRIES: u32 = 20;
const BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// This process's hold on a folder. Its file is one byte long until it is dropped, so a file of
/// that length that nobody holds was left by a process that died.
pub struct Lock(File);

impl Lock {
    pub fn take(folder: &Path) -> Result<Self> {
        let file = File::options().create(true).write(true).truncate(false).open(folder.join(LOCK));
        let file = file.map_err(unwritten(folder, LOCK))?;
        for _ in 0..TRIES {
            match file.try_lock() {
                Ok(()) => {
                    // Without the mark, a death would only be shown as a stop.
                    let _ = file.set_len(1);
                    return Ok(Self(file));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(BETWEEN_TRIES),
                Err(TryLockError::Error(why)) => return Err(unwritten(folder, LOCK)(why).into()),
            }
        }
        bail!(
            "another flagfall process holds {}; wait for it, or end it with `flagfall stop`",
            folder.display()
        )
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            let _ = self.0.set_len(0);
        }
    }
}

/// Whether a process is working on the run or series in `folder`. This writes nothing.
pub fn activity(folder: &Path) -> Activity {
    let Ok(file) = File::open(folder.join(LOCK)) else { return Activity::Stopped };
    match file.try_lock_shared() {
        Err(TryLockError::WouldBlock) => Activity::Running,
        _ if file.metadata().is_ok_and(|file| file.len() > 0) => Activity::Dead,
        _ => Activity::Stopped,
    }
}
