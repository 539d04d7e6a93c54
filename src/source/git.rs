//! Running the `git` program.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow, ensure};

use crate::privacy;
use crate::text::excerpt;

/// A hook sets these, and they would point every command at the hook's own repository.
pub(super) const INHERITED: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// The user's settings that would write to the repository, or change what a command prints.
const OVERRIDES: [&str; 7] = [
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "gc.auto=0",
];

/// One call of git.
pub(super) struct Git(Command);

impl Git {
    pub fn new(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.arg("-C").arg(folder).stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0");
        for name in INHERITED {
            command.env_remove(name);
        }
        for setting in OVERRIDES {
            command.args(["-c", setting]);
        }
        Self(command)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.env(name, value);
        self
    }

    /// What it printed, without the last line end.
    pub fn run(mut self, args: &[&str]) -> Result<String> {
        let output = self.0.args(args).output().map_err(|why| {
            anyhow!("cannot run git: {why}; install it, or give the engine a `cmd`")
        })?;
        let complaint = excerpt(&String::from_utf8_lossy(&output.stderr));
        ensure!(
            output.status.success(),
            "`git {}` said: {}",
            args[0],
            privacy::scrub_credentials(&complaint)
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\n', '\0']).to_owned())
    }
}
