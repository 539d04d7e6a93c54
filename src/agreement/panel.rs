//! Comparing any number of configurations with one reference, and asking a CPU backend when they disagree.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::gaps::{Gaps, Largest};
use super::probes::Probes;
use super::witness::Witness;
use crate::chess::fen_of;
use crate::engine::{Fault, Kind, Launch, SetupError, lc0};
use crate::experiment::AgreementPlan;
use crate::journal::{Arbitration, Basis, Comparison, Likeness, Worst};
use crate::text::excerpt;

/// However short the time, each pass has this many probes. For a network that includes a full batch.
const LEAST_PROBES: usize = 4;

/// A reference configuration, with what it has answered so far.
pub struct Panel {
    plan: AgreementPlan,
    max_time: Duration,
    basis: Basis,
    probes: Probes,
    /// As the user has it.
    configured: Launch,
    reference: Witness,
    arbiter: Option<Witness>,
}

impl Panel {
    /// `batch` is the largest batch size of all that will be compared, and `max_time` is for each of them.
    pub fn new(
        plan: AgreementPlan,
        reference: &Launch,
        batch: u64,
        max_time: Duration,
    ) -> Result<Self> {
        let (basis, probes) = match reference.kind {
            Kind::Lc0 => (Basis::Network, Probes::of_network(&plan, batch)?),
            Kind::Builtin => (Basis::Tree, Probes::of_tree(&plan, plan.rules.builtin_depths)?),
            Kind::Stockfish | Kind::Uci => {
                (Basis::Tree, Probes::of_tree(&plan, plan.rules.depths)?)
            }
        };
        let arbiter =
            if basis == Basis::Network { lc0::on_cpu(reference).map(Witness::new) } else { None };
        Ok(Self {
            plan,
            max_time: plan.max_time.unwrap_or(max_time),
            basis,
            probes,
            configured: reference.clone(),
            reference: Witness::new(neutral(reference)),
            arbiter,
        })
    }

    pub async fn compare(&mut self, launch: &Launch) -> Result<Comparison, SetupError> {
        let mut witness = Witness::new(neutral(launch));
        self.reference.load().await?;
        witness.load().await?;
        let (gaps, answered, problem) = self.hear(&mut witness).await?;
        let mut arbiter = None;
        if gaps.verdict() == Some(Likeness::Different)
            && let Some(largest) = &gaps.largest
        {
            arbiter = self.arbitrate(&mut witness, largest.probe, &answered).await;
        }
        witness.unload().await;
        let silence = match self.basis {
            Basis::Network => "one of the two prints no `VerboseMoveStats`",
            Basis::Tree => "one of the two reports no nodes",
        };
        Ok(Comparison {
            name: launch.spec.name.clone(),
            against: self.reference.name().to_owned(),
            basis: self.basis,
            problem: problem.or_else(|| gaps.verdict().is_none().then(|| silence.into())),
            worst: gaps.largest.as_ref().map(|largest| self.worst(largest, &witness.launch)),
            arbiter,
            made_equal: made_equal(launch, &self.configured),
            ..gaps.comparison()
        })
    }

    pub async fn close(mut self) {
        self.reference.unload().await;
        if let Some(arbiter) = &mut self.arbiter {
            arbiter.unload().await;
        }
    }

    /// Puts probes to both until the time is up. Returns the gaps, the probes, and any breakdown.
    async fn hear(
        &mut self,
        witness: &mut Witness,
    ) -> Result<(Gaps, Vec<usize>, Option<String>), SetupError> {
        let (began, mut gaps, mut answered, mut first) =
            (Instant::now(), Gaps::new(self.plan.rules), Vec::new(), 0);
        // How deep an engine gets in a given time is its own affair, but a network's evaluation must end.
        let allowance = if self.basis == Basis::Tree {
            self.max_time
        } else {
            witness.launch.spec.load_timeout
        };
        let least = if self.basis == Basis::Tree { 1 } else { LEAST_PROBES };
        for &(end, share) in &self.probes.passes {
            for (done, number) in (std::mem::replace(&mut first, end)..end).enumerate() {
                if done >= least && began.elapsed() > self.max_time.mul_f64(share) {
                    break;
                }
                let probe = &self.probes.probes[number];
                let answers = [
                    witness.ask(number, probe, allowance).await?,
                    self.reference.ask(number, probe, allowance).await?,
                ];
                let (name, fault) = match &answers {
                    [Ok(own), Ok(reference)] => {
                        gaps.add(number, probe, own, reference);
                        answered.push(number);
                        // Unasked, all that matters of two trees is whether they are the same.
                        let is_settled = self.basis == Basis::Tree
                            && !self.plan.is_asked
                            && gaps.verdict() != Some(Likeness::Same);
                        if is_settled || gaps.verdict().is_none() {
                            return Ok((gaps, answered, None));
                        }
                        continue;
                    }
                    [Err(fault), _] => (witness.name(), fault),
                    [_, Err(fault)] => (self.reference.name(), fault),
                };
                let problem = excerpt(&format!("{name} {fault} after `{}`", probe.searches[0].go));
                if self.basis == Basis::Network || *fault != Fault::Timeout {
                    gaps.add_breakdown(number, probe, &problem);
                }
                return Ok((gaps, answered, Some(problem)));
            }
        }
        Ok((gaps, answered, None))
    }

    /// The CPU backend is slow, so it gets the `worst` probe and then as many others as half the time allows.
    async fn arbitrate(
        &mut self,
        witness: &mut Witness,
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
            for (gaps, party) in gaps.iter_mut().zip([&mut *witness, &mut self.reference]) {
                match party.ask(number, probe, allowance).await.ok()? {
                    Ok(answer) => gaps.add(number, probe, &answer, &truth),
                    Err(fault) => gaps.add_breakdown(number, probe, &fault.to_string()),
                }
            }
            // If the engine is wrong, the reference's own answer in the worst probe has been judged too.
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
        let needed: &[_] = match self.basis {
            Basis::Network if probe.is_batched => &[&lc0::SHOWING[..], &lc0::BATCHING].concat(),
            Basis::Network => &lc0::SHOWING,
            Basis::Tree => &[("Threads", "1")],
        };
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

/// The configuration without what would change its answers by design.
fn neutral(launch: &Launch) -> Launch {
    if launch.kind == Kind::Lc0 {
        return lc0::neutral(launch);
    }
    let mut alone = launch.clone();
    if launch.threads() > 1 {
        alone.spec.options.set("Threads", "1");
    }
    alone
}

fn made_equal(launch: &Launch, reference: &Launch) -> Vec<String> {
    if launch.kind == Kind::Lc0 {
        lc0::differences_by_design(launch, reference)
    } else {
        Vec::from_iter((launch.threads() != reference.threads()).then(|| "Threads".into()))
    }
}
