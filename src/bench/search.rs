//! The `uci` method: the engines stay loaded and search the same positions in every round.

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::for_timing;
use super::native::finished;
use crate::book::Source;
use crate::chess::{Limits, LiveGame, Variant};
use crate::engine::{Engine, Fault, Kind, Launch, SetupError};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{BenchSetup, Sample};
use crate::machine::{Usage, UsageMeter};
use crate::text::counted;
use crate::uci::{Go, Info};

const MAX_POSITIONS: usize = 10_000;

/// Deep enough to tell two searches apart, and over in an instant.
const SIGNATURE: Go = Go {
    depth: Some(6),
    movetime: Some(Duration::from_millis(500)),
    nodes: None,
    clocks: None,
    ponder: false,
};
const SIGNATURE_POSITIONS: usize = 4;

/// Loaded engines, with the positions and the limit of each search that times them.
pub struct Searches {
    engines: Vec<Loaded>,
    /// As `position` commands.
    positions: Vec<String>,
    go: Go,
}

struct Loaded {
    launch: Launch,
    engine: Engine,
    meter: UsageMeter,
}

impl Searches {
    /// With no engine yet, and the limit of each search.
    fn new(plan: &BenchPlan, has_lc0: bool) -> Result<(Self, Limits)> {
        let work = if has_lc0 { plan.rules.lc0_work } else { plan.rules.uci_work };
        let usual = Limits { movetime: Some(work.movetime.0), ..Limits::default() };
        let limits = Some(plan.limits).filter(|limits| !limits.is_empty()).unwrap_or(usual);
        let go = Go {
            movetime: limits.movetime,
            nodes: limits.nodes,
            depth: limits.depth,
            ..Go::default()
        };
        Ok((Self { engines: Vec::new(), positions: positions(plan, work.positions)?, go }, limits))
    }

    async fn load(&mut self, launch: &Launch) -> Result<(), SetupError> {
        let launch = for_timing(launch);
        let engine = Engine::start(&launch, None).await?;
        self.engines.push(Loaded { meter: UsageMeter::new(engine.id()), engine, launch });
        Ok(())
    }

    pub async fn warm_up(plan: &BenchPlan, launches: &[Launch]) -> Result<(Self, BenchSetup)> {
        let has_lc0 = launches.iter().any(|launch| launch.kind == Kind::Lc0);
        let (mut searches, limits) = Self::new(plan, has_lc0)?;
        let (fixed_work, mut signatures) = (!has_lc0 && searches.is_to_depth(), Vec::new());
        for (index, launch) in launches.iter().enumerate() {
            searches.load(launch).await?;
            searches.measure(index).await?;
            if !has_lc0 && !fixed_work {
                signatures.push(searches.engines[index].signature(&searches.positions).await?);
            }
        }
        let pruning = if has_lc0 { ", smart pruning off" } else { "" };
        let work = format!(
            "searches of {} at {limits}{pruning}",
            counted(searches.positions.len() as u64, "position")
        );
        Ok((
            searches,
            BenchSetup {
                method: Method::Uci,
                work,
                fixed_work,
                signatures,
                sweeps: Vec::new(),
                searches: None,
            },
        ))
    }

    /// Loads an engine for one run.
    pub async fn once(plan: &BenchPlan, launch: &Launch) -> Result<Sample, SetupError> {
        let searches = Self::new(plan, launch.kind == Kind::Lc0);
        let (mut searches, _) =
            searches.map_err(|why| SetupError::new(&launch.spec, format!("{why:#}")))?;
        searches.load(launch).await?;
        if launch.kind == Kind::Lc0 && plan.rules.lc0_searches.is_some() {
            // A backend may prepare itself at its first batch of each size.
            let go = Go { movetime: Some(plan.rules.lc0_work.movetime.0), ..Go::default() };
            searches.engines[0].search("position startpos", &go).await?;
        }
        let sample = searches.measure(0).await;
        searches.close().await;
        sample
    }

    fn is_to_depth(&self) -> bool {
        self.go.movetime.is_none() && self.go.nodes.is_none()
    }

