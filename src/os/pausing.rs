//! Pausing process groups so that none stays paused while this program is suspended.

use std::sync::Once;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};

/// The groups that have been paused at some time and still exist, with 0 for a free place. A signal
/// handler reads this, so it can have no lock.
static GROUPS: [AtomicI32; super::MOST_PAUSED] = [const { AtomicI32::new(0) }; _];

/// A group's place in [`GROUPS`]. While this lives, Ctrl+Z kills the group.
pub(super) struct Pausable(Option<&'static AtomicI32>);

impl Pausable {
    pub fn new(group: Pid) -> Self {
        static LISTENING: Once = Once::new();
        #[allow(unsafe_code)]
        // SAFETY: the handler only reads atomics and sends signals, which is safe within a signal.
        LISTENING.call_once(|| {
            drop(unsafe { signal_hook_registry::register(Signal::TSTP.as_raw(), suspend) })
        });
        let take = |place: &&AtomicI32| {
            place.compare_exchange(0, group.as_raw_pid(), SeqCst, SeqCst).is_ok()
        };
        Self(GROUPS.iter().find(take))
    }
}

impl Drop for Pausable {
    fn drop(&mut self) {
        if let Some(place) = self.0 {
            place.store(0, SeqCst);
        }
    }
}

/// Does what Ctrl+Z would do without a handler, after it has killed the groups. The round that they
/// were in is spoilt by the gap anyway, and is measured again.
fn suspend() {
    for group in GROUPS.iter().filter_map(|place| Pid::from_raw(place.load(SeqCst))) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    let _ = kill_process(getpid(), Signal::STOP);
}
