//! The `[[file]]` tables of a run's experiment file, by which its files are found on another machine.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::{Path, PathBuf, absolute};
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Config, Experiment, program_folders};
use crate::machine::sha256_of_file;
use crate::terminal::warn;
use crate::text::{Scalar, counted, excerpt, joined, regex};

/// A folder is searched this many levels down, and through this many entries at most.
const SEARCH_DEPTH: usize = 4;
const SEARCHED_ENTRIES: usize = 200_000;
const LISTED_MISSING: usize = 12;

/// A file that the experiment names, as it was when the run began.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileHash {
    pub path: String,
    pub sha256: String,
    pub bytes: u64,
}

impl FileHash {
    /// The path may be another system's.
    fn name(&self) -> &str {
        self.path.rsplit(['/', '\\']).next().unwrap_or_default()
    }

    fn is_at(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|found| found.len() == self.bytes)
            && sha256_of_file(path).is_ok_and(|sum| sum.eq_ignore_ascii_case(&self.sha256))
    }
}

/// The value of `--with`: a folder to search, or a file to use for the one of its name or of `name`.
#[derive(Clone, Debug)]
pub struct Supplied {
    name: Option<String>,
    path: PathBuf,
}

impl FromStr for Supplied {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(match text.split_once('=') {
            Some((name, path)) if !Path::new(text).exists() => {
                Self { name: Some(name.into()), path: path.into() }
            }
            _ => Self { name: None, path: text.into() },
        })
    }
}

impl Supplied {
    fn is_meant_for(&self, file: &FileHash) -> bool {
        let own = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name = self.name.as_deref().unwrap_or(&own);
        let is_named = name.trim_end_matches(".exe") == file.name().trim_end_matches(".exe");
        self.path.is_file() && (is_named || name == file.path)
    }
}

impl Experiment {
    /// The `[[file]]` tables for the files that it names. `sha256_of` knows those that were read.
    pub fn file_tables(&self, sha256_of: impl Fn(&Path) -> Option<String>) -> Result<String> {
        let hashed = |path: String| {
            let (sha256, found) = (sha256_of(path.as_ref())?, Path::new(&path).metadata().ok()?);
            Some(FileHash { path, sha256, bytes: found.len() })
        };
        let file = Vec::from_iter(self.config.clone().paths().into_iter().filter_map(hashed));
        if file.is_empty() {
            return Ok(String::new());
        }
        let tables = toml::to_string(&HashMap::from([("file", file)]))?;
        Ok(format!(
            "\n# Where these paths do not hold, flagfall finds the files by their hashes.\n{tables}"
        ))
    }
}

impl Config {
    /// Lets each file that is still at its path be used as it is now, such as an engine that was rebuilt.
    pub fn accept_changed_files(&mut self) {
        let named = self.paths();
        for file in self.file.extract_if(.., |file| Path::new(&file.path).is_file()) {
            if named.contains(&file.path) && !file.is_at(file.path.as_ref()) {
                warn(format!(
                    "{} is not the file that the run had, and is used as it is now; to have that one, name its folder with --with",
                    excerpt(&file.path)
                ));
            }
        }
    }

    /// Makes each path that has a hash lead to a file with that hash, or to one that the user has
    /// `supplied` in its place. The experiment file is in `folder`.
    pub fn find_files(&mut self, supplied: &[Supplied], folder: &Path) -> Result<()> {
        let (named, mut wanted) = (self.paths(), std::mem::take(&mut self.file));
        ensure!(
            supplied.is_empty() || !wanted.is_empty(),
            "--with is for a run's experiment.toml, which has hashes; leave it out, and edit the paths"
        );
        if wanted.is_empty() {
            return Ok(());
        }
        wanted.retain(|file| named.contains(&file.path));
        let places = places_of(&wanted, supplied, folder)?;
        self.visit_paths(&mut |path| places.get(path).map(|found| found.display().to_string()));
        for engine in &mut self.engine {
            engine.dir.take_if(|dir| !folder.join(dir).is_dir());
        }
        Ok(())
    }

    /// Every value that could be a file's path.
    fn paths(&mut self) -> IndexSet<String> {
        let mut paths = IndexSet::new();
        self.visit_paths(&mut |path| {
            paths.insert(path.to_owned());
            None
        });
        paths
    }

