//! Keeping the builds and the commits that an unfinished run or series needs.
//!
//! A hold is a small file that has the path of that run's folder. It lies beside what it keeps.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{BUILDS, REPOSITORIES, Repository, cache_folder, digest, entries_of, is_url};

const PREFIX: &str = "held-";
const EXTENSION: &str = "txt";
/// Within a repository's folder in the cache.
const PACKS: &str = "objects/pack";

/// The start of the name of every file that is kept for the run in `holder`.
fn name_for(holder: &Path) -> std::io::Result<String> {
    Ok(format!("{PREFIX}{}", digest(&holder.canonicalize()?.to_string_lossy())))
}

pub(super) fn place(folder: &Path, holder: &Path) -> std::io::Result<()> {
    let file = folder.join(name_for(holder)?).with_extension(EXTENSION);
    fs::write(file, holder.canonicalize()?.to_string_lossy().as_bytes())
}

/// Whether something is needed. The least needed comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    None,
    /// The folder of the run is gone, but it may only have been moved.
    Doubtful,
    Held,
}

fn holds_in(folder: &Path) -> impl Iterator<Item = (String, Need)> {
    entries_of(folder).filter_map(|path| {
        let name = path.file_name()?.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?;
        name.strip_prefix(PREFIX)?;
        let is_there = Path::new(&fs::read_to_string(&path).ok()?).exists();
        Some((name.to_owned(), if is_there { Need::Held } else { Need::Doubtful }))
    })
}

pub(super) fn need_for(folder: &Path) -> Need {
    holds_in(folder).map(|(_, need)| need).max().unwrap_or(Need::None)
}

fn remove_named(folder: &Path, name: &str) {
    let is_its = |path: &PathBuf| {
        path.file_name().is_some_and(|own| own.to_string_lossy().starts_with(name))
    };
    for path in entries_of(folder).filter(is_its) {
        let _ = fs::remove_file(path);
    }
}

/// Lets go of all that was kept for the run or series in `holder`.
pub fn release(holder: &Path) {
    let (Ok(cache), Ok(name)) = (cache_folder(), name_for(holder)) else { return };
    let (builds, stores) = (cache.join(BUILDS), cache.join(REPOSITORIES));
    for folder in entries_of(&builds).chain(entries_of(&stores).map(|store| store.join(PACKS))) {
        remove_named(&folder, &name);
    }
}

impl Repository {
    /// `tip` and `base`, the commits that only `tip` has, and the parents of those.
    pub fn commits_since(&self, base: &str, tip: &str) -> Result<Vec<String>> {
        let listed =
            self.git().run(&["rev-list", "--boundary", &format!("{base}..{tip}"), "--"])?;
        let between = listed.lines().map(|line| line.trim_start_matches('-'));
        Ok(between.chain([base, tip]).map(str::to_owned).collect())
    }

    /// Copies `commits` and their files into the cache, where they outlast the deletion of their
    /// branches until `holder` is released.
    pub fn keep_for(&self, holder: &Path, commits: &[String]) -> Result<()> {
        // Nothing is ever pruned from the cache's own copy of a remote repository.
        if is_url(&self.location) {
            return Ok(());
        }
        let (packs, name) = (self.store.join(PACKS), name_for(holder)?);
        fs::create_dir_all(&packs)?;
        // A partial clone lacks some files, which its remote keeps.
        let list = ["rev-list", "--objects", "--no-walk", "--missing=allow-promisor", "--stdin"];
        let objects = self.git().input(&(commits.join("\n") + "\n"), &self.store)?.run(&list)?;
        place(&packs, holder)?;
        let pack = packs.join(&name).display().to_string();
        self.git()
            .input(&(objects + "\n"), &self.store)?
            .run(&["pack-objects", "--quiet", "--window=0", "--compression=1", &pack])
            .context("cannot keep the commits in the cache")?;

        for (abandoned, _) in holds_in(&packs).filter(|(_, need)| *need == Need::Doubtful) {
            remove_named(&packs, &abandoned);
        }
        Ok(())
    }
}
