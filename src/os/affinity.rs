//! Physical cores, and pinning to them.

#[cfg(windows)]
pub(super) use platform::pin_child;
pub use platform::{cores_by_node, pin_this_thread};
#[cfg(target_os = "linux")]
pub use platform::{fast_cores, pin_process};

#[cfg(not(target_os = "linux"))]
pub fn fast_cores() -> std::io::Result<Vec<Vec<usize>>> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub fn pin_process(_process: u32, _cpu: usize) {}

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::BTreeMap;
    use std::{fs, io};

    use indexmap::IndexMap;
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

    /// A core whose top frequency is below this share of the best is of a slower kind.
    const FAST_SHARE: f64 = 0.9;

    fn folder(cpu: usize) -> String {
        format!("/sys/devices/system/cpu/cpu{cpu}")
    }

    /// The logical CPUs of each physical core that this process may use.
    fn cores() -> io::Result<Vec<Vec<usize>>> {
        let (allowed, mut cores) = (sched_getaffinity(None)?, IndexMap::<_, Vec<_>>::new());
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let siblings = fs::read_to_string(folder(cpu) + "/topology/thread_siblings_list")?;
            cores.entry(siblings).or_default().push(cpu);
        }
        Ok(cores.into_values().collect())
    }

    /// For each NUMA node, one logical CPU of each physical core that this process may use.
    pub fn cores_by_node() -> io::Result<Vec<Vec<usize>>> {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for cpus in cores()? {
            let node = fs::read_dir(folder(cpus[0]))?.flatten().find_map(|entry| {
                entry.file_name().to_str()?.strip_prefix("node")?.parse::<u32>().ok()
            });
            nodes.entry(node).or_default().push(cpus[0]);
        }
        Ok(nodes.into_values().collect())
    }

    /// The logical CPUs of each physical core, without the slow cores of a processor that has two kinds.
    pub fn fast_cores() -> io::Result<Vec<Vec<usize>>> {
        let top_frequency = |cpus: &Vec<usize>| {
            let text = fs::read_to_string(folder(cpus[0]) + "/cpufreq/cpuinfo_max_freq");
            text.unwrap_or_default().trim().parse().unwrap_or(0.0)
        };
        let mut cores = cores()?;
        let best = cores.iter().map(top_frequency).fold(0.0, f64::max);
        cores.retain(|cpus| top_frequency(cpus) >= FAST_SHARE * best);
        Ok(cores)
    }

    fn set_of(cpus: &[usize]) -> CpuSet {
        let mut set = CpuSet::new();
        for &cpu in cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU) {
            set.set(cpu);
        }
        set
    }

    /// The processes that the thread starts afterwards inherit this.
    pub fn pin_this_thread(cpus: &[usize]) -> io::Result<()> {
        Ok(sched_setaffinity(None, &set_of(cpus))?)
    }

    /// Pins each of its threads. One that cannot be pinned, as when it has just ended, is left as it is.
    pub fn pin_process(process: u32, cpu: usize) {
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten()
        {
            if let Some(id) =
                thread.file_name().to_string_lossy().parse().ok().and_then(Pid::from_raw)
            {
                let _ = sched_setaffinity(Some(id), &set_of(&[cpu]));
            }
        }
    }
}

/// Windows gives a process one group of at most 64 logical processors, and that is the one used.
#[cfg(windows)]
#[allow(unsafe_code)]
mod platform {
    use std::cell::Cell;
    use std::io;
    use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

    use windows_sys::Win32::System::SystemInformation::{
        GetLogicalProcessorInformation, RelationNumaNode, RelationProcessorCore,
        SYSTEM_LOGICAL_PROCESSOR_INFORMATION as Part,
    };
    use windows_sys::Win32::System::Threading::{
        GetCurrentThread, OpenProcess, PROCESS_QUERY_INFORMATION, PROCESS_SET_INFORMATION,
        SetProcessAffinityMask, SetThreadAffinityMask,
    };

    thread_local! {
        /// A child inherits the affinity of the process, not of the thread, so it is set on each.
        static MASK: Cell<Option<usize>> = const { Cell::new(None) };
    }

    fn checked(is_done: bool) -> io::Result<()> {
        is_done.then_some(()).ok_or_else(io::Error::last_os_error)
    }

    /// For each NUMA node, one logical CPU of each physical core.
    pub fn cores_by_node() -> io::Result<Vec<Vec<usize>>> {
        // A core has a few caches, each a part of its own, so this is room for any group.
        let mut parts = vec![Part::default(); 1024];
        let mut bytes = size_of_val(&parts[..]) as u32;
        // SAFETY: `bytes` is the size of the buffer.
        checked(unsafe { GetLogicalProcessorInformation(parts.as_mut_ptr(), &mut bytes) } != 0)?;
        parts.truncate(bytes as usize / size_of::<Part>());
        let masks = |kind| {
            parts
                .iter()
                .filter(move |part| part.Relationship == kind)
                .map(|part| part.ProcessorMask)
        };
        let cores_in = |node: usize| {
            masks(RelationProcessorCore)
                .filter(|core| core & node != 0)
                .map(|core| core.trailing_zeros() as usize)
                .collect()
        };
        Ok(masks(RelationNumaNode).map(cores_in).collect())
    }

    pub fn pin_this_thread(cpus: &[usize]) -> io::Result<()> {
        let mask =
            cpus.iter().fold(0, |mask, &cpu| mask | 1usize.checked_shl(cpu as u32).unwrap_or(0));
        MASK.set(Some(mask));
        // SAFETY: the handle of the current thread is always valid.
        checked(unsafe { SetThreadAffinityMask(GetCurrentThread(), mask) } != 0)
    }

    /// Gives a process the cores of the calling thread, if that is pinned.
    pub fn pin_child(process: u32) -> io::Result<()> {
        let Some(mask) = MASK.get() else { return Ok(()) };
        // SAFETY: the handle is checked before it is owned, and is open while it is used.
        unsafe {
            let handle =
                OpenProcess(PROCESS_SET_INFORMATION | PROCESS_QUERY_INFORMATION, 0, process);
            checked(!handle.is_null())?;
            checked(
                SetProcessAffinityMask(OwnedHandle::from_raw_handle(handle).as_raw_handle(), mask)
                    != 0,
            )
        }
    }
}

#[cfg(not(any(target_os = "linux", windows)))]
mod platform {
    use std::io;

    pub fn cores_by_node() -> io::Result<Vec<Vec<usize>>> {
        Err(io::Error::other("pinning works on Linux and Windows only"))
    }

    pub fn pin_this_thread(_cpus: &[usize]) -> io::Result<()> {
        cores_by_node().map(drop)
    }
}
