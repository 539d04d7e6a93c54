//! Whether two builds search alike under the limits of a match, in positions from real games.

use std::time::Duration;

use super::clocks::{self, MOST_SEARCHES};
use super::one_side::{OneSide, Standing, spread_over};
use super::replays::{Amount, Tally, at_most};
use super::time_use::TimeUse;
use super::twins::{Twins, Unequal};
use crate::chess::Limits;
use crate::engine::Launch;
use crate::engine::probe::Basis;
use crate::uci::{Go, Info};

const SHALLOW: Amount = Amount { least: 40, time: Duration::from_secs(4) };
/// The depth of those searches, and their nodes where depth is not used.
const SHALLOW_SIZE: (u32, u64) = (8, 100);
/// A few deep searches fill the hash as a game does.
const DEEP: Amount = Amount { least: 30, time: Duration::ZERO };
const UNTIMED: Amount = Amount { least: 100, time: Duration::from_secs(20) };
/// So many of the timed searches that showed no equal trees are made again without a clock.
const MOST_REDONE: usize = 32;
/// So many won or lost positions are searched, and as many again in which a mate was announced.
const DECIDED_POSITIONS: usize = 8;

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
    if !limits.is_timed() {
        let go = Go { nodes: limits.nodes, depth: limits.depth, ..Go::default() };
        let mut tally = Tally::new(allowance);
        Twins::with(launches, async |twins| tally.replay(twins, games, &go, UNTIMED).await).await?;
        let usual_depth = tally.usual_depth();
        tally.replay_small(launches, games, go).await?;
        tally.replay_with_other_hash(launches, games, &go).await?;
        return Ok(Alike { searches: tally.searches(), usual_depth, ..Alike::default() });
    }

    let basis = launches[1].kind.facts().prober.basis();
    let of_size = |(depth, nodes)| match basis {
        Basis::Tree => Go { depth: Some(depth), ..Go::default() },
        Basis::Network => Go { nodes: Some(nodes), ..Go::default() },
    };
    let as_far_as =
        |info: Info| of_size((info.depth.unwrap_or(1).max(1), info.nodes.unwrap_or(1).max(1)));
    let longest = limits.tc.map(|tc| tc.base + tc.increment).or(limits.movetime);
    let allowance = allowance.min(Duration::from_secs(30) + 2 * longest.unwrap_or_default());

    // These take seconds, so a change that they catch is spared the searches on a clock.
    let mut small = Tally::new(allowance);
    small.replay_small(launches, games, of_size(SHALLOW_SIZE)).await?;

    let on_clock = async |twins: &mut Twins| {
        clocks::compare(twins, &positions, &decided, limits, least_timed).await
    };
    let on_clock = Twins::with(launches, on_clock).await?;
    let mut reached: Vec<Go> = on_clock.searches.iter().map(|&(info, _)| as_far_as(info)).collect();
    reached.sort_by_key(|go| (go.depth, go.nodes));
    // The greater depths are those of endgames, and would take very long in an opening.
    let deep = reached[reached.len() / 3];

    // The processes are fresh, since `ucinewgame` may not undo all that the timed searches changed.
    let mut tally = Tally::new(allowance);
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
    let (searches, timed_searches) = (tally.searches() + small.searches(), searches.len() as u64);
    Ok(Alike { searches, usual_depth, timed_searches, time, same_work })
}
