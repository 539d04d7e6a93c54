//! Adding engines to a run that is complete.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::experiment::{EngineConfig, Experiment};
use crate::files::current_folder;
use crate::run::Prepared;
use crate::run_dir;

/// The experiment that adds `newcomers` to the run in `folder`, once that run's engines and book have
/// been found unchanged.
pub async fn extension(
    folder: &Path,
    newcomers: Vec<EngineConfig>,
    title: Option<String>,
    is_local: bool,
    say: &dyn Fn(&str),
) -> Result<Experiment> {
    let earlier = run_dir::replay_here(folder)?;
    ensure!(
        earlier.is_finished(),
        "that run is not complete; first run `flagfall resume {}`",
        folder.display()
    );
    let here = current_folder()?;
    let experiment = earlier.experiment.extended(newcomers, title, &here.join(folder), &here)?;
    say("Checking that the run's engines are as they were");
    Prepared::new(&earlier.experiment, is_local, &|_| ()).await?.ensure_same_as(&earlier)?;
    Ok(experiment)
}
