//! Tuning by games: lists of values race against the untuned engine, and ranges go to SPSA.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::Search;
use super::parameters::parameters;
use crate::book::{Book, BookSpec, Order};
use crate::chess::{GameRecord, Reason};
use crate::engine::{Launch, SetupError};
use crate::failure::StageError;
use crate::games::{GameQueue, Job, JobError, Layout, ensure_few_forfeits};
use crate::journal::{Contender, TuneStep};
use crate::schedule::GameId;
use crate::state::{NextStep, TuneState};

const UNTUNED: usize = 1;
const CANDIDATE: &str = "candidate";

pub async fn play(
    search: &mut Search<'_>,
    queue: impl GameQueue,
    layout: &Layout,
) -> Result<(), StageError> {
    let state = search.run_dir.state();
    let plan = state.games.as_ref().context("a tune by games needs a match")?.plan.clone();
    // In another order than the confirmation's, which must not replay the games that were fitted.
    let shuffled = BookSpec { order: Order::Random, ..plan.book.clone() };
    let book = Book::open(&shuffled, plan.variant, !state.experiment.seed)?;
    let mut games =
        TuneGames { queue, layout, book, launches: HashMap::new(), in_play: HashMap::new() };
    while search.tune()?.next_step() != NextStep::Nothing {
        if search.tune()?.next_step() == NextStep::Parameters {
            let best = search.try_out(&search.tune()?.best()).await?;
            let best = best.map_err(|why| anyhow!(why.problem))?;
            let (parameters, warnings) = parameters(&search.tune()?.plan, &best)?;
            warnings.into_iter().try_for_each(|text| search.run_dir.warn(text))?;
            search.record(TuneStep::Parameters(parameters))?;
        } else if search.vet_heat().await? {
            continue;
        } else if !games.deal(search).await? {
            if games.queue.is_idle() {
                break;
            }
            games.collect(search).await?;
        }
        // A configuration that keeps losing on time simply loses its race; SPSA would learn noise.
        let tune = search.tune()?;
        if let (NextStep::SpsaPairs, Some(spsa)) = (tune.next_step(), &tune.spsa_state) {
            ensure_few_forfeits(spsa.forfeits, spsa.games(), &plan)?;
        }
    }
    Ok(())
}

/// The pairs of a tune that are being played, and what it takes to deal more.
struct TuneGames<'a, V> {
    queue: V,
    layout: &'a Layout,
    book: Book,
    /// By pairing.
    launches: HashMap<usize, Launch>,
    /// By pairing and pair: its contender, and its first game once that has ended.
    in_play: HashMap<(usize, u64), (Contender, Option<GameRecord>)>,
}

impl<V: GameQueue> TuneGames<'_, V> {
    /// Takes a step toward dealing the next pair, if one is due and a slot is free.
    async fn deal(&mut self, search: &mut Search<'_>) -> Result<bool, StageError> {
        let tune = search.tune()?;
        let due = tune.pending_pairs().find(|&(contender, pair)| {
            !self.in_play.contains_key(&(pairing_of(tune, contender), pair))
        });
        let Some((slot, (contender, pair))) = self.queue.free_slot().zip(due) else {
            return Ok(false);
        };
        let pairing = pairing_of(tune, contender);
        let Some(launch) = self.launches.get(&pairing) else {
            let config = match contender {
                Contender::Candidate(index) => search.candidate(index)?,
                Contender::Spsa => tune.best(),
            };
            match (search.try_out(&config).await?, contender) {
                (Ok(launch), _) => {
                    self.launches.insert(pairing, launch);
                }
                (Err(SetupError { problem: reason, .. }), Contender::Candidate(candidate)) => {
                    search.record(TuneStep::Rejected { candidate, reason })?
                }
                (Err(why), Contender::Spsa) => return Err(anyhow!(why.problem).into()),
            }
            return Ok(true);
        };
        let seat = |name: &str, changes: Vec<(String, String)>| {
            let mut launch = launch.clone();
            launch.spec.name = name.into();
            for (option, value) in changes {
                launch.spec.options.set(&option, value);
            }
            self.layout.stand_in(slot, UNTUNED, &launch).map(Arc::new)
        };
        let players = match contender {
            Contender::Candidate(_) => {
                [seat(CANDIDATE, Vec::new())?, self.layout.player(slot, UNTUNED)]
            }
            Contender::Spsa => {
                let [plus, minus] = tune.trial(pair);
                [seat("plus", plus)?, seat("minus", minus)?]
            }
        };
        let games = [false, true].map(|reversed| GameId { index: pair, pairing, reversed }).into();
        let (opening, rules) = (self.book.opening(pair)?, Arc::clone(&self.layout.rules));
        self.queue.assign(slot, Job { games, players, opening, opening_number: pair, rules })?;
        self.in_play.insert((pairing, pair), (contender, None));
        Ok(true)
    }

    /// Waits for games, and records each pair that is now whole.
    async fn collect(&mut self, search: &mut Search<'_>) -> Result<()> {
        match self.queue.next_games(search.run_dir).await {
            Ok(games) => games.into_iter().try_for_each(|(id, game)| self.take(search, id, game)),
            Err(JobError::NotReady(error)) if error.engine == CANDIDATE => {
                self.reject(search, error.pairing, error.problem)
            }
            Err(error) => Err(error.into_error()),
        }
    }

    fn take(&mut self, search: &mut Search<'_>, id: GameId, game: GameRecord) -> Result<()> {
        let Some((contender, first)) = self.in_play.get_mut(&(id.pairing, id.index)) else {
            return Ok(());
        };
        let has_crashed =
            game.ending.reason == Reason::Crash && game.last_turn().is_black() == id.reversed;
        if *contender != Contender::Spsa && has_crashed {
            let reason = format!("in a game it {}", game.ending.detail.unwrap_or_default());
            return self.reject(search, id.pairing, reason);
        }
        let (contender, Some(first)) = (*contender, first.take()) else {
            *first = Some(game);
            return Ok(());
        };
        self.in_play.remove(&(id.pairing, id.index));
        search.record(TuneStep::Pair { contender, pair: id.index, games: Box::new([first, game]) })
    }

    fn reject(&mut self, search: &mut Search<'_>, pairing: usize, reason: String) -> Result<()> {
        self.queue.abandon(|other| other == pairing);
        match self.in_play.extract_if(|key, _| key.0 == pairing).last() {
            Some((_, (Contender::Candidate(candidate), _))) => {
                search.record(TuneStep::Rejected { candidate, reason })
            }
            _ => Ok(()),
        }
    }
}

/// The queue tells jobs apart by pairing, so each contender of a tune has a number of its own:
/// first the configurations of each heat, and then SPSA.
fn pairing_of(tune: &TuneState, contender: Contender) -> usize {
    let sizes = tune.heats.iter().map(|heat| heat.field.len());
    match contender {
        Contender::Candidate(index) => sizes.rev().skip(1).sum::<usize>() + index,
        Contender::Spsa => sizes.sum(),
    }
}
