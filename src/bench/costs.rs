//! The energy and the processor's events that one run takes.

use std::time::Instant;

use crate::journal::Sample;
use crate::machine::{Energy, GpuWatch};
use crate::os::{Counters, CpuEvents};

/// Neither meter can tell two engines apart, so they are read around a run of one engine alone.
pub struct CostMeters<'a> {
    pub gpus: Option<&'a GpuWatch>,
    /// Only processes that start after these were opened are counted.
    pub counters: Option<Counters>,
}

/// The meters' readings as a run begins.
pub struct Before {
    at: Instant,
    energy: Option<Energy>,
    events: Option<CpuEvents>,
}

impl CostMeters<'_> {
    pub fn before(&mut self) -> Before {
        let events = self.counters.as_mut().and_then(Counters::read);
        Before { events, energy: self.gpus.map(GpuWatch::energy), at: Instant::now() }
    }

    /// Puts into `sample` what has been used since `before`: by the cards of `process`, if it is known.
    pub fn charge(&mut self, sample: &mut Sample, before: Before, process: Option<u32>) {
        let energy = self.gpus.zip(before.energy);
        let joules = energy.and_then(|(gpus, before)| gpus.joules_since(&before, process));
        let searched_share = sample.time_ms / 1000.0 / before.at.elapsed().as_secs_f64();
        // Where loading took much of the run, the mean power says nothing of the search.
        sample.joules = joules.filter(|&joules| joules > 0.0 && searched_share >= 0.8);
        let events = self.counters.as_mut().and_then(Counters::read).zip(before.events);
        sample.cpu_events = events.map(|(after, before)| after.since(before));
    }
}
