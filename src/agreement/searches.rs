//! Whether two builds search alike under the limits of a match, in positions from real games.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::clocks::{self, MOST_SEARCHES};
use super::positions::GOLDEN_RATIO;
use super::time_use::TimeUse;
use super::twins::{Twins, Unequal};
use crate::chess::{GameRecord, Limits, LiveGame, Variant};
use crate::engine::Launch;
use crate::engine::probe::Basis;
use crate::stats::median;
use crate::uci::{Go, Info};

/// The smallest searches go through whole games, so as to meet rare moves such as promotions.
const SMALLEST: Amount = Amount { least: 1500, time: Duration::from_secs(4) };
const SHALLOW: Amount = Amount { least: 40, time: Duration::from_secs(4) };
/// A few deep searches fill the hash as a game does.
const DEEP: Amount = Amount { least: 30, time: Duration::ZERO };
const UNTIMED: Amount = Amount { least: 100, time: Duration::from_secs(20) };
/// So many of the timed searches that showed no equal trees are made again without a clock.
const MOST_REDONE: usize = 32;
/// The depth of those two kinds of search, and their nodes where depth is not used.
const SMALLEST_SIZE: (u32, u64) = (2, 2);
const SHALLOW_SIZE: (u32, u64) = (8, 100);

/// In a position with a larger score an engine may move at once, whatever its clock.
const OPEN_CP: i64 = 400;

/// Games are replayed until both are reached, or there are no more.
struct Amount {
    least: usize,
    time: Duration,
}

/// The positions that one side of a game had to search, each with whether the game was still open.
pub struct OneSide(Vec<(LiveGame, bool)>);

impl OneSide {
    /// The side that moved first after the opening, or with `is_second` the other.
    pub fn of(record: &GameRecord, variant: Variant, is_second: bool) -> Result<Self> {
        let (mut game, mut positions) = (LiveGame::new(&record.opening, variant)?, Vec::new());
        for (index, played) in record.moves.iter().enumerate() {
            if (index % 2 == 1) == is_second {
                let is_open = played.score.is_none_or(|score| score.centipawns().abs() <= OPEN_CP);
                positions.push((game.clone(), is_open));
            }
            let Some(legal) = game.legal(played.uci) else { break };
            game.play(legal);
        }
        Ok(Self(positions))
    }
}

/// How much was compared, where no difference was found.
#[derive(Default)]
pub struct Alike {
    pub searches: u64,
    /// The median depth of the searches under the match's own limits.
    pub usual_depth: u32,
    /// The rest is empty if the match has no clock.
    pub timed_searches: u64,
    pub time: TimeUse,
    /// The times of the searches on a clock in which both did the same work.
    pub same_work: TimeUse,
}

/// Compares the new build with the base. If `limits` are timed, at least `least_timed` searches are
/// made on a clock.
pub async fn compare_searches(
    launches: &[Launch; 2],
    games: &[OneSide],
    limits: Limits,
    least_timed: usize,
) -> Result<Alike, Unequal> {
    let positions = spread_over(games);
    if positions.is_empty() {
        return Err(Unequal::Differs("the guard match gave no positions to compare it in".into()));
    }
    let allowance = launches[1].spec.load_timeout;
    let mut tally = Tally { depths: Vec::new(), allowance };
    if !limits.is_timed() {
        let go = Go { nodes: limits.nodes, depth: limits.depth, ..Go::default() };
        let repeatable = async |twins: &mut Twins| {
            tally.replay(twins, games, &go, UNTIMED).await?;
            let usual_depth = tally.usual_depth();
            tally.replay(twins, games, &at_most(go, SMALLEST_SIZE), SMALLEST).await?;
            Ok(usual_depth)
        };
        let usual_depth = Twins::with(launches, repeatable).await?;
        return Ok(Alike { searches: tally.searches(), usual_depth, ..Alike::default() });
    }

    let on_clock =
        async |twins: &mut Twins| clocks::compare(twins, &positions, limits, least_timed).await;
    let on_clock = Twins::with(launches, on_clock).await?;
    let basis = launches[1].kind.facts().prober.basis();
    let as_far_as = |info: Info| match basis {
        Basis::Tree => Go { depth: Some(info.depth.unwrap_or(1).max(1)), ..Go::default() },
        Basis::Network => Go { nodes: Some(info.nodes.unwrap_or(1).max(1)), ..Go::default() },
    };
    let mut reached: Vec<Go> = on_clock.searches.iter().map(|&(info, _)| as_far_as(info)).collect();
    reached.sort_by_key(|go| (go.depth, go.nodes));
    // The greater depths are those of endgames, and would take very long in an opening.
    let deep = reached[reached.len() / 3];
    let longest = limits.tc.map(|tc| tc.base + tc.increment).or(limits.movetime);
    tally.allowance = allowance.min(Duration::from_secs(30) + 2 * longest.unwrap_or_default());

    // The processes are fresh, since `ucinewgame` may not undo all that the timed searches changed.
    let repeatable = async |twins: &mut Twins| {
        let mut redone = 0;
        for (game, &(info, is_equal)) in positions.iter().zip(&on_clock.searches) {
            if is_equal {
                tally.count(info);
            } else if redone < MOST_REDONE {
                redone += 1;
                twins.new_game(game).await?;
                tally.search(twins, game, &as_far_as(info)).await?;
            }
        }
        let usual_depth = tally.usual_depth();
        tally.replay(twins, games, &at_most(deep, SMALLEST_SIZE), SMALLEST).await?;
        tally.replay(twins, games, &at_most(deep, SHALLOW_SIZE), SHALLOW).await?;
        tally.replay(twins, games, &deep, DEEP).await?;
        Ok(usual_depth)
    };
    let usual_depth = Twins::with(launches, repeatable).await?;
    let clocks::OnClock { searches, time, same_work } = on_clock;
    let timed_searches = searches.len() as u64;
    Ok(Alike { searches: tally.searches(), usual_depth, timed_searches, time, same_work })
}

