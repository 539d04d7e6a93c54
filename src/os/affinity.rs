//! Physical cores, and pinning to them.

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
        cpus.iter().filter(|&&cpu| cpu < CpuSet::MAX_CPU).for_each(|&cpu| set.set(cpu));
        Ok(sched_setaffinity(None, &set)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    use std::io;

    pub fn cores_by_node() -> io::Result<Vec<Vec<usize>>> {
        Err(io::Error::other("pinning works on Linux only"))
    }

    pub fn pin_this_thread(_cpus: &[usize]) -> io::Result<()> {
        cores_by_node().map(drop)
    }
}