    pub fn process_id(&self, index: usize) -> u32 {
        self.engines[index].engine.id()
    }

    pub async fn measure(&mut self, index: usize) -> Result<Sample, SetupError> {
        let to_depth = self.is_to_depth();
        let loaded = &mut self.engines[index];
        let cpu_before = loaded.meter.look().cpu_time;
        let (mut nodes, mut seconds, mut done) = (0u64, 0.0, 0.0);
        for position in &self.positions {
            let (info, elapsed) = loaded.search(position, &self.go).await?;
            let is_lc0 = loaded.launch.kind == Kind::Lc0;
            // Leaving the position out would compare the engines on different sets.
            let Some(searched) = info.nodes.filter(|_| !is_lc0 || info.nps.is_some()) else {
                let problem = format!(
                    "it reported no speed for `{position}`; raise the bench's limit, or use other positions"
                );
                return Err(SetupError::new(&loaded.launch.spec, problem));
            };
            // Only at a fixed depth is the last line sure to be from the very end of the search.
            let time = info.time.filter(|_| !to_depth).unwrap_or(elapsed).as_secs_f64();
            done += match info.nps {
                // Lc0's time includes the wait for its first batch, and its nodes any reused tree.
                Some(nps) if is_lc0 => nps as f64 * time,

                _ => searched as f64,
            };
            nodes = nodes.saturating_add(searched);
            seconds += time;
        }
        if done == 0.0 || seconds == 0.0 {
            let problem = "its `info` lines give no speed; if it prints nodes at all, raise the bench's limit";
            return Err(SetupError::new(&loaded.launch.spec, problem));
        }
        loaded.launch.ensure_files_unchanged()?;
        let after = loaded.meter.look();
        let sample =
            Sample { nps: done / seconds, nodes, time_ms: seconds * 1000.0, ..Sample::default() };
        finished(sample, Usage { cpu_time: after.cpu_time - cpu_before, ..after }, &loaded.launch)
    }

    pub async fn close(self) {
        for loaded in self.engines {
            loaded.engine.quit().await;
        }
    }
}

impl Loaded {
    /// A new game comes first, so that no hash table, tree or cache helps.
    async fn search(&mut self, position: &str, go: &Go) -> Result<(Info, Duration), SetupError> {
        let searched = async {
            self.engine.new_game().await?;
            self.engine.search(position, go, self.launch.allowance(go.movetime)).await
        };
        let reply = searched.await.map_err(|fault: Fault| {
            SetupError::new(
                &self.launch.spec,
                format!("after `{go}` it {fault}; `flagfall check` tests it"),
            )
        })?;
        Ok((self.engine.info(), reply.elapsed()))
    }

    /// Its nodes to a fixed depth, which timed searches cannot show.
    async fn signature(&mut self, positions: &[String]) -> Result<Option<u64>, SetupError> {
        let mut total = Some(0u64);
        for position in positions.iter().take(SIGNATURE_POSITIONS) {
            let (info, _) = self.search(position, &SIGNATURE).await?;
            total = total
                .zip(info.nodes)
                .filter(|_| info.depth == SIGNATURE.depth)
                .map(|(a, b)| a.saturating_add(b));
        }
        Ok(total)
    }
}

pub(super) fn positions(plan: &BenchPlan, usual_count: usize) -> Result<Vec<String>> {
    let wanted = plan.positions.unwrap_or(usual_count);
    ensure!(wanted <= MAX_POSITIONS, "`positions` is over the limit of {MAX_POSITIONS}");
    let (source, mut positions) = (Source::bench_positions(plan.book.as_deref())?, Vec::new());
    source.scan(|_, entry| {
        let game =
            LiveGame::new(&entry.opening()?, Variant::Standard).map_err(anyhow::Error::msg)?;
        positions.push(game.command().to_owned());
        Ok(if positions.len() < wanted {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        })
    })?;
    ensure!(
        positions.len() >= plan.positions.unwrap_or(1),
        "{} has only {} positions; lower `positions`, or name a larger `book`",
        source.name(),
        positions.len()
    );
    Ok(positions)
}
