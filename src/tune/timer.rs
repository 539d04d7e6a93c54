//! Timing the configurations of a race: in turns where they can take them, or else in whole runs.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::Search;
use crate::bench::{CandidateBench, Failed, Obstacle, Rota};
use crate::engine::SetupError;
use crate::engine::bench::BenchError;
use crate::experiment::{AskedTurns, BenchPlan, Method, Turns};
use crate::journal::{Sample, TuneStep};
use crate::os;
use crate::state::NextStep;
use crate::stats::median;

/// To take turns, a configuration runs once alone and then in at least two rounds.
const LEAST_RUNS: u32 = 3;

/// Times the configurations of a race.
pub struct Timer {
    plan: BenchPlan,
    method: Method,
    /// How long one run of the untuned engine took.
    run_time: Duration,
    /// The number of the heat whose configurations are in `ready` and in `rota`.
    heat: Option<usize>,
    /// The time budget has no room for this heat's rounds in turns, which cannot be cut short.
    is_short_of_time: bool,
    ready: HashMap<usize, CandidateBench>,
    /// `None` in a race of whole runs.
    rota: Option<Rota>,
}

impl Timer {
    pub async fn new(
        plan: BenchPlan,
        method: Method,
        run_time: Duration,
        search: &Search<'_>,
    ) -> Result<Self> {
        let mut timer = Self {
            plan,
            method,
            run_time,
            heat: None,
            is_short_of_time: false,
            ready: HashMap::new(),
            rota: None,
        };
        timer.choose_turns(search).await?;
        Ok(timer)
    }

    async fn choose_turns(&mut self, search: &Search<'_>) -> Result<()> {
        self.rota = None;
        if self.plan.turns == AskedTurns::Run
            || self.method == Method::Backendbench
            || search.tune()?.turns == Some(Turns::Run)
        {
            return Ok(());
        }
        let rota = async {
            let untuned = CandidateBench::new(&self.plan, self.method, search.untuned.clone());
            untuned.await?.rota(&self.plan).await
        };
        self.rota = rota.await.map_err(BenchError::into_error)?;
        Ok(())
    }

    pub async fn forget_heat(&mut self) {
        (self.heat, self.ready) = (None, HashMap::new());
        if let Some(rota) = &mut self.rota {
            rota.clear().await;
        }
    }

    /// Does the next thing that the race needs. In a race of whole runs, that is a run of `next`.
    pub async fn step(&mut self, search: &mut Search<'_>, next: usize) -> Result<()> {
        let tune = search.tune()?;
        let due = tune.due();
        if self.heat != Some(tune.heats.len()) {
            self.forget_heat().await;
            self.heat = Some(tune.heats.len());
            let needed = self.run_time * LEAST_RUNS * due.len() as u32;
            self.is_short_of_time = tune.time_left_in_heat().is_some_and(|left| left < needed);
        }
        match &self.rota {
            Some(rota) if !self.is_short_of_time => match due.iter().find(|&&it| !rota.has(it)) {
                Some(&candidate) => self.enter(search, candidate).await,
                None => self.run_in_turns(search, &due).await,
            },
            _ => self.run_alone(search, next).await,
        }
    }

    /// Makes a configuration ready, unless it is. The inner error is why it cannot be timed.
    async fn prepare(
        &mut self,
        search: &Search<'_>,
        candidate: usize,
    ) -> Result<Result<&CandidateBench, BenchError>> {
        if !self.ready.contains_key(&candidate) {
            let bench = match search.try_out(&search.candidate(candidate)?).await? {
                Ok(launch) => CandidateBench::new(&self.plan, self.method, launch).await,
                Err(error) => Err(error.into()),
            };
            match bench {
                Ok(bench) => self.ready.insert(candidate, bench),
                Err(refusal) => return Ok(Err(refusal)),
            };
        }
        Ok(Ok(&self.ready[&candidate]))
    }

    async fn run_alone(&mut self, search: &mut Search<'_>, candidate: usize) -> Result<()> {
        let plan = self.plan.clone();
        let measured = match self.prepare(search, candidate).await? {
            Ok(bench) => bench.measure(&plan).await,
            Err(refusal) => Err(refusal),
        };
        match measured {
            Ok(nps) => search.record(TuneStep::Sample { candidate, nps }),
            Err(refusal) => self.refuse(search, candidate, refusal).await,
        }
    }

    /// Watches a configuration run alone, and enters it in the rota if it can take turns.
    async fn enter(&mut self, search: &mut Search<'_>, candidate: usize) -> Result<()> {
        let plan = self.plan.clone();
        let solo = match self.prepare(search, candidate).await? {
            Ok(bench) => bench.solo(&plan).await,
            Err(refusal) => Err(refusal),
        };
        match (solo, &mut self.rota) {
            (Ok(Ok(solo)), Some(rota)) => rota.enter(candidate, solo),
            (Ok(Ok(_)), None) => {}
            (Ok(Err(obstacle)), _) => self.give_up_slices(search, obstacle).await?,
            (Err(refusal), _) => self.refuse(search, candidate, refusal).await?,
        }
        Ok(())
    }

