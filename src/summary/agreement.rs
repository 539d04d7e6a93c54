//! Whether the configurations compute the same, and what follows from that for the other stages.

use serde::{Deserialize, Serialize};

use crate::experiment::{Experiment, Stage};
use crate::journal::{Arbitration, Basis, Comparison, Likeness};
use crate::state::RunState;

/// `agreement` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct AgreementSummary {
    /// The baseline. Engines that share another network have their own, which `against` names.
    pub reference: String,
    /// The largest number of positions in any of the comparisons.
    pub positions: usize,
    /// A tune's candidates come first, under their settings.
    pub engines: Vec<Comparison>,
    /// The engines whose trees were the baseline's here, but not in the bench.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_trees_in_bench: Vec<String>,
}

impl AgreementSummary {
    pub(super) fn of(state: &RunState) -> Option<Self> {
        let agreement = state.agreement.as_ref()?;
        // Unless the comparison was asked for, it is no news that two engines search different trees.
        let is_news = |found: &&Comparison| {
            agreement.plan.is_asked
                || found.basis == Basis::Network
                || found.verdict == Some(Likeness::Same)
        };
        let of_tune = state.tune.iter().flat_map(|tune| tune.comparisons.values());
        let engines: Vec<Comparison> =
            of_tune.chain(agreement.comparisons.values()).filter(is_news).cloned().collect();
        let positions = engines.iter().map(|found| found.positions).max()?;
        let reference = state.experiment.name(state.experiment.baseline).to_owned();
        Some(Self { reference, positions, engines, other_trees_in_bench: Vec::new() })
    }

    /// Takes the names of the engines that did other work than the baseline in the bench.
    pub(super) fn note_other_trees<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        let seemed_same = |name: &&str| {
            self.of_engine(name).is_some_and(|found| {
                found.basis == Basis::Tree && found.verdict == Some(Likeness::Same)
            })
        };
        self.other_trees_in_bench = names.filter(seemed_same).map(str::to_owned).collect();
    }

    pub fn of_engine(&self, name: &str) -> Option<&Comparison> {
        self.engines.iter().rfind(|found| found.name == name)
    }
}

impl RunState {
    pub fn agreement_warnings(&self) -> Vec<String> {
        let comparisons = self.agreement.iter().flat_map(|stage| stage.comparisons.values());
        comparisons.filter_map(|found| found.warning(&self.experiment)).collect()
    }
}

impl Comparison {
    /// How the two engines differ, as a clause that can follow a colon.
    pub fn difference(&self) -> String {
        let gaps = match (&self.problem, self.value_max.zip(self.policy_max)) {
            (Some(problem), _) => problem.clone(),
            _ if self.not_numbers == 1 => "1 output is NaN".into(),
            _ if self.not_numbers > 1 => format!("{} outputs are NaN", self.not_numbers),
            (_, Some((value, policy))) => format!(
                "its value is up to {value:.2} from that of {}, and its policy up to {:.0} points",
                self.against,
                100.0 * policy
            ),
            _ => format!("{} of {} searches differ", self.differing, self.positions),
        };
        let Some(Arbitration { backend, engine_is_wrong, reference_is_wrong }) = &self.arbiter
        else {
            return gaps;
        };
        let culprit = match (engine_is_wrong, reference_is_wrong) {
            (true, false) => format!("{} is the one that is wrong", self.name),
            (false, true) => format!("{} is the one that is wrong", self.against),
            (true, true) => "both are wrong".into(),
            (false, false) => "it lies between the two".into(),
        };
        format!("{gaps}; by {backend} on the CPU, {culprit}")
    }

    /// A warning, if this comparison casts doubt on the bench or the games.
    pub fn warning(&self, experiment: &Experiment) -> Option<String> {
        let Self { name, against, .. } = self;
        let has_other_stages = !experiment.has_only(Stage::Agreement);
        match (self.verdict, self.basis) {
            (None, Basis::Network) => Some(format!(
                "{name} could not be compared with {against}: {}.",
                self.problem.as_ref()?
            )),
            (Some(Likeness::Different), Basis::Network) if has_other_stages => Some(format!(
                "{name} and {against} compute different outputs from one network, so a gain in speed means nothing: {}.",
                self.difference()
            )),
            (Some(Likeness::Same), Basis::Tree)
                if experiment.bench.is_none() && experiment.games.is_some() =>
            {
                self.same_tree_warning(experiment)
            }
            _ => None,
        }
    }

    fn same_tree_warning(&self, experiment: &Experiment) -> Option<String> {
        let Self { name, against, positions, .. } = self;
        let find = |name: &str| experiment.engines.iter().find(|engine| engine.spec.name == name);
        let limits = find(name)?.limits;
        if find(against)?.limits != limits {
            return None;
        }
        let fact = format!(
            "{name} and {against} searched the same trees in all {positions} positions tried"
        );
        Some(if limits.is_timed() {
            format!(
                "{fact}, so they may differ only in speed. `flagfall bench` settles that in minutes, and `flagfall worth` turns it into Elo. \
                Equal trees cannot rule out a change to time management, to threading, or to deeper searches."
            )
        } else {
            format!(
                "{fact}, so at {limits} this match can show nothing, unless they differ in threading or in deeper searches. `flagfall bench` compares their speed."
            )
        })
    }
}
