//! Which engines are compared with which, and what has come of it so far.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::engine::EngineInfo;
use crate::experiment::{AgreementPlan, Experiment};
use crate::journal::{Basis, Comparison, Likeness};

/// The agreement stage, from the moment at which its engines have been loaded.
pub struct AgreementState {
    pub plan: AgreementPlan,
    /// Each engine to compare, and its reference. `None` until the engines are known.
    pairs: Option<Vec<[usize; 2]>>,
    /// By engine.
    pub comparisons: BTreeMap<usize, Comparison>,
}

impl AgreementState {
    pub(super) fn new(plan: AgreementPlan) -> Self {
        Self { plan, pairs: None, comparisons: BTreeMap::new() }
    }

    /// Decides which engines are compared with which, now that they have been loaded.
    pub(super) fn meet(&mut self, experiment: &Experiment, engines: &[EngineInfo]) {
        let engines = &engines[..experiment.benched().min(engines.len())];
        let baseline = experiment.baseline;
        let reference_of = |engine: usize| {
            // Networks are compared by short searches.
            let searches = |it: usize| engines[it].head.is_none() && !experiment.sits_out(it);
            if !searches(engine) {
                return None;
            }
            let shares_network =
                |&other: &usize| searches(other) && engines[engine].shares_network(&engines[other]);
            let with_same_network = std::iter::once(baseline)
                .chain((0..engines.len()).rev())
                .filter(|&other| other < engines.len())
                .find(shares_network);
            match with_same_network {
                Some(reference)
                    if reference != engine
                        && (self.plan.is_asked
                            || computes_otherwise(&engines[engine], &engines[reference])) =>
                {
                    Some(reference)
                }
                _ if engine == baseline => None,
                None if may_search_alike(experiment, engines) => Some(baseline),
                _ => self.plan.is_asked.then_some(baseline),
            }
        };
        self.pairs = Some(
            (0..engines.len()).filter_map(|engine| Some([engine, reference_of(engine)?])).collect(),
        );
    }

    pub(super) fn add(&mut self, engine: usize, comparison: Comparison) -> Result<()> {
        ensure!(self.due().is_some_and(|[due, _]| due == engine), "no such comparison is due");
        self.comparisons.insert(engine, comparison);
        Ok(())
    }

    /// The next engine to compare, and its reference.
    pub fn due(&self) -> Option<[usize; 2]> {
        let mut pairs = self.pairs.iter().flatten().copied();
        pairs.find(|[engine, _]| !self.comparisons.contains_key(engine))
    }

    /// Whether anything is left to do. If this stage `is_alone` in its run, it also counts as open
    /// until the engines are known.
    pub(super) fn is_open(&self, is_alone: bool) -> bool {
        self.due().is_some() || is_alone && self.pairs.is_none()
    }

    /// Whether every engine computes what its reference does, but for rounding.
    pub fn has_passed(&self) -> bool {
        let agrees =
            |found: &Comparison| matches!(found.verdict, Some(Likeness::Same | Likeness::Close));
        self.due().is_none() && self.comparisons.values().all(agrees)
    }
}

/// Whether two configurations evaluate their network with different code, or in different batches.
fn computes_otherwise(a: &EngineInfo, b: &EngineInfo) -> bool {
    let options = a.kind.facts().prober.evaluation_options();
    (&a.binary_sha256, &a.backend, &a.args) != (&b.binary_sha256, &b.backend, &b.args)
        || options.iter().any(|&name| a.options.get(name) != b.options.get(name))
}

/// Whether this is a plain match of two engines that could be searching the same trees.
fn may_search_alike(experiment: &Experiment, engines: &[EngineInfo]) -> bool {
    let Experiment { games: Some(_), bench: None, tune: None, worth: None, .. } = experiment else {
        return false;
    };
    let [a, b] = &experiment.engines[..] else { return false };
    engines.iter().all(|info| info.basis() == Basis::Tree)
        && a.limits == b.limits
        && a.book.is_none()
        && b.book.is_none()
}
