//! The messages, all JSON.
//!
//! | Subject | From | Kept | Message |
//! |---|---|---|---|
//! | `notice` | coordinator | no | [`Notice`], every second and at each change |
//! | `presence` | workers | no | [`Presence`], every second |
//! | `jobs` | coordinator | until answered | [`JobMessage`] |
//! | `answers` | workers | until journalled | [`Answer`] |

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::options::Options;
use crate::chess::{GameRecord, Limits, Opening};
use crate::engine::{Head, Inspection, Launch, files_in};
use crate::experiment::{BenchRules, BenchTable, GameOptions, GamesRules, GamesTable};
use crate::journal::{Measured, WorkerInfo};
use crate::schedule::GameId;
use crate::{privacy, source};

/// Raised whenever a message changes its meaning.
pub const PROTOCOL: u32 = 3;

/// What the coordinator tells every worker about the present state of its run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub protocol: u32,
    /// When its coordinator took the cluster. Of two coordinators, the earlier gives way.
    pub since: jiff::Timestamp,
    pub title: String,
    /// The same for the same part of the same run, also after a resume.
    pub stage: String,
    /// New each time that a coordinator begins or resumes a stage. A worker that declined then tries again.
    pub session: u64,
    pub phase: Phase,
    /// Pairings whose games are no longer wanted.
    pub cancelled: Vec<usize>,
    /// Workers whose results were refused, and why.
    pub barred: Vec<(u64, String)>,
}

/// What a coordinator leaves as the description of the workers' consumer when its run is over. A
/// worker that missed the last notice finds it there.
pub fn mark_of_end(since: jiff::Timestamp) -> String {
    format!("the run of {since} is over")
}

/// What the coordinator wants of its workers just now.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Bench(Box<BenchOrder>),
    Playing,
    /// Pairs in play are to be finished, and no more taken.
    WindingDown,
    Over,
}

/// A worker's sign of life, with what it can take on and what it is playing.
#[derive(Serialize, Deserialize)]
pub struct Presence {
    pub id: u64,
    pub name: String,
    /// 0 once it has declined.
    pub slots: usize,
    /// The keys of the jobs that it holds.
    pub playing: Vec<String>,
}

/// An engine of the worker's own file, and how it is to be set.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub engine: String,
    /// What it is called in this job.
    pub name: String,
    pub build: Build,
    pub options: Options,
}

/// What an engine is on one machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Build {
    pub version: String,
    pub network: Option<String>,
    /// The SHA-256 of each other file that it reads.
    pub files: Vec<String>,
    pub init: Vec<String>,
    #[serde(default)]
    pub head: Option<Head>,
    /// For an engine from git, the commit's id and a digest of the build command. The command itself is never sent.
    pub commit: Option<String>,
    pub recipe: Option<String>,
    /// The system and the processor's family. The fields below are compared only where this is the same.
    pub platform: String,
    pub binary_sha256: String,
    /// Without folders and secrets, and with a file's SHA-256 in place of its name.
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

impl Build {
    pub fn new(Inspection { launch, info, .. }: Inspection) -> Self {
        let Launch { spec, inputs, .. } = &launch;
        let by_content = |value: &str, shown: String| {
            let named = files_in(spec, value);
            let file = inputs.files.iter().find(|file| named.contains(&file.path));
            file.map_or(shown, |file| file.sha256.clone())
        };
        let args = spec.args.iter().zip(privacy::arguments(&spec.args));
        let env = spec.env.iter().filter(|(name, _)| name != "CUDA_VISIBLE_DEVICES");
        let mut files: Vec<String> = info.files.into_values().collect();
        files.sort();
        Self {
            version: info.version,
            network: info.network.map(|network| network.sha256),
            files,
            init: spec.init.clone(),
            head: spec.head,
            commit: info.commit.map(|commit| commit.id),
            recipe: info.build.as_deref().map(source::digest),
            platform: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
            binary_sha256: info.binary_sha256,
            args: args.map(|(arg, shown)| by_content(arg, shown)).collect(),
            env: env
                .map(|(name, value)| {
                    (name.clone(), by_content(value, privacy::option_value(name, value)))
                })
                .collect(),
        }
    }

    /// How this differs from another build for the same platform, in the ways that `other_builds` allows.
    pub fn difference_from(&self, other: &Self) -> Option<&'static str> {
        // Each machine's compiler makes its own binary of a commit.
        let is_built_alike =
            self.commit.is_some() && (&self.commit, &self.recipe) == (&other.commit, &other.recipe);
        if self.platform != other.platform {
            None
        } else if self.binary_sha256 != other.binary_sha256 && !is_built_alike {
            Some("is another binary")
        } else if self.args != other.args {
            Some("has other arguments")
        } else if self.env != other.env {
            Some("has another environment")
        } else {
            None
        }
    }
}

/// One of the two engines of a pair, with its limits.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub setup: Setup,
    pub limits: Limits,
    pub game_options: GameOptions,
}

/// One opening pair.
#[derive(Clone, Serialize, Deserialize)]
pub struct PairOrder {
    pub stage: String,
    pub games: Vec<GameId>,
    pub seats: [Seat; 2],
    pub opening: Opening,
    /// The rules of play, without any path.
    pub table: GamesTable,
    pub rules: GamesRules,
    /// The engine whose speed is set against `reference_nps`.
    pub reference_engine: String,
}

/// An order as it lies in the queue, with the numbers that its answer must quote.
#[derive(Clone, Serialize, Deserialize)]
pub struct JobMessage {
    /// A hash of the order, so that a result from before a resume still finds its job.
    pub key: String,
    /// Tells one posting of an order from the next.
    pub serial: u64,
    pub order: PairOrder,
}

/// A whole speed comparison, which each worker runs on its own machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct BenchOrder {
    pub engines: Vec<Setup>,
    pub baseline: usize,
    pub seed: u64,
    pub table: BenchTable,
    pub rules: BenchRules,
}

/// A worker's reply to a job or to a bench.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub worker: u64,
    #[serde(rename = "facts")]
    pub info: WorkerInfo,
    /// The job's key and serial or, for a bench, the stage and the session.
    pub key: String,
    pub serial: u64,
    pub outcome: JobOutcome,
}

/// What came of a job or a bench on one worker.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobOutcome {
    Played(Vec<GameRecord>),
    Measured(Box<Measured>),
    /// Why this worker takes no more jobs until the coordinator begins or resumes a stage.
    Declined(String),
    /// This worker is leaving.
    Returned,
    /// The job's own settings may be at fault. With an engine, that is the one that would not start.
    Failed {
        engine: Option<String>,
        problem: String,
    },
}
