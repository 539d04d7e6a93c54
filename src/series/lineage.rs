//! Finding the runs that were added to one another, and the openings that they have taken.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::run_dir;
use crate::state::RunState;

/// `folder`, the run that it adds to, and so on back to the first.
pub(super) fn lineage(folder: &Path) -> impl Iterator<Item = PathBuf> {
    const LONGEST: usize = 10_000;
    std::iter::successors(Some(folder.to_owned()), |run| run_dir::extended_by(run).ok()?)
        .take(LONGEST)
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
