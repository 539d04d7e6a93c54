//! Watching an engine while it runs alone, to learn how it may be timed.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::os;

const LOOK_EVERY: Duration = Duration::from_millis(1);
/// A look at an engine with many threads is slow. The wait after it is at least this many times as long.
const REST_FACTOR: u32 = 10;
/// Open files change seldom, so they are listed at one look in this many.
const FILES_EVERY: usize = 32;

/// More CPU time than this for each second on the clock takes a second thread.
const ONE_THREAD: f64 = 1.05;
/// So does this share of looks with two threads that want a core. On a busy machine one of them may
/// get its work done long before the other.
const SIDE_BY_SIDE: f64 = 0.25;

/// What an engine did while it searched.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activity {
    pub uses_gpu: bool,
    pub has_children: bool,
    pub has_several_threads: bool,
    /// The share of the time in which it had no use for a core.
    pub waiting: f64,
    pub cpu_time: Duration,
}

#[derive(Clone, Copy)]
struct Look {
    at: Instant,
    /// Its threads that had a core or wanted one. Unlike CPU time, this is the same on a busy machine.
    runnable: usize,
    has_children: bool,
    cpu_time: Duration,
}

/// The looks that have been taken at one process.
#[derive(Default)]
pub struct Watch {
    looks: Vec<Look>,
    uses_gpu: bool,
}

impl Watch {
    /// Looks at `process` again and again until `work` is done.
    pub async fn during<T>(process: u32, work: impl Future<Output = T>) -> (T, Self) {
        let mut watch = Self::default();
        let looking = async {
            loop {
                let began = Instant::now();
                watch.look(process);
                tokio::time::sleep(LOOK_EVERY.max(REST_FACTOR * began.elapsed())).await;
            }
        };
        let done = tokio::select! {
            biased;
            done = work => done,
            never = looking, if os::TELLS_ACTIVITY => never,
        };
        (done, watch)
    }

    fn look(&mut self, process: u32) {
        if self.looks.len().is_multiple_of(FILES_EVERY) {
            self.uses_gpu |= os::has_gpu_open(process);
        }
        let Some(cpu_time) = os::cpu_time(process) else { return };
        // Threads are read one by one, so a count can miss both of two when one wakes the other.
        let runnable = match os::runnable_threads(process) {
            0 => os::runnable_threads(process),
            some => some,
        };
        let has_children = os::has_children(process);
        self.looks.push(Look { at: Instant::now(), runnable, has_children, cpu_time });
    }

    /// What it did within `searches`, which leave out its start-up. `None` if it was hardly seen there.
    pub fn activity(&self, searches: &[Range<Instant>]) -> Option<Activity> {
        let within = |search: &Range<Instant>| {
            let before = |instant| self.looks.partition_point(|look| look.at < instant);
            &self.looks[before(search.start)..before(search.end)]
        };
        let steps = || searches.iter().flat_map(|search| within(search).windows(2));
        let seen: Duration = steps().map(|step| step[1].at - step[0].at).sum();
        if seen.is_zero() {
            return None;
        }
        let computed: Duration =
            steps().map(|step| step[1].cpu_time.saturating_sub(step[0].cpu_time)).sum();
        let cores = computed.div_duration_f64(seen);
        let share = |holds: fn(&Look) -> bool| {
            steps().filter(|step| holds(&step[0])).count() as f64 / steps().count() as f64
        };
        let searched: Duration = searches.iter().map(|search| search.end - search.start).sum();
        Some(Activity {
            uses_gpu: self.uses_gpu,
            has_children: share(|look| look.has_children) > 0.0,
            has_several_threads: cores > ONE_THREAD
                || share(|look| look.runnable > 1) > SIDE_BY_SIDE,
            waiting: share(|look| look.runnable == 0),
            cpu_time: searched.mul_f64(cores),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The activity from 100 to 300 ms, given the runnable threads at each millisecond and the
    /// share of a core that each of them gets.
    fn seen(runnable: impl Fn(u32) -> usize, core_share: f64) -> Activity {
        let (start, ms) = (Instant::now(), Duration::from_millis(1));
        let (mut watch, mut cpu_time) = (Watch::default(), Duration::ZERO);
        for n in 0..400 {
            let runnable = runnable(n);
            watch.looks.push(Look { at: start + n * ms, runnable, has_children: false, cpu_time });
            cpu_time += ms.mul_f64(core_share * runnable as f64);
        }
        watch.activity(&[start + 100 * ms..start + 301 * ms]).unwrap()
    }

    #[test]
    fn what_an_engine_does_at_its_start_does_not_count() {
        let activity = seen(|ms| if ms < 100 { 4 * (ms as usize % 2) } else { 1 }, 1.0);
        assert_eq!((activity.waiting, activity.has_several_threads), (0.0, false));
    }

    #[test]
    fn waiting_for_a_core_is_told_from_sleeping() {
        assert_eq!(seen(|_| 1, 0.3).waiting, 0.0);
        assert_eq!(seen(|ms| usize::from(ms % 100 != 50), 1.0).waiting, 0.01);
    }

    #[test]
    fn a_second_thread_is_seen_if_it_shares_the_core_or_helps_only_at_times() {
        assert!(seen(|_| 2, 0.5).has_several_threads);
        assert!(seen(|ms| 1 + usize::from(ms < 170), 0.2).has_several_threads);
        assert!(seen(|ms| 1 + usize::from(ms % 10 == 0), 1.0).has_several_threads);
    }
}
