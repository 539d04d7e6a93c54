//! Whether two builds search alike under the limits of a match, in positions from real games.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::clocks::{self, MOST_SEARCHES};
use super::odd_games::odd_game;
use super::positions::GOLDEN_RATIO;
use super::time_use::TimeUse;
use super::twins::{Twins, Unequal};
use crate::chess::{GameRecord, Limits, LiveGame, Variant};
use crate::engine::Launch;
use crate::engine::probe::Basis;
use crate::stats::median;
use crate::uci::{Go, Info, Score};

/// The smallest searches go through whole games, so as to meet rare moves such as promotions.
const SMALLEST: Amount = Amount { least: 1500, time: Duration::from_secs(4) };
const SHALLOW: Amount = Amount { least: 40, time: Duration::from_secs(4) };
/// A few deep searches fill the hash as a game does.
const DEEP: Amount = Amount { least: 30, time: Duration::ZERO };
/// Enough of them for a hash of another size to show.
const OTHER_HASH: Amount = Amount { least: 12, time: Duration::from_secs(1) };
/// Searches that a limit of nodes cuts off in the middle of a depth, as a clock does.
const CUT_OFF: Amount = Amount { least: 60, time: Duration::ZERO };
const CUT_OFF_NODES: u64 = 20_000;
/// So many games of rare moves are replayed, each to its end.
const ODD_GAMES: usize = 8;
const WHOLE: Amount = Amount { least: usize::MAX, time: Duration::ZERO };
const UNTIMED: Amount = Amount { least: 100, time: Duration::from_secs(20) };
/// So many of the timed searches that showed no equal trees are made again without a clock.
const MOST_REDONE: usize = 32;
/// The depth of those two kinds of search, and their nodes where depth is not used.
const SMALLEST_SIZE: (u32, u64) = (2, 2);
const SHALLOW_SIZE: (u32, u64) = (8, 100);

/// In a position with a larger score an engine may move at once, whatever its clock.
const OPEN_CP: i64 = 400;
/// So many such positions are searched, and as many again in which a mate was announced.
const DECIDED_POSITIONS: usize = 8;

/// Games are replayed until both are reached, or there are no more.
struct Amount {
    least: usize,
    time: Duration,
}

/// The positions that one side of a game had to search, each with how the game then stood.
pub struct OneSide(Vec<(LiveGame, Standing)>);

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Open,
    Decided,
    MateInSight,
}

