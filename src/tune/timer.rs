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
    /// How many times as fast an engine of this heat is alone as in its rounds, once that is known.
    slowing: Option<f64>,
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
            slowing: None,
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
        (self.heat, self.ready, self.slowing) = (None, HashMap::new(), None);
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
            self.is_short_of_time = tune.time_left().is_some_and(|left| left < needed);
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
        if obstacle != Obstacle::Brief && self.plan.method.is_none() && !self.plan.full {
            let untuned =
                CandidateBench::new(&self.plan, Method::Uci, search.untuned.clone()).await;
            if let Ok(untuned) = untuned
                && let Ok(Ok(solo)) = untuned.solo(&self.plan).await
                && solo.is_long_enough()
            {
                return self.start_over_by_uci(search).await;
            }
        }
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

    /// Runs as many rounds of the configurations that are `due` as fit on the machine at once.
    async fn run_in_turns(&mut self, search: &mut Search<'_>, due: &[usize]) -> Result<()> {
        let (Some(rota), &[first, ..]) = (&mut self.rota, due) else { return Ok(()) };
        let (orders, pauses) = (search.tune()?.next_rounds(rota.rounds_at_once(due)), os::pauses());
        let rounds = match rota.rounds(&orders, first).await {
            _ if pauses != os::pauses() => return Ok(()),
            Ok(rounds) => rounds,
            Err(Failed { engine, error, .. }) => {
                return self.refuse(search, engine, error.into()).await;
            }
        };
        let of_first =
            |round: &[Sample]| round.iter().find(|it| it.engine == first).map_or(1.0, |it| it.nps);
        if self.slowing.is_none() && (self.method == Method::Native || rounds.len() > 1) {
            rota.unload().await;
            match self.ready[&first].measure(&self.plan).await {
                Ok(alone) => self.slowing = Some((alone / of_first(&rounds[0])).max(1.0)),
                Err(refusal) => return self.refuse(search, first, refusal).await,
            }
        }
        let turns = if self.method == Method::Native { Turns::Slice } else { Turns::Position };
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
            // The race compares speeds within a round, so one factor on them all changes only what is shown.
            let (due, pace) = (tune.due(), of_first(&round));
            let speed =
                |it: &Sample| (it.engine, it.ratio_to(pace) * pace * self.slowing.unwrap_or(1.0));
            let speeds = round.iter().filter(|sample| due.contains(&sample.engine)).map(speed);
            search.record(TuneStep::Round(speeds.collect()))?;
        }
        // The next heat is vetted before it runs, and needs the room.
        if self.heat != Some(search.tune()?.heats.len()) {
            self.forget_heat().await;
        }
        Ok(())
    }
}
