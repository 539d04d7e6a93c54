//! Turns by slice: the engines' own benches alternate on one core, and are timed by CPU time.

use std::f64::consts::SQRT_2;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::cycle::{self, Sliced};
use super::native;
use super::sample::{Failed, sample_of};
use super::solo::{Solo, search_of};
use super::start_ups::StartUps;
use crate::engine::bench::{BenchError, RunningBench, Totals};
use crate::experiment::BenchPlan;
use crate::journal::Sample;
use crate::os;

/// Runs the bench of each of `engines` once, in a fresh process.
pub async fn run(
    plan: &BenchPlan,
    engines: &[(usize, &Solo)],
    start_ups: &StartUps,
    core: Option<usize>,
) -> Result<Vec<Sample>, Failed> {
    let (slice, mut benches) = (plan.rules.slice.0, Vec::new());
    for &(engine, solo) in engines {
        let sliced = SlicedBench::start(plan, solo, core).await.map_err(Failed::of(engine))?;
        let delay = start_ups.delay(engine, engines.iter().map(|&(other, _)| other));
        let turns_to_wait = delay.div_duration_f64(slice) as u32;
        benches.push(SlicedBench { turns_to_wait, ..sliced });
    }
    cycle::run(&mut benches, slice).await?;
    let mut samples = Vec::new();
    for (sliced, &(engine, solo)) in benches.into_iter().zip(engines) {
        samples.push(Sample { engine, ..sliced.sample(solo).await.map_err(Failed::of(engine))? });
    }
    Ok(samples)
}

struct SlicedBench {
    bench: RunningBench,
    times_one_span: bool,
    started: Instant,
    timeline: Timeline,
    /// One that loads faster than another begins later, so that the two search at the same time.
    turns_to_wait: u32,
}

impl Sliced for SlicedBench {
    fn is_over(&self) -> bool {
        self.bench.is_over()
    }

    fn needs_even_pace(&self) -> bool {
        !self.times_one_span
    }

    fn resume(&mut self) {
        if self.wants_turn() {
            let cpu_time = self.bench.usage().cpu_time;
            self.timeline.0.push((Instant::now(), cpu_time));
            self.bench.tree().resume();
        }
    }

    fn pause(&mut self) {
        self.bench.tree().pause();
    }

    async fn take_turn(&mut self, end: Instant) -> Result<(), Failed> {
        if self.wants_turn() {
            self.bench.follow(end.saturating_duration_since(Instant::now()), |_| ()).await;
        }
        self.turns_to_wait = self.turns_to_wait.saturating_sub(1);
        Ok(())
    }
}

impl SlicedBench {
    async fn start(plan: &BenchPlan, solo: &Solo, core: Option<usize>) -> Result<Self, BenchError> {
        let (command, started) = (native::command(plan, &solo.launch)?, Instant::now());
        let mut bench = command.start(&solo.launch).await?;
        bench.tree().pause();
        if let Some(core) = core {
            os::pin_process(bench.tree().id(), core);
        }
        let timeline = Timeline(vec![(started, Duration::ZERO)]);
        let times_one_span = command.times_one_span;
        Ok(Self { bench, times_one_span, started, timeline, turns_to_wait: 0 })
    }

    fn wants_turn(&self) -> bool {
        self.turns_to_wait == 0 && !self.bench.is_over()
    }

    async fn sample(mut self, solo: &Solo) -> Result<Sample, BenchError> {
        let ended = self.bench.finish(&solo.launch, |_| ()).await?;
        let (totals, all) = (ended.totals(&solo.launch)?, ended.usage.cpu_time);
        self.timeline.0.push((Instant::now(), all));
        let search = search_of(&ended, totals, self.started);
        let seconds = self.timeline.cpu_time_of(search, Alone::of(solo)).as_secs_f64();
        let totals =
            Totals { nps: totals.nodes as f64 / seconds, time_ms: 1000.0 * seconds, ..totals };
        Ok(sample_of((totals, ended.usage), &solo.launch)?)
    }
}

/// The start of each of a process's turns and then its end, each with its CPU time so far.
struct Timeline(Vec<(Instant, Duration)>);

impl Timeline {
    /// Its CPU time at `instant`. In each turn it is taken to have run first, and then been paused.
    fn at(&self, instant: Instant) -> Duration {
        let next = self.0.partition_point(|&(start, _)| start <= instant).max(1);
        let (start, before) = self.0[next - 1];
        let after = self.0.get(next).map_or(before, |&(_, cpu_time)| cpu_time);
        after.min(before + instant.saturating_duration_since(start))
    }

    /// The CPU time of a `search` whose length the engine has reported.
    fn cpu_time_of(&self, search: Range<Instant>, alone: Alone) -> Duration {
        let within = self.at(search.end) - self.at(search.start);
        let reported = search.end - search.start;
        let all = self.0.last().map_or(Duration::ZERO, |&(_, cpu_time)| cpu_time);
        // A few engines report CPU time themselves, as by C's `clock`. Pauses at least double any
        // other engine's figure but leave theirs as it was, and a span that short holds at most half
        // of their search. √2 lies midway between no change and a doubling.
        let is_cpu_time = reported <= all
            && reported.as_secs_f64() < SQRT_2 * alone.seconds
            && SQRT_2 * within.div_duration_f64(all) < alone.share;
        if is_cpu_time { reported } else { within }
    }
}

/// An engine's search when it ran alone: the time that it reported, and its share of the process's CPU time.
#[derive(Clone, Copy)]
struct Alone {
    seconds: f64,
    share: f64,
}

impl Alone {
    fn of(solo: &Solo) -> Self {
        let share = 1.0 - solo.start_up().div_duration_f64(solo.cpu_time);
        Self { seconds: solo.sample.time_ms / 1000.0, share }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// The CPU milliseconds of a search that ends at 1970 ms and is said to have taken `reported`,
    /// in a process that ran for the first 20 ms of every 40 until it had used 1000.
    fn cpu_ms(reported: u32, seconds: f64, share: f64) -> u128 {
        let start = Instant::now();
        let timeline =
            Timeline((0..=50).map(|turn| (start + 40 * turn * MS, 20 * turn * MS)).collect());
        let end = start + 1970 * MS;
        timeline.cpu_time_of(end - reported * MS..end, Alone { seconds, share }).as_millis()
    }

    #[test]
    fn neither_pauses_nor_start_up_are_in_the_time_of_a_search() {
        assert_eq!(cpu_ms(1970, 1.0, 0.99), 990);
        // It began 5 ms into its eleventh turn, when it had loaded for 205 ms.
        assert_eq!(cpu_ms(1565, 0.8, 0.8), 785);
        assert_eq!(cpu_ms(365, 0.2, 0.2), 185);
        // Alone, its start-up was much quicker.
        assert_eq!(cpu_ms(365, 0.2, 0.5), 185);
    }

    #[test]
    fn an_engine_that_reports_cpu_time_is_taken_at_its_word() {
        assert_eq!(cpu_ms(785, 0.8, 0.8), 785);
    }
}
