//! The computer that a run is made on, and what the run costs it.

mod card;
mod checksum;
mod cores;
mod gpu;
mod rank;
mod usage;

pub use card::CardReport;
pub use checksum::{sha256, sha256_of_file};
pub use cores::free_cores;
pub use gpu::{Energy, GpuWatch, card_names, least_free_card_share};
pub use rank::cards_for;
use serde::{Deserialize, Serialize};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};
pub use usage::{Memory, Usage, UsageMeter};

/// A computer, as reports describe it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub cpu: String,
    /// The hardware threads that this process may use.
    pub threads: usize,
    pub memory_bytes: Option<u64>,
    pub os: String,
}

fn memory() -> RefreshKind {
    RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram())
}

impl Machine {
    pub fn threads() -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    /// What could be had without swapping, within any limit of this process's control group.
    pub fn free_memory_bytes() -> Option<u64> {
        let system = System::new_with_specifics(memory()).ok()?;
        let limit = std::fs::read_to_string("/sys/fs/cgroup/memory.max").unwrap_or_default();
        let limit = limit.trim().parse().ok();
        Some(system.available_memory().min(limit.unwrap_or(u64::MAX)))
    }

    pub fn detect() -> Self {
        let system = System::new_with_specifics(memory().with_cpu(CpuRefreshKind::nothing())).ok();
        let brand =
            system.as_ref().and_then(|system| system.cpus().first()).map(|cpu| cpu.brand().trim());
        Self {
            cpu: brand.filter(|name| !name.is_empty()).unwrap_or(std::env::consts::ARCH).to_owned(),
            threads: Self::threads(),
            memory_bytes: system.as_ref().map(System::total_memory),
            os: System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.to_owned()),
        }
    }
}
