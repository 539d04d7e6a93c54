//! The files that make an engine what it is, and the check that they stay as they were.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use super::spec::{EngineSpec, Program};
use crate::machine::sha256_of_file;
use crate::text::regex;
use crate::uci::Declared;

/// The end of every message about a file that has changed, which says what to do.
pub const NEVER_MIXED: &str = "since the run began, and results from before and after must not be mixed; \
    put the old one back, or start a new run";
/// Of a script, only this much is searched for the programs that it starts.
const SCRIPT_BYTES: u64 = 64 << 10;

/// One file, and what it held when the run began.
#[derive(Debug)]
pub struct Input {
    pub path: PathBuf,
    pub sha256: String,
    /// While this stays the same, the file need not be read again.
    stamp: Mutex<Stamp>,
}

/// A file's size, its times, and on Unix its inode.
#[derive(Debug, PartialEq)]
struct Stamp(u64, Option<SystemTime>, [i128; 3]);

impl From<Metadata> for Stamp {
    fn from(file: Metadata) -> Self {
        // `cp -p` keeps the modification time, but not these.
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            [file.ino().into(), file.ctime().into(), file.ctime_nsec().into()]
        };
        #[cfg(not(unix))]
        let inode = [0; 3];
        Self(file.len(), file.modified().ok(), inode)
    }
}

impl Input {
    pub fn read(path: &Path) -> io::Result<Arc<Self>> {
        let stamp = Mutex::new(path.metadata()?.into());
        Ok(Arc::new(Self { path: path.to_owned(), sha256: sha256_of_file(path)?, stamp }))
    }

    /// The file's name, without its folder.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }

    /// A file that was written again with the same content has not changed.
    pub fn has_changed(&self) -> bool {
        let Ok(now) = self.path.metadata().map(Stamp::from) else { return true };
        let mut stamp = self.stamp.lock().unwrap_or_else(PoisonError::into_inner);
        if now != *stamp {
            if !sha256_of_file(&self.path).is_ok_and(|sum| sum == self.sha256) {
                return true;
            }
            *stamp = now;
        }
        false
    }
}

/// All the files of one engine. It is empty until the engine has been inspected.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub binary: Option<Arc<Input>>,
    pub network: Option<Arc<Input>>,
    /// Any others that its settings name, or a tune's candidates.
    pub files: Vec<Arc<Input>>,
}

/// An engine is no longer the one that the run began with.
#[derive(Debug, thiserror::Error)]
#[error("the {part} of engine `{engine}` has changed {NEVER_MIXED}{}", if part.starts_with("file") { ". If the engine itself writes that file, list it under `outputs`" } else { "" })]
pub struct Changed {
    pub engine: String,
    /// `binary`, `network`, `backend`, or `file` and its name.
    pub part: String,
}

impl Inputs {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Input>> {
        self.binary.iter().chain(&self.network).chain(&self.files)
    }

    /// Which of the files that a new process would read has changed, if any.
    pub fn change(&self) -> Option<String> {
        if self.binary.as_ref().is_some_and(|binary| binary.has_changed()) {
            Some("binary".into())
        } else if self.network.as_ref().is_some_and(|network| network.has_changed()) {
            Some("network".into())
        } else {
            self.change_of_files()
        }
    }

    /// A running engine keeps its code and its network, but it may read other files at any time.
    pub fn change_of_files(&self) -> Option<String> {
        let changed = self.files.iter().find(|file| file.has_changed())?;
        Some(format!("file {}", changed.name()))
    }
}

/// Whether an option or a flag of this name is for a file that engines write.
pub fn names_an_output(name: &str) -> bool {
    regex!(r"(?i:(^|[^a-z])log|logfile|debug|output|(^|[^a-z])out([^a-z]|$)|learn|experience|hash.?file|tuner_file)|[a-z]Log").is_match(name)
}

/// The files that a value names: the whole of it, or any item of a list or of `key=value` pairs.
pub fn files_in(spec: &EngineSpec, value: &str) -> Vec<PathBuf> {
    let items = value.split([',', ';', '(', ')']).filter_map(|item| match item.split_once('=') {
        Some((key, _)) if names_an_output(key) => None,
        Some((_, value)) => Some(value),
        None => Some(item),
    });
    let words = std::iter::once(value).chain(items).chain(value.split(':'));
    let words = words.map(|word| word.trim().trim_matches(['"', '\'']));
    let is_output =
        |path: &PathBuf| spec.outputs.iter().any(|output| spec.dir.join(output) == *path);
    let paths = words.filter(|word| word.parse::<f64>().is_err()).map(|word| spec.dir.join(word));
    paths.filter(|path| path.is_file() && File::open(path).is_ok() && !is_output(path)).collect()
}

/// Every readable file that a configuration names, or that the engine `declares` as a default.
pub fn named_files(spec: &EngineSpec, declares: &[Declared]) -> Vec<PathBuf> {
    let defaults = declares.iter().filter(|option| spec.options.get(&option.name).is_none());
    let mut settings: Vec<(&str, &str)> =
        defaults.map(|option| (&*option.name, &*option.default)).collect();
    settings.extend(spec.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    settings.extend(
        spec.init.iter().filter_map(|line| line.split_once(" value ").or(line.split_once(' '))),
    );
    settings.extend(spec.options.iter());
    let mut flag = "";
    for arg in &spec.args {
        settings.push((flag, arg));
        flag = if arg.starts_with('-') && !arg.contains('=') { arg } else { "" };
    }
    let mut paths = match &spec.program {
        Program::File(script) if spec.program.is_script() => programs_in(script, spec),
        _ => Vec::new(),
    };
    let values = settings.into_iter().filter(|(name, _)| !names_an_output(name));
    paths.extend(values.flat_map(|(_, value)| files_in(spec, value)));
    paths
}

/// The programs that a wrapper script names by their paths.
fn programs_in(script: &Path, spec: &EngineSpec) -> Vec<PathBuf> {
    let mut bytes = Vec::new();
    let _ = File::open(script).and_then(|file| file.take(SCRIPT_BYTES).read_to_end(&mut bytes));
    let text = String::from_utf8_lossy(&bytes);
    let commands = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let words = commands.flat_map(|line| regex!(r#""[^"]*"|'[^']*'|[^\s"']+"#).find_iter(line));
    let paths = words
        .map(|word| word.as_str().trim_matches(['"', '\'']))
        .filter(|word| word.contains(['/', '\\']));
    paths
        .filter_map(|path| which::which_in(spec.dir.join(path), None::<&str>, &spec.dir).ok())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::experiment_of;

    #[test]
    fn any_value_that_names_a_file_counts_unless_the_engine_writes_there() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("w.txt"), "").unwrap();
        for (keys, is_input) in [
            ("args = ['--weights', 'w.txt']", true),
            ("args = ['-x', '--weights=w.txt']", true),
            ("options.ParamFile = 'w.txt'", true),
            ("options.Catalog = 'none;w.txt'", true),
            ("backend_opts = { table = 'w.txt' }", true),
            ("env.WEIGHTS = 'w.txt'", true),
            ("init = ['setoption name P value w.txt']", true),
            ("args = ['--log', 'w.txt']", false),
            ("args = ['--logfile=w.txt']", false),
            ("options.'Debug Log File' = 'w.txt'", false),
            ("options.Notes = 'w.txt'\noutputs = ['w.txt']", false),
        ] {
            let each = format!("[each]\ndir = '{}'\n{keys}", folder.path().display());
            let spec = experiment_of(1, &each).engines.remove(0).spec;
            assert_eq!(!named_files(&spec, &[]).is_empty(), is_input, "{keys}");
        }
    }
}
