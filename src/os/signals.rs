//! Requests from outside to stop now.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// Ctrl+C, and SIGTERM or Ctrl+Break. SIGHUP is left as it was, so that `nohup` works.
#[cfg(unix)]
pub struct Interrupts(Signal, Signal);
#[cfg(windows)]
pub struct Interrupts(CtrlC, CtrlBreak);

impl Interrupts {
    #[cfg(unix)]
    pub fn listen() -> io::Result<Self> {
        // With a handler in place, passing `ulimit -f` fails the write instead of killing us.
        drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    pub fn listen() -> io::Result<Self> {
        Ok(Self(ctrl_c()?, ctrl_break()?))
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
