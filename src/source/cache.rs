//! The builds that are kept: one folder each, in which it is made and run. The least used go first.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::build::{self, BuildError, Made, Recipes};
use super::file_kinds::is_library;
use super::holds::{self, Need};
use super::{BUILDS, key, lock_file, quiet};
use super::{Commit, OwnCopy, Repository, Source, cache_folder, code, digest, entries_of};
use crate::files::replace_file;
use crate::machine::sha256_of_file;
use crate::terminal::note;

const DEFAULT_LIMIT_MB: u64 = 4096;

/// In each build's folder: its files, its [`Record`], and a file that those who use it hold a lock on.
/// Each commit that it was asked for under has a file there too, named by [`Source::label`].
const FILES: &str = "files";
const RECORD: &str = "build.json";
const IN_USE: &str = "in-use.lock";

/// Ctrl+C ends git too. Its failure is reported after this delay, so that the interrupt comes first.
const AFTER_FAILURE: Duration = Duration::from_millis(100);
/// An export of this age was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// It is written last, so a folder without one is no build.
#[derive(Debug, Serialize, Deserialize)]
struct Record {
    /// The first of the commits that have these files.
    commit: Commit,
    command: String,
    binary: PathBuf,
    binary_sha256: String,
    /// Of the binary and of the shared libraries that were built with it.
    code_digest: String,
    bytes: u64,
}

/// A commit's files with the binary among them. The cache keeps them for as long as this is held.
#[derive(Debug)]
pub struct Built {
    folder: PathBuf,
    record: Record,
    source: Source,
    commit: Commit,
    _in_use: File,
}

impl Built {
    fn open(folder: &Path, source: &Source, commit: Commit) -> Option<Self> {
        let in_use = lock_file(&folder.join(IN_USE)).ok()?;
        in_use.lock_shared().ok()?;
        let record: Record = read_json(&folder.join(RECORD))?;
        if sha256_of_file(&folder.join(FILES).join(&record.binary)).ok()? != record.binary_sha256 {
            return None;
        }
        let _ = File::options()
            .write(true)
            .open(folder.join(IN_USE))
            .and_then(|file| file.set_modified(SystemTime::now()));
        if !folder.join(source.label()).exists() {
            let _ = replace_file(folder, &source.label(), &serde_json::to_string(&commit).ok()?);
        }
        let (folder, source) = (folder.to_owned(), source.clone());
        Some(Self { folder, record, source, commit, _in_use: in_use })
    }

    pub fn root(&self) -> PathBuf {
        self.folder.join(FILES)
    }

    pub fn binary(&self) -> PathBuf {
        self.root().join(&self.record.binary)
    }

    pub fn commit(&self) -> &Commit {
        &self.commit
    }

    pub fn command(&self) -> &str {
        &self.record.command
    }

    pub fn own_copy(&self) -> OwnCopy {
        OwnCopy::new(&self.source, &self.root())
    }

    /// The file that its build was given as `EVALFILE`.
    pub fn evalfile(&self) -> Result<Option<PathBuf>> {
        build::evalfile(&self.source, &self.root())
    }

    pub fn has_same_code(&self, other: &Self) -> bool {
        self.record.code_digest == other.record.code_digest
    }

    /// A checksum of the file at `path` from its root, which does not depend on the build's folder.
    pub fn fingerprint(&self, path: &Path) -> Option<String> {
        code::fingerprint(&self.root().join(path), &name_of(&self.folder)).ok()
    }

    /// Keeps it from eviction until the run or series in the folder `holder` is released.
    pub fn keep_for(&self, holder: &Path) -> Result<()> {
        holds::place(&self.folder, holder)
            .with_context(|| format!("cannot write in {}; make room", self.folder.display()))
    }
}

impl Source {
    /// From the cache, or else built now, once nothing is being timed.
    pub async fn built(&self, recipes: Recipes) -> Result<Built, BuildError> {
        let built = self.find_or_build(recipes).await;
        if matches!(built, Err(BuildError::Other(_))) {
            tokio::time::sleep(AFTER_FAILURE).await;
        }
        built
    }

    async fn find_or_build(&self, recipes: Recipes) -> Result<Built, BuildError> {
        let cache = cache_folder()?;
        let builds = cache.join(BUILDS);
        if let Some(sha256) = &self.earlier_sha256
            && let Some(built) = self.earlier(&builds, |_, record| record.binary_sha256 == *sha256)
        {
            return Ok(built);
        }
        let surroundings = key::of_surroundings(self)?;
        let (repository, commit, files) = match self.read(recipes) {
            Ok(read) => read,
            // A submodule or a large file may have been pruned since a series built the commit.
            Err(error) => {
                let is_held = |folder: &Path, _: &Record| {
                    name_of(folder).ends_with(&surroundings) && holds::need_for(folder) > Need::None
                };
                return self.earlier(&builds, is_held).ok_or(error);
            }
        };
        let folder = builds.join(format!("{files}-{surroundings}"));
        if let Some(built) = Built::open(&folder, self, commit.clone()) {
            return Ok(built);
        }
        let limit_bytes = limit_bytes()?;
        let _alone = quiet::for_building(&commit).await?;
        // Another process may have built it during the wait.
        if let Some(built) = Built::open(&folder, self, commit.clone()) {
            return Ok(built);
        }

        note(&format!("Building {commit}"));
        remove(&folder)?;
        let made = build::build(self, &repository, &commit, &folder.join(FILES), recipes).await;
        let built = made.and_then(|made| {
            keep(&folder, &commit, made).context("cannot keep the build in the cache")?;
            Ok(Built::open(&folder, self, commit).context("the build cannot be read back")?)
        });
        if built.is_err() {
            let _ = remove(&folder);
        }
        evict(&cache, limit_bytes);
        built
    }