    async fn give_up_slices(&mut self, search: &mut Search<'_>, obstacle: Obstacle) -> Result<()> {
        if self.plan.turns == AskedTurns::Slice {
            search.run_dir.warn(format!(
                "The tune does not take turns by slice as asked, since a configuration {obstacle}."
            ))?;
        }
        // Another method would start the search over, so it is tried only while nothing would be lost.
        let is_open = self.plan.method.is_none() && !self.plan.full && search.tune()?.runs == 0;
        if is_open && obstacle.allows_positions() {
            let untuned =
                CandidateBench::new(&self.plan, Method::Uci, search.untuned.clone()).await;
            if let Ok(untuned) = untuned
                && let Ok(Ok(solo)) = untuned.solo(&self.plan).await
                && solo.is_long_enough()
            {
                return self.start_over_by_uci(search).await;
            }
        }
        self.give_up_turns(search)
    }

    fn give_up_turns(&mut self, search: &mut Search<'_>) -> Result<()> {
        self.rota = None;
        search.record(TuneStep::Turns(Turns::Run))
    }

    async fn start_over_by_uci(&mut self, search: &mut Search<'_>) -> Result<()> {
        self.forget_heat().await;
        self.method = Method::Uci;
        search.record(TuneStep::Method(self.method))?;
        self.choose_turns(search).await
    }

    async fn refuse(
        &mut self,
        search: &mut Search<'_>,
        candidate: usize,
        refusal: BenchError,
    ) -> Result<()> {
        match refusal {
            BenchError::Unreachable(SetupError { engine, problem })
                if self.method == Method::Native =>
            {
                search
                    .run_dir
                    .warn(format!("{engine}: {problem}, so the tune uses the `uci` method."))?;
                self.start_over_by_uci(search).await
            }
            refusal => search
                .record(TuneStep::Rejected { candidate, reason: refusal.into_error().problem }),
        }
    }

    /// A configuration that failed in a round is rejected only if it fails alone too.
    async fn try_alone(
        &mut self,
        search: &mut Search<'_>,
        candidate: usize,
        error: SetupError,
    ) -> Result<()> {
        if let Err(refusal) = self.ready[&candidate].measure(&self.plan).await {
            return self.refuse(search, candidate, refusal).await;
        }
        let cause = error.problem.lines().next().unwrap_or_default();
        search.run_dir.warn(format!(
            "A configuration failed beside others but works alone, so the tune goes on in whole runs. The failure: {cause}"
        ))?;
        self.give_up_turns(search)
    }

    /// Runs as many rounds of the configurations that are `due` as fit on the machine at once.
    async fn run_in_turns(&mut self, search: &mut Search<'_>, due: &[usize]) -> Result<()> {
        let (Some(rota), &[first, ..]) = (&mut self.rota, due) else { return Ok(()) };
        let turns = rota.choose_turns(due, self.plan.turns);
        let (orders, pauses) = (search.tune()?.next_rounds(rota.rounds_at_once(due)), os::pauses());
        let rounds = match rota.rounds(&orders, first).await {
            _ if pauses != os::pauses() => return Ok(()),
            Ok(rounds) => rounds,
            Err(Failed { engine, error, .. }) => {
                return self.try_alone(search, engine, error).await;
            }
        };
        // Sharing the machine slows an engine, so the speeds that are shown start from a run alone.
        let mut alone = None;
        if search.tune()?.speed(first).is_none() && (turns == Turns::Slice || rounds.len() > 1) {
            rota.unload().await;
            match self.ready[&first].measure(&self.plan).await {
                Ok(nps) => alone = Some(nps),
                Err(refusal) => return self.refuse(search, first, refusal).await,
            }
        }
        if search.tune()?.turns != Some(turns) {
            search.record(TuneStep::Turns(turns))?;
        }
        for round in rounds {
            let tune = search.tune()?;
            if Some(tune.heats.len()) != self.heat
                || !matches!(tune.next_step(), NextStep::Sample(_))
            {
                break;
            }
            let (due, mut speeds) = (tune.due(), speeds_of(&round, first));
            speeds.retain(|(candidate, _)| due.contains(candidate));
            let known = |it| tune.speed(it).or(if it == first { alone } else { None });
            search.record(TuneStep::Round(levelled(speeds, known)))?;
        }
        // The next heat is vetted before it runs, and needs the room.
        if self.heat != Some(search.tune()?.heats.len()) {
            self.forget_heat().await;
        }
        Ok(())
    }
}

/// Each configuration's speed in a round, as if all had been in the first group with `baseline`.
fn speeds_of(round: &[Sample], baseline: usize) -> Vec<(usize, f64)> {
    let pace = round.iter().find(|sample| sample.engine == baseline).map_or(1.0, |it| it.nps);
    round.iter().map(|sample| (sample.engine, sample.ratio_to(pace) * pace)).collect()
}

/// Scales a round's speeds to the level of those that are `known` already, so that a configuration
/// that left the race early can be shown beside one that stayed. The race itself compares speeds
/// only within a round, so one factor on them all changes nothing in it.
fn levelled(speeds: Vec<(usize, f64)>, known: impl Fn(usize) -> Option<f64>) -> Vec<(usize, f64)> {
    let factor =
        median(speeds.iter().filter_map(|&(candidate, nps)| Some(known(candidate)? / nps)));
    speeds.into_iter().map(|(candidate, nps)| (candidate, nps * factor.unwrap_or(1.0))).collect()
}

#[cfg(test)]
mod tests {
    use super::levelled;

    #[test]
    fn a_round_on_a_slowed_machine_is_brought_to_the_known_level_with_its_ratios_kept() {
        let known = |candidate| (candidate == 3).then_some(200.0);
        assert_eq!(levelled(vec![(1, 50.0), (3, 100.0)], known), [(1, 100.0), (3, 200.0)]);
        assert_eq!(levelled(vec![(1, 50.0)], known), [(1, 50.0)]);
    }
}
