//! Whether two builds use a clock alike, and search the same trees while it runs.

use std::collections::BTreeMap;
use std::time::Duration;

use shakmaty::{ByColor, Position};

use super::time_use::{TimeUse, more_or_less_time};
use super::twins::{Searched, Twins, Unequal};
use crate::chess::{Limits, LiveGame, TimeControl, fen_of};
use crate::uci::{Clocks, Go, Info};

/// The clocks that a game goes through, as shares of its base time.
const LEVELS: [f64; 8] = [1.2, 0.9, 0.6, 0.35, 0.2, 0.1, 0.04, 0.015];
/// The place among those of the clock on which decided positions are searched.
const DECIDED_LEVEL: usize = 3;
/// The opponent's clock, as a multiple of the mover's.
const OPPONENT: [f64; 3] = [1.0, 0.4, 2.5];

/// Over all searches, the time used must be shown to differ by less than this share.
const TOLERANCE: f64 = 0.12;
/// A smaller difference is ignored even if it is clear: a change of speed alone can cause it.
const LEAST_DIFFERENCE: f64 = 0.04;
pub const MOST_SEARCHES: usize = 320;

/// Some engines look at the time to decide what to prune, so their trees vary by chance. A
/// difference counts only if it comes again this many times.
const REPEATS: usize = 6;
/// Once the trees have varied in this many positions, no more searches are repeated.
const MOST_UNSTEADY: usize = 12;
/// One that takes this many times as long as the other in a position is searched again there, with
/// its clock scaled by each of these. A gain in speed moves only the point at which one more depth
/// is begun, and so leaves no such gap on all of them.
const GROSS_RATIO: f64 = 2.0;
const OTHER_CLOCKS: [f64; 6] = [0.7, 1.4, 0.5, 1.0, 0.85, 1.2];
/// So many searches are cut off at a set time, to see how promptly each build stops.
const CUT_OFF_SEARCHES: usize = 24;
const CUT_OFF_AT: Duration = Duration::from_millis(40);
/// So many searches are made on a short clock without increment, with each of these moves to go in turn.
const LAST_MOVES_SEARCHES: usize = 24;
const LAST_MOVES_CLOCK: Duration = Duration::from_millis(150);
const MOVES_TO_GO: [Option<u32>; 4] = [Some(1), Some(2), Some(1), None];
/// A search that goes on for this long after its time is up has stalled.
const STALL: Duration = Duration::from_secs(10);
const NOISE: Duration = Duration::from_millis(10);

/// What the searches on a clock showed, where they showed no difference.
#[derive(Default)]
pub struct OnClock {
    /// How far the base got in each search, and whether the trees were seen to be equal up to there.
    pub searches: Vec<(Info, bool)>,
    pub time: TimeUse,
    /// The times of the searches in which both stopped at the same node.
    pub same_work: TimeUse,
}

/// Searches `positions` in turn, each with another state of the clock, until the time that the two
/// use is known well enough. `least` searches are made in any case. In the `decided` positions
/// times vary too much for a mean, so only a gross gap counts.
pub async fn compare(
    twins: &mut Twins,
    positions: &[LiveGame],
    decided: &[LiveGame],
    limits: Limits,
    least: usize,
) -> Result<OnClock, Unequal> {
    for game in decided {
        let search = Search::new(game, limits, DECIDED_LEVEL);
        let first = search.run(twins).await?;
        search.ensure_no_gross_gap(twins, &first).await?;
    }
    let (mut found, mut groups) = (OnClock::default(), BTreeMap::<_, TimeUse>::new());
    for (number, game) in positions.iter().enumerate() {
        let search = Search::new(game, limits, number);
        let mut first = search.run(twins).await?;
        if first[0].has_same_iterations(&first[1]) == Some(false) && twins.begin_restarting() {
            first = search.run(twins).await?;
        }
        let [new, base] = &first;
        search.ensure_no_overstep(twins, &first).await?;
        search.ensure_same_move(twins, &first).await?;
        search.ensure_no_gross_gap(twins, &first).await?;
        let is_equal =
            if found.searches.iter().filter(|(_, is_equal)| !is_equal).count() < MOST_UNSTEADY {
                search.has_same_trees(twins, &first).await?
            } else {
                new.has_same_iterations(base) == Some(true)
            };
        found.searches.push((base.info, is_equal));

        let (times, noise) = ([new.elapsed, base.elapsed], NOISE.max(search.time / 200));
        found.time.add(times, noise);
        if new.info.nodes == base.info.nodes {
            found.same_work.add(times, noise);
        }
        for group in groups_of(game, number) {
            groups.entry(group).or_default().add(times, noise);
        }
        if !(number + 1).is_multiple_of(LEVELS.len()) {
            continue;
        }
        let overall = ("", found.time.difference(LEAST_DIFFERENCE));
        let by_group =
            groups.iter().map(|(name, time)| (name.as_str(), time.difference(TOLERANCE)));
        // A handful of searches can agree by chance, and then their error looks too small.
        if let Some((when, Some(more))) =
            [overall].into_iter().chain(by_group).find(|(_, more)| more.is_some())
            && number + 1 >= least
        {
            let time = more_or_less_time(more);
            return Err(Unequal::Differs(format!("it uses {time} at {limits}{when}")));
        }
        if number + 1 >= least && found.time.bound().is_some_and(|bound| bound < TOLERANCE) {
            ensure_same_stop(twins, positions).await?;
            ensure_same_reserve(twins, positions).await?;
            return Ok(found);
        }
    }
    Err(Unequal::Differs(format!(
        "{} searches at {limits} did not show that it uses the same time",
        positions.len()
    )))
}

