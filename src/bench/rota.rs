//! Rounds in turns: which engines alternate together, and on which core.

use std::collections::HashMap;

use futures_util::future::try_join_all;

use super::lane::Lane;
use super::sample::Failed;
use super::search::Searches;
use super::slices;
use super::solo::Solo;
use super::start_ups::StartUps;
use crate::experiment::{AskedTurns, BenchPlan, Turns};
use crate::journal::Sample;
use crate::machine::{Machine, free_cores};
use crate::os;

/// A card that is too full may page and not refuse, so no more engines than this share one.
const MOST_ON_GPU: usize = 4;
/// A longer cycle of turns lets the machine drift within it.
const MOST_AT_ONCE: usize = 32;
/// The engines together may take this share of the free memory.
const MEMORY_SHARE: f64 = 0.5;

/// What the engines do in their turns.
pub enum Work {
    /// Always in slices.
    OwnBenches,
    Searches(Box<Searches>),
}

/// Engines that have each run alone, and now take turns.
pub struct Rota {
    plan: BenchPlan,
    work: Work,
    turns: Turns,
    engines: HashMap<usize, Solo>,
    start_ups: StartUps,
    cores: Vec<usize>,
    memory_bytes: u64,
    /// One for each round that runs at the same time.
    lanes: Vec<Lane>,
    /// How many engines had loaded when one more would not.
    most_that_load: Option<usize>,
}

impl Rota {
    /// Its turns are slices, until others are chosen.
    pub(super) async fn new(plan: &BenchPlan, work: Work) -> Self {
        let memory = Machine::free_memory_bytes().map(|bytes| bytes as f64 * MEMORY_SHARE);
        Self {
            plan: plan.clone(),
            turns: Turns::Slice,
            work,
            engines: HashMap::new(),
            start_ups: StartUps::default(),
            cores: free_cores().await,
            memory_bytes: memory.map_or(u64::MAX, |bytes| bytes as u64),
            lanes: Vec::new(),
            most_that_load: None,
        }
    }

    pub fn enter(&mut self, engine: usize, solo: Solo) {
        self.engines.insert(engine, solo);
        self.start_ups.forget(engine);
    }

    /// Takes the finest turns that suit all of `field`, or that were `asked` for, and returns them.
    pub fn choose_turns(&mut self, field: &[usize], asked: AskedTurns) -> Turns {
        self.turns = match &self.work {
            Work::Searches(searches)
                if asked == AskedTurns::Position
                    || !field
                        .iter()
                        .all(|engine| searches.can_be_sliced(&self.engines[engine])) =>
            {
                Turns::Position
            }
            _ => Turns::Slice,
        };
        self.turns
    }

    pub fn has(&self, engine: usize) -> bool {
        self.engines.contains_key(&engine)
    }

    /// Whether every engine searched alone for long enough to be judged.
    pub(super) fn has_judged_all(&self) -> bool {
        self.engines.values().all(Solo::is_long_enough)
    }

    /// Ends the processes that are kept from one round to the next.
    pub async fn unload(&mut self) {
        for lane in &mut self.lanes {
            lane.unload().await;
        }
    }

    /// Unloads and forgets every engine.
    pub async fn clear(&mut self) {
        self.unload().await;
        (self.engines, self.most_that_load) = (HashMap::new(), None);
    }

    /// Whether not even two engines would load together, so that they no longer take turns.
    pub fn has_no_room(&self) -> bool {
        self.most_that_load == Some(1)
    }

    /// How many rounds of `field` can run at the same time, each on a core of its own.
    pub fn rounds_at_once(&self, field: &[usize]) -> usize {
        if !self.needs_one_core(field) || self.most_that_load.is_some() {
            return 1;
        }
        let most = self.that_fit_in_memory(field).min(os::MOST_PAUSED);
        (most / self.group_size(field)).min(self.cores.len()).max(1)
    }

    fn needs_one_core(&self, field: &[usize]) -> bool {
        self.turns == Turns::Slice || field.iter().all(|it| self.engines[it].needs_one_core())
    }

    fn that_fit_in_memory(&self, field: &[usize]) -> usize {
        let largest = field.iter().map(|engine| self.engines[engine].memory_bytes()).max();
        usize::try_from(self.memory_bytes / largest.unwrap_or(0).max(1)).unwrap_or(usize::MAX)
    }

    /// The most engines of `field` that take turns together.
    fn group_size(&self, field: &[usize]) -> usize {
        let may_use_gpu = field.iter().any(|engine| self.engines[engine].may_use_gpu());
        let most = if may_use_gpu { MOST_ON_GPU } else { MOST_AT_ONCE };
        // If half of the memory holds only one engine, two may have all of it.
        let most = match self.that_fit_in_memory(field) {
            1 => 2,
            fit => most.min(fit.max(1)),
        };
        most.min(self.most_that_load.unwrap_or(most)).min(field.len())
    }

