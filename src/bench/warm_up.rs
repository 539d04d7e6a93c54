//! The warm-up: each engine runs once alone, which settles the method and the turns.

use anyhow::Result;
use indexmap::IndexSet;

use super::costs::CostMeters;
use super::lane::Lane;
use super::native;
use super::regime::{first_method, shared_timing};
use super::rota::{Rota, Work};
use super::sampler::{Sampler, WholeRuns};
use super::search::{Searches, signature};
use super::solo::{Obstacle, Solo};
use crate::engine::bench::BenchError;
use crate::engine::{BackendBench, Launch, SetupError};
use crate::experiment::{AskedTurns, BenchPlan, Method, Turns};
use crate::journal::{BenchSetup, Sample};

/// A way to measure the engines, ready for the first round.
pub struct Settled {
    pub sampler: Sampler,
    pub setup: BenchSetup,
}

/// The warm-up of one comparison.
pub struct WarmUp<'a, 'gpus> {
    pub plan: &'a BenchPlan,
    pub engines: &'a [Launch],
    /// A resumed run keeps the method and the turns that it began with.
    pub earlier: Option<&'a BenchSetup>,
    pub meters: &'a mut CostMeters<'gpus>,
    pub warnings: &'a mut Vec<String>,
}

impl WarmUp<'_, '_> {
    pub async fn settle(mut self) -> Result<Settled> {
        let (plan, engines) = (self.plan, self.engines);
        self.warnings.extend(caveats(plan, engines));
        let settled = match self.method().unwrap_or(first_method(plan, engines)) {
            Method::Backendbench => self.by_backendbench().await?,
            Method::Uci => self.by_uci().await?,
            Method::Native => self.by_native_or_uci().await?,
        };
        let BenchSetup { turns, why_no_finer, .. } = &settled.setup;
        if let Some(why) = why_no_finer
            && self.turns() != AskedTurns::Auto
        {
            self.warnings
                .push(format!("The engines take turns by {turns} and not as asked, since {why}."));
        }
        Ok(settled)
    }

    /// The method, unless it is ours to choose.
    fn method(&self) -> Option<Method> {
        self.earlier.map(|setup| setup.method).or(self.plan.method)
    }

    fn turns(&self) -> AskedTurns {
        self.earlier.map_or(self.plan.turns, |setup| setup.turns.into())
    }

    async fn by_native_or_uci(&mut self) -> Result<Settled> {
        match self.by_native().await {
            Ok((settled, Some(obstacle)))
                if obstacle.allows_positions() && self.method().is_none() && !self.plan.full =>
            {
                // The own benches do work, so they stand unless searches prove to be better.
                let Ok(mut by_uci) = self.by_uci().await else { return Ok(settled) };
                if !matches!(&by_uci.sampler, Sampler::InTurns(rota) if rota.has_judged_all()) {
                    by_uci.sampler.close().await;
                    return Ok(settled);
                }
                if let (Obstacle::Waits | Obstacle::OtherProcess, Some(why)) =
                    (obstacle, &settled.setup.why_no_finer)
                {
                    self.warnings.push(format!(
                        "{why}, so speed is measured by the `uci` method. With method = \"native\" the engines' own benches are timed, in whole runs."
                    ));
                }
                by_uci.setup.why_no_finer = settled.setup.why_no_finer;
                Ok(by_uci)
            }
            Ok((settled, _)) => Ok(settled),
            Err(BenchError::Failed(error)) => Err(error.into()),
            Err(BenchError::NoBench(error)) if self.method().is_some() => {
                let problem = format!(
                    "{}\nUse method = \"uci\" for an engine without a bench command.",
                    error.problem
                );
                Err(SetupError { problem, ..error }.into())
            }
            Err(error) if self.plan.full || self.earlier.is_some() => {
                Err(error.into_error().into())
            }
            Err(error) => {
                let SetupError { engine, problem } = error.into_error();
                let cause = problem.lines().next().unwrap_or_default();
                self.warnings
                    .push(format!("{engine}: {cause}, so speed is measured by the `uci` method."));
                self.by_uci().await
            }
        }
    }

    /// Also returns what kept the turns from being slices.
    async fn by_native(&mut self) -> Result<(Settled, Option<Obstacle>), BenchError> {
        let (plan, is_resumed) = (self.plan, self.earlier.is_some());
        let (commands, mut setup) = native::commands(plan, self.engines, is_resumed).await?;
        let wants_turns = self.turns() != AskedTurns::Run && !plan.full;
        let mut solos = Vec::new();
        if plan.rules.warms_up || wants_turns {
            let short = BenchPlan { full: false, ..plan.clone() };
            for launch in self.engines {
                let before = self.meters.before();
                let mut solo = Solo::of_bench(&native::command(&short, launch)?, launch).await?;
                self.meters.charge(&mut solo.sample, before, None);
                solos.push(solo);
            }
        }
        let found =
            solos.iter().zip(&commands).filter(|_| wants_turns && !is_resumed).find_map(
                |(solo, command)| Some((&solo.launch.spec.name, solo.obstacle(command)?)),
            );
        setup.why_no_finer = found.map(|(name, obstacle)| format!("{name} {obstacle}"));
        let obstacle = found.map(|(_, obstacle)| obstacle);
        if wants_turns && obstacle.is_none() {
            return Ok((self.in_turns(Work::OwnBenches, solos, setup).await?, None));
        }
        Ok((Settled { sampler: Sampler::WholeRuns(WholeRuns::Native(commands)), setup }, obstacle))
    }

