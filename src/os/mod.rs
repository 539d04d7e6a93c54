//! What differs between operating systems. The crate's only `unsafe` is here.

mod activity;
mod affinity;
mod counters;
mod signals;

#[cfg(unix)]
mod pausing;
#[cfg(unix)]
mod reaper;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub use activity::{TELLS_ACTIVITY, cpu_time, has_children, has_gpu_open, runnable_threads};
pub use affinity::{cores_by_node, fast_cores, pin_process, pin_this_thread};
pub use counters::{Counters, CpuEvents};
#[cfg(unix)]
pub use reaper::{Reaper, serve_if_reaper};
pub use signals::{Interrupts, pauses, was_terminated};
#[cfg(unix)]
pub use unix::{Tree, create_private, reserve_descriptors};
#[cfg(windows)]
pub use windows::{Reaper, Tree, create_private, reserve_descriptors, serve_if_reaper};

/// The most [`Tree`]s that may take turns at one time.
pub const MOST_PAUSED: usize = 256;

/// A child's three standard streams.
pub struct Pipes {
    pub stdin: tokio::process::ChildStdin,
    pub stdout: tokio::process::ChildStdout,
    pub stderr: tokio::process::ChildStderr,
}

impl Pipes {
    fn request(command: &mut tokio::process::Command) {
        use std::process::Stdio;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    }

    fn from_parts(
        stdin: Option<tokio::process::ChildStdin>,
        stdout: Option<tokio::process::ChildStdout>,
        stderr: Option<tokio::process::ChildStderr>,
    ) -> std::io::Result<Self> {
        let pipes = || Some(Self { stdin: stdin?, stdout: stdout?, stderr: stderr? });
        pipes().ok_or_else(|| std::io::Error::other("a child was started without its pipes"))
    }
}
