//! Physical cores, and pinning to them.

#[cfg(windows)]
pub(super) use platform::pin_child;
pub use platform::{cores_by_node, pin_this_thread};

#[cfg(target_os = "linux")]
mod platform {
    use std::collections::{BTreeMap, HashSet};
    use std::{fs, io};

    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    /// For each NUMA node, one logical CPU of each physical core that this process may use.
    pub fn cores_by_node() -> io::Result<Vec<Vec<usize>>> {
        let allowed = sched_getaffinity(None)?;
        let (mut nodes, mut cores) = (BTreeMap::<_, Vec<_>>::new(), HashSet::new());
        for cpu in (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu)) {
            let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
            if cores.insert(fs::read_to_string(format!("{folder}/topology/thread_siblings_list"))?)
            {
                let node = fs::read_dir(folder)?.flatten().find_map(|entry| {
                    entry.file_name().to_str()?.strip_prefix("node")?.parse::<u32>().ok()
                });
                nodes.entry(node).or_default().push(cpu);
            }
        }
        Ok(nodes.into_values().collect())
    }

    /// The processes that the thread starts afterwards inherit this.
    pub fn pin_this_thread(cpus: &[usize]) -> io::Result<()> {
        let mut set = CpuSet::new();
        for &cpu in cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU) {
            set.set(cpu);
        }
        Ok(sched_setaffinity(None, &set)?)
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
