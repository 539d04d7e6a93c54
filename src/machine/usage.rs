//! One process's processor time and memory.

use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::os;

/// What a process has cost so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu_time: Duration,
    /// The most resident memory that any look found.
    pub peak_memory_bytes: u64,
}

/// Keeps the [`Usage`] of one process, by looking at it now and then.
pub struct UsageMeter {
    system: Option<System>,
    process: Pid,
    usage: Usage,
}

impl UsageMeter {
    pub fn new(process: u32) -> Self {
        Self {
            system: System::new().ok(),
            process: Pid::from_u32(process),
            usage: Usage::default(),
        }
    }

    pub fn last(&self) -> Usage {
        self.usage
    }

    /// Reads only its CPU time, which is quick, where the system tells that by itself.
    pub fn glance(&mut self) {
        let now = os::cpu_time(self.process.as_u32());
        self.usage.cpu_time = now.unwrap_or_default().max(self.usage.cpu_time);
    }

    /// Looks at the process again. Once it is gone, the last figures stand.
    pub fn look(&mut self) -> Usage {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu().with_memory();
        let only = ProcessesToUpdate::Some(&[self.process]);
        let Some(system) = &mut self.system else { return self.usage };
        system.refresh_processes_specifics(only, true, wanted);
        if let Some(process) = system.process(self.process) {
            let Usage { cpu_time, peak_memory_bytes } = &mut self.usage;
            let in_ticks = Duration::from_millis(process.accumulated_cpu_time());
            *cpu_time = os::cpu_time(self.process.as_u32()).unwrap_or(in_ticks).max(*cpu_time);
            *peak_memory_bytes = process.memory().max(*peak_memory_bytes);
        }
        self.usage
    }
}

/// The memory that a process holds at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub resident_bytes: u64,
    /// Its address space, which also counts what it has not touched, such as most of a thread's stack.
    pub reserved_bytes: u64,
}

impl Memory {
    pub fn of(process: u32) -> Option<Self> {
        let mut meter = UsageMeter::new(process);
        meter.look();
        let found = meter.system.as_ref()?.process(meter.process)?;
        Some(Self { resident_bytes: found.memory(), reserved_bytes: found.virtual_memory() })
    }
}