impl OneSide {
    /// The side that moved first after the opening, or with `is_second` the other.
    pub fn of(record: &GameRecord, variant: Variant, is_second: bool) -> Result<Self> {
        let (mut game, mut positions) = (LiveGame::new(&record.opening, variant)?, Vec::new());
        for (index, played) in record.moves.iter().enumerate() {
            if (index % 2 == 1) == is_second {
                let standing = match played.score {
                    Some(Score::Mate(_)) => Standing::MateInSight,
                    Some(score) if score.centipawns().abs() > OPEN_CP => Standing::Decided,
                    _ => Standing::Open,
                };
                positions.push((game.clone(), standing));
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
    let mut positions = spread_over(games, Standing::Open, MOST_SEARCHES);
    let decided = [Standing::Decided, Standing::MateInSight]
        .map(|standing| spread_over(games, standing, DECIDED_POSITIONS))
        .concat();
    if positions.is_empty() {
        positions.extend(decided.iter().cycle().take(MOST_SEARCHES).cloned());
    }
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
            tally.replay_smallest(twins, games, go).await?;
            Ok(usual_depth)
        };
        let usual_depth = Twins::with(launches, repeatable).await?;
        tally.replay_with_other_hash(launches, games, &go).await?;
        return Ok(Alike { searches: tally.searches(), usual_depth, ..Alike::default() });
    }

    let on_clock = async |twins: &mut Twins| {
        clocks::compare(twins, &positions, &decided, limits, least_timed).await
    };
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
        tally.replay_smallest(twins, games, deep).await?;
        tally.replay(twins, games, &at_most(deep, SHALLOW_SIZE), SHALLOW).await?;
        tally.replay(twins, games, &deep, DEEP).await?;
        Ok(usual_depth)
    };
    let usual_depth = Twins::with(launches, repeatable).await?;
    tally.replay_with_other_hash(launches, games, &deep).await?;
    if basis == Basis::Tree {
        tally.replay_cut_off(launches, games, deep).await?;
    }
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

/// `count` positions of one standing, from all the games and all their phases, in an order of which
/// any beginning is as varied.
fn spread_over(games: &[OneSide], standing: Standing, count: usize) -> Vec<LiveGame> {
    let all = games.iter().flat_map(|side| &side.0);
    let pool: Vec<_> = all.filter(|(_, its)| *its == standing).collect();
    let place = |number| ((number as f64 * GOLDEN_RATIO).fract() * pool.len() as f64) as usize;
    (0..count).filter_map(|number| Some(pool.get(place(number))?.0.clone())).collect()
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

    /// The smallest searches of the kind of `go`, through the games and then through odd ones.
    async fn replay_smallest(
        &mut self,
        twins: &mut Twins,
        games: &[OneSide],
        go: Go,
    ) -> Result<(), Unequal> {
        let go = at_most(go, SMALLEST_SIZE);
        self.replay(twins, games, &go, SMALLEST).await?;
        let starts = games.iter().filter_map(|side| side.0.first()).cycle().take(ODD_GAMES);
        let odd_side = |(number, (start, _)): (usize, &(LiveGame, _))| {
            OneSide(
                odd_game(start, number)
                    .into_iter()
                    .step_by(2)
                    .map(|game| (game, Standing::Open))
                    .collect(),
            )
        };
        self.replay(twins, &Vec::from_iter(starts.enumerate().map(odd_side)), &go, WHOLE).await
    }

    /// Shows what an unfinished search leaves behind for the next. An engine that ignores `nodes`
    /// stops at the depth of `go`.
    async fn replay_cut_off(
        &mut self,
        launches: &[Launch; 2],
        games: &[OneSide],
        go: Go,
    ) -> Result<(), Unequal> {
        let go = Go { nodes: Some(CUT_OFF_NODES), ..go };
        let replayed = async |twins: &mut Twins| self.replay(twins, games, &go, CUT_OFF).await;
        let outcome = Twins::with(launches, replayed).await;
        if let Err(Unequal::Differs(_)) = outcome {
            // Some engines count their nodes on a timer, and then even the base differs from itself.
            let mut uncounted = Self { depths: Vec::new(), allowance: self.allowance };
            let replayed =
                async |twins: &mut Twins| uncounted.replay(twins, games, &go, CUT_OFF).await;
            if Twins::with(&[launches[1].clone(), launches[1].clone()], replayed).await.is_err() {
                return Ok(());
            }
        }
        outcome
    }

    /// Nearly every user sets `Hash`, so that is tried even if the match leaves it alone.
    async fn replay_with_other_hash(
        &mut self,
        launches: &[Launch; 2],
        games: &[OneSide],
        go: &Go,
    ) -> Result<(), Unequal> {
        let with_size = |megabytes: u64| {
            let [new, base] = launches.each_ref().map(|launch| {
                let mut spec = launch.spec.clone();
                spec.options.set("Hash", megabytes.to_string());
                launch.with_spec(spec).ok()
            });
            Some((megabytes, [new?, base?]))
        };
        let Some(size) = launches[1].number::<u64>("Hash") else { return Ok(()) };
        let Some((other, launches)) =
            with_size(size / 2).or_else(|| with_size(size.saturating_mul(2)))
        else {
            return Ok(());
        };
        let replayed = async |twins: &mut Twins| self.replay(twins, games, go, OTHER_HASH).await;
        match Twins::with(&launches, replayed).await {
            Err(Unequal::Differs(why)) => Err(Unequal::Differs(format!("with Hash={other} {why}"))),
            outcome => outcome,
        }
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
            self.search(twins, game, go).await.map_err(|unequal| match unequal {
                Unequal::Differs(why) if index > 0 => {
                    Unequal::Differs(format!("{why}, with the hash of that game's earlier moves"))
                }
                other => other,
            })?;
        }
        if self.searches() == before {
            return Err(Unequal::Differs("it reports no nodes by which to compare trees".into()));
        }
        Ok(())
    }
}
