//! Searches without a clock, in which two builds must be equal to the last node.

use std::time::{Duration, Instant};

use super::odd_games::{crowded_positions, endgames, long_game, odd_game};
use super::one_side::OneSide;
use super::twins::{Twins, Unequal};
use crate::chess::LiveGame;
use crate::engine::Launch;
use crate::machine::Memory;
use crate::stats::median;
use crate::uci::{Go, Info};

/// The smallest searches go through whole games, so as to meet rare moves such as promotions.
const SMALLEST: Amount = Amount { least: 1500, time: Duration::from_secs(4) };
/// Their depth, and their nodes where depth is not used.
const SMALLEST_SIZE: (u32, u64) = (2, 2);
/// Large enough for another evaluation of an endgame to change the tree.
const ENDGAME_SIZE: (u32, u64) = (5, 2);
/// Enough deep searches for a hash of another size to show.
const OTHER_HASH: Amount = Amount { least: 12, time: Duration::from_secs(1) };
/// Searches that a limit of nodes cuts off in the middle of a depth, as a clock does.
const CUT_OFF: Amount = Amount { least: 60, time: Duration::ZERO };
const CUT_OFF_NODES: u64 = 20_000;
/// So many games of rare moves are replayed, each to its end.
const ODD_GAMES: usize = 8;
const WHOLE: Amount = Amount { least: usize::MAX, time: Duration::ZERO };
/// A build leaks if the smallest searches add this much more to its memory than to the base's.
const LEAK: Memory = Memory { resident_bytes: 32 << 20, reserved_bytes: 1 << 30 };

/// Games are replayed until both are reached, or there are no more.
pub struct Amount {
    pub least: usize,
    pub time: Duration,
}

/// The same kind of limit as `go` has, but no larger than this depth or these nodes.
pub fn at_most(go: Go, (depth, nodes): (u32, u64)) -> Go {
    Go {
        depth: go.depth.map(|own| own.min(depth)),
        nodes: go.nodes.map(|own| own.min(nodes)),
        ..go
    }
}

/// The bytes by which the new build's lead over the base has grown, if they make a leak. One that
/// only takes its memory later than the base does has not leaked.
fn leaked_bytes(before: [Memory; 2], after: [Memory; 2]) -> Option<u64> {
    let leaked = |bytes: fn(Memory) -> u64| {
        let [then, now] = [before, after].map(|[new, base]| bytes(new).saturating_sub(bytes(base)));
        Some(now.saturating_sub(then)).filter(|&grown| grown > bytes(LEAK))
    };
    leaked(|memory| memory.resident_bytes).or(leaked(|memory| memory.reserved_bytes))
}

/// Makes searches that should be equal to the last node, and counts them.
pub struct Tally {
    /// Of each search so far.
    depths: Vec<u32>,
    allowance: Duration,
}

impl Tally {
    pub fn new(allowance: Duration) -> Self {
        Self { depths: Vec::new(), allowance }
    }

    pub fn count(&mut self, info: Info) {
        self.depths.push(info.depth.unwrap_or(0));
    }

    pub fn searches(&self) -> u64 {
        self.depths.len() as u64
    }

    pub fn usual_depth(&self) -> u32 {
        median(self.depths.iter().map(|&depth| f64::from(depth))).unwrap_or(0.0) as u32
    }

    pub async fn search(
        &mut self,
        twins: &mut Twins,
        game: &LiveGame,
        go: &Go,
    ) -> Result<(), Unequal> {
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

    /// Small searches of the kind of `go`: through the games, through odd ones, and in positions
    /// that games seldom reach.
    pub async fn replay_small(
        &mut self,
        launches: &[Launch; 2],
        games: &[OneSide],
        go: Go,
    ) -> Result<(), Unequal> {
        let smallest = at_most(go, SMALLEST_SIZE);
        let starts = games.iter().filter_map(|side| side.positions().next());
        let odd_side =
            |(number, start)| OneSide::through(odd_game(start, number).into_iter().step_by(2));
        let odd = Vec::from_iter(starts.clone().cycle().take(ODD_GAMES).enumerate().map(odd_side));
        let replayed = async |twins: &mut Twins| {
            let (before, earlier) = (twins.memory(), self.searches());
            self.replay(twins, games, &smallest, SMALLEST).await?;
            self.replay(twins, &odd, &smallest, WHOLE).await?;
            let leak = before.zip(twins.memory()).and_then(|(then, now)| leaked_bytes(then, now));
            if let Some(bytes) = leak {
                let (megabytes, searches) = (bytes >> 20, self.searches() - earlier);
                let why = format!(
                    "its memory grew by {megabytes} MB more than the base's in {searches} searches"
                );
                return Err(Unequal::Differs(why));
            }
            Ok(())
        };
        Twins::with(launches, replayed).await?;

        let long = starts.take(1).flat_map(long_game).collect();
        let rare = [
            (endgames(), at_most(go, ENDGAME_SIZE)),
            (long, smallest),
            (crowded_positions(), smallest),
        ];
        for (positions, go) in rare {
            let searched = async |twins: &mut Twins| {
                for game in &positions {
                    self.search(twins, game, &go).await?;
                }
                Ok(())
            };
            // Not every engine has room for these, and a change need only do what its base can.
            match Twins::with(launches, searched).await {
                Ok(()) | Err(Unequal::BaseFailed(_)) => {}
                Err(unequal) => return Err(unequal),
            }
        }
        Ok(())
    }

    /// Shows what an unfinished search leaves behind for the next. An engine that ignores `nodes`
    /// stops at the depth of `go`.
    pub async fn replay_cut_off(
        &mut self,
        launches: &[Launch; 2],
        games: &[OneSide],
        go: Go,
    ) -> Result<(), Unequal> {
        let go = Go { nodes: Some(CUT_OFF_NODES), ..go };
        let replayed = async |twins: &mut Twins| self.replay(twins, games, &go, CUT_OFF).await;
        let outcome = Twins::with(launches, replayed).await;
        if let Err(Unequal::Differs(_) | Unequal::BaseFailed(_)) = outcome {
            // Some engines count their nodes on a timer, and then even the base differs from itself.
            let mut uncounted = Self::new(self.allowance);
            let replayed =
                async |twins: &mut Twins| uncounted.replay(twins, games, &go, CUT_OFF).await;
            if Twins::with(&[launches[1].clone(), launches[1].clone()], replayed).await.is_err() {
                return Ok(());
            }
        }
        outcome
    }

    /// Nearly every user sets `Hash`, so that is tried even if the match leaves it alone.
    pub async fn replay_with_other_hash(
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
    pub async fn replay(
        &mut self,
        twins: &mut Twins,
        games: &[OneSide],
        go: &Go,
        amount: Amount,
    ) -> Result<(), Unequal> {
        let (began, before) = (Instant::now(), self.searches());
        let positions = games.iter().flat_map(|side| side.positions().enumerate());
        for (done, (index, game)) in positions.enumerate() {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_memory_that_grows_beyond_the_bases_is_a_leak() {
        let megabytes = |sizes: [u64; 2]| {
            sizes.map(|size| Memory { resident_bytes: size << 20, reserved_bytes: 0 })
        };
        let leak = |before, after| leaked_bytes(megabytes(before), megabytes(after));
        assert_eq!(leak([20, 20], [90, 40]), Some(50 << 20));
        assert_eq!(leak([20, 20], [90, 90]), None, "both fill their hash");
        assert_eq!(leak([20, 90], [90, 90]), None, "the base touched its hash at the start");
        assert_eq!(leak([90, 20], [95, 25]), None, "a larger table");
    }
}
