//! The name of a build in the cache: a digest of all that reaches it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::build::{self, BuildError, Recipes};
use super::{Commit, OwnCopy, Repository, Source, cache_folder, digest, toolchain};
use crate::machine::sha256_of_file;
use crate::terminal::note;

/// Here each commit's files are written out to be read, and then removed.
pub(super) const EXPORTS: &str = "exports";

/// The digests of [`of_files`] so far. A series asks for each of its builds many times.
static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

/// A digest of the files as the build gets them, and of the variables and programs that they name.
///
/// The files are read, since the id of their tree says nothing of what git's filters make of them,
/// or of what the checkout lends.
pub(super) fn of_files(
    source: &Source,
    repository: &Repository,
    commit: &Commit,
    recipes: Recipes,
) -> Result<String, BuildError> {
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let request = format!("{} {}", source.git, source.label());
    if let Some(found) = known().get(&request) {
        return Ok(found.clone());
    }
    let exports = cache_folder()?.join(EXPORTS);
    let scratch = fs::create_dir_all(&exports).and_then(|()| tempfile::tempdir_in(&exports));
    let scratch = scratch.with_context(|| format!("cannot write in {}", exports.display()))?;
    let recipe = build::lay_out(source, repository, commit, scratch.path(), recipes)?;

    let mut words = toolchain::words_of_command(&recipe.command);
    let files = read_files(scratch.path(), &mut words).context("cannot read the commit's files")?;
    if source.evalfile.is_some() && !words.contains(build::EVALFILE) {
        note(&format!("warning: no build file of {commit} reads EVALFILE, which `evalfile` sets"));
    }
    let found = digest(&format!("{files}{recipe:?}{}", toolchain::named_by(&words)));
    known().insert(request, found.clone());
    Ok(found)
}

/// A digest of what lies outside the repository: the tools, and the files that the user names.
pub(super) fn of_surroundings(source: &Source) -> Result<String> {
    let mut facts = toolchain::describe(source.build.as_deref().unwrap_or_default());
    // A build has its own path compiled in, so it is of no use in a cache that has been moved.
    facts += &cache_folder()?.to_string_lossy();
    if let Some(path) = &source.evalfile {
        facts += &path.to_string_lossy();
        if path.is_absolute() && !OwnCopy::is_tracked(source, path) {
            facts += &sha256_of_file(path).unwrap_or_default();
        }
    }
    Ok(digest(&facts))
}

/// A line for each file, with its checksum. The words of those that may steer a build join `words`.
fn read_files(root: &Path, words: &mut BTreeSet<String>) -> Result<String> {
    let mut lines = String::new();
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        let path = entry.path();
        let content = if entry.path_is_symlink() {
            fs::read_link(path)?.display().to_string()
        } else if entry.file_type().is_file() {
            words.extend(toolchain::words_of_file(path));
            format!("{} {:?}", sha256_of_file(path)?, entry.metadata()?.permissions())
        } else {
            continue;
        };
        writeln!(lines, "{:?} {content}", path.strip_prefix(root)?)?;
    }
    Ok(lines)
}
