//! NVIDIA cards during a run: their clocks, heat and power, and who else uses them.

use std::collections::HashSet;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use serde::{Deserialize, Serialize};

const PERIOD: Duration = Duration::from_millis(250);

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

#[derive(Clone, Debug, Default)]
struct Reading {
    clock_mhz: Option<u32>,
    temperature_c: Option<u32>,
    power_w: Option<f64>,
    throttled: bool,
    /// dx12 may show as a graphics process, as the desktop does.
    graphics: HashSet<u32>,
    compute: HashSet<u32>,
}

#[derive(Debug, Default)]
struct Card {
    report: CardReport,
    /// Before any engine started. Engines are told from others by arriving later, since the
    /// process ids that the driver reports mean nothing inside a container.
    before: Reading,
    samples: u32,
}

impl Card {
    /// Takes in a reading, and returns the watts that count against the engines.
    fn observe(&mut self, now: &Reading, most_engines: usize) -> Option<f64> {
        let arrived = now.compute.difference(&self.before.compute).count();
        if arrived == 0 && now.graphics.is_subset(&self.before.graphics) {
            return None;
        }
        self.samples += 1;
        let toward = |mean: Option<f64>, value: Option<f64>| match (mean, value) {
            (Some(mean), Some(value)) => Some(mean + (value - mean) / f64::from(self.samples)),
            _ => mean.or(value),
        };
        let report = &mut self.report;
        report.mean_clock_mhz = toward(report.mean_clock_mhz, now.clock_mhz.map(f64::from));
        report.mean_power_w = toward(report.mean_power_w, now.power_w);
        report.max_temperature_c = report.max_temperature_c.max(now.temperature_c);
        report.throttled_share = toward(Some(report.throttled_share), Some(now.throttled.into()))?;
        // Windows lists the desktop's programs as both kinds.
        let stayed = now.compute.intersection(&self.before.compute);
        let others = stayed.filter(|id| !now.graphics.contains(id)).count();
        report.other_processes =
            report.other_processes.max(others + arrived.saturating_sub(most_engines));
        now.power_w
    }
}

#[derive(Default)]
struct Seen {
    cards: Vec<Card>,
    joules: f64,
}

/// Samples every card from a thread of its own, for as long as it lives.
pub struct GpuWatch {
    seen: Arc<Mutex<Seen>>,
    _stop: mpsc::Sender<()>,
}

impl GpuWatch {
    /// Call this while no engine runs. `None` where NVIDIA's library does not load.
    pub fn start(most_engines: usize) -> Option<Self> {
        let library = if cfg!(windows) { "nvml.dll" } else { "libnvidia-ml.so.1" };
        let nvml = Nvml::builder().lib_path(library.as_ref()).init().ok()?;
        let cards = (0..nvml.device_count().ok()?).filter_map(|index| {
            let name = nvml.device_by_index(index).ok()?.name().unwrap_or_default();
            let report = CardReport { index, name, ..CardReport::default() };
            Some(Card { report, before: read(&nvml, index)?, samples: 0 })
        });
        let cards: Vec<Card> = cards.collect();
        let indices: Vec<u32> = cards.iter().map(|card| card.report.index).collect();
        let seen = Arc::new(Mutex::new(Seen { cards, joules: 0.0 }));

        let (stop, stopped) = mpsc::channel();
        let shared = Arc::clone(&seen);
        let sample = move || {
            let mut last = Instant::now();
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let readings: Vec<_> = indices.iter().map(|&index| read(&nvml, index)).collect();
                let seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
                let seen = &mut *lock(&shared);
                for (card, reading) in seen.cards.iter_mut().zip(readings) {
                    let watts = reading.and_then(|now| card.observe(&now, most_engines));
                    seen.joules += watts.unwrap_or(0.0) * seconds;
                }
            }
        };
        std::thread::Builder::new().name("gpu".into()).spawn(sample).ok()?;
        Some(Self { seen, _stop: stop })
    }

    /// The energy so far of the cards that engines were on.
    pub fn joules(&self) -> f64 {
        lock(&self.seen).joules
    }

    pub fn reports(&self) -> Vec<CardReport> {
        let seen = lock(&self.seen);
        seen.cards.iter().filter(|card| card.samples > 0).map(|card| card.report.clone()).collect()
    }
}

fn lock(seen: &Mutex<Seen>) -> MutexGuard<'_, Seen> {
    seen.lock().unwrap_or_else(PoisonError::into_inner)
}

fn read(nvml: &Nvml, index: u32) -> Option<Reading> {
    let device = nvml.device_by_index(index).ok()?;
    let ids = |processes: Result<Vec<_>, _>| {
        let id = |process: nvml_wrapper::struct_wrappers::device::ProcessInfo| process.pid;
        processes.into_iter().flatten().map(id).collect()
    };
    let slowdowns = ThrottleReasons::HW_SLOWDOWN
        | ThrottleReasons::SW_THERMAL_SLOWDOWN
        | ThrottleReasons::HW_THERMAL_SLOWDOWN
        | ThrottleReasons::HW_POWER_BRAKE_SLOWDOWN;
    Some(Reading {
        clock_mhz: device.clock_info(Clock::SM).ok(),
        temperature_c: device.temperature(TemperatureSensor::Gpu).ok(),
        power_w: device.power_usage().ok().map(|milliwatts| f64::from(milliwatts) / 1000.0),
        throttled: device.current_throttle_reasons().is_ok_and(|why| why.intersects(slowdowns)),
        graphics: ids(device.running_graphics_processes()),
        compute: ids(device.running_compute_processes()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(compute: &[u32], power_w: f64, throttled: bool) -> Reading {
        let compute = compute.iter().copied().collect();
        Reading { compute, power_w: Some(power_w), throttled, ..Reading::default() }
    }

    #[test]
    fn a_card_that_no_engine_uses_costs_nothing_and_draws_no_warning() {
        let mut card = Card { before: reading(&[7], 0.0, false), ..Card::default() };
        assert_eq!(card.observe(&reading(&[7], 300.0, true), 2), None);
        assert_eq!(card.report.warnings(), Vec::<String>::new());
    }

    #[test]
    fn throttling_and_strangers_are_reported() {
        let mut card = Card::default();
        assert_eq!(card.observe(&reading(&[1, 2], 200.0, false), 2), Some(200.0));
        assert_eq!(card.report.warnings(), Vec::<String>::new());
        card.observe(&reading(&[1, 2, 3], 300.0, true), 2);
        assert_eq!((card.report.mean_power_w, card.report.throttled_share), (Some(250.0), 0.5));
        assert_eq!(card.report.warnings().len(), 2);
    }
}
