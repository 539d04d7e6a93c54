//! Filling in an experiment file from the machine: programs, paths, names and the seed.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::engine_config::BUILTIN;
use super::{Config, EngineConfig};
use crate::privacy;
use crate::text::Scalar;

/// Debian installs engines here, and leaves the folders off the `PATH` of root and of services.
const GAME_FOLDERS: [&str; 2] = ["/usr/local/games", "/usr/games"];

/// A bare name is sought in `folder`, then on `PATH`; anything else is a path from `folder`.
pub fn find_program(cmd: &Path, folder: &Path) -> Option<PathBuf> {
    let on_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&on_path).chain(GAME_FOLDERS.map(PathBuf::from));
    let beside = which::which_in(folder.join(cmd), None::<&str>, folder);
    let found =
        beside.or_else(|_| which::which_in(cmd, std::env::join_paths(folders).ok(), folder));
    std::path::absolute(found.ok()?).ok()
}

impl Config {
    /// Paths are taken from `folder`, which must be absolute.
    pub fn resolve(mut self, folder: &Path) -> Result<Self> {
        let each = self.each.take().unwrap_or_default();
        ensure!(
            each.name.is_none(),
            "`name` cannot stand in [each], since every engine needs its own"
        );
        for (engine, number) in self.engine.iter_mut().zip(1..) {
            let called = engine
                .name
                .as_ref()
                .map_or_else(|| number.to_string(), |name| format!("`{}`", name.0));
            let merged =
                std::mem::take(engine).over(&each).and_then(|merged| merged.anchored(folder));
            *engine = merged.with_context(|| format!("engine {called}"))?;
        }
        give_names(&mut self.engine);
        // Small enough to retype, and for any reader of JSON to keep exact.
        self.seed.get_or_insert_with(|| rand::random::<u32>().into());
        ensure!(self.seed <= Some(i64::MAX as u64), "`seed` may be at most {}", i64::MAX);

        let bench_book = self.bench.iter_mut().flat_map(|bench| &mut bench.book);
        let match_paths = self.games.iter_mut().flat_map(|games| {
            let tables = games.syzygy.iter_mut().flat_map(|syzygy| &mut syzygy.paths);
            games.book.iter_mut().flat_map(|book| &mut book.file).chain(tables)
        });
        for path in bench_book.chain(match_paths) {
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
        if let Some(cmd) = self.cmd.as_mut().filter(|cmd| cmd.as_os_str() != BUILTIN)
            && let Some(found) = find_program(cmd, folder)
        {
            *cmd = found;
        }
        let weights =
            self.options.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case("WeightsFile"));
        if let Some((_, Scalar(value))) = weights
            && folder.join(&*value).is_file()
        {
            *value = folder.join(&*value).display().to_string();
        }
    }

    /// An engine runs in the file's folder, so that any path among its options starts there too.
    fn anchored(mut self, folder: &Path) -> Result<Self> {
        self.localise(folder);
        let dir = self.dir.get_or_insert_with(|| folder.to_owned());
        ensure!(dir.is_dir(), "its `dir` {} is not a folder; check the path", dir.display());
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

/// An unnamed engine is called by its program, and by what sets it apart from its namesakes.
fn give_names(engines: &mut [EngineConfig]) {
    let stem = |engine: &EngineConfig| {
        let file = engine.cmd.as_deref().and_then(Path::file_name).unwrap_or_default();
        file.to_string_lossy().trim_end_matches(".exe").to_owned()
    };
    let described: Vec<_> =
        engines.iter().map(|engine| (stem(engine), engine.settings())).collect();
    let mut taken: HashSet<String> =
        engines.iter().filter_map(|e| Some(e.name.clone()?.0)).collect();
    for (engine, (stem, settings)) in
        engines.iter_mut().zip(&described).filter(|(e, _)| e.name.is_none())
    {
        let mut words = vec![stem.clone()];
        for (name, value) in settings.iter() {
            if described
                .iter()
                .any(|(other, theirs)| other == stem && theirs.get(name) != Some(value))
            {
                words.push(match name {
                    "Backend" | "BackendOptions" => privacy::option_value(name, value),
                    _ => format!("{name}={}", privacy::option_value(name, value)),
                });
            }
        }
        let plain: String = words.join(" ").chars().take(48).collect();
        let numbered = (2..).map(|n| format!("{plain} #{n}"));
        engine.name = std::iter::once(plain.clone())
            .chain(numbered)
            .find(|name| taken.insert(name.clone()))
            .map(Scalar);
    }
}
