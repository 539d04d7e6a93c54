//! The engines that are loaded for the `uci` method, and the order in which they search.

use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::cycle;
use super::loaded::Loaded;
use super::sample::Failed;
use super::search::Searches;
use super::solo::Solo;
use crate::engine::{Launch, SetupError};
use crate::experiment::{BenchPlan, Turns};
use crate::journal::Sample;
use crate::os;

/// Processes are slow to load if that took this many times as long as they have searched since.
const SLOW_LOAD: u32 = 2;

/// Engines that are loaded together, by their numbers. One of them searches at a time.
#[derive(Default)]
pub struct Lane {
    loaded: IndexMap<usize, Loaded>,
    /// An engine has failed to load beside others and has then loaded alone.
    is_crowded: bool,
    /// The rounds that these processes have run, and how long those took.
    rounds: u32,
    searching: Duration,
    loading: Duration,
    /// The count of [`os::pauses`] when they were loaded.
    pauses: u32,
}

impl Lane {
    pub fn is_crowded(&self) -> bool {
        self.is_crowded
    }

    pub fn len(&self) -> usize {
        self.loaded.len()
    }

    /// The process of `engine`, which is started if there is none. If it does not fit beside the
    /// others, then from now on only one is loaded at a time.
    pub async fn load(
        &mut self,
        plan: &BenchPlan,
        engine: usize,
        launch: &Launch,
    ) -> Result<&mut Loaded, SetupError> {
        self.drop_if_suspended();
        if !self.loaded.contains_key(&engine) {
            if self.is_crowded {
                self.unload().await;
            }
            match self.add(plan, engine, launch).await {
                Err(_) if !self.loaded.is_empty() => {
                    self.unload().await;
                    self.add(plan, engine, launch).await?;
                    self.is_crowded = true;
                }
                added => added?,
            }
        }
        Ok(&mut self.loaded[&engine])
    }

    async fn add(
        &mut self,
        plan: &BenchPlan,
        engine: usize,
        launch: &Launch,
    ) -> Result<(), SetupError> {
        let started = Instant::now();
        self.loaded.insert(engine, Loaded::start(plan, launch).await?);
        self.loading += started.elapsed();
        Ok(())
    }

    /// After Ctrl+Z an engine may have been killed, or be in a search that nobody waits for.
    fn drop_if_suspended(&mut self) {
        if self.pauses != os::pauses() {
            self.kill();
        }
    }

    /// One round in `turns` by position or by slice, on `core` if there is one.
    pub async fn in_turns(
        &mut self,
        plan: &BenchPlan,
        searches: &Searches,
        engines: &[(usize, &Solo)],
        core: Option<usize>,
        turns: Turns,
    ) -> Result<Vec<Sample>, Failed> {
        self.renew(plan, engines).await?;
        let started = Instant::now();
        for (engine, solo) in engines {
            let loaded = &mut self.loaded[engine];
            loaded.begin_run();
            if let Some(core) = core {
                os::pin_process(loaded.id(), core);
            }
            if solo.spins_when_idle {
                loaded.pause_between_searches();
            }
        }
        let mut order: Vec<usize> = engines.iter().map(|&(engine, _)| engine).collect();
        for position in searches.positions() {
            if turns == Turns::Slice {
                self.in_slices(plan.rules.slice.0, position, searches, &order).await?;
            } else {
                for &engine in &order {
                    let searched = self.loaded[&engine].search(position, searches).await;
                    searched.map_err(Failed::of(engine))?;
                }
            }
            // In the order A B, B A, a steady drift falls on both alike.
            order.reverse();
        }
        (self.rounds, self.searching) = (self.rounds + 1, self.searching + started.elapsed());
        let sample = |&(engine, _): &(usize, &Solo)| {
            Ok(Sample { engine, ..self.loaded[&engine].end_run().map_err(Failed::of(engine))? })
        };
        engines.iter().map(sample).collect()
    }

    /// The engines search one position side by side, each for a `slice` at a time.
    async fn in_slices(
        &mut self,
        slice: Duration,
        position: &str,
        searches: &Searches,
        order: &[usize],
    ) -> Result<(), Failed> {
        for &engine in order {
            self.loaded[&engine].new_game(searches).await.map_err(Failed::of(engine))?;
        }
        let mut in_order: Vec<_> = self.loaded.iter_mut().collect();
        in_order.sort_by_key(|&(engine, _)| order.iter().position(|it| it == engine));
        let mut open = Vec::new();
        for (&engine, loaded) in in_order {
            let begun = loaded.begin_in_slices(engine, position, searches, order.len() as u32);
            open.push(begun.await.map_err(Failed::of(engine))?);
        }
        cycle::run(&mut open, slice).await
    }

    /// Starts fresh processes, since one may be faster for as long as it lives by the luck of where
    /// its memory lies. Those that are slow to load stay for a few rounds.
    async fn renew(&mut self, plan: &BenchPlan, engines: &[(usize, &Solo)]) -> Result<(), Failed> {
        self.drop_if_suspended();
        let has_these = self.loaded.len() == engines.len()
            && engines.iter().all(|(engine, _)| self.loaded.contains_key(engine));
        if has_these
            && SLOW_LOAD * self.searching < self.loading
            && self.rounds < plan.rules.rounds_per_process
        {
            return Ok(());
        }
        self.unload().await;
        for &(engine, solo) in engines {
            let beside = self.loaded.len();
            let failed =
                |error| Failed { unloadable_beside: Some(beside), ..Failed::of(engine)(error) };
            self.add(plan, engine, &solo.launch).await.map_err(failed)?;
            self.loaded[&engine].prepare_batches().await.map_err(failed)?;
        }
        Ok(())
    }

    pub async fn unload(&mut self) {
        for (_, loaded) in self.loaded.drain(..) {
            loaded.quit().await;
        }
        self.kill();
    }

    fn kill(&mut self) {
        *self = Self { is_crowded: self.is_crowded, pauses: os::pauses(), ..Self::default() };
    }
}
