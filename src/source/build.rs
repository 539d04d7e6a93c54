//! Building one commit in a folder of its own.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use anyhow::{Context, Result, anyhow, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;
use walkdir::WalkDir;

use super::file_kinds::{is_intermediate, is_library};
use super::{Commit, Mishap, OwnCopy, Repository, Source, git, toolchain};
use crate::os::{self, Pipes, Tree};
use crate::text::{excerpt, listed, regex};

/// This many of a failed build's last lines are shown.
const LAST_LINES: usize = 20;
const MAX_LINE_BYTES: u64 = 4096;

/// The variable by which OpenBench gives a build its network.
pub const EVALFILE: &str = "EVALFILE";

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
    /// The build's log shows that the machine is at fault.
    #[error("the build of {commit} broke off, since {mishap}. The end of its log:{log}")]
    Mishap { commit: Commit, mishap: Mishap, log: String },
    /// The repository, the cache or the machine is at fault.
    #[error("{0:#}")]
    Other(#[from] anyhow::Error),
}

/// The command that ran, and the binary's path from the root of the files.
pub(super) struct Made {
    pub command: String,
    pub binary: PathBuf,
}

/// The last lines of both a build's streams, and the likeliest mishap in any of its lines.
#[derive(Default)]
struct Log {
    lines: VecDeque<String>,
    mishap: Option<Mishap>,
}

impl Log {
    fn add(&mut self, line: &str) {
        self.mishap = self.mishap.into_iter().chain(Mishap::in_line(line.trim_end())).min();
        self.lines.push_back(format!("\n  | {}", excerpt(line)));
        if self.lines.len() > LAST_LINES {
            self.lines.pop_front();
        }
    }
}

/// Puts all the files that a build starts from into the empty `folder`, and says how to build them.
pub(super) fn lay_out(
    source: &Source,
    repository: &Repository,
    commit: &Commit,
    folder: &Path,
    recipes: Recipes,
) -> Result<Recipe, BuildError> {
    repository.export(&commit.id, folder, 0)?;
    if let Some(checkout) = &repository.checkout {
        (recipes.lend_files)(checkout, folder);
    }
    if let Some(command) = &source.build {
        return Ok(Recipe { command: command.clone(), binary: source.binary.clone() });
    }
    let mut recipe = (recipes.recognise)(folder, source.binary.as_deref())
        .map_err(|why| BuildError::Broken { commit: commit.clone(), why })?;
    if source.evalfile.is_some() {
        // Only an argument overrides a Makefile's own `EVALFILE = ...`.
        let value = if cfg!(windows) { "%EVALFILE%" } else { "$$EVALFILE" };
        let calls = regex!(r"(^|[;&|(]\s*)(\S*make) ");
        recipe.command = calls
            .replace_all(&recipe.command, format!("${{1}}${{2}} {EVALFILE}=\"{value}\" "))
            .into();
    }
    Ok(recipe)
}

/// The network for the build of `source` at `root`.
pub(super) fn evalfile(source: &Source, root: &Path) -> Result<Option<PathBuf>> {
    let Some(path) = &source.evalfile else { return Ok(None) };
    let file = if path.is_relative() {
        root.join(path)
    } else {
        OwnCopy::new(source, root).of(path)?.unwrap_or(path.clone())
    };
    ensure!(file.is_file(), "its `evalfile` {} is not a file; check the path", path.display());
    Ok(Some(file))
}

/// `command`, with the commit's own copy in place of each tracked file that it names in the checkout.
fn with_own_files(command: &str, source: &Source, root: &Path) -> Result<String> {
    let (own, mut line) = (OwnCopy::new(source, root), command.to_owned());
    for path in toolchain::paths_in(command).iter().filter(|it| OwnCopy::is_tracked(source, it)) {
        if let Some(copy) = own.of(path)? {
            line = line.replace(&*path.to_string_lossy(), &copy.to_string_lossy());
        }
    }
    Ok(line)
}

/// Builds `source` in the empty `folder`, where it must then stay: its paths may be compiled in.
pub(super) async fn build(
    source: &Source,
    repository: &Repository,
    commit: &Commit,
    folder: &Path,
    recipes: Recipes,
) -> Result<Made, BuildError> {
    let broken = |why| BuildError::Broken { commit: commit.clone(), why };
    let Recipe { command, binary } = lay_out(source, repository, commit, folder, recipes)?;
    // A binary that was left in the tree would look up to date to make. A script may be the engine itself.
    if let Some(old) = binary.as_ref().map(|path| folder.join(path))
        && fs::read(&old).is_ok_and(|bytes| bytes.contains(&0))
    {
        fs::remove_file(old).context("cannot remove an old binary")?;
    }
    let (programs, intermediates) = (programs_in(folder), intermediates_in(folder));

    let mut shell = shell(&with_own_files(&command, source, folder).map_err(broken)?);
    shell.envs(evalfile(source, folder).map_err(broken)?.map(|file| (EVALFILE, file)));
    let stand_in = super::submodules::StandIn::create(folder)?;
    let (status, Log { lines, mishap }) =
        run(shell, folder).await.context("cannot run the build's shell")?;
    drop(stand_in);
    let log: String = lines.into_iter().collect();
    let found = match binary {
        _ if !status.success() => Err(anyhow!("ended with {status}")),
        Some(path) => named_program(folder, &path),
        None => new_program(&programs, programs_in(folder)),
    };
    match if os::was_terminated(status) { Some(Mishap::Killed) } else { mishap } {
        // A script may go on after a write has failed, and leave a file cut short.
        Some(mishap) if found.is_err() || mishap == Mishap::FullDisk => {
            return Err(BuildError::Mishap { commit: commit.clone(), mishap, log });
        }
        _ => {}
    }
    let binary =
        found.map_err(|why| broken(anyhow!("`{command}` {why}. The end of its log:{log}")))?;
    for made in intermediates_in(folder).difference(&intermediates) {
        fs::remove_file(made).context("cannot remove an object file")?;
    }
    Ok(Made { command, binary })
}

async fn run(mut command: Command, folder: &Path) -> std::io::Result<(ExitStatus, Log)> {
    // With no date and no repository around it, the same code builds into the same bytes.
    command
        .current_dir(folder)
        .env("LC_MESSAGES", "C")
        .env("SOURCE_DATE_EPOCH", "946684800")
        .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder));
    for name in git::INHERITED.into_iter().chain(["CARGO_TARGET_DIR"]) {
        command.env_remove(name);
    }
    let (mut tree, Pipes { stdin, stdout, stderr }) = Tree::spawn(command)?;
    drop(stdin);
    let log = std::sync::Mutex::new(Log::default());
    let keep = async |pipe: &mut (dyn AsyncRead + Unpin + Send)| {
        let (mut reader, mut line) = (BufReader::new(pipe), Vec::new());
        while let Ok(1..) = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await {
            let mut log = log.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            log.add(&String::from_utf8_lossy(&line));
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
    Ok((status, log.into_inner().unwrap_or_default()))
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

fn intermediates_in(folder: &Path) -> BTreeSet<PathBuf> {
    let files = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(|file| file.into_path()).filter(|path| is_intermediate(path)).collect()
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
