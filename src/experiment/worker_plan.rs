//! What an experiment file means to a cluster's worker, and what a coordinator sends of its own.

use std::path::PathBuf;

use anyhow::Result;

use super::{BenchTable, Concurrency, Experiment, GamesTable, SyzygyTable, WorkerTable};
use crate::engine::EngineSpec;

/// The part of a worker's file that describes its machine. The rest comes with each job.
#[derive(Clone, Debug)]
pub struct WorkerPlan {
    /// The file's own engines, without those that a tune or `[worth]` derives from them.
    pub engines: Vec<EngineSpec>,
    pub allowed: WorkerTable,
    /// `None` is `auto`.
    pub concurrency: Option<usize>,
    pub gpus: Vec<u32>,
    pub affinity: Option<bool>,
    pub cores: Option<Vec<usize>>,
    pub syzygy_paths: Option<Vec<PathBuf>>,
    pub logs_uci: bool,
}

impl Experiment {
    pub fn worker_plan(&self) -> Result<WorkerPlan> {
        let engines = self.config.engine.iter().map(|engine| Ok(self.participant(engine)?.spec));
        let table = self.config.games.clone().unwrap_or_default();
        Ok(WorkerPlan {
            engines: engines.collect::<Result<_>>()?,
            allowed: self.config.worker.clone().unwrap_or_default(),
            concurrency: table
                .concurrency
                .map_or(Some(self.rules.games.concurrency), Concurrency::games),
            gpus: table.gpus.unwrap_or_default(),
            affinity: table.affinity,
            cores: table.cores,
            syzygy_paths: table.syzygy.map(|syzygy| syzygy.paths),
            logs_uci: table.log == Some(true),
        })
    }

    /// The bench, for a worker to validate and run.
    pub fn bench_for_workers(&self) -> Option<BenchTable> {
        self.config.bench.clone()
    }

    /// The match without this machine's paths and cards. Its tablebases go up to `pieces`.
    pub fn games_for_workers(&self, pieces: Option<usize>) -> Option<GamesTable> {
        let whole = self.config.games.clone()?;
        let syzygy =
            whole.syzygy.clone().map(|syzygy| SyzygyTable { paths: Vec::new(), pieces, ..syzygy });
        Some(GamesTable { syzygy, book: None, eco: None, gpus: None, ..whole })
    }
}
