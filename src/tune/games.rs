//! Tuning by games: lists of values race against the untuned engine, and ranges go to SPSA.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::Search;
use crate::book::{Book, BookSpec, Order};
use crate::chess::GameRecord;
use crate::engine::{Launch, SetupError};
use crate::experiment::space::Range;
use crate::journal::{GameId, TuneStep};
use crate::machine::GpuWatch;
use crate::play::{Job, Layout, Player, Pool, ensure_few_forfeits};
use crate::stats::Parameter;
use crate::summary::Need;

/// fishtest's advice for `r_end`, and for `c_end` as a share of the range.
const USUAL_R_END: f64 = 0.002;
const USUAL_C_SHARE: f64 = 0.05;

const UNTUNED: usize = 1;

pub async fn play(search: &mut Search<'_>, layout: &Layout, gpus: Option<&GpuWatch>) -> Result<()> {
    let fold = search.folder.fold();
    let plan = fold.standings.as_ref().context("a tune by games needs a match")?.plan.clone();
    // In another order than the confirmation's, which must not replay the games that were fitted.
    let shuffled = BookSpec { order: Order::Random, ..plan.book.clone() };
    let mut book = Book::open(&shuffled, plan.variant, !fold.experiment.seed)?;
    let mut pool = Pool::new(layout, &plan, search.folder, gpus);
    // The pairs under way, with their first game once it has ended.
    let mut in_play: HashMap<(Option<usize>, u64), Option<GameRecord>> = HashMap::new();
    let mut launches: HashMap<(usize, Option<usize>), Launch> = HashMap::new();

    loop {
        let stage = search.tuning()?.heats.len();
        if search.tuning()?.need() == Need::Parameters {
            let best =
                search.try_out(&search.tuning()?.best()).await?.map_err(anyhow::Error::msg)?;
            let parameters =
                search.tuning()?.plan.space.ranges.iter().map(|range| parameter(range, &best));
            search.record(TuneStep::Parameters(parameters.collect::<Result<_, _>>()?))?;
        }
        let due = search.tuning()?.pending_pairs().find(|pair| !in_play.contains_key(pair));
        if let Some((slot, (candidate, pair))) = pool.free_slot().zip(due) {
            let Some(launch) = launches.get(&(stage, candidate)) else {
                let entry = candidate
                    .map_or_else(|| Ok(search.tuning()?.best()), |index| search.candidate(index))?;
                match (search.try_out(&entry).await?, candidate) {
                    (Ok(launch), _) => drop(launches.insert((stage, candidate), launch)),
                    (Err(reason), Some(candidate)) => {
                        search.record(TuneStep::Rejected { candidate, reason })?
                    }
                    (Err(reason), None) => return Err(anyhow!(reason)),
                }
                continue;
            };
            let seat = |name, changes| seat(layout, slot, launch, name, changes);
            let players = match (candidate, search.tuning()?.trial(pair)) {
                (Some(index), _) => [
                    seat(format!("configuration {}", index + 1), Vec::new())?,
                    layout.player(slot, UNTUNED),
                ],
                (None, [plus, minus]) => [seat("plus".into(), plus)?, seat("minus".into(), minus)?],
            };
            let games = [false, true].map(|reversed| GameId {
                pair,
                pairing: candidate.unwrap_or(0),
                reversed,
            });
            pool.assign(slot, Job { games: games.into(), players, opening: book.opening(pair)? })?;
            in_play.insert((candidate, pair), None);
            continue;
        }
        if pool.is_idle() || search.tuning()?.need() == Need::Nothing {
            return Ok(());
        }

        let Some((id, game)) = pool.next_game(search.folder).await? else { continue };
        let candidate = (search.tuning()?.need() == Need::HeatPairs).then_some(id.pairing);
        match in_play.remove(&(candidate, id.pair)).flatten() {
            None => drop(in_play.insert((candidate, id.pair), Some(game))),
            Some(first) => search.record(TuneStep::Pair {
                candidate,
                pair: id.pair,
                games: Box::new([first, game]),
            })?,
        }
        // A configuration that keeps forfeiting simply loses its race; SPSA would learn noise.
        let tuning = search.tuning()?;
        if tuning.need() == Need::SpsaPairs {
            ensure_few_forfeits(tuning.forfeits, tuning.runs, plan.max_forfeits)?;
        }
    }
}

fn seat(
    layout: &Layout,
    slot: usize,
    launch: &Launch,
    name: String,
    changes: Vec<(String, String)>,
) -> Result<Arc<Player>> {
    let mut launch = launch.clone();
    launch.spec.name = name;
    changes.into_iter().for_each(|(option, value)| launch.spec.options.set(&option, value));
    Ok(Arc::new(layout.stand_in(slot, UNTUNED, &launch)?))
}

/// An option is an integer if the engine declares it so. Lc0 declares its floats as strings.
fn parameter(range: &Range, launch: &Launch) -> Result<Parameter, SetupError> {
    let &Range { ref option, min, max, .. } = range;
    for end in [min, max] {
        let mut spec = launch.spec.clone();
        spec.options.set(option, end.to_string());
        launch.with_spec(spec)?;
    }
    let is_integer = launch.declared(option).is_some_and(|declared| declared.is_integer());
    let present = launch
        .value(option)
        .and_then(|value| value.parse::<f64>().ok())
        .filter(|value| value.is_finite());
    let c_end = range.c_end.unwrap_or((USUAL_C_SHARE * (max - min)).max(if is_integer {
        0.5
    } else {
        0.0
    }));
    Ok(Parameter {
        name: option.clone(),
        start: range.start.or(present).unwrap_or(min.midpoint(max)).clamp(min, max),
        min,
        max,
        c_end,
        r_end: range.r_end.unwrap_or(USUAL_R_END),
        is_integer,
    })
}
