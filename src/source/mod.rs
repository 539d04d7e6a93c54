//! Engines that are built from a git commit. The user's checkout is only ever read.

mod build;
mod cache;
mod code;
mod file_kinds;
mod git;
mod holds;
mod key;
mod log;
mod message;
mod mishap;
mod own_copy;
mod quiet;
mod repository;
mod snapshot;
mod submodules;
mod toolchain;
mod untracked;

use std::path::{Path, PathBuf};

pub use build::{BuildError, EVALFILE, Recipe, Recipes};
pub use cache::Built;
pub use file_kinds::is_compiled_source;
pub use holds::release;
pub use log::{Commit, Promised};
pub use mishap::Mishap;
pub use own_copy::OwnCopy;
pub use quiet::Timing;
pub use repository::{Repository, is_commit_id, is_url};

/// Folders of the cache.
const BUILDS: &str = "builds";
const REPOSITORIES: &str = "repositories";

/// One commit of an engine, and how to build it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The repository's absolute path, or its URL.
    pub git: String,
    /// The commit's full id.
    pub commit: String,
    /// A shell command. `None` leaves it to the commit's own build files.
    pub build: Option<String>,
    /// From the repository's root. `None` leaves it to the recipe.
    pub binary: Option<PathBuf>,
    /// The network for the build. A relative path starts at the repository's root.
    pub evalfile: Option<PathBuf>,
    /// The binary that a resumed run began with. If the cache still has it, it is used even though
    /// the compilers may have changed.
    pub earlier_sha256: Option<String>,
}

/// Where builds, copies of remote repositories and snapshots are kept.
fn cache_folder() -> anyhow::Result<PathBuf> {
    let chosen = std::env::var_os("FLAGFALL_CACHE").filter(|path| !path.is_empty());
    let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("flagfall")));
    let folder = std::path::absolute(folder.unwrap_or_default());
    let made = folder.and_then(|folder| std::fs::create_dir_all(&folder).map(|()| folder));
    made.map_err(|why| {
        anyhow::anyhow!(
            "cannot make the build cache: {why}; set FLAGFALL_CACHE to a folder that may be written"
        )
    })
}

/// A short name for `text`, fit for a file.
pub fn digest(text: &str) -> String {
    // Reading from memory cannot fail.
    crate::machine::sha256(text.as_bytes()).unwrap_or_default().chars().take(16).collect()
}

/// What a folder holds, or nothing if it cannot be read.
fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A file that exists only to be locked.
fn lock_file(path: &Path) -> std::io::Result<std::fs::File> {
    std::fs::File::options().create(true).append(true).read(true).open(path)
}
