//! Child processes on Windows, where a job object ends them however this program ends.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tokio::process::Command;

use super::Pipes;

/// A process and all that it starts. Dropping this kills them.
pub struct Tree {
    child: Box<dyn ChildWrapper>,
    id: u32,
}

impl Tree {
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        /// Keeps the console's Ctrl+C from reaching the engine and looking like a crash.
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

        Pipes::request(&mut command);
        let mut flags = CreationFlags(Default::default());
        flags.0.0 = CREATE_NEW_PROCESS_GROUP;
        let mut child =
            CommandWrap::from(command).wrap(flags).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let (stdin, stdout) = (child.stdin().take(), child.stdout().take());
        let pipes = Pipes::from_parts(stdin, stdout, child.stderr().take())?;
        let id = child.id().unwrap_or_default();
        super::affinity::pin_child(id)?;
        Ok((Self { id, child }, pipes))
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Waits for the first process alone. Safe to cancel.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Windows has no documented way to pause a process, so this leaves it running.
    pub fn pause(&mut self) {}

    pub fn resume(&mut self) {}

    pub fn kill(&mut self) {
        // This fails only when there is nothing left to kill.
        let _ = self.child.start_kill();
    }
}

/// Job objects leave nothing for a reaper to do.
pub struct Reaper(());

impl Reaper {
    pub fn start() -> io::Result<Self> {
        Ok(Self(()))
    }
}

pub fn serve_if_reaper(_arguments: &[OsString]) -> bool {
    false
}

/// Windows has no limit on handles that a match could reach.
pub fn reserve_descriptors(_needed: u64) -> Result<(), u64> {
    Ok(())
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    const OWNER_MAY_DO_ALL: &str = "*S-1-3-4:F";
    let file = File::create_new(path)?;
    let mut icacls = std::process::Command::new("icacls");
    let set = icacls.arg(path).args(["/inheritance:r", "/grant:r", OWNER_MAY_DO_ALL]).output()?;
    set.status
        .success()
        .then_some(file)
        .ok_or_else(|| io::Error::other("its permissions cannot be set"))
}
