//! Everything that can happen in a run. Changing how these are stored changes the format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Attempt, Comparison};
use crate::book::BookInfo;
use crate::chess::{GameRecord, Limits};
use crate::engine::EngineInfo;
use crate::engine::bench::{Batch, Totals};
use crate::experiment::{ClockScale, Method, Turns};
use crate::machine::{CardReport, Machine};
use crate::os::CpuEvents;
use crate::schedule::GameId;
use crate::stats::Parameter;
use crate::suite::Suite;
use crate::text::excerpt;

/// One line of the journal, after the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Every engine loaded as configured.
    Engines(Vec<EngineInfo>),
    Book(BookInfo),
    Warning(String),
    Concurrency(ConcurrencyChoice),
    /// Every game on this machine is played on clocks that are scaled so.
    ClockScale(ClockScale),
    /// One engine has been compared with its reference.
    Agreement {
        engine: usize,
        comparison: Box<Comparison>,
    },
    BenchSetup(BenchSetup),
    /// The samples are in the order in which they ran.
    BenchRound {
        elapsed_ms: u64,
        samples: Vec<Sample>,
    },
    /// The positions to solve, so that neither a report nor a resume needs their file.
    Suite(Suite),
    Attempt {
        position: usize,
        engine: usize,
        #[serde(flatten)]
        attempt: Attempt,
    },
    Game {
        id: GameId,
        game: GameRecord,
    },
    /// Both games of a pair, from a worker. On one line, they are kept or lost together.
    Games(Vec<(GameId, GameRecord)>),
    Worker(WorkerInfo),
    WorkerBench {
        worker: String,
        measured: Measured,
    },
    /// No more workers' benches are awaited.
    BenchClosed,
    /// A step of a tune's search, with the time since the step before.
    Tune {
        elapsed_ms: u64,
        step: TuneStep,
    },
    /// The cards that the engines ran on, since the run was last started.
    Gpus(Vec<CardReport>),
    /// The run is to stop after this long, and may then be resumed.
    TimeLimit {
        ms: u64,
    },
    /// The run was resumed. A setting is present only if the user changed it.
    Resumed {
        at: jiff::Timestamp,
        machine: Machine,
        games: Option<u64>,
        max_forfeits: Option<f64>,
        concurrency: Option<usize>,
    },
}

impl Event {
    pub fn of_games(games: Vec<(GameId, GameRecord)>) -> Self {
        <[_; 1]>::try_from(games).map_or_else(Self::Games, |[(id, game)]| Self::Game { id, game })
    }

    pub fn games(&self) -> Vec<(GameId, &GameRecord)> {
        match self {
            Self::Game { id, game } => vec![(*id, game)],
            Self::Games(games) => games.iter().map(|(id, game)| (*id, game)).collect(),
            _ => Vec::new(),
        }
    }
}

/// A machine of a cluster, as it describes itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerInfo {
    pub name: String,
    pub machine: Machine,
    /// The names of the cards that its engines use, and the numbers that it gave them.
    pub gpus: Vec<String>,
    pub cards: BTreeSet<u32>,
    pub slots: usize,
    /// The engines of its file, as they were on that machine.
    #[serde(default)]
    pub engines: Vec<WorkerEngine>,
}

/// The program that a worker runs under an engine's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkerEngine {
    pub name: String,
    pub version: String,
    pub binary_sha256: String,
    /// Folders and secrets have been removed from `args` and `env`.
    pub args: Vec<String>,
    pub env: Vec<String>,
}

impl WorkerInfo {
    /// Shortens each text and makes it safe to print, since it came from another machine.
    pub fn tidied(mut self) -> Self {
        let mut texts = vec![&mut self.name, &mut self.machine.cpu, &mut self.machine.os];
        texts.extend(&mut self.gpus);
        for WorkerEngine { name, version, binary_sha256, args, env } in &mut self.engines {
            texts.extend([name, version, binary_sha256].into_iter().chain(args).chain(env));
        }
        for text in texts {
            *text = excerpt(text);
        }
        self
    }
}

/// The concurrency that `concurrency = "auto"` chose.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConcurrencyChoice {
    pub games: usize,
    /// What set the limit, as the rest of a sentence.
    pub reason: String,
}

