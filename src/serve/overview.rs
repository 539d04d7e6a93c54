//! The list of the runs under a folder, kept so that only what has changed is read again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::report::ListedFolder;
use crate::run_dir::{self, JOURNAL, SUMMARY};
use crate::{export, series};

/// The folder is searched at most this often, and for at most one part in [`IDLE_PARTS`] of the time.
const SEARCH_EVERY: Duration = Duration::from_secs(1);
const IDLE_PARTS: u32 = 50;
const SEARCH_AT_LEAST_EVERY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Overview {
    /// Each row, with the time at which the file that it was read from was written.
    rows: HashMap<PathBuf, (Option<SystemTime>, ListedFolder)>,
    next_search: Option<Instant>,
}

impl Overview {
    /// The newest first. `root` is a canonical path. A folder that cannot be read is left out.
    pub fn rows(&mut self, root: &Path) -> Vec<ListedFolder> {
        let began = Instant::now();
        if self.next_search.is_none_or(|next| began >= next) {
            self.search(root);
            let pause = (IDLE_PARTS * began.elapsed()).clamp(SEARCH_EVERY, SEARCH_AT_LEAST_EVERY);
            self.next_search = Some(Instant::now() + pause);
        }
        let mut rows = Vec::from_iter(self.rows.values().map(|(_, row)| row.clone()));
        rows.sort_by(|a, b| (b.begun, &b.path).cmp(&(a.begun, &a.path)));
        rows
    }

    fn search(&mut self, root: &Path) {
        let mut earlier = std::mem::take(&mut self.rows);
        for folder in series::history::folders(root) {
            let written = |name| folder.join(name).metadata().and_then(|file| file.modified()).ok();
            let written = written(SUMMARY).or_else(|| written(JOURNAL));
            let is_current = |(then, row): &(_, ListedFolder)| {
                *then == written && (row.is_finished || row.activity == run_dir::activity(&folder))
            };
            let row = match earlier.remove(&folder).filter(is_current) {
                Some((_, row)) => Some(row),
                None if series::stays_within(&folder, root) => export::listed(&folder, root).ok(),
                None => None,
            };
            self.rows.extend(row.map(|row| (folder, (written, row))));
        }
    }
}
