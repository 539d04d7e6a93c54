//! An engine as the user describes it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::source::Source;
use crate::uci::Settings;

/// The family of an engine, which decides how it is benchmarked and what is checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Lc0,
    Stockfish,
    Builtin,
    /// Any other UCI engine.
    #[default]
    Uci,
}

impl Kind {
    pub fn of(id_name: &str) -> Self {
        let name = id_name.to_lowercase();
        if name.starts_with("lc0") {
            Kind::Lc0
        } else if name.contains("stockfish") {
            Kind::Stockfish
        } else if name.starts_with("flagfall sparring") {
            Kind::Builtin
        } else {
            Kind::Uci
        }
    }
}

/// The executable of an engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// This very program, as `flagfall engine`.
    Builtin,
    File(PathBuf),
    /// Yet to be built. It then runs at the root of its own files, unless it `has_own_dir`.
    Commit {
        source: Source,
        has_own_dir: bool,
    },
}

impl Program {
    pub fn path(&self) -> io::Result<PathBuf> {
        match self {
            // This name still leads to the running code when a build has replaced its file.
            Program::Builtin if cfg!(target_os = "linux") => Ok("/proc/self/exe".into()),
            Program::Builtin => std::env::current_exe(),
            Program::File(path) => Ok(path.clone()),
            Program::Commit { .. } => Err(io::Error::other("it has not been built")),
        }
    }

    pub fn is_script(&self) -> bool {
        let Program::File(path) = self else { return false };
        let mut start = [0; 2];
        let read = File::open(path).and_then(|mut file| file.read_exact(&mut start));
        let is_batch =
            |extension: &OsStr| ["bat", "cmd"].iter().any(|e| extension.eq_ignore_ascii_case(e));
        read.is_ok() && start == *b"#!" || path.extension().is_some_and(is_batch)
    }
}

/// How to start an engine and what to set in it, before the engine has been asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EngineSpec {
    pub name: String,
    pub program: Program,
    pub args: Vec<String>,
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
    /// `None` leaves it to the engine's `id name`.
    pub kind: Option<Kind>,
    /// `Backend` and `BackendOptions` among them.
    pub options: Settings,
    /// An option that the engine would not take is left out, instead of being an error.
    pub lenient: bool,
    /// The first lines that it is sent. `uci` follows, unless it is among them.
    pub init: Vec<String>,
    /// A file to which its standard error is appended.
    pub stderr: Option<PathBuf>,
    /// Files among those that its settings name which it writes, and which may therefore change.
    pub outputs: Vec<PathBuf>,
    pub gpus: Vec<u32>,
    /// For `uciok`, and for `readyok` between games.
    pub start_timeout: Duration,
    /// From the options to the end of the warm-up search.
    pub load_timeout: Duration,
}

impl EngineSpec {
    /// The program with the user's arguments, then ours. Lc0 wants its `mode` before any flag.
    pub fn command(&self, mode: Option<&str>, after: &[String]) -> io::Result<Command> {
        let mut command = Command::new(self.program.path()?);
        if self.program == Program::Builtin {
            #[cfg(unix)]
            command.arg0("flagfall");
            command.arg("engine");
        }
        let words = self.args.iter().take_while(|arg| !arg.starts_with('-')).count();
        // A mode takes the place of the word that picks Lc0's search.
        let leading = self.args[..words].iter().filter(|&word| mode.is_none() || word != "classic");
        command.args(leading).args(mode).args(&self.args[words..]).args(after);
        command.current_dir(&self.dir).envs(self.env.iter().cloned());
        Ok(command)
    }
}
