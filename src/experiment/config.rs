//! The experiment file's top level.

use serde::{Deserialize, Serialize};

use super::{
    AgreementTable, BenchTable, EngineConfig, FileHash, GamesTable, Objective, Participant,
    RunRules, SolveTable, Stage, TestTable, TuneTable, WorthTable,
};
use crate::text::Scalar;

/// An experiment file as it is written, before anything in it has been validated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub title: Option<Scalar>,
    /// Free text for the report.
    pub comment: Option<String>,
    pub seed: Option<u64>,
    pub baseline: Option<Scalar>,
    /// The folder of a run that this one is reported with.
    pub extends: Option<std::path::PathBuf>,
    pub each: Option<EngineConfig>,
    #[serde(default)]
    pub engine: Vec<EngineConfig>,
    pub tune: Option<TuneTable>,
    pub agreement: Option<AgreementTable>,
    pub worth: Option<WorthTable>,
    pub bench: Option<BenchTable>,
    pub solve: Option<SolveTable>,
    #[serde(rename = "match")]
    pub games: Option<GamesTable>,
    pub test: Option<TestTable>,
    pub worker: Option<WorkerTable>,
    /// A worker's login. It is dropped when the file is resolved, so that no run stores it.
    pub cluster: Option<toml::Table>,
    /// A run adds these to its copy of the file. They too are dropped when it is resolved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub file: Vec<FileHash>,
}

/// The `[worker]` table: the ways in which a cluster's jobs may differ from this worker's file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerTable {
    pub options: Vec<String>,
    pub backend_opts: Vec<String>,
    /// The worker's binaries, arguments and environment need not be the coordinator's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub other_builds: bool,
    /// The worker builds the commits that jobs name, with its own engines' `git` and `build`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub commits: bool,
}

impl Config {
    /// Whether the file has this stage's table.
    pub fn has(&self, stage: Stage) -> bool {
        match stage {
            Stage::Tune => self.tune.is_some(),
            Stage::Agreement => self.agreement.is_some_and(|table| table.enabled != Some(false)),
            Stage::Worth => self.worth.is_some(),
            Stage::Bench => self.bench.is_some(),
            Stage::Solve => self.solve.is_some(),
            Stage::Games => self.games.is_some(),
        }
    }

    /// Whether a run of this file has games, even if it has no `[match]` table.
    pub fn plays_games(&self) -> bool {
        self.games.is_some()
            || self.worth.is_some()
            || self.tune.as_ref().is_some_and(|tune| tune.objective == Some(Objective::Strength))
    }

    /// Removes the tables of all other stages that measure something.
    pub fn keep_only(&mut self, kept: &[Stage]) {
        for stage in Stage::ALL.into_iter().filter(|stage| !kept.contains(stage)) {
            match stage {
                Stage::Tune => self.tune = None,
                // The agreement shows whether the other stages' results can be trusted, so it stays.
                Stage::Agreement => {}
                Stage::Worth => self.worth = None,
                Stage::Bench => self.bench = None,
                Stage::Solve => self.solve = None,
                Stage::Games => self.games = None,
            }
        }
    }

    /// An engine under this file's match, if it has one.
    pub(super) fn participant(
        &self,
        engine: &EngineConfig,
        rules: &RunRules,
    ) -> anyhow::Result<Participant> {
        let limits = self.games.as_ref().map(|table| table.limits(&rules.games));
        Participant::new(engine, limits.unwrap_or_default(), rules.engine)
    }

    pub fn to_toml(&self) -> anyhow::Result<String> {
        Ok(toml::to_string(self)?)
    }
}
