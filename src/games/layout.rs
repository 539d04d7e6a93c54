//! How the games are laid out on the machine: each slot's card, cores and descriptors.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Player, Rules};
use crate::engine::{Engine, EngineInfo, Launch, Room, SetupError};
use crate::experiment::{Experiment, GamesPlan};
use crate::machine::Machine;
use crate::os;

/// A slot's runtime and, for each of two engines, three pipes, a process handle and a log.
const DESCRIPTORS_PER_SLOT: u64 = 20;

/// The players, card and cores of each game slot, and the rules that all slots share.
pub struct Layout {
    pub rules: Arc<Rules>,
    /// Every engine, once for each of the match's cards, or just once if it lists none.
    players: Vec<Vec<Arc<Player>>>,
    cards: Vec<u32>,
    /// For each slot, if slots are pinned.
    cores: Vec<Vec<usize>>,
    pub warnings: Vec<String>,
}

impl Layout {
    /// Fails if the games could not be played as asked.
    pub async fn new(
        experiment: &Experiment,
        plan: &GamesPlan,
        engines: &[Launch],
        info: &[EngineInfo],
    ) -> Result<Self> {
        reserve_descriptors(plan.concurrency)?;
        let rules = Rules::new(plan, experiment.seed)?;
        let entered = engines.iter().zip(&experiment.engines);
        let entered = entered.map(|(launch, participant)| Player::new(launch.clone(), participant));
        let mut entered = entered.collect::<Result<Vec<_>>>()?;
        if let Some(scale) = plan.clock_scale {
            entered.iter_mut().for_each(|player| player.limits = scale.apply(player.limits));
        }
        let mut players = Vec::new();
        for card in (0..plan.gpus.len().max(1)).map(|index| plan.gpus.get(index).copied()) {
            let mut row = Vec::new();
            for (engine, player) in entered.iter().enumerate() {
                let player = player.clone().for_games(plan.variant, card)?;
                if card.is_some() && !experiment.sits_out(engine) {
                    Engine::try_out(&player.launch).await?;
                }
                row.push(Arc::new(player));
            }
            players.push(row);
        }

        let threads_per_game = threads_per_game(experiment, plan, engines);
        let listed = plan.cores.as_deref();
        let cores = pin_slots(Some(plan.affinity), listed, plan.concurrency, threads_per_game)?;
        let mut warnings =
            if experiment.is_timed() { crowding(plan, threads_per_game, info) } else { Vec::new() };
        warnings.extend(players[0].iter().filter_map(|player| starvation(player)));
        Ok(Self { rules: Arc::new(rules), players, cards: plan.gpus.clone(), cores, warnings })
    }

    /// The player that `launch` becomes when it takes the place of `engine` in this slot.
    pub fn stand_in(
        &self,
        slot: usize,
        engine: usize,
        launch: &Launch,
    ) -> Result<Player, SetupError> {
        let player = Player { launch: launch.clone(), ..Player::clone(&self.player(slot, engine)) };
        player.for_games(self.rules.variant, self.cards.get(slot % self.players.len()).copied())
    }

    /// From now on, only the files of `launch` must stay unchanged for this engine.
    pub fn watch_only(&mut self, engine: usize, launch: &Launch) {
        for row in &mut self.players {
            Arc::make_mut(&mut row[engine]).launch.inputs = launch.inputs.clone();
        }
    }

    pub fn player(&self, slot: usize, engine: usize) -> Arc<Player> {
        Arc::clone(&self.players[slot % self.players.len()][engine])
    }

    /// Engines stay loaded between their pairings where they have files to load, or all play the baseline.
    pub(super) fn room(&self, plan: &GamesPlan) -> Room {
        let players = || self.players[0].iter();
        let loads_files = players().any(|player| player.launch.inputs.all().count() > 1);
        if plan.pairings.len() == 1
            || plan.schedule.is_some()
            || !(loads_files || plan.is_against_baseline())
        {
            return Room::default();
        }
        let is_timed = players().any(|player| player.limits.is_timed());
        Room::of_one(plan.concurrency, descriptors_for(plan.concurrency), is_timed)
    }

    pub(super) fn cores(&self, slot: usize) -> Vec<usize> {
        self.cores.get(slot).cloned().unwrap_or_default()
    }
}

