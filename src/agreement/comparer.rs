//! Comparing any number of configurations with one reference, and asking an arbiter when two disagree.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::gaps::{Gaps, Largest};
use super::positions::games;
use super::probed::Probed;
use crate::chess::fen_of;
use crate::engine::probe::{ProbeRequest, Prober, Probes};
use crate::engine::{Fault, Launch, Output, SetupError};
use crate::experiment::AgreementPlan;
use crate::journal::{Arbitration, Basis, Comparison, Likeness, Worst};
use crate::text::excerpt;

/// However short the time, each pass over a network has this many probes, which includes a full batch.
const LEAST_PROBES: usize = 4;

/// A reference configuration, with what it has answered so far.
pub struct Comparer {
    plan: AgreementPlan,
    max_time: Duration,
    prober: &'static dyn Prober,
    probes: Probes,
    /// The reference as the user configured it.
    configured: Launch,
    reference: Probed,
    arbiter: Option<Probed>,
    crash: Option<Output>,
    /// The last comparison of trees ended at a search that outlasted its whole time.
    pub is_overdue: bool,
}

impl Comparer {
    /// `engines` are all that will be compared, and `max_time` is the limit for each of them.
    pub fn new(
        plan: AgreementPlan,
        reference: &Launch,
        engines: &[&Launch],
        max_time: Duration,
    ) -> Result<Self> {
        let (prober, games) = (reference.kind.facts().prober, &games(plan.positions)?);
        let request = ProbeRequest { games, engines, depth: plan.depth, depths: plan.rules.depths };
        Ok(Self {
            plan,
            max_time: plan.max_time.unwrap_or(max_time),
            prober,
            probes: prober.probes(&request),
            configured: reference.clone(),
            reference: Probed::new(prober.neutral(reference)),
            arbiter: prober.arbiter(reference).map(Probed::new),
            crash: None,
            is_overdue: false,
        })
    }

    pub async fn compare(&mut self, launch: &Launch) -> Result<Comparison, SetupError> {
        let mut engine = Probed::new(self.prober.neutral(launch));
        self.is_overdue = false;
        self.reference.load().await?;
        engine.load().await?;
        let (gaps, answered, problem) = self.run_probes(&mut engine).await?;
        self.crash = if self.reference.crash.is_none() { engine.crash.take() } else { None };
        let mut arbiter = None;
        if gaps.verdict() == Some(Likeness::Different)
            && let Some(largest) = &gaps.largest
        {
            arbiter = self.arbitrate(&mut engine, largest.probe, &answered).await;
        }
        engine.unload().await;
        let silence = self.prober.why_no_figures();
        Ok(Comparison {
            name: launch.spec.name.clone(),
            against: self.reference.name().to_owned(),
            basis: self.prober.basis(),
            problem: problem.or_else(|| gaps.verdict().is_none().then(|| silence.into())),
            worst: gaps.largest.as_ref().map(|largest| self.worst(largest, &engine.launch)),
            arbiter,
            made_equal: self.prober.differences_by_design(launch, &self.configured),
            ..gaps.comparison()
        })
    }

    /// The last output of the engine that was just compared, if it crashed and the reference did not.
    pub fn take_crash(&mut self) -> Option<Output> {
        self.crash.take()
    }

    pub async fn close(mut self) {
        self.reference.unload().await;
        if let Some(arbiter) = &mut self.arbiter {
            arbiter.unload().await;
        }
    }

