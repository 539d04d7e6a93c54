//! Running the `git` program.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, anyhow, bail, ensure};

use crate::text::excerpt;
use crate::{os, privacy};

/// A hook sets these, and they would point every command at the hook's own repository.
pub(super) const INHERITED: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"];

/// The user's settings that would write to the repository, or change what a command prints.
const OVERRIDES: [&str; 8] = [
    "core.ignoreStat=false",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.hooksPath=/dev/null",
    "log.showSignature=false",
    "i18n.logOutputEncoding=UTF-8",
    "gc.auto=0",
];

/// Git's status for a wrong flag, which is also a shell's for a program that was hung up on.
const WRONG_USAGE: i32 = 129;

/// One call of git.
pub(super) struct Git {
    command: Command,
    was_killed: Arc<AtomicBool>,
}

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
        Self { command, was_killed: Arc::default() }
    }

    /// Once one of the calls that share `was_killed` has been killed, the later ones fail too. A
    /// failure that was taken to mean "no" then cannot become part of an answer.
    pub fn sharing(self, was_killed: &Arc<AtomicBool>) -> Self {
        Self { was_killed: Arc::clone(was_killed), ..self }
    }

    /// Gives it `text` to read, through a nameless file in `scratch`.
    pub fn input(mut self, text: &str, scratch: &Path) -> Result<Self> {
        let mut file = tempfile::tempfile_in(scratch)?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        self.command.stdin(file);
        Ok(self)
    }

    /// The entries that a command with `-z` printed.
    pub fn paths(self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split('\0').filter(|it| !it.is_empty()).map(str::to_owned).collect())
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// What it printed, without the last line end.
    pub fn run(mut self, args: &[&str]) -> Result<String> {
        ensure!(!self.was_killed.load(Relaxed), "git was ended from outside");
        let output = self.command.args(args).output().map_err(|why| {
            anyhow!("cannot run git: {why}; install it, or give the engine a `cmd`")
        })?;
        if os::was_terminated(output.status) && output.status.code() != Some(WRONG_USAGE) {
            self.was_killed.store(true, Relaxed);
            bail!("`git {}` was ended from outside, with {}", args[0], output.status);
        }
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