/// The same kind of limit as `go` has, but no larger than this depth or these nodes.
fn at_most(go: Go, (depth, nodes): (u32, u64)) -> Go {
    Go {
        depth: go.depth.map(|own| own.min(depth)),
        nodes: go.nodes.map(|own| own.min(nodes)),
        ..go
    }
}

/// Positions from all the games and all their phases, in an order of which any beginning is as varied.
fn spread_over(games: &[OneSide]) -> Vec<LiveGame> {
    let all = || games.iter().flat_map(|side| &side.0);
    let has_open = all().any(|&(_, is_open)| is_open);
    let pool: Vec<_> = all().filter(|&&(_, is_open)| is_open || !has_open).collect();
    let place = |number| ((number as f64 * GOLDEN_RATIO).fract() * pool.len() as f64) as usize;
    (0..MOST_SEARCHES).filter_map(|number| Some(pool.get(place(number))?.0.clone())).collect()
}

/// Makes searches that should be equal to the last node, and counts them.
struct Tally {
    /// Of each search so far.
    depths: Vec<u32>,
    allowance: Duration,
}

impl Tally {
    fn count(&mut self, info: Info) {
        self.depths.push(info.depth.unwrap_or(0));
    }

    fn searches(&self) -> u64 {
        self.depths.len() as u64
    }

    fn usual_depth(&self) -> u32 {
        median(self.depths.iter().map(|&depth| f64::from(depth))).unwrap_or(0.0) as u32
    }

    async fn search(&mut self, twins: &mut Twins, game: &LiveGame, go: &Go) -> Result<(), Unequal> {
        let [new, base] = twins.search(game, go, self.allowance).await?;
        if new.info.nodes != base.info.nodes || new.has_same_iterations(&base) == Some(false) {
            return Err(Unequal::other_tree(game, go));
        }
        if new.best != base.best {
            return Err(Unequal::other_move(game, go, &[new, base]));
        }
        // A forced move may be played without a search.
        if base.info.nodes.is_some() {
            self.count(base.info);
        }
        Ok(())
    }

    /// Searches a side's positions in order, so that each search inherits what the last one stored.
    async fn replay(
        &mut self,
        twins: &mut Twins,
        games: &[OneSide],
        go: &Go,
        amount: Amount,
    ) -> Result<(), Unequal> {
        let (began, before) = (Instant::now(), self.searches());
        let positions = games.iter().flat_map(|side| side.0.iter().enumerate());
        for (done, (index, (game, _))) in positions.enumerate() {
            if done >= amount.least && began.elapsed() >= amount.time {
                break;
            }
            if index == 0 {
                twins.new_game(game).await?;
            }
            self.search(twins, game, go).await?;
        }
        if self.searches() == before {
            return Err(Unequal::Differs("it reports no nodes by which to compare trees".into()));
        }
        Ok(())
    }
}
