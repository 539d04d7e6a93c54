//! An engine as the user describes it.

use std::ffi::OsStr;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::{Kind, is_network_option};
use crate::source::Source;
use crate::uci::Settings;

/// The executable of an engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    /// This very program, as `flagfall engine`.
    Builtin,
    File(PathBuf),
    /// Yet to be built. It will run at the root of its source tree, unless the user set `dir`.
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

    /// A text that differs between any two programs.
    pub fn label(&self) -> String {
        match self {
            Program::Builtin => "builtin".into(),
            Program::File(path) => path.display().to_string(),
            Program::Commit { source, .. } => source.commit.clone(),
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

/// The output of a network by which an engine chooses its moves, when it is not to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Head {
    /// The move with the highest prior.
    Policy,
    /// The move after which the position has the best value.
    Value,
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Policy => "policy",
            Self::Value => "value",
        })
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
    /// These include `Backend` and `BackendOptions`.
    pub options: Settings,
    pub head: Option<Head>,
    /// An option that the engine would not take is left out, instead of being an error.
    pub lenient: bool,
    /// The run that is being resumed has loaded it before. Its settings can no longer be changed,
    /// so one that is only unsafe on some machines is not refused.
    pub has_run: bool,
    /// The first lines that it is sent. `uci` follows, unless it is among them.
    pub init: Vec<String>,
    /// A file to which its standard error is appended.
    pub stderr: Option<PathBuf>,
    /// Files that its settings name and that it writes to, which may therefore change during a run.
    pub outputs: Vec<PathBuf>,
    pub gpus: Vec<u32>,
    /// The time limit for `uciok`, and for `readyok` between games.
    pub start_timeout: Duration,
    /// The time limit from sending the options to the end of the warm-up search.
    pub load_timeout: Duration,
}

impl EngineSpec {
    /// Judged without starting it. If its family is not known yet, any family's GPU backend counts.
    pub fn may_name_a_gpu_backend(&self) -> bool {
        let known = if self.program == Program::Builtin { Some(Kind::Builtin) } else { self.kind };
        let mut kinds = Kind::all().filter(|&kind| known.is_none_or(|known| kind == known));
        let Some(backend) = self.options.get("Backend") else { return false };
        kinds.any(|kind| (kind.facts().is_gpu_backend)(backend))
    }

    /// On Windows, Lc0 cannot open a path with accents, though it can run in such a folder. So a
    /// network within that folder is named relative to it.
    pub fn shorten_network_path(&mut self) {
        for (name, path) in self.options.clone().iter() {
            if cfg!(windows)
                && is_network_option(name)
                && !path.is_ascii()
                && let Ok(inner) = Path::new(path).strip_prefix(&self.dir)
            {
                self.options.set(name, inner.display().to_string());
            }
        }
    }

    /// The program in its folder and environment, with `args` in place of the user's arguments.
    pub fn command(&self, args: &[String]) -> io::Result<Command> {
        let mut command = Command::new(self.program.path()?);
        if self.program == Program::Builtin {
            #[cfg(unix)]
            command.arg0("flagfall");
            command.arg("engine");
        }
        command.args(args).current_dir(&self.dir).envs(self.env.iter().cloned());
        Ok(command)
    }
}
