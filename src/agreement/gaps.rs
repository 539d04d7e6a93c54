//! How far two configurations' answers lie apart, and the verdict on that.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::probe::{Answer, Key, Probe, Quantity};
use crate::experiment::{AgreementRules, Tolerance};
use crate::journal::{Comparison, Likeness};
use crate::text::excerpt;

/// The mean gap in value counts toward the verdict only once there are this many gaps.
const ENOUGH_FOR_A_MEAN: usize = 20;

/// The figure that lies furthest from what `close` allows.
#[derive(Clone, Debug)]
pub struct Largest {
    /// Its gap, as a multiple of what `close` allows.
    excess: f64,
    pub probe: usize,
    pub search: usize,
    pub figure: String,
}

/// The gaps between two configurations, over the probes that both have answered so far.
pub struct Gaps {
    rules: AgreementRules,
    maxima: BTreeMap<Quantity, f64>,
    /// The sum of the gaps in value, and their number.
    values: (f64, usize),
    by_position: BTreeMap<usize, f64>,
    differing: BTreeSet<usize>,
    batched: usize,
    not_numbers: usize,
    pub largest: Option<Largest>,
}

fn allowance(tolerance: &Tolerance, quantity: Quantity) -> f64 {
    match quantity {
        Quantity::Policy => tolerance.policy,
        Quantity::Value => tolerance.value,
        Quantity::Draw => tolerance.draw,
        Quantity::MovesLeft => tolerance.moves_left,
        Quantity::Nodes => f64::MIN_POSITIVE,
    }
}

impl Gaps {
    pub fn new(rules: AgreementRules) -> Self {
        let (maxima, values, by_position, differing, batched, not_numbers, largest) =
            Default::default();
        Self { rules, maxima, values, by_position, differing, batched, not_numbers, largest }
    }

    /// Adds both answers to the probe of this `number`.
    pub fn add(&mut self, number: usize, probe: &Probe, own: &Answer, reference: &Answer) {
        for (key @ (search, played, quantity), &ours) in &own.figures {
            let Some(&theirs) = reference.figures.get(key) else { continue };
            let gap = (ours - theirs).abs()
                / if *quantity == Quantity::Nodes { ours.max(theirs).max(1.0) } else { 1.0 };
            self.batched += usize::from(*quantity == Quantity::Value && played.is_some());
            let at_position = self.by_position.entry(probe.position).or_default();
            if gap.is_finite() {
                let most = self.maxima.entry(*quantity).or_default();
                *most = most.max(gap);
                if matches!(quantity, Quantity::Value | Quantity::Nodes) {
                    *at_position = at_position.max(gap);
                }
                if *quantity == Quantity::Value {
                    self.values = (self.values.0 + gap, self.values.1 + 1);
                }
            } else {
                self.not_numbers += 1;
            }
            let excess = if gap.is_finite() {
                gap / allowance(&self.rules.close, *quantity)
            } else {
                f64::INFINITY
            };
            self.note(excess, number, probe, *search, || describe(key, ours, theirs));
        }
        if let (Some(ours), Some(theirs)) = (&own.best_move, &reference.best_move)
            && ours != theirs
        {
            self.by_position.entry(probe.position).or_default();
            self.note(2.0, number, probe, 0, || {
                format!("the best move is {} against {}", excerpt(ours), excerpt(theirs))
            });
        }
    }

    /// One of the two gave no answer to this probe.
    pub fn add_breakdown(&mut self, number: usize, probe: &Probe, problem: &str) {
        self.by_position.entry(probe.position).or_default();
        self.note(f64::INFINITY, number, probe, probe.searches.len() - 1, || problem.to_owned());
    }

    fn note(
        &mut self,
        excess: f64,
        number: usize,
        probe: &Probe,
        search: usize,
        figure: impl FnOnce() -> String,
    ) {
        if excess > 1.0 {
            self.differing.insert(probe.position);
        }
        if excess > self.largest.as_ref().map_or(0.0, |largest| largest.excess) {
            self.largest = Some(Largest { excess, probe: number, search, figure: figure() });
        }
    }

    fn value_mean(&self) -> Option<f64> {
        (self.values.1 > 0).then(|| self.values.0 / self.values.1 as f64)
    }

    /// `None` if the two have no figure in common.
    pub fn verdict(&self) -> Option<Likeness> {
        let is_within = |tolerance: &Tolerance| {
            self.differing.is_empty()
                && self.maxima.iter().all(|(&quantity, &gap)| gap <= allowance(tolerance, quantity))
                && (self.values.1 < ENOUGH_FOR_A_MEAN
                    || self.value_mean() <= Some(tolerance.mean_value))
        };
        if self.by_position.is_empty() {
            None
        } else if is_within(&self.rules.same) {
            Some(Likeness::Same)
        } else if is_within(&self.rules.close) {
            Some(Likeness::Close)
        } else {
            Some(Likeness::Different)
        }
    }

    /// The figures of the comparison. The caller fills in the names.
    pub fn comparison(&self) -> Comparison {
        // The differences of printed decimals are not exact in binary.
        let tidy = |gap: f64| (gap * 1e6).round() / 1e6;
        let most = |quantity| self.maxima.get(&quantity).copied().map(tidy);
        Comparison {
            verdict: self.verdict(),
            positions: self.by_position.len(),
            differing: self.differing.len(),
            batched: self.batched,
            policy_max: most(Quantity::Policy),
            value_max: most(Quantity::Value),
            value_mean: self.value_mean().map(tidy),
            draw_max: most(Quantity::Draw),
            moves_left_max: most(Quantity::MovesLeft),
            not_numbers: self.not_numbers,
            gaps: self.by_position.values().copied().map(tidy).collect(),
            ..Comparison::default()
        }
    }
}

/// Both values of a figure, under the letter that engines print for it.
fn describe((_, played, quantity): &Key, ours: f64, theirs: f64) -> String {
    let (letter, scale, unit) = match quantity {
        Quantity::Policy => ("P", 100.0, "%"),
        Quantity::Value => ("V", 1.0, ""),
        Quantity::Draw => ("D", 1.0, ""),
        Quantity::MovesLeft => ("M", 1.0, ""),
        Quantity::Nodes => return format!("{ours} nodes against {theirs}"),
    };
    let [ours, theirs] = [ours, theirs].map(|figure| (figure * scale * 1e4).round() / 1e4);
    format!(
        "{letter} of {} is {ours}{unit} against {theirs}{unit}",
        played.as_deref().map_or("the root".into(), excerpt)
    )
}
