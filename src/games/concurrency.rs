//! `concurrency = "auto"`: how many games this machine has room for.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use tokio::task::JoinSet;

use crate::chess::Limits;
use crate::engine::{Engine, EngineInfo, EngineSpec, Launch, Needs};
use crate::experiment::{Experiment, GamesPlan};
use crate::journal::ConcurrencyChoice;
use crate::machine::{Machine, UsageMeter};
use crate::text::counted;
use crate::uci::Go;

/// The rest of the free memory is left for growing trees, and for everything else.
const MEMORY_SHARE: f64 = 0.7;
const MOST_TO_A_CARD: usize = 8;
/// Each number of games at once is tried for this long.
const TRIAL: Duration = Duration::from_millis(1200);
/// More games at once must raise the throughput by this factor. Otherwise they only add to the
/// games that are thrown away when a test ends.
const WORTHWHILE: f64 = 1.05;
const POSITIONS: [&str; 3] = [
    "position startpos moves e2e4 e7e5 g1f3",
    "position startpos moves d2d4 g8f6 c2c4 e7e6",
    "position startpos moves c2c4 c7c5",
];

/// How many games fit if each search thread gets a hardware thread. A large machine keeps one free
/// for flagfall and the system.
fn room_in_threads(threads_per_game: usize) -> usize {
    let threads = Machine::threads();
    ((threads - usize::from(threads > 4)) / threads_per_game).max(1)
}

/// How many games fit, judged without loading an engine. A worker needs this, since it fixes its
/// slots before it has any job.
pub fn room_unloaded(engines: &[EngineSpec], cards: usize) -> usize {
    let threads = engines.iter().filter_map(|spec| spec.options.get("Threads")?.parse().ok());
    let uses_gpu = cards > 0 || engines.iter().any(EngineSpec::may_name_a_gpu_backend);
    let room = room_in_threads(threads.fold(1, usize::max));
    if uses_gpu { room.min(cards.max(1)) } else { room }
}

pub async fn choose(
    experiment: &Experiment,
    plan: &GamesPlan,
    launches: &[Launch],
    info: &[EngineInfo],
) -> Result<ConcurrencyChoice> {
    let threads = super::layout::threads_per_game(experiment, plan, launches);
    let (uses_gpu, cards) =
        (!plan.gpus.is_empty() || info.iter().any(EngineInfo::uses_gpu), plan.gpus.len().max(1));
    let is_timed = experiment.is_timed();
    let mut limits = vec![if uses_gpu && !is_timed {
        (MOST_TO_A_CARD * cards, format!("at most {MOST_TO_A_CARD} to a card"))
    } else {
        let each = counted(threads as u64, "thread");
        (room_in_threads(threads), format!("{each} for each, of {}", Machine::threads()))
    }];
    if uses_gpu && is_timed {
        limits.push((cards, "timed games get a card each".into()));
    }
    if plan.affinity {
        let cores = match &plan.cores {
            Some(cores) => cores.len() / threads,
            None => crate::os::cores_by_node()?.iter().map(|cores| cores.len() / threads).sum(),
        };
        limits.push((cores, "`affinity` gives each its own cores".into()));
    }
    let playing = launches.iter().enumerate().filter(|(engine, _)| !experiment.sits_out(*engine));
    let bytes = memory_per_game(playing.map(|(_, launch)| launch)).await?;
    if let Some(free) = Machine::free_memory_bytes() {
        limits.push((
            (MEMORY_SHARE * free as f64 / bytes.max(1) as f64) as usize,
            format!("each needs about {} MiB of memory", bytes >> 20),
        ));
    }
    let (most, reason) = limits.into_iter().min_by_key(|(games, _)| *games).unwrap_or_default();
    let most = most.clamp(1, 1024);
    if is_timed || most == 1 {
        return Ok(ConcurrencyChoice { games: most, reason });
    }

    // With no clock nothing can be distorted, so all that counts is the games a minute.
    let mut trial = Trial { experiment, plan, launches, slots: Vec::new() };
    let (mut games, mut best) =
        (if uses_gpu { cards.min(most) } else { most.div_ceil(2) }, None::<(usize, f64)>);
    while let Ok(rate) = trial.rate(games).await
        && best.is_none_or(|(_, known)| rate > WORTHWHILE * known)
    {
        best = Some((games, rate));
        if games == most {
            break;
        }
        games = most.min(2 * games);
    }
    trial.close().await;
    Ok(ConcurrencyChoice {
        games: best.map_or(1, |(games, _)| games),
        reason: format!("that measured fastest, of up to {most}"),
    })
}

/// What the two largest engines hold once they are loaded.
async fn memory_per_game(launches: impl Iterator<Item = &Launch>) -> Result<u64> {
    let mut sizes = Vec::new();
    for launch in launches {
        let engine = Engine::start(launch, None).await?;
        // An engine may touch its hash table only as it fills it.
        let hash = u64::from(launch.number::<u32>("Hash").unwrap_or(0)) << 20;
        sizes.push(UsageMeter::new(engine.id()).look().peak_memory_bytes.max(hash));
        engine.quit().await;
    }
    sizes.sort_unstable();
    Ok(sizes.iter().rev().take(2).sum())
}

/// The engines of the first pairing, loaded for as many slots as have been tried.
struct Trial<'a> {
    experiment: &'a Experiment,
    plan: &'a GamesPlan,
    launches: &'a [Launch],
    slots: Vec<Vec<(Engine, Limits)>>,
}

impl Trial<'_> {
    /// The nodes a second of this many games at once. Fails where they do not fit, as in a card's memory.
    async fn rate(&mut self, games: usize) -> Result<f64> {
        while self.slots.len() < games {
            let card = self.plan.gpus.get(self.slots.len() % self.plan.gpus.len().max(1)).copied();
            let mut seats = Vec::new();
            for engine in self.plan.pairings[0] {
                let launch = self.launches[engine].for_games(Needs::default(), card)?;
                let limits = self.experiment.engines[engine].limits;
                seats.push((Engine::start(&launch, None).await?, limits));
            }
            self.slots.push(seats);
        }
        let mut searching: JoinSet<_> = self
            .slots
            .drain(..)
            .map(|mut seats| async move { (search_in_turn(&mut seats).await, seats) })
            .collect();
        let mut total = 0.0;
        while let Some(ended) = searching.join_next().await {
            let (rate, seats) = ended?;
            total += rate?;
            self.slots.push(seats);
        }
        Ok(total)
    }

    async fn close(self) {
        for (engine, _) in self.slots.into_iter().flatten() {
            engine.quit().await;
        }
    }
}

/// The nodes a second of two engines that take turns, as in a game.
async fn search_in_turn(seats: &mut [(Engine, Limits)]) -> Result<f64> {
    let (began, mut nodes) = (Instant::now(), 0.0);
    for position in POSITIONS.iter().cycle().take_while(|_| began.elapsed() < TRIAL) {
        for (engine, limits) in &mut *seats {
            let go = Go { nodes: limits.nodes, depth: limits.depth, ..Go::for_time(TRIAL) };
            let failed = |fault| anyhow!("an engine {fault}");
            engine.new_game().await.map_err(failed)?;
            engine.search(position, &go, 30 * TRIAL).await.map_err(failed)?;
            nodes += engine.info().nodes.unwrap_or(1) as f64;
        }
    }
    Ok(nodes / began.elapsed().as_secs_f64())
}
