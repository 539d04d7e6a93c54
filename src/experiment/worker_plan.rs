//! What an experiment file means to a cluster's worker, and what a coordinator sends of its own.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{BenchTable, Concurrency, Config, Experiment, GamesTable, SyzygyTable, WorkerTable};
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

    /// The file for a worker on this machine, which may build whatever the coordinator does.
    pub fn file_of_own_worker(&self) -> Config {
        let allowed = self.config.worker.clone().unwrap_or_default();
        let commits = self.config.engine.iter().any(|engine| engine.git.is_some());
        Config { worker: Some(WorkerTable { commits, ..allowed }), ..self.config.clone() }
    }

    /// The file for a worker elsewhere, which finds beside that file what lies in `here`. `None`
    /// for engines from git, since building them is for that machine's owner to allow.
    pub fn file_of_other_workers(&self, here: &Path) -> Result<Option<Config>> {
        let mut config = Config { extends: None, ..self.config.clone() };
        for engine in &mut config.engine {
            if engine.git.is_some() {
                return Ok(None);
            }
            if let Some(cmd) = engine.cmd.as_mut().filter(|cmd| !cmd.starts_with(here)) {
                *cmd = cmd.file_name().unwrap_or_default().into();
            }
        }
        if let Some(table) = &mut config.games {
            (table.book, table.eco) = (None, None);
            (table.concurrency, table.gpus, table.cores) = (None, None, None);
        }
        let mut file = toml::Value::try_from(config)?;
        make_relative(&mut file, here);
        Ok(Some(file.try_into()?))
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
        Some(GamesTable { syzygy, book: None, eco: None, gpus: None, newcomers: None, ..whole })
    }
}

/// Makes every path within `folder` start from there, with the slashes that every system reads.
fn make_relative(value: &mut toml::Value, folder: &Path) {
    match value {
        toml::Value::String(text) => {
            if let Ok(within) = Path::new(text).strip_prefix(folder) {
                let parts = within.iter().map(|part| format!("/{}", part.display()));
                *text = format!(".{}", String::from_iter(parts));
            }
        }
        toml::Value::Array(values) => values.iter_mut().for_each(|it| make_relative(it, folder)),
        toml::Value::Table(table) => table.iter_mut().for_each(|(_, it)| make_relative(it, folder)),
        _ => {}
    }
}