/// On a clock an engine mostly stops by its own choice. This shows whether it notices a hard limit
/// as soon as the base does.
async fn ensure_same_stop(twins: &mut Twins, positions: &[LiveGame]) -> Result<(), Unequal> {
    // An engine that does not know `movetime` goes by the clock.
    let go = Go { movetime: Some(CUT_OFF_AT), ..Go::on_clock(100 * CUT_OFF_AT, Duration::ZERO) };
    let mut time = TimeUse::default();
    for game in positions.iter().take(CUT_OFF_SEARCHES) {
        let searched = Search { game, go, time: CUT_OFF_AT }.run(twins).await?;
        time.add(searched.map(|it| it.elapsed), CUT_OFF_AT);
    }
    let Some(more) = time.difference(TOLERANCE) else { return Ok(()) };
    Err(Unequal::Differs(format!("it takes {} over `{go}`", more_or_less_time(more))))
}

/// An engine keeps some of its clock in reserve, which seldom shows while many moves are to come.
/// It does when the clock is nearly all for this move.
async fn ensure_same_reserve(twins: &mut Twins, positions: &[LiveGame]) -> Result<(), Unequal> {
    let (mut time, plain) = (TimeUse::default(), Go::on_clock(LAST_MOVES_CLOCK, Duration::ZERO));
    let searches = positions.iter().zip(MOVES_TO_GO.into_iter().cycle());
    for (game, moves_to_go) in searches.take(LAST_MOVES_SEARCHES) {
        let go =
            Go { clocks: plain.clocks.map(|clocks| Clocks { moves_to_go, ..clocks }), ..plain };
        let search = Search { game, go, time: LAST_MOVES_CLOCK };
        let searched = search.run(twins).await?;
        search.ensure_no_overstep(twins, &searched).await?;
        time.add(searched.map(|it| it.elapsed), LAST_MOVES_CLOCK / 2);
    }
    let Some(more) = time.difference(TOLERANCE) else { return Ok(()) };
    Err(Unequal::Differs(format!(
        "it uses {} in its last moves on a clock",
        more_or_less_time(more)
    )))
}

/// The kinds of search among which a difference might hide in the mean of all.
fn groups_of(game: &LiveGame, number: usize) -> [String; 4] {
    let position = game.position();
    let clock = match LEVELS[number % LEVELS.len()] {
        0.5.. => " with a full clock",
        0.1.. => " with a low clock",
        _ => " in time trouble",
    };
    let phase = match position.board().occupied().count() {
        25.. => " in the opening",
        13.. => " in the middlegame",
        _ => " in the endgame",
    };
    let colour = position.turn().fold_wb(" as White", " as Black");
    let standing = match OPPONENT[number % OPPONENT.len()] {
        ..1.0 => " with more time than its opponent",
        1.0 => " with as much time as its opponent",
        _ => " with less time than its opponent",
    };
    [clock.into(), phase.into(), colour.into(), format!("{colour}{standing}")]
}

/// Whether the new build took the longer, if one of the two took far longer than the other.
fn gross_gap([new, base]: &[Searched; 2]) -> Option<bool> {
    let (short, long) = (new.elapsed.min(base.elapsed), new.elapsed.max(base.elapsed));
    (long > short.mul_f64(GROSS_RATIO) + NOISE).then_some(new.elapsed > base.elapsed)
}

/// One position with one state of the clock.
struct Search<'a> {
    game: &'a LiveGame,
    go: Go,
    /// The time that the mover has.
    time: Duration,
}

