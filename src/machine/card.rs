//! One card during a run: whose processes are on it, and its clock, heat and power while ours are.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

/// A card is called throttled from this share of the samples on.
const THROTTLED_SHARE: f64 = 0.05;

/// One card, over the samples in which an engine was on it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CardReport {
    pub index: u32,
    pub name: String,
    pub mean_clock_mhz: Option<f64>,
    pub max_temperature_c: Option<u32>,
    pub mean_power_w: Option<f64>,
    /// The share of samples slowed by heat or by the hardware's brake. A card at its power limit
    /// is not counted, since that is where a busy card normally runs.
    pub throttled_share: f64,
    /// Compute processes on the card besides the engines.
    pub other_processes: usize,
}

impl CardReport {
    pub fn warnings(&self) -> Vec<String> {
        let card = format!("GPU {} ({})", self.index, self.name);
        let throttled = (self.throttled_share >= THROTTLED_SHARE).then(|| {
            format!("{card} was throttled by heat or its power supply; speeds will drift.")
        });
        let shared = (self.other_processes > 0)
            .then(|| format!("{card} was also used by another process, which slows the engines."));
        throttled.into_iter().chain(shared).collect()
    }
}

/// What the driver says of a card at one moment.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    pub clock_mhz: Option<u32>,
    pub temperature_c: Option<u32>,
    pub power_w: Option<f64>,
    pub throttled: bool,
    /// Process ids. dx12 may show as a graphics process, as the desktop does.
    pub graphics: HashSet<u32>,
    pub compute: HashSet<u32>,
}

/// Whose a process is, by the id that the driver gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// It is the engine of this process id, or was started by that.
    Engine(u32),
    /// It is a process that flagfall did not start.
    Other,
    /// There is no such process here. Inside a container, the driver's ids are the host's.
    Unknown,
}

/// How to recognise the engines on a card when the driver's process ids are not ours.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    /// An engine named this card, or no engine named any.
    pub could_be_used: bool,
    pub most_engines: usize,
}

/// A card, and what has been seen of it so far.
#[derive(Debug, Default)]
pub struct Card {
    pub report: CardReport,
    /// The reading before any engine started.
    pub before: Reading,
    /// The number of readings in which an engine was on the card.
    pub samples: u32,
    /// The number of those in which another process computed on it too.
    pub shared_samples: u32,
    /// The process ids of the engines that were on it when it was last in use, where those are known.
    pub engines: HashSet<u32>,
    /// Power times time, for a card that has no counter of energy.
    pub joules: f64,
}

impl Card {
    /// Adds a reading that stands for this many `seconds`. Without a `guess`, a process of unknown
    /// owner is not taken for an engine.
    pub fn observe(
        &mut self,
        now: &Reading,
        seconds: f64,
        owner: &dyn Fn(u32) -> Owner,
        guess: Option<Guess>,
    ) {
        self.joules += now.power_w.unwrap_or(0.0) * seconds;
        let engine_of = |&id: &u32| match owner(id) {
            Owner::Engine(engine) => Some(engine),
            _ => None,
        };
        let engines: HashSet<u32> =
            now.compute.union(&now.graphics).filter_map(engine_of).collect();
        // Windows lists the desktop's programs as both kinds.
        let computing = now.compute.difference(&now.graphics);
        let others: Vec<u32> = computing.copied().filter(|id| engine_of(id).is_none()).collect();
        let is_new = |id: &&u32| owner(**id) == Owner::Unknown && !self.before.compute.contains(id);
        let guessed = match guess {
            Some(Guess { could_be_used: true, most_engines }) => {
                others.iter().filter(is_new).count().min(most_engines)
            }
            _ => 0,
        };
        if engines.is_empty() && guessed == 0 {
            return;
        }
        self.engines = engines;
        self.samples += 1;
        self.shared_samples += u32::from(others.len() > guessed);
        let toward = |mean: Option<f64>, value: Option<f64>| match (mean, value) {
            (Some(mean), Some(value)) => Some(mean + (value - mean) / f64::from(self.samples)),
            _ => mean.or(value),
        };
        let report = &mut self.report;
        report.mean_clock_mhz = toward(report.mean_clock_mhz, now.clock_mhz.map(f64::from));
        report.mean_power_w = toward(report.mean_power_w, now.power_w);
        report.max_temperature_c = report.max_temperature_c.max(now.temperature_c);
        report.throttled_share +=
            (f64::from(now.throttled) - report.throttled_share) / f64::from(self.samples);
        report.other_processes = report.other_processes.max(others.len() - guessed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GUESS: Option<Guess> = Some(Guess { could_be_used: true, most_engines: 2 });

    /// Ids below 10 are engines, those below 100 other processes, and the rest are of another namespace.
    fn seen(card: &mut Card, compute: &[u32], graphics: &[u32], guess: Option<Guess>) {
        let [compute, graphics] = [compute, graphics].map(|ids| ids.iter().copied().collect());
        let owner = |id| match id {
            ..10 => Owner::Engine(id),
            10..100 => Owner::Other,
            _ => Owner::Unknown,
        };
        let reading = Reading { compute, graphics, power_w: Some(200.0), ..Reading::default() };
        card.observe(&reading, 0.25, &owner, guess);
    }

    #[test]
    fn a_card_on_which_only_another_process_arrives_is_not_the_engines() {
        let mut card = Card::default();
        seen(&mut card, &[50], &[], GUESS);
        seen(&mut card, &[500], &[], None);
        seen(&mut card, &[500], &[], Some(Guess { could_be_used: false, most_engines: 2 }));
        assert_eq!(card.samples, 0);
        seen(&mut card, &[500], &[], GUESS);
        assert_eq!((card.samples, card.report.warnings().len()), (1, 0));
    }

    #[test]
    fn another_process_beside_an_engine_draws_a_warning_and_a_desktop_program_does_not() {
        let mut card = Card::default();
        seen(&mut card, &[1, 60], &[2, 60], None);
        assert_eq!(
            (card.engines.len(), card.shared_samples, card.report.warnings().len()),
            (2, 0, 0)
        );
        seen(&mut card, &[1, 50], &[], None);
        assert_eq!(
            (card.shared_samples, card.report.warnings().len(), card.report.mean_power_w),
            (1, 1, Some(200.0))
        );
    }

    #[test]
    fn throttling_is_reported() {
        let mut card = Card::default();
        seen(&mut card, &[1], &[], None);
        let reading = Reading { compute: [1].into(), throttled: true, ..Reading::default() };
        card.observe(&reading, 0.25, &Owner::Engine, None);
        assert_eq!((card.report.throttled_share, card.report.warnings().len()), (0.5, 1));
    }
}