/// A whole bench, as one worker ran it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub setup: BenchSetup,
    /// The milliseconds that each round took, and its samples.
    pub rounds: Vec<(u64, Vec<Sample>)>,
    pub warnings: Vec<String>,
}

/// How speed is measured, as settled by the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchSetup {
    pub method: Method,
    /// The work of one run, described for the report.
    pub work: String,
    /// Whether equal searches would give equal node counts in the rounds.
    pub fixed_work: bool,
    /// Without fixed work, each engine's node count at a shallow fixed depth, if it gives one.
    pub signatures: Vec<Option<u64>>,
    /// For `backendbench`, each engine's sweep over batch sizes.
    pub sweeps: Vec<Vec<Batch>>,
    /// The searches that were settled on for Lc0, where the plan left them open.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub searches: Option<SearchWork>,
    #[serde(default)]
    pub turns: Turns,
    /// What ruled out finer turns, as words that follow "since".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why_no_finer: Option<String>,
    /// Where the engines take turns, how many rounds ran at the same time at first, each on its own core.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rounds_at_once: Option<usize>,
    /// Where the engines take turns, the run that each had alone in the warm-up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alone: Vec<Sample>,
}

impl BenchSetup {
    pub fn new(method: Method, work: String) -> Self {
        let (fixed_work, signatures, sweeps, searches) = Default::default();
        let (turns, why_no_finer, rounds_at_once, alone) = Default::default();
        Self {
            method,
            work,
            fixed_work,
            signatures,
            sweeps,
            searches,
            turns,
            why_no_finer,
            rounds_at_once,
            alone,
        }
    }

    /// Whether an engine shares caches or memory with others in the rounds, and so is slower than alone.
    pub fn shares_machine(&self) -> bool {
        self.turns == Turns::Slice || self.rounds_at_once > Some(1)
    }
}

/// The searches that make up one run of Lc0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchWork {
    pub limits: Limits,
    pub positions: usize,
    pub regime: Regime,
}

/// What kind of search a speed holds for. Lc0 is the faster the longer it searches, until its batches are full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Regime {
    /// A search as long as a move in the experiment's games.
    GameMove,
    /// A search that is long enough to fill every engine's batches.
    FullBatches,
    /// The longest search that was allowed, which was too short to fill the batches.
    PartBatches,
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
    /// In a round of several groups the baseline runs in each, and its sample is from the first.
    /// In a later group, this is its speed there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_nps: Option<f64>,
}

impl From<Totals> for Sample {
    fn from(Totals { nodes, nps, time_ms, batch_size }: Totals) -> Self {
        Self { nodes, nps, time_ms, batch_size, ..Self::default() }
    }
}

impl Sample {
    /// An engine that reports a speed outside this range has printed a wrong figure.
    pub const POSSIBLE_NPS: std::ops::Range<f64> = 1e-9..1e15;

    /// Its speed over the baseline's, given the speed in the baseline's sample of the same round.
    pub fn ratio_to(&self, baseline_nps: f64) -> f64 {
        self.nps / self.baseline_nps.unwrap_or(baseline_nps)
    }
}

/// A step of a tune's search. A `candidate` is an index into the field of the present heat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TuneStep {
    /// The search starts over with this method.
    Method(Method),
    /// These searches are to time every candidate.
    Searches(SearchWork),
    /// A backend configuration, known by `key`, has been compared with the untuned engine.
    Compared {
        key: String,
        comparison: Box<Comparison>,
    },
    /// Every candidate of the heat has been compared. These were rejected, each with its reason.
    Vetted(Vec<(usize, String)>),
    Sample {
        candidate: usize,
        nps: f64,
    },
    /// The race goes on in these turns.
    Turns(Turns),
    /// The speed of each candidate that was due, from a round in which they took turns.
    Round(Vec<(usize, f64)>),
    Rejected {
        candidate: usize,
        reason: String,
    },
    /// SPSA begins.
    Parameters(Vec<Parameter>),
    /// Both games of a pair. The contender has White in the first.
    Pair {
        #[serde(rename = "candidate")]
        contender: Contender,
        pair: u64,
        games: Box<[GameRecord; 2]>,
    },
}

/// Whose pair of games a tune plays. It is stored as the candidate's number, or `null` for SPSA.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Contender {
    /// This configuration of the present heat, against the untuned engine.
    Candidate(usize),
    /// SPSA's parameters moved one way, against the same moved the other way.
    Spsa,
}
