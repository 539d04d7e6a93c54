//! The processor's own event counters.

pub use platform::Counters;
use serde::{Deserialize, Serialize};

/// Events in user space. A cache miss is one in the last level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuEvents {
    pub instructions: f64,
    pub cycles: f64,
    pub cache_misses: f64,
}

impl CpuEvents {
    pub fn since(self, earlier: Self) -> Self {
        Self {
            instructions: self.instructions - earlier.instructions,
            cycles: self.cycles - earlier.cycles,
            cache_misses: self.cache_misses - earlier.cache_misses,
        }
    }
}

#[cfg(target_os = "linux")]
mod platform {
    use std::io;

    use perf_event::events::Hardware;
    use perf_event::{Builder, Counter};

    use super::CpuEvents;

    /// Counts for the calling thread and for every process that it starts from now on.
    pub struct Counters([Counter; 3]);

    impl Counters {
        pub fn open() -> io::Result<Self> {
            let open = |event| {
                let mut builder = Builder::new().kind(event);
                builder.inherit(true);
                let mut counter = builder.build()?;
                counter.enable().map(|()| counter)
            };
            Ok(Self([
                open(Hardware::INSTRUCTIONS)?,
                open(Hardware::CPU_CYCLES)?,
                open(Hardware::CACHE_MISSES)?,
            ]))
        }

        pub fn read(&mut self) -> Option<CpuEvents> {
            let [instructions, cycles, cache_misses] = self.0.each_mut().map(|counter| {
                let read = counter.read_count_and_time().ok()?;
                // When counters are scarce the kernel takes turns, and says for how long.
                let scale = read.time_enabled as f64 / read.time_running as f64;
                (read.time_running > 0).then_some(read.count as f64 * scale)
            });
            Some(CpuEvents {
                instructions: instructions?,
                cycles: cycles?,
                cache_misses: cache_misses?,
            })
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub enum Counters {}

    impl Counters {
        pub fn open() -> std::io::Result<Self> {
            Err(std::io::Error::other("they are read on Linux only"))
        }

        pub fn read(&mut self) -> Option<super::CpuEvents> {
            match *self {}
        }
    }
}
