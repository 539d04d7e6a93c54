//! Adding engines or games to a run that is complete.

use std::path::Path;

use anyhow::{Result, ensure};

use super::lineage::{latest_addition, lineage};
use crate::experiment::{EngineConfig, Experiment, GamesPlan};
use crate::files::current_folder;
use crate::run::{Prepared, ensure_same_baseline};
use crate::run_dir;
use crate::state::RunState;

/// The experiment that adds `newcomers` to the run in `folder`, once the engines that they will meet
/// and the book have been found unchanged.
pub async fn extension(
    folder: &Path,
    newcomers: Vec<EngineConfig>,
    title: Option<String>,
    is_local: bool,
    say: &dyn Fn(&str),
) -> Result<Experiment> {
    let mut folder = folder.to_owned();
    if run_dir::header(&folder)?.experiment()?.compares_with_baseline_only() {
        folder = latest_addition(&folder, say);
    }
    let mut earlier = run_dir::replay_here(&folder)?;
    ensure!(
        earlier.is_finished(),
        "that run is not complete; first run `flagfall resume {}`",
        folder.display()
    );
    if earlier.experiment.is_against_baseline() {
        say("Checking that the baseline is as it was");
        ensure_same_baseline(&earlier, is_local).await?;
    }
    let runs = Vec::from_iter(lineage(&folder).flat_map(|run| run_dir::replay_here(&run)));
    if let Some(plan) = &mut earlier.experiment.games {
        cover_repeats(plan, &runs);
    }
    let here = current_folder()?;
    let (old, folders) = (&earlier.experiment, [&*here.join(folder), &here]);
    let older =
        Vec::from_iter(runs.iter().skip(1).map(|run| (&run.experiment, &run.info.engines[..])));
    let experiment = old.extended(&earlier.info.engines, &older, newcomers, title, folders)?;
    for name in old.names().into_iter().filter(|name| !experiment.names().contains(name)) {
        say(&format!(
            "The file of {name} is gone or has changed, so it keeps its results but plays no more"
        ));
    }
    if !old.is_against_baseline() {
        say("Checking that the run's engines are as they were");
        Prepared::new(old, is_local, &|_| ()).await?.ensure_same_as(&earlier)?;
    }
    Ok(experiment)
}

/// If a lineage has repeats, makes the plan begin where they began and last as long as all of them,
/// so that newcomers play what the others have played.
fn cover_repeats(plan: &mut GamesPlan, runs: &[RunState]) {
    let plans = Vec::from_iter(runs.iter().filter_map(|run| run.experiment.games.as_ref()));
    let Some(first) = plans.last() else { return };
    plan.book.start = first.book.start;
    let stretches = plans.iter().map(|plan| Some(plan.openings(plan.most_openings()?)));
    let Some(mut stretches) = stretches.collect::<Option<Vec<_>>>() else { return };
    stretches.sort_by_key(|stretch| stretch.start);
    let (mut openings, mut end) = (0, 0);
    for stretch in &stretches {
        openings += stretch.end.saturating_sub(end.max(stretch.start));
        end = end.max(stretch.end);
    }
    plan.max_games = plan.max_games.max(Some(2 * openings));
}

/// Fails if the engines or the book of the run in `folder` are no longer what it played with.
pub async fn ensure_unchanged(folder: &Path, is_local: bool) -> Result<()> {
    let run = run_dir::replay_here(folder)?;
    Prepared::new(&run.experiment, is_local, &|_| ()).await?.ensure_same_as(&run)
}