impl<'a> Search<'a> {
    fn new(game: &'a LiveGame, limits: Limits, number: usize) -> Self {
        let (turn, Limits { tc, movetime, nodes, depth }) = (game.position().turn(), limits);
        let clocks = tc.map(|TimeControl { moves, base, increment, .. }| {
            let level = LEVELS[number % LEVELS.len()];
            let own = base.mul_f64(level).max(increment).max(NOISE);
            let other = own.mul_f64(OPPONENT[number % OPPONENT.len()]);
            let moves_to_go = |period: u32| ((f64::from(period) * level) as u32).clamp(1, period);
            Clocks {
                left: ByColor::new_with(|side| if side == turn { own } else { other }),
                increment: ByColor::new_with(|_| increment),
                moves_to_go: moves.map(|period| moves_to_go(period.get())),
            }
        });
        let time = clocks.map(|clocks| clocks.left[turn]).or(movetime).unwrap_or_default();
        Self { game, go: Go { ponder: false, clocks, movetime, nodes, depth }, time }
    }

    async fn run(&self, twins: &mut Twins) -> Result<[Searched; 2], Unequal> {
        twins.new_game(self.game).await?;
        twins.search(self.game, &self.go, self.time + STALL).await
    }

    /// Fails if the new build would lose on time here every time, and the base never.
    async fn ensure_no_overstep(
        &self,
        twins: &mut Twins,
        first: &[Searched; 2],
    ) -> Result<(), Unequal> {
        let mut latest = first.clone();
        for _ in 0..REPEATS {
            if latest.map(|searched| searched.elapsed > self.time) != [true, false] {
                return Ok(());
            }
            latest = self.run(twins).await?;
        }
        let [new, base] = first.each_ref().map(|searched| searched.elapsed.as_millis());
        Err(Unequal::Differs(format!(
            "it oversteps its time after `{}`, with {new} ms against the base's {base}",
            self.go
        )))
    }

    /// Fails if one takes far longer than the other in this position, whatever the clock.
    async fn ensure_no_gross_gap(
        &self,
        twins: &mut Twins,
        first: &[Searched; 2],
    ) -> Result<(), Unequal> {
        let Some(is_longer) = gross_gap(first) else { return Ok(()) };
        for factor in OTHER_CLOCKS {
            let scaled = |time: Duration| time.mul_f64(factor);
            let clocks = self.go.clocks.map(|clocks| Clocks {
                left: clocks.left.map(scaled),
                increment: clocks.increment.map(scaled),
                ..clocks
            });
            let go = Go { clocks, movetime: self.go.movetime.map(scaled), ..self.go };
            let latest = Self { game: self.game, go, time: scaled(self.time) }.run(twins).await?;
            if gross_gap(&latest) != Some(is_longer) {
                return Ok(());
            }
        }
        let (how, fen) =
            (if is_longer { "longer" } else { "more briefly" }, fen_of(self.game.position()));
        Err(Unequal::Differs(format!("it thinks far {how} after `{}` in {fen}", self.go)))
    }

    /// Fails if the two keep choosing different moves after equal searches. One such case proves
    /// nothing, since a search that the clock cuts short may change its move without saying so.
    async fn ensure_same_move(
        &self,
        twins: &mut Twins,
        first: &[Searched; 2],
    ) -> Result<(), Unequal> {
        let is_same_search = |[new, base]: &[Searched; 2]| {
            new.info.nodes == base.info.nodes && new.has_same_iterations(base) == Some(true)
        };
        if !is_same_search(first) || first[0].best == first[1].best {
            return Ok(());
        }
        let mut again = 0;
        for _ in 0..REPEATS {
            let latest = self.run(twins).await?;
            if is_same_search(&latest) && latest[0].info.nodes == first[0].info.nodes {
                if latest.iter().zip(first).any(|(now, then)| now.best != then.best) {
                    return Ok(());
                }
                again += 1;
            }
        }
        if again >= REPEATS / 2 {
            Err(Unequal::other_move(self.game, &self.go, first))
        } else {
            Ok(())
        }
    }

    /// False if that cannot be told, because the engine's trees on a clock vary or are not shown.
    async fn has_same_trees(
        &self,
        twins: &mut Twins,
        first: &[Searched; 2],
    ) -> Result<bool, Unequal> {
        let mut latest = first.clone();
        for _ in 0..=REPEATS {
            let is_steady =
                |side: usize| latest[side].has_same_iterations(&first[side]) == Some(true);
            match latest[0].has_same_iterations(&latest[1]) {
                Some(false) if is_steady(0) && is_steady(1) => latest = self.run(twins).await?,
                verdict => return Ok(verdict == Some(true)),
            }
        }
        Err(Unequal::other_tree(self.game, &self.go))
    }
}