    async fn by_uci(&mut self) -> Result<Settled> {
        let (plan, wants_turns) = (self.plan, self.turns() != AskedTurns::Run);
        let mut searches = Searches::new(plan, shared_timing(plan, self.engines))?;
        let have_signatures = self.engines.iter().all(|launch| launch.facts().has_signature);
        let fixed_work = have_signatures && searches.is_to_depth();
        let (mut lane, mut signatures, mut solos) = (Lane::default(), Vec::new(), Vec::new());
        if have_signatures && !fixed_work {
            for launch in self.engines {
                signatures.push(signature(launch, searches.positions()).await?);
            }
        }
        for (engine, launch) in self.engines.iter().enumerate() {
            // Two show whether any can take turns. The rota decides how many more may join them.
            if wants_turns && lane.len() == 2 {
                lane.unload().await;
            }
            let loaded = lane.load(plan, engine, launch).await?;
            searches.suit(plan, loaded).await?;
            let before = self.meters.before();
            let mut solo = loaded.solo(&searches).await?;
            self.meters.charge(&mut solo.sample, before, Some(loaded.id()));
            solos.push(solo);
        }
        let mut setup = BenchSetup {
            fixed_work,
            signatures,
            ..BenchSetup::new(Method::Uci, searches.describe())
        };
        Ok(if wants_turns && (self.earlier.is_some() || !lane.is_crowded()) {
            // Some engines search otherwise once they have searched, so no round gets these processes.
            lane.unload().await;
            self.in_turns(Work::Searches(Box::new(searches)), solos, setup).await?
        } else {
            setup.why_no_finer = wants_turns.then(|| "two of them do not load together".into());
            Settled { sampler: Sampler::WholeRuns(WholeRuns::Uci(Box::new(searches), lane)), setup }
        })
    }

    async fn by_backendbench(&mut self) -> Result<Settled> {
        self.warnings.extend(self.engines.iter().flat_map(BackendBench::warnings));
        let mut setup = BenchSetup::new(Method::Backendbench, BackendBench::WORK.into());
        let mut benches = Vec::new();
        for (index, launch) in self.engines.iter().enumerate() {
            let known = self.earlier.and_then(|setup| setup.sweeps.get(index));
            let (bench, sweep) = native::backend_bench(self.plan, launch, known).await?;
            benches.push(bench);
            setup.sweeps.push(sweep);
        }
        Ok(Settled { sampler: Sampler::WholeRuns(WholeRuns::Backend(benches)), setup })
    }

    async fn in_turns(
        &self,
        work: Work,
        solos: Vec<Solo>,
        mut setup: BenchSetup,
    ) -> Result<Settled, SetupError> {
        let (mut rota, field) = (Rota::new(self.plan, work).await, Vec::from_iter(0..solos.len()));
        let began_in_slices = self.earlier.is_some_and(|setup| setup.turns == Turns::Slice);
        for (engine, solo) in solos.into_iter().enumerate() {
            if began_in_slices && let Some(obstacle) = solo.certain_obstacle() {
                return Err(solo.launch.error(format!(
                    "the run takes turns by slice, but here the engine {obstacle}; resume it where it began, or start a new one"
                )));
            }
            setup.alone.push(Sample { engine, ..solo.sample.clone() });
            rota.enter(engine, solo);
        }
        setup.turns =
            if began_in_slices { Turns::Slice } else { rota.choose_turns(&field, self.turns()) };
        if setup.turns == Turns::Position && self.turns() != AskedTurns::Position {
            setup.why_no_finer = Some(
                "slices need searches of 0.3 s or more that only compute, on one thread".into(),
            );
        }
        setup.rounds_at_once = Some(rota.rounds_at_once(&field));
        Ok(Settled { sampler: Sampler::InTurns(Box::new(rota)), setup })
    }
}

/// The warnings that the engines' families have for this kind of comparison, each once.
fn caveats(plan: &BenchPlan, engines: &[Launch]) -> Vec<String> {
    let facts = || engines.iter().map(|launch| launch.facts());
    let mut caveats = IndexSet::new();
    if engines.iter().any(|launch| launch.kind != engines[0].kind) {
        caveats.extend(facts().filter_map(|facts| facts.mixed_bench_caveat));
    }
    if plan.method == Some(Method::Native) && !plan.full {
        caveats.extend(facts().filter_map(|facts| facts.own_bench_caveat));
    }
    caveats.into_iter().map(str::to_owned).collect()
}
