//! Building one commit in a folder of its own.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use walkdir::WalkDir;

use super::{Commit, Repository, Source, git};
use crate::os::{self, Pipes, Tree};
use crate::text::{excerpt, listed, regex};

/// This many of a failed build's last lines are shown.
const LAST_LINES: usize = 20;
const MAX_LINE_BYTES: u64 = 4096;

/// A shell command that builds an engine at the root of its files, and what it makes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recipe {
    pub command: String,
    /// `None` is the one program that the command adds.
    pub binary: Option<PathBuf>,
}

/// What a build needs to know of the families of engines, which `engine` supplies.
#[derive(Clone, Copy)]
pub struct Recipes {
    /// Finds the recipe for a source tree, given the user's name for the program.
    pub recognise: fn(tree: &Path, binary: Option<&Path>) -> Result<Recipe>,
    /// Copies the files that the build would otherwise download.
    pub lend_files: fn(checkout: &Path, tree: &Path),
}

/// Why there is no binary.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    /// The commit, or the command, is at fault.
    #[error("{commit} does not build: {why:#}")]
    Broken { commit: Commit, why: anyhow::Error },
    /// The repository, the cache or the machine is at fault.
    #[error("{0:#}")]
    Other(#[from] anyhow::Error),
}

/// Builds `source` in the empty `folder`. Returns the command, and the binary's path within that folder.
pub(super) async fn build(
    source: &Source,
    repository: &Repository,
    commit: &Commit,
    folder: &Path,
    recipes: Recipes,
) -> Result<(String, PathBuf), BuildError> {
    let broken = |why| BuildError::Broken { commit: commit.clone(), why };
    repository.export(&commit.id, folder, 0)?;
    let Recipe { command, binary } = match &source.build {
        Some(command) => Recipe { command: command.clone(), binary: source.binary.clone() },
        None => (recipes.recognise)(folder, source.binary.as_deref()).map_err(broken)?,
    };
    if let Some(checkout) = &repository.checkout {
        (recipes.lend_files)(checkout, folder);
    }
    // A binary that was left in the tree would look up to date to make. A script may be the engine itself.
    if let Some(old) = binary.as_ref().map(|path| folder.join(path))
        && fs::read(&old).is_ok_and(|bytes| bytes.contains(&0))
    {
        fs::remove_file(old).context("cannot remove an old binary")?;
    }
    let before = programs_in(folder);

    let stand_in = super::submodules::StandIn::create(folder)?;
    let (status, log) = run(&command, folder).await.context("cannot run the build's shell")?;
    drop(stand_in);
    if os::was_terminated(status) {
        return Err(anyhow!("the build of {commit} was ended from outside, with {status}").into());
    }
    if !status.success() {
        return Err(broken(anyhow!("`{command}` ended with {status}. The end of its log:{log}")));
    }
    let found = match binary {
        Some(path) => named_program(folder, &path),
        None => new_program(&before, programs_in(folder)),
    };
    let binary =
        found.map_err(|why| broken(anyhow!("`{command}` {why}. The end of its log:{log}")))?;
    Ok((command, binary))
}

/// The shell's exit status, and the last lines of both its streams.
async fn run(line: &str, folder: &Path) -> std::io::Result<(std::process::ExitStatus, String)> {
    let mut command = shell(line);
    // With no date and no repository around it, the same code builds into the same bytes.
    command
        .current_dir(folder)
        .env("SOURCE_DATE_EPOCH", "946684800")
        .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
    for name in git::INHERITED.into_iter().chain(["CARGO_TARGET_DIR"]) {
        command.env_remove(name);
    }
    let (mut tree, Pipes { stdin, stdout, stderr }) = Tree::spawn(command)?;
    drop(stdin);
    let log = std::sync::Mutex::new(VecDeque::new());
    let keep = async |pipe: &mut (dyn AsyncRead + Unpin + Send)| {
        let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
        while let Ok(1..) = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            let mut log = log.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            log.push_back(format!("\n  | {}", excerpt(&String::from_utf8_lossy(&line))));
            if log.len() > LAST_LINES {
                log.pop_front();
            }
            line.clear();
        }
    };
    let (mut stdout, mut stderr) = (stdout, stderr);
    let mut reading = Box::pin(async { tokio::join!(keep(&mut stdout), keep(&mut stderr)) });
    let status = tokio::select! {
        _ = &mut reading => tree.exited().await?,
        status = tree.exited() => {
            // A compiler's server may outlive the build, and hold its pipes open.
            let _ = tokio::time::timeout(std::time::Duration::from_secs(1), &mut reading).await;
            status?
        }
    };
    drop(reading);
    Ok((status, log.into_inner().unwrap_or_default().into_iter().collect()))
}

#[cfg(unix)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]);
    command
}

#[cfg(windows)]
fn shell(line: &str) -> Command {
    let mut command = Command::new("cmd");
    command.args(["/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

fn program_at(path: &Path) -> Option<PathBuf> {
    which::which_in(path, None::<&str>, ".").ok()
}

/// Every executable file but the shared libraries, as a path within `folder`.
fn programs_in(folder: &Path) -> BTreeSet<PathBuf> {
    let files =
        WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let programs =
        files.filter(|entry| !is_library(entry.path()) && program_at(entry.path()).is_some());
    programs.filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.to_owned())).collect()
}

pub(super) fn is_library(path: &Path) -> bool {
    regex!(r"(?i)\.(dll|dylib|so(\.\d+)*)$").is_match(&path.to_string_lossy())
}

fn named_program(folder: &Path, path: &Path) -> Result<PathBuf> {
    let found = program_at(&folder.join(path));
    let name = found.as_deref().and_then(Path::file_name);
    name.map(|name| path.with_file_name(name)).with_context(|| {
        format!("made no program {}; set `binary` to the one that it makes", path.display())
    })
}

/// Of the programs that the build added, the one nearest the root. Deeper ones are a build system's own.
fn new_program(before: &BTreeSet<PathBuf>, after: BTreeSet<PathBuf>) -> Result<PathBuf> {
    let depth = |path: &&PathBuf| path.components().count();
    let least = after
        .difference(before)
        .map(|path| depth(&path))
        .min()
        .context("made no new program; set `binary`")?;
    let nearest: Vec<&PathBuf> =
        after.difference(before).filter(|path| depth(path) == least).collect();
    let names: Vec<String> =
        nearest.iter().take(5).map(|path| path.display().to_string()).collect();
    ensure!(nearest.len() == 1, "made {}; set `binary` to the engine", listed(&names));
    Ok(nearest[0].clone())
}