    /// Shows `visit` each value that could be a file's path, in full. What it returns replaces the value.
    fn visit_paths(&mut self, visit: &mut dyn FnMut(&str) -> Option<String>) {
        let mut paths = Vec::new();
        for engine in &mut self.engine {
            let dir = engine.folder().display().to_string();
            let values = engine.options.values_mut().chain(engine.env.values_mut());
            for Scalar(text) in values.chain(engine.args.iter_mut().flatten()) {
                let start = regex!("^-[^=]*=").find(text).map_or(0, |flag| flag.end());
                let value = &text[start..];
                let is_absolute = regex!(r"^([/\\]|[A-Za-z]:)").is_match(value);
                let whole = if is_absolute { value.into() } else { format!("{dir}/{value}") };
                if let Some(found) = visit(&whole) {
                    text.replace_range(start.., &found);
                }
            }
            paths.extend([&mut engine.cmd, &mut engine.own_book, &mut engine.evalfile]);
        }
        if let Some(games) = &mut self.games {
            paths.extend(games.book.iter_mut().map(|book| &mut book.file).chain([&mut games.eco]));
        }
        paths.extend(self.bench.iter_mut().map(|bench| &mut bench.book));
        paths.extend(self.solve.iter_mut().map(|solve| &mut solve.suite));
        for path in paths.into_iter().flatten() {
            if let Some(found) = visit(&path.to_string_lossy()) {
                *path = found.into();
            }
        }
    }
}

/// The new place of each file that is not to be taken from its old one.
fn places_of(
    wanted: &[FileHash],
    supplied: &[Supplied],
    folder: &Path,
) -> Result<HashMap<String, PathBuf>> {
    for given in supplied {
        let shown = given.path.display();
        ensure!(given.path.exists(), "cannot open {shown}; check the path after --with");
        let is_used = |file| given.is_meant_for(file) || file.is_at(&given.path);
        ensure!(
            given.path.is_dir() || wanted.iter().any(is_used),
            "{shown} is none of the run's files; say which one it replaces, as in --with {}={shown}",
            wanted.first().map_or("NAME", FileHash::name)
        );
    }
    let (mut places, mut missing, mut candidates) = (HashMap::new(), Vec::new(), None);
    for file in wanted {
        if let Some(given) = supplied.iter().find(|given| given.is_meant_for(file)) {
            if !file.is_at(&given.path) {
                let (shown, name) = (given.path.display(), excerpt(file.name()));
                warn(format!(
                    "{shown} is not the {name} that the run had, and is used as you asked"
                ));
            }
            places.insert(file.path.clone(), absolute(&given.path)?);
        } else if !file.is_at(file.path.as_ref()) {
            let candidates = candidates.get_or_insert_with(|| files_around(supplied, folder));
            match candidates.iter().find(|path| file.is_at(path)) {
                Some(path) => drop(places.insert(file.path.clone(), absolute(path)?)),
                None => missing.push(file),
            }
        }
    }
    let Some(first) = missing.first() else { return Ok(places) };
    let line = |file: &&FileHash| {
        let changed = if Path::new(&file.path).is_file() { ", which has changed" } else { "" };
        excerpt(&format!("{} (SHA-256 {}), at {}{changed}", file.name(), file.sha256, file.path))
    };
    bail!(
        "cannot find {} that the run had:\n  {}\nName a folder that holds them with --with DIR, or use \
         another file for one with --with {}=FILE",
        counted(missing.len() as u64, "file"),
        joined(missing.iter().take(LISTED_MISSING).map(line), "\n  "),
        excerpt(first.name())
    )
}

/// The files in what was supplied, in `folder`, in the current folder, and among the programs.
fn files_around(supplied: &[Supplied], folder: &Path) -> Vec<PathBuf> {
    let near = supplied.iter().map(|given| given.path.clone()).chain([folder.into(), ".".into()]);
    let programs = program_folders().into_iter().map(|root| (root, 1));
    let walk = |(root, depth)| {
        WalkDir::new(root).max_depth(depth).follow_links(true).into_iter().take(SEARCHED_ENTRIES)
    };
    let entries = near.map(|root| (root, SEARCH_DEPTH)).chain(programs).flat_map(walk).flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}