    /// Runs a round in each of `orders`, which list the same engines, all at the same time. If the
    /// engines turn out not to fit, there may be only the first round.
    pub async fn rounds(
        &mut self,
        mut orders: &[Vec<usize>],
        baseline: usize,
    ) -> Result<Vec<Vec<Sample>>, Failed> {
        let (earlier, pauses) = (self.most_that_load, os::pauses());
        loop {
            let failed = match self.try_rounds(orders, baseline).await {
                Ok(rounds) => {
                    rounds.iter().flatten().for_each(|sample| self.start_ups.record(sample));
                    return Ok(rounds);
                }
                Err(failed) => failed,
            };
            self.unload().await;
            // After Ctrl+Z a load may have run out of time, which says nothing of the room.
            let beside = if pauses == os::pauses() { failed.unloadable_beside } else { None };
            match beside {
                Some(_) if orders.len() > 1 => {
                    (orders, self.most_that_load) = (&orders[..1], Some(MOST_AT_ONCE));
                }
                Some(beside @ 1..) => self.most_that_load = Some(beside),
                _ => {
                    self.most_that_load = earlier;
                    return Err(failed);
                }
            }
        }
    }

    async fn try_rounds(
        &mut self,
        orders: &[Vec<usize>],
        baseline: usize,
    ) -> Result<Vec<Vec<Sample>>, Failed> {
        let (size, is_pinned) = (self.group_size(&orders[0]), self.needs_one_core(&orders[0]));
        self.lanes.resize_with(orders.len(), Lane::default);
        let Self { plan, work, engines, start_ups, cores, lanes, turns, .. } = self;
        let (plan, work, engines, start_ups, turns) =
            (&*plan, &*work, &*engines, &*start_ups, *turns);
        let rounds = lanes.iter_mut().zip(orders).enumerate().map(|(index, (lane, order))| {
            let core = if is_pinned { cores.get(index).copied() } else { None };
            async move {
                let mut round = Vec::new();
                for group in groups(order, baseline, size) {
                    let group: Vec<_> = group.into_iter().map(|it| (it, &engines[&it])).collect();
                    let samples = match work {
                        Work::OwnBenches => slices::run(plan, &group, start_ups, core).await?,
                        Work::Searches(searches) => {
                            lane.in_turns(plan, searches, &group, core, turns).await?
                        }
                    };
                    add_group(&mut round, samples, baseline);
                }
                Ok(round)
            }
        });
        try_join_all(rounds).await
    }
}

/// Splits `order` into groups of at most `size`. The baseline is in each, if there is room for two.
fn groups(order: &[usize], baseline: usize, size: usize) -> Vec<Vec<usize>> {
    if size < 2 {
        return order.iter().map(|&engine| vec![engine]).collect();
    }
    let others: Vec<usize> = order.iter().copied().filter(|&engine| engine != baseline).collect();
    let with_baseline = |some: &[usize]| {
        order
            .iter()
            .copied()
            .filter(|engine| *engine == baseline || some.contains(engine))
            .collect()
    };
    others.chunks(size - 1).map(with_baseline).collect()
}

/// A round has one sample of the baseline. If it has run again, that speed goes with the group's others.
fn add_group(round: &mut Vec<Sample>, mut group: Vec<Sample>, baseline: usize) {
    let is_baseline = |sample: &Sample| sample.engine == baseline;
    if round.iter().any(is_baseline)
        && let Some(index) = group.iter().position(is_baseline)
    {
        let nps = group.remove(index).nps;
        group.iter_mut().for_each(|sample| sample.baseline_nps = Some(nps));
    }
    round.extend(group);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_group_has_the_baseline_and_keeps_the_rounds_order() {
        let order = [3, 1, 0, 4, 2];
        assert_eq!(groups(&order, 0, 5), [order]);
        assert_eq!(groups(&order, 0, 3), [[3, 1, 0], [0, 4, 2]]);
        assert_eq!(groups(&order, 0, 1), order.map(|engine| [engine]));
    }

    #[test]
    fn each_engine_is_set_against_the_baselines_run_in_its_own_group() {
        let (mut round, run) =
            (Vec::new(), |engine, nps| Sample { engine, nps, ..Sample::default() });
        add_group(&mut round, vec![run(1, 110.0), run(0, 100.0)], 0);
        add_group(&mut round, vec![run(0, 50.0), run(2, 60.0)], 0);
        let ratios: Vec<_> = round.iter().map(|it| (it.engine, it.ratio_to(100.0))).collect();
        assert_eq!(ratios, [(1, 1.1), (0, 1.0), (2, 1.2)]);
    }
}
