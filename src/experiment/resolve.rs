//! Filling in an experiment file from the machine: programs, paths, names and the seed.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::engine_config::BUILTIN;
use super::expansion::Expansion;
use super::names::give_names;
use super::{Config, EngineConfig, Tournament, patterns};
use crate::engine::is_network_option;
use crate::source::{Repository, is_url};
use crate::terminal::note;
use crate::text::Scalar;

/// Debian installs engines here, and leaves the folders off the `PATH` of root and of services.
const GAME_FOLDERS: [&str; 2] = ["/usr/local/games", "/usr/games"];

/// Where a bare name is sought, after the experiment's own folder.
pub fn program_folders() -> Vec<PathBuf> {
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&on_path).chain(GAME_FOLDERS.map(PathBuf::from)).collect()
}

/// A bare name is sought in `folder`, then on `PATH`; anything else is a path from `folder`.
pub fn find_program(cmd: &Path, folder: &Path) -> Option<PathBuf> {
    let folders = program_folders();
    let beside = which::which_in(folder.join(cmd), None::<&str>, folder);
    let found =
        beside.or_else(|_| which::which_in(cmd, std::env::join_paths(folders).ok(), folder));
    std::path::absolute(found.ok()?).ok()
}

/// The repository that an engine without `git` means: the one that its file is in, unless the
/// current folder is in one and the file lies above that, or in none.
fn repository_for(folder: &Path) -> String {
    let root = |path: &str| Repository::open(path).ok().map(|repository| repository.location);
    let written = folder.display().to_string();
    match (root(&written), root(".")) {
        (None, Some(current)) => current,
        (Some(outer), Some(current)) if Path::new(&current).starts_with(&outer) => current,
        _ => written,
    }
}

impl Config {
    /// Gives each engine the keys of `[each]`, and finds its program.
    pub(super) fn with_defaults(mut self, folder: &Path) -> Result<Self> {
        let each = self.each.take().unwrap_or_default();
        ensure!(
            each.name.is_none(),
            "`name` cannot stand in [each], since every engine needs its own"
        );
        for (engine, number) in self.engine.iter_mut().zip(1..) {
            let called = engine.called(number);
            let merged =
                std::mem::take(engine).over(&each).and_then(|merged| merged.anchored(folder));
            *engine = merged.with_context(|| format!("engine {called}"))?;
        }
        Ok(self)
    }

    /// Makes an engine for each file that a pattern matches, and for each value of a list. If that
    /// happens and there is a `baseline`, they play only that one, unless a tournament is named.
    pub fn expanded(self, folder: &Path) -> Result<Self> {
        let mut config = self.with_defaults(folder)?;
        let expansion = Expansion::of(std::mem::take(&mut config.engine))?;
        if let (Some(table), Some(_), None) = (&mut config.games, &config.baseline, &config.worth)
            && !expansion.varied.is_empty()
        {
            table.tournament.get_or_insert(Tournament::Baseline);
        }
        Ok(Self { engine: expansion.named(&[]), ..config })
    }

    /// Paths are taken from `folder`, which must be absolute.
    pub fn resolve(mut self, folder: &Path) -> Result<Self> {
        self = Self { cluster: None, file: Vec::new(), ..self }.with_defaults(folder)?;
        give_names(&mut self.engine);
        self.complete_baseline();
        for engine in &mut self.engine {
            engine.pin().with_context(|| format!("engine `{}`", engine.written_name()))?;
        }
        // Small enough to retype, and for any reader of JSON to keep exact.
        self.seed.get_or_insert_with(|| rand::random::<u32>().into());
        ensure!(self.seed <= Some(i64::MAX as u64), "`seed` may be at most {}", i64::MAX);

        let bench_book = self.bench.iter_mut().flat_map(|bench| &mut bench.book);
        let stages = self.test.iter_mut().flat_map(|test| &mut test.stages);
        let match_paths = self.games.iter_mut().chain(stages).flat_map(|games| {
            let tables = games.syzygy.iter_mut().flat_map(|syzygy| &mut syzygy.paths);
            let book = games.book.iter_mut().flat_map(|book| &mut book.file);
            book.chain(tables).chain(&mut games.eco)
        });
        let suite = self.solve.iter_mut().flat_map(|solve| &mut solve.suite);
        for path in bench_book.chain(suite).chain(match_paths).chain(&mut self.extends) {
            *path = folder.join(&path);
        }
        Ok(self)
    }
}

