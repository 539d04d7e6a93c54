//! The builds that are kept: one folder each, made whole or not at all, and the least used removed first.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::build::{self, BuildError, Recipes};
use super::{Commit, Repository, Source, cache_folder, digest, lock_file, quiet, toolchain};
use crate::machine::sha256_of_file;
use crate::terminal::note;
use crate::text::regex;

const DEFAULT_LIMIT_MB: u64 = 4096;

/// In each build's folder: its files, its [`Record`], and a file that those who use it hold a lock on.
const FILES: &str = "files";
const RECORD: &str = "build.json";
const IN_USE: &str = "in-use.lock";

#[derive(Debug, Serialize, Deserialize)]
struct Record {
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
    _in_use: File,
}

impl Built {
    fn open(folder: PathBuf) -> Option<Self> {
        let in_use = lock_file(&folder.join(IN_USE)).ok()?;
        in_use.lock_shared().ok()?;
        let record: Record = serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()?;
        let sha256 = sha256_of_file(&folder.join(FILES).join(&record.binary)).ok()?;
        let _ = File::options()
            .write(true)
            .open(folder.join(IN_USE))
            .and_then(|file| file.set_modified(SystemTime::now()));
        (sha256 == record.binary_sha256).then_some(Self { folder, record, _in_use: in_use })
    }

    pub fn root(&self) -> PathBuf {
        self.folder.join(FILES)
    }

    pub fn binary(&self) -> PathBuf {
        self.root().join(&self.record.binary)
    }

    pub fn commit(&self) -> &Commit {
        &self.record.commit
    }

    pub fn command(&self) -> &str {
        &self.record.command
    }

    pub fn has_same_code(&self, other: &Self) -> bool {
        self.record.code_digest == other.record.code_digest
    }
}

impl Source {
    /// From the cache, or else built now, once nothing is being timed.
    pub async fn built(&self, recipes: Recipes) -> Result<Built, BuildError> {
        let cache = cache_folder()?;
        let builds = cache.join("builds");
        let Self { commit, build, binary, .. } = self;
        let recipe = digest(&format!("{commit} {build:?} {binary:?}"));
        let tools = digest(&toolchain::describe(build.as_deref().unwrap_or_default()));
        let folder = builds.join(format!("{recipe}-{tools}"));

        let earlier = self.earlier_sha256.as_ref().and_then(|sha256| {
            let alike = folders_in(&builds).filter(|path| path.to_string_lossy().contains(&recipe));
            alike.filter_map(Built::open).find(|built| built.record.binary_sha256 == *sha256)
        });
        if let Some(built) = earlier.or_else(|| Built::open(folder.clone())) {
            return Ok(built);
        }
        let limit_bytes = limit_bytes()?;
        let _alone = quiet::for_building().await?;
        // Another process may have built it during the wait.
        if let Some(built) = Built::open(folder.clone()) {
            return Ok(built);
        }

        let repository = Repository::open(&self.git)?;
        let commit = repository.commit(&repository.resolve(commit)?)?;
        note(&format!("Building {commit}"));
        // Every commit is built at the same path, since compilers write that path into a binary.
        let work = cache.join("work");
        remove(&work)?;
        let (command, binary) =
            build::build(self, &repository, &commit, &work.join(FILES), recipes).await?;
        let built = keep(&work, folder, commit, command, binary)
            .context("cannot keep the build in the cache")?;
        evict(&builds, limit_bytes);
        Ok(built)
    }
}

fn limit_bytes() -> Result<u64> {
    let Ok(text) = std::env::var("FLAGFALL_CACHE_MB") else { return Ok(DEFAULT_LIMIT_MB << 20) };
    let megabytes: u32 =
        text.trim().parse().context("FLAGFALL_CACHE_MB must be a whole number of megabytes")?;
    Ok(u64::from(megabytes) << 20)
}

fn folders_in(builds: &Path) -> impl Iterator<Item = PathBuf> {
    builds.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)
            .with_context(|| format!("cannot remove {}", folder.display()))?;
    }
    Ok(())
}

/// Moves a finished build from `work` to `folder`, without what only the compiler needed.
fn keep(
    work: &Path,
    folder: PathBuf,
    commit: Commit,
    command: String,
    binary: PathBuf,
) -> Result<Built> {
    let binary_sha256 = sha256_of_file(&work.join(FILES).join(&binary))?;
    let (mut bytes, mut code) = (0, binary_sha256.clone());
    for entry in WalkDir::new(work).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        if regex!(r"\.(o|obj|a|rlib|rmeta|gch|pch)$").is_match(&entry.file_name().to_string_lossy())
        {
            fs::remove_file(entry.path())?;
            continue;
        }
        bytes += entry.metadata()?.len();
        if build::is_library(entry.path()) {
            code += &sha256_of_file(entry.path())?;
        }
    }
    let record =
        Record { commit, command, binary, binary_sha256, code_digest: digest(&code), bytes };
    fs::write(work.join(RECORD), serde_json::to_vec_pretty(&record)?)?;
    remove(&folder)?;
    fs::create_dir_all(folder.with_file_name(""))?;
    fs::rename(work, &folder)?;
    Built::open(folder).context("it cannot be read back")
}

/// Removes the builds that were used longest ago, but for those in use, until the rest fit the limit.
fn evict(builds: &Path, limit_bytes: u64) {
    let mut kept: Vec<_> = folders_in(builds)
        .map(|folder| {
            let used = folder.join(IN_USE).metadata().and_then(|facts| facts.modified()).ok();
            let record = fs::read(folder.join(RECORD))
                .ok()
                .and_then(|json| serde_json::from_slice::<Record>(&json).ok());
            (used, record.map_or(0, |record| record.bytes), folder)
        })
        .collect();
    kept.sort();
    let mut total: u64 = kept.iter().map(|(_, bytes, _)| bytes).sum();
    for (_, bytes, folder) in kept {
        if total > limit_bytes
            && let Ok(in_use) = lock_file(&folder.join(IN_USE))
            && in_use.try_lock().is_ok()
        {
            // Without its record, what is left of it counts as no build.
            let _ = fs::remove_file(folder.join(RECORD)).and_then(|()| fs::remove_dir_all(&folder));
            total -= bytes;
        }
    }
}
