//! Warnings about runs that are reported together but were made under different conditions.

use std::collections::BTreeSet;

use crate::experiment::{GamesPlan, SyzygyTable};
use crate::state::RunState;

pub fn warnings(runs: &[RunState]) -> Vec<String> {
    let all: Vec<_> = runs.iter().map(conditions).collect();
    let Some(first) = all.first() else { return Vec::new() };
    let differs = |&place: &usize| {
        let mut known = all.iter().filter_map(|conditions| conditions[place].1.as_ref());
        known.next().is_some_and(|one| known.any(|other| other != one))
    };
    let labels: Vec<&str> = (0..first.len()).filter(differs).map(|place| first[place].0).collect();
    let mut warnings = Vec::new();
    if !labels.is_empty() {
        warnings.push(format!(
            "The runs differ in {}, so their figures cannot simply be compared or pooled.",
            labels.join(", ")
        ));
    }
    let replays = |(place, run)| runs[..place].iter().any(|earlier| share_openings(earlier, run));
    if runs.iter().enumerate().any(replays) {
        let caveat = "Two runs have the same seed, so their openings, and perhaps their games, repeat, and the intervals may be too narrow. Give each `flagfall repeat` its own --start.";
        warnings.push(caveat.into());
    }
    let is_decided = |run: &RunState| {
        run.games.iter().flat_map(|games| &games.pairings).any(|it| it.verdict.is_some())
    };
    let is_repeat = |run: &RunState| {
        run.experiment.games.as_ref().is_some_and(|plan| plan.book.start.is_some())
    };
    if runs.iter().any(is_decided) && runs.iter().any(is_repeat) {
        let caveat = "The pooled Elo does not allow for the early stop of an SPRT, so it is a little too far from 0.";
        warnings.push(caveat.into());
    }
    warnings
}

/// Whether both runs have played one stretch of the book's order.
fn share_openings(one: &RunState, other: &RunState) -> bool {
    let (Some(first), Some(second)) = (&one.games, &other.games) else { return false };
    let [ours, theirs] = [first, second].map(|it| it.plan.openings(it.openings_used.max(1)));
    let overlap = ours.start < theirs.end && theirs.start < ours.end;
    // An extension takes its run's openings on purpose, for other pairings.
    let is_extension = one.experiment.extends.is_some() || other.experiment.extends.is_some();
    one.experiment.seed == other.experiment.seed
        && overlap
        && !(is_extension && pairings(one).is_disjoint(&pairings(other)))
}

fn pairings(RunState { experiment, .. }: &RunState) -> BTreeSet<[&str; 2]> {
    let all = experiment.games.iter().flat_map(|plan| &plan.pairings);
    all.map(|pairing| pairing.map(|engine| experiment.name(engine))).collect()
}

/// The conditions that must agree for two runs to be compared, by name. A value is `None` where the
/// condition does not apply to this run.
fn conditions(
    RunState { experiment, info, bench, .. }: &RunState,
) -> Vec<(&'static str, Option<String>)> {
    let cards: BTreeSet<_> = info.engines.iter().flat_map(|info| &info.gpus).collect();
    let limits: BTreeSet<_> = experiment
        .engines
        .iter()
        .map(|engine| {
            format!("{} {:?}", engine.describe(engine.limits), engine.game_options.time_margin)
        })
        .collect();
    let of_games =
        |condition: &dyn Fn(&GamesPlan) -> String| experiment.games.as_ref().map(condition);
    // In an extension and against a baseline, an engine's limits are a part of that player.
    let shares_limits = experiment.extends.is_none() && !experiment.is_against_baseline();
    let is_balanced =
        |plan: &GamesPlan| plan.schedule.is_none_or(|schedule| schedule.is_balanced());
    let tables = |table: &SyzygyTable| {
        (table.pieces, table.fifty_move_rule != Some(false), table.results.unwrap_or_default())
    };
    // Games without a clock are the same on any machine.
    let if_timed =
        |condition: String| (bench.is_some() || experiment.is_timed()).then_some(condition);
    vec![
        ("hardware", if_timed(format!("{} {} {cards:?}", info.machine.cpu, info.machine.threads))),
        ("bench method", bench.as_ref().and_then(|bench| Some(bench.setup.as_ref()?.work.clone()))),
        ("time control", of_games(&|_| format!("{limits:?}")).filter(|_| shares_limits)),
        ("the time control's margin", of_games(&|plan| format!("{:?}", plan.time_margin))),
        ("the time control's scale", of_games(&|plan| format!("{:?}", plan.reference_nps))),
        ("concurrency", of_games(&|plan| plan.concurrency.to_string()).and_then(if_timed)),
        ("variant", of_games(&|plan| format!("{:?}", plan.variant))),
        ("book", info.book.as_ref().map(|book| book.sha256.clone())),
        ("the book's `plies`", of_games(&|plan| format!("{:?}", plan.book.plies))),
        ("the use of each opening", of_games(&|plan| is_balanced(plan).to_string())),
        ("tablebases", of_games(&|plan| format!("{:?}", plan.syzygy.as_ref().map(tables)))),
        ("adjudication", of_games(&|plan| format!("{:?}", plan.adjudication))),
        ("`rules`", of_games(&|plan| format!("{:?}", plan.rulebook))),
    ]
}