    /// Gives probes to both until the time is up. Returns the gaps, the numbers of the probes that
    /// both answered, and what went wrong if one of them crashed or stalled.
    async fn run_probes(
        &mut self,
        engine: &mut Probed,
    ) -> Result<(Gaps, Vec<usize>, Option<String>), SetupError> {
        let (began, mut gaps, mut answered, mut first) =
            (Instant::now(), Gaps::new(self.plan.rules), Vec::new(), 0);
        let basis = self.prober.basis();
        // A deep search may rightly outlast the time limit, but a network's evaluation must end.
        let (allowance, least) = match basis {
            Basis::Tree => (self.max_time, 1),
            Basis::Network => (engine.launch.spec.load_timeout, LEAST_PROBES),
        };
        for &(end, share) in &self.probes.passes {
            for (done, number) in (std::mem::replace(&mut first, end)..end).enumerate() {
                if done >= least && began.elapsed() > self.max_time.mul_f64(share) {
                    break;
                }
                let probe = &self.probes.probes[number];
                let answers = [
                    engine.ask(number, probe, allowance).await?,
                    self.reference.ask(number, probe, allowance).await?,
                ];
                let (name, fault) = match &answers {
                    [Ok(own), Ok(reference)] => {
                        gaps.add(number, probe, own, reference);
                        answered.push(number);
                        // An automatic comparison of trees only needs to find one difference.
                        let is_settled = basis == Basis::Tree
                            && !self.plan.is_asked
                            && gaps.verdict() != Some(Likeness::Same);
                        if is_settled || gaps.verdict().is_none() {
                            return Ok((gaps, answered, None));
                        }
                        continue;
                    }
                    [Err(fault), _] => (engine.name(), fault),
                    [_, Err(fault)] => (self.reference.name(), fault),
                };
                let problem = excerpt(&format!("{name} {fault} after `{}`", probe.searches[0].go));
                self.is_overdue = basis == Basis::Tree && *fault == Fault::Timeout;
                if !self.is_overdue {
                    gaps.add_breakdown(number, probe, &problem);
                }
                return Ok((gaps, answered, Some(problem)));
            }
        }
        Ok((gaps, answered, None))
    }

    /// The arbiter is slow, so it gets the `worst` probe and then as many others as half the time allows.
    async fn arbitrate(
        &mut self,
        engine: &mut Probed,
        worst: usize,
        answered: &[usize],
    ) -> Option<Arbitration> {
        let arbiter = self.arbiter.as_mut()?;
        let allowance = arbiter.launch.spec.load_timeout;
        if arbiter.load().await.is_err() {
            self.arbiter = None;
            return None;
        }
        let (began, mut gaps) = (Instant::now(), [(); 2].map(|()| Gaps::new(self.plan.rules)));
        // The last probes are the batched ones, which show the most.
        for &number in [worst].iter().chain(answered.iter().rev()) {
            let probe = &self.probes.probes[number];
            let truth = arbiter.ask(number, probe, allowance).await.ok()?.ok()?;
            for (gaps, party) in gaps.iter_mut().zip([&mut *engine, &mut self.reference]) {
                match party.ask(number, probe, allowance).await.ok()? {
                    Ok(answer) => gaps.add(number, probe, &answer, &truth),
                    Err(fault) => gaps.add_breakdown(number, probe, &fault.to_string()),
                }
            }
            // Stopping early is fair to the reference, since the worst probe came first for both.
            if gaps[0].verdict() == Some(Likeness::Different) || began.elapsed() > self.max_time / 2
            {
                break;
            }
        }
        let [engine_is_wrong, reference_is_wrong] =
            gaps.map(|gaps| gaps.verdict() == Some(Likeness::Different));
        Some(Arbitration {
            backend: arbiter.name().to_owned(),
            engine_is_wrong,
            reference_is_wrong,
        })
    }

    fn worst(&self, largest: &Largest, launch: &Launch) -> Worst {
        let probe = &self.probes.probes[largest.probe];
        let needed = self.prober.options_to_repeat(probe);
        let declared =
            needed.iter().filter_map(|(name, value)| Some(launch.declared(name)?.command(value)));
        let mut commands: Vec<String> = declared.chain(["ucinewgame".into()]).collect();
        // The first search fills the cache from which the others read.
        for (index, search) in probe.searches.iter().enumerate() {
            if index == 0 || index == largest.search {
                commands.extend([search.game.command().to_owned(), search.go.clone()]);
            }
        }
        Worst {
            fen: fen_of(probe.searches[largest.search].game.position()),
            figure: largest.figure.clone(),
            commands,
        }
    }
}