impl EngineConfig {
    /// Makes absolute whatever exists as seen from `folder`. An engine from the command line takes
    /// this step first, since its paths start at the current folder and not at the file's.
    pub fn localise(&mut self, folder: &Path) {
        for path in [&mut self.dir, &mut self.stderr, &mut self.own_book].into_iter().flatten() {
            *path = folder.join(&path);
        }
        if let Some(git) = self.git.as_mut().filter(|git| !is_url(git)) {
            *git = folder.join(&*git).display().to_string();
        }
        if let Some(cmd) = self.cmd.as_mut().filter(|cmd| cmd.as_os_str() != BUILTIN)
            && let Some(found) = find_program(cmd, folder)
        {
            *cmd = found;
        }
        if let Some(path) = self.evalfile.as_mut().filter(|path| folder.join(path).is_file()) {
            *path = folder.join(&path);
        }
        let weights = self.options.iter_mut().find(|(name, _)| is_network_option(name));
        if let Some((_, Scalar(value))) = weights
            && folder.join(&*value).is_file()
        {
            *value = folder.join(&*value).display().to_string();
        }
    }

    /// As [`Self::localise`], for an engine whose patterns are to be expanded.
    pub fn localise_with_patterns(&mut self, folder: &Path) {
        self.localise(folder);
        for (name, Scalar(value)) in &mut self.options {
            if let Some(pattern) = patterns::localised(folder, name, value) {
                *value = pattern;
            }
        }
    }

    /// Replaces its `ref` by the id of that commit, since a branch can move.
    fn pin(&mut self) -> Result<()> {
        let Some(git) = &self.git else { return Ok(()) };
        let repository = Repository::open(git)?;
        self.revision = Some(match &self.revision {
            Some(revision) => repository.resolve(revision)?,
            None => {
                let snapshot = repository.snapshot()?;
                if let Some(text) = snapshot.warning() {
                    note(&format!("warning: {text}"));
                }
                snapshot.id
            }
        });
        self.git = Some(repository.location);
        Ok(())
    }

    /// An engine runs in the file's folder, so that any path among its options starts there too.
    fn anchored(mut self, folder: &Path) -> Result<Self> {
        self.localise(folder);
        if let Some(dir) = &self.dir {
            ensure!(dir.is_dir(), "its `dir` {} is not a folder; check the path", dir.display());
        }
        if self.is_from_git() {
            ensure!(
                self.cmd.is_none(),
                "it has both a `cmd` and a `git` or `ref`; keep one, and name a built program as `binary`"
            );
            let mut parts = self.binary.iter().flat_map(|path| path.components());
            ensure!(
                parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir)),
                "its `binary` must be a path within the repository, such as src/engine"
            );
            self.git.get_or_insert_with(|| repository_for(folder));
            return Ok(self);
        }
        ensure!(
            self.build.is_none() && self.binary.is_none(),
            "`build` and `binary` are for an engine from git; set `git` in place of `cmd`"
        );
        ensure!(
            self.evalfile.is_none(),
            "`evalfile` is for building an engine from git; give a `cmd` its network by an option"
        );
        let dir = self.dir.get_or_insert_with(|| folder.to_owned());
        let cmd = self.cmd.as_mut().context("it has no `cmd`; name its program, or \"builtin\"")?;
        if cmd.as_os_str() == BUILTIN {
            return Ok(self);
        }
        let (shown, place) = (cmd.display().to_string(), folder.display());
        match find_program(cmd, dir) {
            Some(found) => *cmd = found,
            None if folder.join(&cmd).is_file() => {
                bail!(
                    "{shown} is not executable; run `chmod +x` on it, or name its interpreter as `cmd`"
                )
            }
            None if shown.starts_with('"') => bail!(
                "cannot find the program {shown}; remove the double quotes, which have become part of its name"
            ),
            None if shown.contains(" -") => {
                bail!("cannot find the program `{shown}`; its arguments belong in `args`")
            }
            None => bail!(
                "cannot find the program `{shown}` in {place} or on PATH; install it, or set `cmd` to its path"
            ),
        }
        Ok(self)
    }
}
