//! The cores that have nothing else to do.

use sysinfo::{CpuRefreshKind, MINIMUM_CPU_UPDATE_INTERVAL, System};

use super::Machine;
use crate::os;

/// A core is free if it is busy for less than this percentage of the time.
const FREE_BELOW: f32 = 30.0;

/// One logical CPU of each free physical core, the idlest first. If none is free, that of the idlest.
/// The list is empty where the system does not tell its cores.
pub async fn free_cores() -> Vec<usize> {
    let (Ok(cores), Ok(mut system)) = (os::fast_cores(), System::new()) else { return Vec::new() };
    let usage = CpuRefreshKind::nothing().with_usage();
    system.refresh_cpu_specifics(usage);
    tokio::time::sleep(MINIMUM_CPU_UPDATE_INTERVAL).await;
    system.refresh_cpu_specifics(usage);
    let busy = |cpu: &usize| {
        let found = system.cpus().iter().find(|it| it.name() == format!("cpu{cpu}"));
        found.map_or(0.0, sysinfo::Cpu::usage)
    };
    let cores = cores.iter().map(|cpus| (cpus[0], cpus.iter().map(busy).sum()));
    // A container may see more cores than its quota lets it use.
    idlest(cores.collect(), Machine::threads())
}

/// Up to `most` of `cores`, each of which is given with how busy it is.
fn idlest(mut cores: Vec<(usize, f32)>, most: usize) -> Vec<usize> {
    cores.sort_by(|a, b| a.1.total_cmp(&b.1));
    let free = cores.iter().filter(|(_, busy)| *busy < FREE_BELOW).count();
    cores.into_iter().take(free.clamp(1, most)).map(|(core, _)| core).collect()
}

#[cfg(test)]
mod tests {
    use super::idlest;

    #[test]
    fn busy_cores_are_left_alone_unless_all_are_busy() {
        assert_eq!(idlest(vec![(0, 100.0), (1, 5.0), (2, 0.0), (3, 60.0)], 4), [2, 1]);
        assert_eq!(idlest(vec![(0, 100.0), (1, 70.0)], 2), [1]);
        assert_eq!(idlest(vec![(0, 1.0), (1, 2.0), (2, 3.0)], 2), [0, 1]);
    }
}