    fn read(&self, recipes: Recipes) -> Result<(Repository, Commit, String), BuildError> {
        let repository = Repository::open(&self.git)?;
        let commit = repository.commit(&repository.resolve(&self.commit)?)?;
        let files = key::of_files(self, &repository, &commit, recipes)?;
        Ok((repository, commit, files))
    }

    /// A short name for this commit under these keys.
    pub(super) fn label(&self) -> String {
        let Self { commit, build, binary, evalfile, .. } = self;
        let evalfile = evalfile.as_ref().map(|path| format!(" {path:?}")).unwrap_or_default();
        digest(&format!("{commit} {build:?} {binary:?}{evalfile}"))
    }

    /// Of the builds that were used for this source and that `fits`, the most needed and most
    /// recent. It does without the repository.
    fn earlier(&self, builds: &Path, fits: impl Fn(&Path, &Record) -> bool) -> Option<Built> {
        let label = self.label();
        let mut folders: Vec<PathBuf> = entries_of(builds).collect();
        folders.sort_by_cached_key(|folder| (holds::need_for(folder), last_use(folder)));
        folders.iter().rev().find_map(|folder| {
            let record: Record = read_json(&folder.join(RECORD))?;
            // Earlier releases began the name of a build's folder with the label.
            let commit = read_json(&folder.join(&label))
                .or_else(|| name_of(folder).starts_with(&label).then(|| record.commit.clone()))?;
            if fits(folder, &record) { Built::open(folder, self, commit) } else { None }
        })
    }
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().display().to_string()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn last_use(folder: &Path) -> Option<SystemTime> {
    folder.join(IN_USE).metadata().and_then(|facts| facts.modified()).ok()
}

fn limit_bytes() -> Result<u64> {
    let Ok(text) = std::env::var("FLAGFALL_CACHE_MB") else { return Ok(DEFAULT_LIMIT_MB << 20) };
    let megabytes: u32 =
        text.trim().parse().context("FLAGFALL_CACHE_MB must be a whole number of megabytes")?;
    Ok(u64::from(megabytes) << 20)
}

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

/// Writes the record of a finished build.
fn keep(folder: &Path, commit: &Commit, Made { command, binary }: Made) -> Result<()> {
    let (root, name) = (folder.join(FILES), name_of(folder));
    let (mut bytes, mut programs) = (0, BTreeSet::from([root.join(&binary)]));
    for entry in WalkDir::new(&root) {
        let entry = entry?;
        if entry.file_type().is_file() {
            bytes += entry.metadata()?.len();
            programs.extend(is_library(entry.path()).then(|| entry.into_path()));
        }
    }
    let code = programs.iter().map(|path| code::fingerprint(path, &name));
    let record = Record {
        commit: commit.clone(),
        command,
        binary_sha256: sha256_of_file(&root.join(&binary))?,
        binary,
        code_digest: digest(&code.collect::<std::io::Result<String>>()?),
        bytes,
    };
    Ok(replace_file(folder, RECORD, &serde_json::to_string_pretty(&record)?)?)
}

/// Removes what killed processes have left, and then the builds that were used longest ago, until
/// the rest fit the limit. Those that are in use or held stay. Nothing may be building meanwhile.
fn evict(cache: &Path, limit_bytes: u64) {
    for export in entries_of(&cache.join(key::EXPORTS)) {
        let age = export.metadata().ok().and_then(|facts| facts.modified().ok()?.elapsed().ok());
        if age > Some(ABANDONED_AFTER) {
            let _ = remove(&export);
        }
    }
    let describe = |folder: PathBuf| {
        let bytes = read_json::<Record>(&folder.join(RECORD)).map(|record| record.bytes);
        (holds::need_for(&folder), last_use(&folder), bytes, folder)
    };
    let mut kept: Vec<_> = entries_of(&cache.join(BUILDS)).map(describe).collect();
    kept.sort();
    let mut total: u64 = kept.iter().filter_map(|(_, _, bytes, _)| *bytes).sum();
    for (_, _, bytes, folder) in kept {
        if (bytes.is_none() || total > limit_bytes)
            && let Ok(in_use) = lock_file(&folder.join(IN_USE))
            && in_use.try_lock().is_ok()
            && holds::need_for(&folder) < Need::Held
        {
            let _ = fs::remove_file(folder.join(RECORD));
            let _ = fs::remove_dir_all(&folder);
            total -= bytes.unwrap_or(0);
        }
    }
}
