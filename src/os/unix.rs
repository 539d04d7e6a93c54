//! Child processes and descriptors on Unix.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitStatus;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use tokio::process::{Child, Command};

use super::pausing::Pausable;
use super::{Pipes, reaper};

/// A process and all that it starts. Dropping this kills them.
pub struct Tree {
    child: Child,
    group: Pid,
    pausable: Option<Pausable>,
}

impl Tree {
    /// On Linux the child dies with the calling *thread*, so call this from the one that uses it.
    pub fn spawn(mut command: Command) -> io::Result<(Self, Pipes)> {
        Pipes::request(&mut command);
        // A group of its own also keeps the terminal's Ctrl+C from looking like a crash.
        command.process_group(0);
        reaper::mark(&mut command);
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        // SAFETY: the closure makes one system call and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
            });
        }
        let mut child = command.spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let group = group.ok_or_else(|| io::Error::other("a new child has no process id"))?;
        reaper::tell('+', group);
        let pipes = Pipes::from_parts(child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok((Self { child, group, pausable: None }, pipes?))
    }

    pub fn id(&self) -> u32 {
        self.group.as_raw_pid().cast_unsigned()
    }

    /// Waits for the first process alone. Safe to cancel.
    pub async fn exited(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    /// Stops it until [`Self::resume`]. From now on Ctrl+Z kills it, so that it never waits for a
    /// program that is itself stopped.
    pub fn pause(&mut self) {
        self.pausable.get_or_insert_with(|| Pausable::new(self.group));
        // If it has ended, that shows in its output.
        let _ = kill_process_group(self.group, Signal::STOP);
    }

    pub fn resume(&mut self) {
        if self.pausable.is_some() {
            let _ = kill_process_group(self.group, Signal::CONT);
        }
    }

    pub fn kill(&mut self) {
        // These fail only when there is nothing left to kill.
        let _ = kill_process_group(self.group, Signal::KILL);
        let _ = self.child.start_kill();
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.kill();
        reaper::tell('-', self.group);
    }
}

/// Raises the limit on open files to `needed`, or returns the most that the system allows.
pub fn reserve_descriptors(needed: u64) -> Result<(), u64> {
    let limit = getrlimit(Resource::Nofile);
    match limit.current {
        Some(current) if current < needed => {
            setrlimit(Resource::Nofile, Rlimit { current: Some(needed), ..limit })
                .map_err(|_| limit.maximum.unwrap_or(current))
        }
        _ => Ok(()),
    }
}

/// A new file that only its owner can read.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}
