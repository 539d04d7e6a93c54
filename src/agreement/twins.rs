//! Two builds of an engine that are given the same searches at the same moment, so that whatever
//! else the machine is doing slows both.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::chess::{LiveGame, Reason, fen_of};
use crate::engine::{Engine, Fault, Launch, Output, SetupError};
use crate::machine::Memory;
use crate::text::excerpt;
use crate::uci::{Go, Info};

/// Engines that take longer than this to start are not restarted for each search.
const QUICK_START: Duration = Duration::from_secs(2);

/// Why the new build was not shown to search as the base does.
#[derive(Debug)]
pub enum Unequal {
    /// What was seen, as a clause about the new build.
    Differs(String),
    /// The base broke down. This too is a clause about the new build.
    BaseFailed(String),
    /// The new build broke down where the base did not.
    BrokeDown(Box<BrokeDown>),
    Setup(SetupError),
}

impl Unequal {
    pub(super) fn other_move(game: &LiveGame, go: &Go, [new, base]: &[Searched; 2]) -> Self {
        let (own, old, fen) = (&new.best, &base.best, fen_of(game.position()));
        Self::Differs(format!(
            "it plays {own}, not {old}, from the same tree after `{go}` in {fen}"
        ))
    }

    pub(super) fn other_tree(game: &LiveGame, go: &Go) -> Self {
        let fen = fen_of(game.position());
        Self::Differs(format!("it searches another tree after `{go}` in {fen}"))
    }
}

/// A crash, an illegal move or a stall.
#[derive(Debug)]
pub struct BrokeDown {
    pub reason: Reason,
    pub detail: String,
    pub fen: String,
    pub output: Output,
}

/// What one build did in one search.
#[derive(Clone, Debug)]
pub struct Searched {
    pub elapsed: Duration,
    pub best: String,
    pub info: Info,
    /// The nodes at the end of each depth but the last, which may have been cut short.
    iterations: BTreeMap<u32, u64>,
}

impl Searched {
    /// Whether the two have equal node counts at every depth that both completed. `None` if there
    /// is no such depth.
    pub fn has_same_iterations(&self, other: &Self) -> Option<bool> {
        let is_equal = |(depth, nodes)| Some(other.iterations.get(depth)? == nodes);
        self.iterations.iter().filter_map(is_equal).reduce(|all, this| all && this)
    }
}

/// The new build and the base, both running. Every pair of results is in that order.
pub struct Twins {
    launches: [Launch; 2],
    engines: [Engine; 2],
    start_time: Duration,
    /// Each new game gets fresh processes.
    restarts: bool,
    /// They take turns at being sent `go` first, which on a busy machine is a head start.
    base_goes_first: bool,
}

impl Twins {
    /// Starts a fresh process of each, does `work` with them, and ends them.
    pub async fn with<T>(
        launches: &[Launch; 2],
        work: impl AsyncFnOnce(&mut Self) -> Result<T, Unequal>,
    ) -> Result<T, Unequal> {
        let (began, launches) = (Instant::now(), launches.clone());
        let (engines, start_time) = (start(&launches).await?, began.elapsed());
        let mut twins =
            Self { launches, engines, start_time, restarts: false, base_goes_first: false };
        let mut result = work(&mut twins).await;
        let [new, base] = twins.engines;
        base.abandon().await;
        match &mut result {
            Err(Unequal::BrokeDown(found)) => found.output = new.kill().await,
            _ => new.abandon().await,
        }
        result
    }

    /// For engines that keep something of earlier searches after `ucinewgame`. Returns whether that
    /// changes anything.
    pub fn begin_restarting(&mut self) -> bool {
        self.start_time < QUICK_START && !std::mem::replace(&mut self.restarts, true)
    }

    pub fn memory(&self) -> Option<[Memory; 2]> {
        let [new, base] = self.engines.each_ref().map(|engine| Memory::of(engine.id()));
        Some([new?, base?])
    }

    /// Makes both forget their earlier searches, before a search of `game`.
    pub async fn new_game(&mut self, game: &LiveGame) -> Result<(), Unequal> {
        if self.restarts {
            let [new, base] = std::mem::replace(&mut self.engines, start(&self.launches).await?);
            tokio::join!(new.quit(), base.quit());
            return Ok(());
        }
        let [new, base] = &mut self.engines;
        let results = <[_; 2]>::from(tokio::join!(new.new_game(), base.new_game()));
        both(results.map(|result| result.map_err(reason_for)), game, "ucinewgame").map(drop)
    }

    /// A search that has not ended within `allowance` is a stall.
    pub async fn search(
        &mut self,
        game: &LiveGame,
        go: &Go,
        allowance: Duration,
    ) -> Result<[Searched; 2], Unequal> {
        let [new, base] = self.engines.each_mut().map(|engine| search(engine, game, go, allowance));
        self.base_goes_first = !self.base_goes_first;
        let results = if self.base_goes_first {
            let (base, new) = tokio::join!(base, new);
            [new, base]
        } else {
            tokio::join!(new, base).into()
        };
        // Without a clock, a search that is merely larger may take any time.
        if let ([Err((Reason::Stall, _)), Ok(_)], None, None) = (&results, go.clocks, go.movetime) {
            return Err(Unequal::Differs(format!("it takes far longer over `{go}`")));
        }
        both(results, game, &go.to_string())
    }
}

async fn start([new, base]: &[Launch; 2]) -> Result<[Engine; 2], Unequal> {
    let both = tokio::try_join!(Engine::start(new, None), Engine::start(base, None));
    both.map(Into::into).map_err(Unequal::Setup)
}

async fn search(
    engine: &mut Engine,
    game: &LiveGame,
    go: &Go,
    allowance: Duration,
) -> Result<Searched, (Reason, String)> {
    // Other match runners send `isready` before each move, so it must change nothing.
    engine.reconfigure("").await.map_err(reason_for)?;
    let reply = engine.search(game.command(), go, allowance).await.map_err(reason_for)?;
    let best = reply.best.played.to_ascii_lowercase();
    if best.parse().ok().and_then(|written| game.legal(written)).is_none() {
        return Err((Reason::IllegalMove, format!("played `{}`", excerpt(&best))));
    }
    let lines = engine.search_lines().filter_map(|line| Info::parse(str::from_utf8(line).ok()?));
    let mut iterations: BTreeMap<u32, u64> = lines
        .filter(|info| info.score.is_some() && !info.is_bound)
        .filter_map(|info| info.depth.zip(info.nodes))
        .collect();
    iterations.pop_last();
    Ok(Searched { elapsed: reply.elapsed(), best, info: engine.info(), iterations })
}

fn reason_for(fault: Fault) -> (Reason, String) {
    (if fault == Fault::Timeout { Reason::Stall } else { Reason::Crash }, fault.to_string())
}

/// Both answers to `command`, if both builds gave one.
fn both<T>(
    results: [Result<T, (Reason, String)>; 2],
    game: &LiveGame,
    command: &str,
) -> Result<[T; 2], Unequal> {
    match results {
        [Ok(new), Ok(base)] => Ok([new, base]),
        [_, Err((_, detail))] => Err(Unequal::BaseFailed(format!(
            "it cannot be compared with the base, which {detail} after `{command}`"
        ))),
        [Err((reason, detail)), _] => Err(Unequal::BrokeDown(Box::new(BrokeDown {
            reason,
            detail: format!("{detail} after `{command}`"),
            fen: fen_of(game.position()),
            output: Output::default(),
        }))),
    }
}
