//! What another process is doing at this moment. Only Linux tells.

pub use platform::{cpu_time, has_children, has_gpu_open, runnable_threads};

/// Whether the functions of this module give answers here.
pub const TELLS_ACTIVITY: bool = cfg!(target_os = "linux");

#[cfg(target_os = "linux")]
mod platform {
    use std::fs;
    use std::time::Duration;

    /// The device files of NVIDIA's driver, of the open drivers, of ROCm, of WSL and of other accelerators.
    const GPU_DEVICES: [&str; 5] =
        ["/dev/nvidia", "/dev/dri/", "/dev/kfd", "/dev/dxg", "/dev/accel"];

    /// The processor time of all its threads. It is exact while the process is paused, and may lag
    /// by a few milliseconds while it runs.
    #[allow(unsafe_code)]
    pub fn cpu_time(process: u32) -> Option<Duration> {
        let (mut clock, mut time) = (0, libc::timespec::default());
        // SAFETY: each call only writes to the local that it is given.
        let is_read = unsafe {
            libc::clock_getcpuclockid(process.cast_signed(), &mut clock) == 0
                && libc::clock_gettime(clock, &mut time) == 0
        };
        is_read.then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
    }

    /// How many of its threads are running, or waiting only for a core.
    pub fn runnable_threads(process: u32) -> usize {
        // The state follows the thread's name, which is in brackets and may hold anything.
        let is_runnable = |stat: &Vec<u8>| {
            memchr::memrchr(b')', stat).is_some_and(|end| stat[end..].starts_with(b") R"))
        };
        of_each_thread(process, "stat").filter(is_runnable).count()
    }

    pub fn has_children(process: u32) -> bool {
        of_each_thread(process, "children").any(|list| !list.is_empty())
    }

    pub fn has_gpu_open(process: u32) -> bool {
        let descriptors = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten();
        let mut files = descriptors.flatten().flat_map(|entry| fs::read_link(entry.path()));
        files.any(|file| GPU_DEVICES.iter().any(|it| file.to_string_lossy().starts_with(it)))
    }

    fn of_each_thread(process: u32, file: &str) -> impl Iterator<Item = Vec<u8>> {
        let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
        threads.flat_map(move |thread| fs::read(thread.path().join(file)))
    }
}

#[cfg(not(target_os = "linux"))]
mod platform {
    pub fn cpu_time(_process: u32) -> Option<std::time::Duration> {
        None
    }

    pub fn runnable_threads(_process: u32) -> usize {
        0
    }

    pub fn has_children(_process: u32) -> bool {
        false
    }

    pub fn has_gpu_open(_process: u32) -> bool {
        false
    }
}
