//! What the unit tests of several modules share.

use std::f64::consts::SQRT_2;

use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use statrs::function::erf::erf_inv;

use crate::chess::{Ending, GameRecord};
use crate::experiment::space::{Ranges, Space};
use crate::experiment::{Config, Experiment, GamesPlan};

/// The same cases on every run, and no files left behind.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// One recorded run of a real engine: a row of `index.tsv`, with both its streams.
pub struct Case {
    pub name: String,
    pub arguments: String,
    pub parsed: String,
    pub stdout: String,
    pub stderr: String,
}

impl Case {
    /// The first message listed for this stream.
    pub fn error(&self, stream: &str) -> Option<&str> {
        let (_, rest) = self.parsed.split_once(&format!("error({stream})=\""))?;
        Some(rest.split("\" | ").next()?.trim_end_matches('"'))
    }
}

pub fn transcripts() -> Vec<Case> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/engine-output");
    let read = |name: &str| std::fs::read_to_string(format!("{folder}/{name}")).unwrap();
    let case = |row: &str| {
        let cells: Vec<&str> = row.split('\t').collect();
        Case {
            name: cells[0].into(),
            arguments: cells[1].into(),
            parsed: cells[4].into(),
            stdout: read(&format!("{}.stdout", cells[0])),
            stderr: read(&format!("{}.stderr", cells[0])),
        }
    };
    read("index.tsv").lines().skip(1).map(case).collect()
}

/// An experiment with this many built-in engines and these further keys.
pub fn experiment_of(engines: usize, keys: &str) -> Experiment {
    let text = format!("engine = [{}]\n{keys}", "{ cmd = 'builtin' },".repeat(engines));
    Experiment::new(Config::parse(&text, "test").unwrap().resolve(&std::env::temp_dir()).unwrap())
        .unwrap()
}

pub fn plan_of(engines: usize, match_keys: &str) -> GamesPlan {
    experiment_of(engines, &format!("[match]\n{match_keys}")).games.unwrap()
}

/// The settings that a `[tune.space]` table varies, with a blank between them.
pub fn keys_of_space(table: &toml::Table) -> String {
    let axes = Space::new(table, Ranges::AreLists).unwrap().axes;
    axes.iter().map(|axis| axis.key.to_string()).collect::<Vec<_>>().join(" ")
}

/// A game of no moves.
pub fn game_ending(ending: Ending) -> GameRecord {
    let (opening, moves, latency, notes, remarks) = Default::default();
    GameRecord {
        started: jiff::Timestamp::UNIX_EPOCH,
        opening,
        moves,
        ending,
        latency,
        notes,
        remarks,
        origin: None,
    }
}

/// A simulated machine with noise, a drift of -0.05% a run, a slow wander, and a 3% chance of a
/// run being 10 to 30% slow.
pub struct RoughMachine {
    rng: ChaCha8Rng,
    noise: f64,
    drift: f64,
    wander: f64,
}

impl RoughMachine {
    pub fn new(noise: f64, seed: u64) -> Self {
        Self { rng: ChaCha8Rng::seed_from_u64(seed), noise, drift: 0.0, wander: 0.0 }
    }

    /// The speed that one run of an engine of `true_nps` shows.
    pub fn run(&mut self, true_nps: f64) -> f64 {
        let mut normal = || SQRT_2 * erf_inv(self.rng.random_range(-1.0..1.0));
        self.wander = 0.9 * self.wander + 0.01 * 0.19f64.sqrt() * normal();
        self.drift -= 0.0005;
        let usual = true_nps * (self.drift + self.wander + self.noise * normal()).exp();
        if self.rng.random_bool(0.03) { usual * self.rng.random_range(0.7..0.9) } else { usual }
    }
}
