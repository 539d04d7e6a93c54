//! Watching NVIDIA's cards through NVML, and measuring the energy of the engines' own.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nvml_wrapper::Nvml;
use nvml_wrapper::bitmasks::device::ThrottleReasons;
use nvml_wrapper::enum_wrappers::device::{Clock, TemperatureSensor};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::card::{Card, CardReport, Guess, Owner, Reading};
use super::rank::VISIBLE_CARDS;

const PERIOD: Duration = Duration::from_millis(250);

/// Samples every card from a thread of its own, for as long as it lives.
pub struct GpuWatch {
    nvml: Arc<Nvml>,
    cards: Arc<Mutex<Vec<Card>>>,
    _stop: mpsc::Sender<()>,
}

/// Each card's totals at one moment.
pub struct Energy(Vec<Totals>);

struct Totals {
    joules: f64,
    samples: u32,
    shared_samples: u32,
}

impl GpuWatch {
    /// Call this while no engine runs. `named` are the cards that the engines said they use. `None` where
    /// NVIDIA's library does not load.
    pub fn start(most_engines: usize, named: Vec<String>) -> Option<Self> {
        let nvml = Arc::new(nvml()?);
        let cards = (0..nvml.device_count().ok()?).filter_map(|index| {
            let name = nvml.device_by_index(index).ok()?.name().unwrap_or_default();
            Some(Card {
                report: CardReport { index, name, ..CardReport::default() },
                before: read(&nvml, index)?,
                ..Card::default()
            })
        });
        let cards: Vec<Card> = cards.collect();
        let indices: Vec<u32> = cards.iter().map(|card| card.report.index).collect();
        let (cards, (stop, stopped)) = (Arc::new(Mutex::new(cards)), mpsc::channel());
        let watch = Self { nvml: Arc::clone(&nvml), cards: Arc::clone(&cards), _stop: stop };
        let sample = move || {
            let (mut last, mut owners) = (Instant::now(), HashMap::new());
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let readings: Vec<_> = indices.iter().map(|&index| read(&nvml, index)).collect();
                let ids =
                    readings.iter().flatten().flat_map(|now| now.compute.union(&now.graphics));
                owners = ids
                    .map(|&id| (id, owners.get(&id).copied().unwrap_or_else(|| owner_of(id))))
                    .collect();
                let seconds = std::mem::replace(&mut last, Instant::now()).elapsed().as_secs_f64();
                let cards = &mut *lock(&cards);
                // Once the driver has given an engine's true id, there is no need to guess.
                let knows_ids = cards.iter().any(|card| !card.engines.is_empty())
                    || owners.values().any(|owner| matches!(owner, Owner::Engine(_)));
                for (card, now) in cards.iter_mut().zip(&readings) {
                    let could_be_used = named.is_empty()
                        || named.iter().any(|name| name.contains(&card.report.name));
                    let guess = (!knows_ids).then_some(Guess { could_be_used, most_engines });
                    if let Some(now) = now {
                        card.observe(now, seconds, &|id| owners[&id], guess);
                    }
                }
            }
        };
        std::thread::Builder::new().name("gpu".into()).spawn(sample).ok()?;
        Some(watch)
    }

    /// From Ampere on, a card's power is an average over a second, so its counter is used where it has one.
    pub fn energy(&self) -> Energy {
        let counter =
            |index| self.nvml.device_by_index(index).ok()?.total_energy_consumption().ok();
        let of = |card: &Card| {
            let joules = counter(card.report.index).map_or(card.joules, |milli| milli as f64 / 1e3);
            Totals { joules, samples: card.samples, shared_samples: card.shared_samples }
        };
        Energy(lock(&self.cards).iter().map(of).collect())
    }

    /// The energy that the cards of this engine, or else of all engines, have used since `before`.
    /// `None` if another process was on one of them meanwhile.
    pub fn joules_since(&self, before: &Energy, engine: Option<u32>) -> Option<f64> {
        let (now, mut joules) = (self.energy(), 0.0);
        for ((card, now), before) in lock(&self.cards).iter().zip(now.0).zip(&before.0) {
            let is_its =
                card.engines.is_empty() || engine.is_none_or(|id| card.engines.contains(&id));
            if now.samples > before.samples && is_its {
                if now.shared_samples > before.shared_samples {
                    return None;
                }
                joules += now.joules - before.joules;
            }
        }
        Some(joules)
    }

    pub fn reports(&self) -> Vec<CardReport> {
        let cards = lock(&self.cards);
        cards.iter().filter(|card| card.samples > 0).map(|card| card.report.clone()).collect()
    }
}

