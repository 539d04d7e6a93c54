//! A second process that ends the engines when this one dies, even by `kill -9`.
//!
//! It reads process groups from a pipe, and kills those still listed when the pipe closes. A
//! child that left its group is found by a mark in its environment.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

const FLAG: &str = "--reap-engines-of";
const MARK: &str = "FLAGFALL_OWNER";

/// One for the whole program, as the pipe's closing must mean that the program is gone.
static RUNNING: Mutex<Option<(Child, String)>> = Mutex::new(None);

fn running() -> MutexGuard<'static, Option<(Child, String)>> {
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this lives, every [`Tree`](super::Tree) is watched. Dropping it clears up what is left.
pub struct Reaper(());

impl Reaper {
    pub fn start() -> io::Result<Self> {
        let owner = format!("{:016x}", rand::random::<u64>());
        let child = Command::new(std::env::current_exe()?)
            .arg0("engine-reaper")
            .args([FLAG, &owner])
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        *running() = Some((child, owner));
        Ok(Self(()))
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        if let Some((mut child, _)) = running().take() {
            // Waiting closes the pipe first.
            let _ = child.wait();
        }
    }
}

pub(super) fn mark(command: &mut tokio::process::Command) {
    if let Some((_, owner)) = &*running() {
        command.env(MARK, owner);
    }
}

pub(super) fn tell(sign: char, group: Pid) {
    if let Some(pipe) = running().as_mut().and_then(|(child, _)| child.stdin.as_mut()) {
        // If someone has killed the reaper, the run goes on without it.
        let _ = pipe.write_all(format!("{sign}{}\n", group.as_raw_pid()).as_bytes());
    }
}

/// Does the reaper's job and returns true, if that is what this process was started for.
pub fn serve_if_reaper(arguments: &[OsString]) -> bool {
    let [_, flag, owner] = arguments else { return false };
    if flag != FLAG {
        return false;
    }
    // Under its own name it survives a `pkill flagfall`, which is when it is needed.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"engine-reaper");

    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.parse::<i32>() {
            Ok(group) if group > 0 => groups.insert(group),
            Ok(group) => groups.remove(&-group),
            Err(_) => false,
        };
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    kill_marked(&format!("{MARK}={}", owner.display()));
    true
}

fn kill_marked(mark: &str) {
    let wanted = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    // A process may fork between the listing and its death, so look again.
    for _ in 0..10 {
        let Ok(mut system) = System::new() else { return };
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let marked = system.processes().values().filter(|p| p.environ().iter().any(|v| v == mark));
        if marked.filter(|process| process.kill()).count() == 0 {
            return;
        }
    }
}
