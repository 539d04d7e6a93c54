//! Keeping builds and timed work apart, among all the processes that share a cache.

use std::fs::{File, TryLockError};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{cache_folder, lock_file};
use crate::terminal::note;

const LOOK_EVERY: Duration = Duration::from_millis(50);

/// While this is held, nothing builds.
pub struct Timing {
    _lock: Option<File>,
}

impl Timing {
    /// Waits for any build to end. Where there can be no cache, nothing builds anyway.
    pub async fn begin() -> Self {
        Self {
            _lock: lock(File::try_lock_shared, "Waiting for another flagfall's build to end")
                .await
                .ok(),
        }
    }
}

/// While the file is held, nothing is timed and nothing else builds.
pub(super) async fn for_building() -> Result<File> {
    lock(File::try_lock, "Waiting to build, since another flagfall is building or timing something")
        .await
}

/// It looks again and again, so that Ctrl+C is heard meanwhile.
async fn lock(attempt: fn(&File) -> Result<(), TryLockError>, waiting: &str) -> Result<File> {
    let path = cache_folder()?.join("timing.lock");
    let unlockable =
        || format!("cannot lock {}; set FLAGFALL_CACHE to a local folder", path.display());
    let (file, mut waiting) = (lock_file(&path).with_context(unlockable)?, Some(waiting));
    loop {
        match attempt(&file) {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(why)) => return Err(why).with_context(unlockable),
            Err(TryLockError::WouldBlock) => {}
        }
        if let Some(text) = waiting.take() {
            note(text);
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
