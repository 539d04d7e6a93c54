//! Adding engines or games to a run that is complete.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::experiment::{EngineConfig, Experiment, GamesPlan, Retired};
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
    let experiment =
        old.extended(&earlier.info.engines, retired(&runs), newcomers, title, folders)?;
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

/// `folder`, the run that it adds to, and so on back to the first.
fn lineage(folder: &Path) -> impl Iterator<Item = PathBuf> {
    const LONGEST: usize = 10_000;
    std::iter::successors(Some(folder.to_owned()), |run| run_dir::extended_by(run).ok()?)
        .take(LONGEST)
}

/// The engines of a lineage that its latest run no longer has.
fn retired(runs: &[RunState]) -> Vec<Retired> {
    let [latest, older @ ..] = runs else { return Vec::new() };
    let mut seen = HashSet::<_>::from_iter(latest.experiment.names());
    let all =
        older.iter().flat_map(|run| run.experiment.engine_configs().iter().zip(&run.info.engines));
    all.filter(|(_, info)| seen.insert(&info.name))
        .map(|(config, info)| Retired { config: config.clone(), info: info.clone() })
        .collect()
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

/// The runs beside `folder`, in the current folder, and where runs go by default.
fn runs_around(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let parents = [folder.join(".."), ".".into(), "runs".into()];
    let entries = parents.into_iter().flat_map(|parent| parent.read_dir()).flatten().flatten();
    entries.filter_map(|entry| entry.path().canonicalize().ok()).filter(|it| run_dir::has_begun(it))
}

/// The last of the complete runs that were added to `folder` one after another, or else `folder`.
pub fn latest_addition(folder: &Path, say: &dyn Fn(&str)) -> PathBuf {
    let added_to = |run: PathBuf| {
        let earlier = run_dir::extended_by(&run).ok()??.canonicalize().ok()?;
        let info = run_dir::read_summary(&run)?.run.filter(|info| info.finished)?;
        Some((info.started, earlier, run))
    };
    let mut additions = Vec::from_iter(runs_around(folder).filter_map(added_to));
    additions.sort();
    additions.dedup();
    let mut chain = Vec::from_iter(folder.canonicalize());
    for (_, earlier, run) in additions {
        let name = run.file_name().unwrap_or_default().display();
        if chain.last() == Some(&earlier) {
            chain.push(run);
        } else if chain.contains(&earlier) {
            say(&format!(
                "{name} was added beside these runs and is left out; `flagfall report` takes both folders"
            ));
        }
    }
    let [_, .., latest] = &chain[..] else { return folder.to_owned() };
    let name = latest.file_name().unwrap_or_default().display();
    say(&format!("Going on from {name}, which has been added to that run"));
    latest.clone()
}

/// Fails if a cap of `games` would take the run in `folder` to openings that a repeat of it has.
pub fn ensure_no_repeat_in_the_way(folder: &Path, games: Option<u64>) -> Result<()> {
    let plan_in = |run: &Path| run_dir::header(run).ok()?.experiment().ok()?.games;
    let wanted = games.and_then(|games| Some(plan_in(folder)?.openings(games.div_ceil(2))));
    let (Some(wanted), Ok(own)) = (wanted, folder.canonicalize()) else { return Ok(()) };
    for run in runs_around(folder) {
        let first = plan_in(&run).map(|plan| plan.openings(0).start);
        if first.is_some_and(|first| wanted.start < first && first < wanted.end)
            && lineage(&run).any(|earlier| earlier.canonicalize().is_ok_and(|it| it == own))
        {
            bail!(
                "{} has played this run's next openings, so more games here would be counted twice; add them with `flagfall repeat`",
                run.file_name().unwrap_or_default().display()
            );
        }
    }
    Ok(())
}

/// How far into the book's order the runs with this `seed` have come, among those around `folder`.
pub fn openings_taken(folder: &Path, seed: u64) -> u64 {
    let has_seed = |run: &PathBuf| {
        run_dir::header(run).and_then(|header| header.experiment()).is_ok_and(|it| it.seed == seed)
    };
    let end = |state: RunState| {
        let games = state.games?;
        // A run that can be resumed has yet to play the rest of its openings.
        let planned = if games.is_finished() { None } else { games.plan.most_openings() };
        Some(games.plan.openings(games.openings_used.max(planned.unwrap_or(0))).end)
    };
    let states =
        runs_around(folder).filter(has_seed).flat_map(|run| run_dir::replay(&run, |_, _| Ok(())));
    states.filter_map(end).max().unwrap_or(0)
}
