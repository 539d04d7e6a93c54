//! Tuning by games: lists of values race against the untuned engine, and ranges go to SPSA.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::Search;
use crate::book::{Book, BookSpec, Order};
use crate::chess::{GameRecord, Reason};
use crate::engine::{Launch, SetupError};
use crate::experiment::GameId;
use crate::experiment::space::Range;
use crate::journal::TuneStep;

use crate::play::{Job, Layout, Player, Unready, Venue, ensure_few_forfeits};
use crate::stats::Parameter;
use crate::summary::Need;

/// fishtest's advice for `r_end`, and for `c_end` as a share of the range.
const USUAL_R_END: f64 = 0.002;
const USUAL_C_SHARE: f64 = 0.05;

const UNTUNED: usize = 1;
const CANDIDATE: &str = "candidate";

pub async fn play(search: &mut Search<'_>, venue: impl Venue, layout: &Layout) -> Result<()> {
    let fold = search.folder.fold();
    let plan = fold.standings.as_ref().context("a tune by games needs a match")?.plan.clone();
    // In another order than the confirmation's, which must not replay the games that were fitted.
    let shuffled = BookSpec { order: Order::Random, ..plan.book.clone() };
    let book = Book::open(&shuffled, plan.variant, !fold.experiment.seed)?;
    let mut table =
        Table { venue, layout, book, launches: HashMap::new(), in_play: HashMap::new() };
    while search.tuning()?.need() != Need::Nothing {
        if search.tuning()?.need() == Need::Parameters {
            let best =
                search.try_out(&search.tuning()?.best()).await?.map_err(anyhow::Error::msg)?;
            let parameters =
                search.tuning()?.plan.space.ranges.iter().map(|range| parameter(range, &best));
            search.record(TuneStep::Parameters(parameters.collect::<Result<_, _>>()?))?;
        } else if !table.deal(search).await? {
            if table.venue.is_idle() {
                break;
            }
            table.collect(search).await?;
        }
        // A configuration that keeps losing on time simply loses its race; SPSA would learn noise.
        let tuning = search.tuning()?;
        if tuning.need() == Need::SpsaPairs {
            ensure_few_forfeits(tuning.forfeits, tuning.runs, plan.max_forfeits)?;
        }
    }
    Ok(())
}

struct Table<'a, V> {
    venue: V,
    layout: &'a Layout,
    book: Book,
    /// By pairing.
    launches: HashMap<usize, Launch>,
    /// By pairing and pair: its candidate, and its first game once that has ended.
    in_play: HashMap<(usize, u64), (Option<usize>, Option<GameRecord>)>,
}

impl<V: Venue> Table<'_, V> {
    /// Takes a step toward dealing the next pair, if one is due and a slot is free.
    async fn deal(&mut self, search: &mut Search<'_>) -> Result<bool> {
        let tuning = search.tuning()?;
        // Each configuration of each heat is a pairing of its own, and SPSA is number 0.
        let earlier: usize = tuning.heats.iter().rev().skip(1).map(|heat| heat.field.len()).sum();
        let pairing_of =
            |candidate: Option<usize>| candidate.map_or(0, |index| 1 + earlier + index);
        let due = tuning
            .pending_pairs()
            .find(|&(candidate, pair)| !self.in_play.contains_key(&(pairing_of(candidate), pair)));
        let Some((slot, (candidate, pair))) = self.venue.free_slot().zip(due) else {
            return Ok(false);
        };
        let pairing = pairing_of(candidate);

        let Some(launch) = self.launches.get(&pairing) else {
            let entry =
                candidate.map_or_else(|| Ok(tuning.best()), |index| search.candidate(index))?;
            match (search.try_out(&entry).await?, candidate) {
                (Ok(launch), _) => drop(self.launches.insert(pairing, launch)),
                (Err(reason), Some(candidate)) => {
                    search.record(TuneStep::Rejected { candidate, reason })?
                }
                (Err(reason), None) => return Err(anyhow!(reason)),
            }
            return Ok(true);
        };
        let seat = |name: &str, changes| seat(self.layout, slot, launch, name, changes);
        let players = match (candidate, tuning.trial(pair)) {
            (Some(_), _) => [seat(CANDIDATE, Vec::new())?, self.layout.player(slot, UNTUNED)],
            (None, [plus, minus]) => [seat("plus", plus)?, seat("minus", minus)?],
        };
        let games = [false, true].map(|reversed| GameId { pair, pairing, reversed });
        self.venue.assign(
            slot,
            Job {
                games: games.into(),
                players,
                opening: self.book.opening(pair)?,
                opening_number: pair,
                rules: Arc::clone(&self.layout.rules),
            },
        )?;
        self.in_play.insert((pairing, pair), (candidate, None));
        Ok(true)
    }

    /// Waits for games, and records each pair that is now whole.
    async fn collect(&mut self, search: &mut Search<'_>) -> Result<()> {
        match self.venue.next_games(search.folder).await.map_err(anyhow::Error::downcast::<Unready>)
        {
            Ok(games) => games.into_iter().try_for_each(|(id, game)| self.take(search, id, game)),
            Err(Ok(error)) if error.engine == CANDIDATE => {
                self.reject(search, error.pairing, error.problem)
            }
            Err(error) => Err(error.map_or_else(|other| other, Into::into)),
        }
    }

    fn take(&mut self, search: &mut Search<'_>, id: GameId, game: GameRecord) -> Result<()> {
        let Some((candidate, first)) = self.in_play.get_mut(&(id.pairing, id.pair)) else {
            return Ok(());
        };
        let has_crashed =
            game.ending.reason == Reason::Crash && game.last_turn().is_black() == id.reversed;
        if candidate.is_some() && has_crashed {
            return self.reject(
                search,
                id.pairing,
                format!("in a game it {}", game.ending.detail.unwrap_or_default()),
            );
        }
        let (candidate, Some(first)) = (*candidate, first.take()) else {
            *first = Some(game);
            return Ok(());
        };
        self.in_play.remove(&(id.pairing, id.pair));
        search.record(TuneStep::Pair { candidate, pair: id.pair, games: Box::new([first, game]) })
    }

    fn reject(&mut self, search: &mut Search<'_>, pairing: usize, reason: String) -> Result<()> {
        self.venue.abandon(|other| other == pairing);
        let candidate = self
            .in_play
            .extract_if(|key, _| key.0 == pairing)
            .last()
            .and_then(|(_, (candidate, _))| candidate);
        candidate
            .map_or(Ok(()), |candidate| search.record(TuneStep::Rejected { candidate, reason }))
    }
}

fn seat(
    layout: &Layout,
    slot: usize,
    launch: &Launch,
    name: &str,
    changes: Vec<(String, String)>,
) -> Result<Arc<Player>> {
    let mut launch = launch.clone();
    launch.spec.name = name.into();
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
        integer: is_integer,
    })
}
