//! Requests from outside to stop now.

use std::io;
use std::process::ExitStatus;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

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

/// How often this process has been continued after a stop, as by Ctrl+Z, since the first call.
pub fn pauses() -> u32 {
    static PAUSES: AtomicU32 = AtomicU32::new(0);
    #[cfg(unix)]
    {
        static LISTENING: std::sync::Once = std::sync::Once::new();
        let count = || _ = PAUSES.fetch_add(1, Relaxed);
        #[allow(unsafe_code)]
        // SAFETY: the handler only adds to an atomic, which is safe within a signal.
        LISTENING.call_once(|| {
            drop(unsafe {
                signal_hook_registry::register(rustix::process::Signal::CONT.as_raw(), count)
            })
        });
    }
    PAUSES.load(Relaxed)
}

/// Whether a process was ended from outside: by a signal that asks for that, or at a logoff.
pub fn was_terminated(status: ExitStatus) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::process::ExitStatusExt;

        use rustix::process::Signal;
        // A shell reports its child's signal as an exit code of 128 plus the signal's number.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        [Signal::TERM, Signal::INT, Signal::HUP, Signal::KILL]
            .iter()
            .any(|known| Some(known.as_raw()) == signal)
    }
    #[cfg(windows)]
    {
        const CONTROL_C_EXIT: u32 = 0xc000_013a;
        const TERMINATE_PROCESS: u32 = 0x4001_0004;
        status
            .code()
            .is_some_and(|code| [CONTROL_C_EXIT, TERMINATE_PROCESS].contains(&code.cast_unsigned()))
    }
}