/// The most threads that search at once in any one game.
pub(super) fn threads_per_game(
    experiment: &Experiment,
    plan: &GamesPlan,
    engines: &[Launch],
) -> usize {
    let busy = |pairing: &[usize; 2]| {
        let [a, b] = pairing.map(|engine| engines[engine].threads());
        let ponders = pairing.iter().any(|&engine| experiment.engines[engine].game_options.ponder);
        if ponders { a + b } else { a.max(b) }
    };
    plan.pairings.iter().map(busy).max().unwrap_or(1)
}

pub fn descriptors_for(slots: usize) -> u64 {
    64 + DESCRIPTORS_PER_SLOT * slots as u64
}

pub fn reserve_descriptors(slots: usize) -> Result<()> {
    let needed = descriptors_for(slots);
    os::reserve_descriptors(needed).map_err(|most| {
        anyhow!(
            "{slots} games at once need {needed} open files, and the system allows {most}; lower \
             `concurrency` or raise `ulimit -n`"
        )
    })
}

/// The cores of each slot, or nothing if slots are not pinned.
pub fn pin_slots(
    affinity: Option<bool>,
    cores: Option<&[usize]>,
    slots: usize,
    threads: usize,
) -> Result<Vec<Vec<usize>>> {
    match cores {
        _ if !affinity.unwrap_or(cores.is_some()) => Ok(Vec::new()),
        Some(cores) => {
            ensure_usable(cores)?;
            pin(&[cores.to_vec()], slots, threads)
        }
        None => pin(&os::cores_by_node().context("cannot use `affinity`")?, slots, threads),
    }
}

/// Tries each core on a thread that does nothing else.
fn ensure_usable(cores: &[usize]) -> Result<()> {
    let first_refused = || cores.iter().find(|&&core| os::pin_this_thread(&[core]).is_err());
    match std::thread::scope(|scope| scope.spawn(first_refused).join()) {
        Ok(Some(core)) => bail!(
            "`cores` lists CPU {core}, which this process cannot use; CPUs are counted from 0"
        ),
        _ => Ok(()),
    }
}

/// Gives each slot cores of one node, taking the nodes in turn.
fn pin(nodes: &[Vec<usize>], slots: usize, cores_per_slot: usize) -> Result<Vec<Vec<usize>>> {
    let mut sets: Vec<_> =
        nodes.iter().flat_map(|cores| cores.chunks_exact(cores_per_slot).enumerate()).collect();
    sets.sort_by_key(|&(rank, _)| rank);
    ensure!(
        sets.len() >= slots,
        "`affinity` has physical cores for {} games of {cores_per_slot} threads, not {slots}; lower `concurrency`",
        sets.len()
    );
    Ok(sets[..slots].iter().map(|(_, cores)| cores.to_vec()).collect())
}

/// A warning if the time that an engine keeps in reserve leaves it next to none to search.
fn starvation(Player { launch, limits, .. }: &Player) -> Option<String> {
    let (option, reserve) = launch.move_overhead()?;
    let time = limits.movetime.or(limits.tc.map(|tc| tc.base.max(tc.increment)))?;
    (2 * reserve >= time).then(|| {
        format!(
            "{}: its `{option}` of {} takes most of its time, so it will hardly search; lower it.",
            launch.spec.name,
            reserve.as_millis()
        )
    })
}

/// Warnings for timed games that would have to share threads or a GPU.
fn crowding(plan: &GamesPlan, threads_per_game: usize, info: &[EngineInfo]) -> Vec<String> {
    let (games, available, mut warnings) = (plan.concurrency, Machine::threads(), Vec::new());
    if games * threads_per_game > available {
        warnings.push(format!(
            "The games need {} threads at once and this machine has {available}, so engines will lose time; \
             lower `concurrency` or `Threads`.",
            games * threads_per_game
        ));
    }
    let cards: std::collections::HashSet<_> = plan.gpus.iter().collect();
    if games > cards.len().max(1) && (!cards.is_empty() || info.iter().any(EngineInfo::uses_gpu)) {
        warnings.push(format!(
            "{games} timed games at once share a GPU and slow each other unevenly; list a card for each in \
             the match's `gpus`, or lower `concurrency`."
        ));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slot_never_spans_two_nodes() {
        let nodes = [vec![0, 1, 2, 3, 4], vec![8, 9, 10]];
        assert_eq!(pin(&nodes, 3, 2).unwrap(), [[0, 1], [8, 9], [2, 3]]);
        assert!(pin(&nodes, 4, 2).unwrap_err().to_string().contains("for 3 games"));
    }
}
