//! Where a run's work is done.

use anyhow::{Context, Result};

use crate::bench;
use crate::engine::Launch;
use crate::experiment::Experiment;
use crate::failure::StageError;
use crate::games::{GameQueue, Layout, Pool};
use crate::machine::GpuWatch;
use crate::run_dir::RunDir;

/// Where a run's engines are run: on this machine, or on a cluster's workers.
pub trait Executor {
    /// Whether the engines run on this machine.
    const IS_LOCAL: bool;

    /// Fails if the experiment cannot be run here.
    fn admit(&self, _experiment: &Experiment) -> Result<()> {
        Ok(())
    }

    async fn bench(
        &mut self,
        run_dir: &mut RunDir,
        engines: &[Launch],
        gpus: Option<&GpuWatch>,
    ) -> Result<(), StageError>;

    async fn queue<'a>(
        &'a mut self,
        run_dir: &RunDir,
        layout: &'a Layout,
        gpus: Option<&'a GpuWatch>,
    ) -> Result<impl GameQueue + use<'a, Self>>;

    /// Called at the end of a run, however it ended.
    async fn close(&mut self) {}
}

/// This machine.
pub struct Local;

impl Executor for Local {
    const IS_LOCAL: bool = true;

    async fn bench(
        &mut self,
        run_dir: &mut RunDir,
        engines: &[Launch],
        gpus: Option<&GpuWatch>,
    ) -> Result<(), StageError> {
        bench::run(run_dir, engines, gpus).await
    }

    async fn queue<'a>(
        &'a mut self,
        run_dir: &RunDir,
        layout: &'a Layout,
        gpus: Option<&'a GpuWatch>,
    ) -> Result<impl GameQueue + use<'a>> {
        let plan =
            run_dir.state().experiment.games.as_ref().context("the experiment has no match")?;
        Ok(Pool::new(layout, plan, run_dir, gpus))
    }
}
