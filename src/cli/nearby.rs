//! Finding the engines that are at hand, by their names alone: none is started.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use walkdir::WalkDir;

use crate::engine::Kind;
use crate::experiment::{find_program, program_folders};

/// No more of a folder than this is looked at.
const MAX_ENTRIES: usize = 20_000;
const MAX_FOUND: usize = 20;

/// The likely kind and the `cmd` of each engine in `folder`, in a folder just below it, or on `PATH`.
pub fn engines(folder: &Path) -> Vec<(Kind, String)> {
    let places = [(folder.to_owned(), 2)]
        .into_iter()
        .chain(program_folders().into_iter().map(|place| (place, 1)));
    // By the real file, since one folder is often on `PATH` under two names.
    let mut found: IndexMap<PathBuf, (Kind, String)> = IndexMap::new();
    for (place, depth) in places {
        let entries = WalkDir::new(&place).max_depth(depth).sort_by_file_name();
        for entry in entries.into_iter().take(MAX_ENTRIES).flatten() {
            if let Some(kind) = Kind::of_file_name(&entry.file_name().to_string_lossy())
                && let Ok(cmd) = entry.path().strip_prefix(&place)
                && let Some(Ok(real)) = find_program(cmd, folder).map(|path| path.canonicalize())
            {
                let cmd = cmd.to_string_lossy().trim_end_matches(".exe").replace('\\', "/");
                found.entry(real).or_insert((kind, cmd));
            }
        }
    }
    found.into_values().filter(|(_, cmd)| !cmd.contains(char::is_control)).take(MAX_FOUND).collect()
}