fn nvml() -> Option<Nvml> {
    let library = if cfg!(windows) { "nvml.dll" } else { "libnvidia-ml.so.1" };
    Nvml::builder().lib_path(library.as_ref()).init().ok()
}

/// The share of its memory that is free on the fullest NVIDIA card, if there is one.
pub fn least_free_card_share() -> Option<f64> {
    static NVML: std::sync::LazyLock<Option<Nvml>> = std::sync::LazyLock::new(nvml);
    let nvml = NVML.as_ref()?;
    let share = |index| {
        let memory = nvml.device_by_index(index).ok()?.memory_info().ok()?;
        Some(memory.free as f64 / memory.total as f64)
    };
    (0..nvml.device_count().ok()?).filter_map(share).reduce(f64::min)
}

/// The NVIDIA cards that CUDA may use here.
pub fn card_names() -> Vec<String> {
    let Some(nvml) = nvml() else { return Vec::new() };
    let card = |index| {
        let device = nvml.device_by_index(index).ok()?;
        Some(Installed {
            index,
            uuid: device.uuid().unwrap_or_default(),
            name: device.name().ok()?,
        })
    };
    let all: Vec<_> = (0..nvml.device_count().unwrap_or(0)).filter_map(card).collect();
    visible_names(&all, std::env::var(VISIBLE_CARDS).ok().as_deref())
}

struct Installed {
    index: u32,
    uuid: String,
    name: String,
}

/// The cards in `listed`, each given by its number or by the start of its UUID. As for CUDA, the
/// list ends at the first entry that names none.
fn visible_names(all: &[Installed], listed: Option<&str>) -> Vec<String> {
    let Some(listed) = listed else { return all.iter().map(|card| card.name.clone()).collect() };
    let named = |entry: &str| {
        let is_it = |card: &&Installed| {
            entry.parse() == Ok(card.index)
                || entry.starts_with("GPU-") && card.uuid.starts_with(entry)
        };
        Some(all.iter().find(is_it)?.name.clone())
    };
    listed.split(',').map(str::trim).map_while(named).collect()
}

/// An engine is a child of this process.
fn owner_of(id: u32) -> Owner {
    let Ok(mut system) = System::new() else { return Owner::Unknown };
    let (mut process, wanted) = (Pid::from_u32(id), ProcessRefreshKind::nothing().without_tasks());
    for generation in 0..16 {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[process]), true, wanted);
        match system.process(process).map(|found| found.parent()) {
            None if generation == 0 => return Owner::Unknown,
            Some(Some(parent)) if parent.as_u32() == std::process::id() => {
                return Owner::Engine(process.as_u32());
            }
            Some(Some(parent)) => process = parent,
            _ => break,
        }
    }
    Owner::Other
}

fn lock(cards: &Mutex<Vec<Card>>) -> MutexGuard<'_, Vec<Card>> {
    cards.lock().unwrap_or_else(PoisonError::into_inner)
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

    #[test]
    fn a_child_is_an_engine_and_our_own_process_is_not() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap())
            .arg("--list")
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        assert_eq!(
            [child.id(), std::process::id(), u32::MAX / 2].map(owner_of),
            [Owner::Engine(child.id()), Owner::Other, Owner::Unknown]
        );
        child.wait().unwrap();
    }

    #[test]
    fn the_visible_cards_are_those_that_are_named_and_in_that_order() {
        let all = [(0, "A"), (1, "B"), (2, "C")].map(|(index, name)| Installed {
            index,
            uuid: format!("GPU-{name}123"),
            name: name.into(),
        });
        for (listed, names) in [
            (None, "ABC"),
            (Some("2, 1"), "CB"),
            (Some("GPU-B1"), "B"),
            (Some("1,-1,0"), "B"),
            (Some(""), ""),
        ] {
            assert_eq!(visible_names(&all, listed).concat(), names, "{listed:?}");
        }
    }
}
