//! Everything that can happen in a run. Changing how these are stored changes the format.

use serde::{Deserialize, Serialize};

use crate::book::BookFacts;
use crate::chess::GameRecord;
use crate::engine::Facts;
use crate::experiment::{GameId, Method};
use crate::machine::{CardReport, Machine};
use crate::os::CpuEvents;
use crate::stats::Parameter;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Every engine loaded as configured.
    Engines(Vec<Facts>),
    Book(BookFacts),
    Warning(String),
    BenchSetup(BenchSetup),
    /// The samples are in the order in which they ran.
    BenchRound {
        elapsed_ms: u64,
        samples: Vec<Sample>,
    },
    Game {
        id: GameId,
        game: GameRecord,
    },
    /// With the time since the step before.
    Tune {
        elapsed_ms: u64,
        step: TuneStep,
    },
    /// The cards that the engines ran on, since the run was last started.
    Gpus(Vec<CardReport>),
    /// With the settings that the user changed, if any.
    Resumed {
        at: jiff::Timestamp,
        machine: Machine,
        games: Option<u64>,
        max_forfeits: Option<f64>,
        concurrency: Option<usize>,
    },
}

/// How speed is measured, as settled by the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchSetup {
    pub method: Method,
    /// One run, in words.
    pub work: String,
    /// Whether equal searches would give equal node counts in the rounds.
    pub fixed_work: bool,
    /// Otherwise, each engine's nodes to a shallow fixed depth, where that can be had.
    pub signatures: Vec<Option<u64>>,
    /// For `backendbench`, each engine's sweep over batch sizes.
    pub sweeps: Vec<Vec<Batch>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub size: u32,
    pub latency_ms: f64,
    pub nps: f64,
}

/// One engine's run in one round.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub engine: usize,
    pub nps: f64,
    pub nodes: u64,
    pub time_ms: f64,
    pub batch_size: Option<u32>,
    pub cpu_ms: Option<f64>,
    pub peak_memory_bytes: Option<u64>,
    pub joules: Option<f64>,
    pub cpu_events: Option<CpuEvents>,
}

/// A step of a tune's search. A `candidate` is a place in the heat that is under way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TuneStep {
    /// The search starts over with this method.
    Method(Method),
    Sample {
        candidate: usize,
        nps: f64,
    },
    Rejected {
        candidate: usize,
        reason: String,
    },
    /// SPSA begins.
    Parameters(Vec<Parameter>),
    /// Of a candidate against the untuned engine, or else of SPSA.
    Pair {
        candidate: Option<usize>,
        pair: u64,
        games: Box<[GameRecord; 2]>,
    },
}
