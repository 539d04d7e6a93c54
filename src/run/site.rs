//! Where a run's work is done.

use anyhow::{Context, Result};

use crate::bench;
use crate::engine::Launch;
use crate::experiment::Experiment;
use crate::folder::Folder;
use crate::machine::GpuWatch;
use crate::play::{Layout, Pool, Venue};

pub trait Site {
    /// Whether the engines run on this machine.
    const IS_LOCAL: bool;

    /// Fails if the experiment cannot be run here.
    fn admit(&self, _experiment: &Experiment) -> Result<()> {
        Ok(())
    }

    async fn bench(
        &mut self,
        folder: &mut Folder,
        engines: &[Launch],
        gpus: Option<&GpuWatch>,
    ) -> Result<()>;

    async fn venue<'a>(
        &'a mut self,
        folder: &Folder,
        layout: &'a Layout,
        gpus: Option<&'a GpuWatch>,
    ) -> Result<impl Venue + use<'a, Self>>;

    /// However the run ended.
    async fn close(&mut self) {}
}

/// This machine.
pub struct Here;

impl Site for Here {
    const IS_LOCAL: bool = true;

    async fn bench(
        &mut self,
        folder: &mut Folder,
        engines: &[Launch],
        gpus: Option<&GpuWatch>,
    ) -> Result<()> {
        bench::run(folder, engines, gpus).await
    }

    async fn venue<'a>(
        &'a mut self,
        folder: &Folder,
        layout: &'a Layout,
        gpus: Option<&'a GpuWatch>,
    ) -> Result<impl Venue + use<'a>> {
        let plan = folder.fold().experiment.play.as_ref().context("the experiment has no match")?;
        Ok(Pool::new(layout, plan, folder, gpus))
    }
}
