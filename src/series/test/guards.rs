//! The short matches that a change plays before it counts as `speed-only`.
//!
//! They are too short to measure a few Elo. They look for what single searches cannot show: a crash
//! in real play, and a gross loss of strength.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::time::Duration;

use shakmaty::Color;

use crate::agreement::{TimeUse, more_or_less_time};
use crate::chess::{Clock, GameRecord, Limits, Rulebook, TimeControl};
use crate::experiment::{AgreementTable, Concurrency, Config, GamesTable, Millis, SprtTable};
use crate::state::{CountedGame, RunState};
use crate::stats::{EloModel, is_clearly_more};
use crate::summary::series::Estimate;
use crate::summary::{PairingSummary, Summary};
use crate::text::{Scalar, counted};

pub const GAMES: NonZeroU64 = NonZeroU64::new(60).expect("above zero");
pub const CLOCK: TimeControl = TimeControl {
    moves: None,
    base: Duration::from_millis(500),
    increment: Duration::from_millis(5),
    hourglass: false,
};
/// On so short a clock, a busy machine would otherwise decide games.
const MARGIN: Duration = Duration::from_secs(2);

/// A change plays the SPRT if its likelihood of superiority in the guard match is below this.
const LEAST_LOS: f64 = 0.002;
/// Below this it plays a second guard match, and then the SPRT if it is below this again.
const DOUBTFUL_LOS: f64 = 0.05;
/// The time that the two use is compared over this many moves, while their clocks are still alike.
const TIMED_MOVES: usize = 15;
const LEAST_TIME_DIFFERENCE: f64 = 0.12;

/// The test with two threads. It almost never stops a harmless change.
const THREADS_SPRT: SprtTable = SprtTable {
    elo0: -120.0,
    elo1: 0.0,
    alpha: Some(0.02),
    beta: Some(0.002),
    model: Some(EloModel::Logistic),
};
const MOST_THREADS_GAMES: Option<NonZeroU64> = NonZeroU64::new(400);
/// With two threads a change must keep this share of its speed against the base.
const LEAST_SHARE_OF_SPEED: f64 = 0.75;

pub fn skip_agreement(config: &mut Config) {
    config.agreement = Some(AgreementTable { enabled: Some(false), ..AgreementTable::default() });
}

/// Turns a stage's match, which has these `limits`, into one on the guards' clock.
fn shorten(config: &mut Config, limits: Limits) -> &mut GamesTable {
    skip_agreement(config);
    for engine in &mut config.engine {
        engine.clear_limits();
        (engine.time_odds, engine.time_margin) = (None, None);
    }
    let table = config.games.get_or_insert_default();
    (table.tc, table.movetime, table.reference_nps) = (Some(CLOCK), None, None);
    table.nodes = limits.nodes.and_then(NonZeroU64::new);
    table.depth = limits.depth.and_then(NonZeroU32::new);
    (table.time_margin, table.max_forfeits, table.recover) =
        (Some(Millis(MARGIN)), Some(1.0), None);
    table
}

/// The games are played to their ends, since endings hold faults of their own.
pub fn with_one_thread(config: &mut Config, limits: Limits, games: NonZeroU64) {
    let table = shorten(config, limits);
    (table.sprt, table.games) = (None, Some(games));
    (table.adjudicate, table.draw, table.resign, table.syzygy) = Default::default();
}

pub fn with_two_threads(config: &mut Config, limits: Limits) {
    let table = shorten(config, limits);
    (table.sprt, table.games) = (Some(THREADS_SPRT), MOST_THREADS_GAMES);
    (table.affinity, table.cores) = (None, None);
    if let Some(Concurrency::Games(games)) = &mut table.concurrency {
        *games = NonZeroUsize::new(games.get() / 2).unwrap_or(NonZeroUsize::MIN);
    }
    for engine in &mut config.engine {
        engine.set_option("Threads", Scalar("2".into()));
    }
}

/// What the match with one thread shows against the change, if anything, as a clause about it.
pub fn objection(
    state: &RunState,
    result: &PairingSummary,
    games: &[CountedGame],
) -> Option<String> {
    let [own, others] = result.observed.as_ref().map_or([0; 2], |observed| observed.forfeits);
    if own > 0 && others == 0 {
        return Some(format!("it forfeited {}", counted(own, "guard game")));
    }
    if is_below(result, LEAST_LOS) {
        return Some(format!("it scored {}", score(result)));
    }

    let (mut time, mut overruns) = (TimeUse::default(), [0; 2]);
    for CountedGame { scheduled, game } in games {
        let spent = |side| times_of(game, side).take(TIMED_MOVES).sum();
        // The change's colour, and then the base's.
        let sides = scheduled.id.by_colour(Color::ALL);
        time.add(sides.map(spent), CLOCK.base / 10);
        for (count, side) in overruns.iter_mut().zip(sides) {
            *count += u64::from(has_overrun(game, side));
        }
    }
    if is_clearly_more(overruns) {
        let [own, others] = overruns;
        return Some(format!("its clock ran out in {own} guard games, and the base's in {others}"));
    }
    // Under a limit of nodes or depth, a change of speed is a change of time.
    let Limits { nodes: None, depth: None, .. } = state.experiment.engines[0].limits else {
        return None;
    };
    let more = time.difference(LEAST_TIME_DIFFERENCE)?;
    Some(format!("it used {} in the guard games", more_or_less_time(more)))
}

pub fn is_doubtful(result: &PairingSummary) -> bool {
    is_below(result, DOUBTFUL_LOS)
}

fn is_below(result: &PairingSummary, least_los: f64) -> bool {
    // If every pair ends alike there is no LOS, and then enough lost pairs tell.
    match result.estimate.los {
        Some(los) => los < least_los,
        None => result.estimate.score < Some(0.5) && is_clearly_more([result.games / 2, 0]),
    }
}

/// What the match with two threads shows against the change, if anything, as a clause about it.
/// `alone` is its speed against the base's with one thread.
pub fn objection_with_threads(
    state: &RunState,
    result: &PairingSummary,
    alone: Option<Estimate>,
) -> Option<String> {
    if !state.has_passed() {
        return Some(format!("it scored {}", score(result)));
    }
    let (together, alone) = (speed_ratio(state)?, alone?);
    (together.ci?[1] < LEAST_SHARE_OF_SPEED * alone.value.min(1.0))
        .then(|| format!("it had {:.0}% of the base's speed", 100.0 * together.value))
}

/// The change's NPS in the games, divided by the base's.
pub fn speed_ratio(state: &RunState) -> Option<Estimate> {
    let found = Summary::of(state).games?.nps_ratios.pop()?;
    Some(Estimate { value: found.ratio, ci: found.ratio_ci })
}

/// `31% in 60 guard games`
pub fn score(result: &PairingSummary) -> String {
    let percent = 100.0 * result.estimate.score.unwrap_or_default();
    format!("{percent:.0}% in {}", counted(result.games, "guard game"))
}

fn times_of(game: &GameRecord, side: Color) -> impl Iterator<Item = Duration> {
    let moves = game.moves.iter().enumerate();
    moves.filter(move |&(index, _)| game.mover(index) == side).map(|(_, played)| played.time)
}

/// Whether this side would have lost on time without the margin.
fn has_overrun(game: &GameRecord, side: Color) -> bool {
    let mut clock = Clock::new(CLOCK, &Rulebook::default());
    times_of(game, side).any(|spent| {
        let left = clock.left();
        clock.charge(spent);
        spent > left
    })
}
