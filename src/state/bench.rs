//! The rounds of a speed comparison, and when to stop them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::experiment::BenchPlan;
use crate::journal::{BenchSetup, Measured, Sample, SearchWork};
use crate::seed::{Purpose, SeededRng};
use crate::stats::{SpeedComparison, SpeedVerdict};

/// A speed comparison as far as it has been measured.
#[derive(Clone)]
pub struct BenchState {
    pub plan: BenchPlan,
    pub setup: Option<BenchSetup>,
    /// Lc0's searches, once a tune or the setup has settled them.
    pub searches: Option<SearchWork>,
    pub rounds: u32,
    pub elapsed: Duration,
    pub baseline: usize,
    /// By engine.
    pub samples: Vec<Vec<Sample>>,
    /// Each engine against the baseline. The baseline's own entry stays empty.
    pub comparisons: Vec<SpeedComparison>,
}

impl BenchState {
    pub fn new(plan: BenchPlan, engines: usize, baseline: usize) -> Self {
        let alpha = plan.rules.alpha / (engines - 1).max(1) as f64;
        let comparison = SpeedComparison::with_betting(alpha, plan.rules.betting.clone());
        Self {
            plan,
            setup: None,
            searches: None,
            rounds: 0,
            elapsed: Duration::ZERO,
            baseline,
            samples: vec![Vec::new(); engines],
            comparisons: vec![comparison; engines],
        }
    }

    pub fn set_up(&mut self, setup: BenchSetup) {
        self.searches = setup.searches;
        self.setup = Some(setup);
    }

    pub fn add_round(&mut self, elapsed_ms: u64, samples: Vec<Sample>) -> Result<()> {
        let is_sound = |sample: &Sample| {
            let mut speeds = sample.baseline_nps.into_iter().chain([sample.nps]);
            sample.engine < self.samples.len()
                && speeds.all(|nps| Sample::POSSIBLE_NPS.contains(&nps))
        };
        ensure!(
            samples.iter().all(is_sound),
            "the round has an unknown engine or an impossible speed"
        );
        let baseline = samples.iter().find(|sample| sample.engine == self.baseline);
        let baseline = baseline.context("the round has no sample of the baseline")?.nps;
        for sample in samples {
            if sample.engine != self.baseline {
                self.comparisons[sample.engine].record(sample.ratio_to(baseline));
            }
            self.samples[sample.engine].push(sample);
        }
        self.rounds += 1;
        self.elapsed = self.elapsed.saturating_add(Duration::from_millis(elapsed_ms));
        Ok(())
    }

    /// This state once a worker's whole bench has been added to it.
    pub fn after(mut self, measured: &Measured) -> Result<Self> {
        let engines = self.samples.len();
        let BenchSetup { signatures, sweeps, alone, .. } = &measured.setup;
        let fits = |length: usize| length == 0 || length == engines;
        ensure!(
            [signatures.len(), sweeps.len(), alone.len()].into_iter().all(fits),
            "it is a bench of other engines"
        );
        self.set_up(measured.setup.clone());
        for (elapsed_ms, samples) in &measured.rounds {
            self.add_round(*elapsed_ms, samples.clone())?;
        }
        Ok(self)
    }

    /// Every engine but the baseline.
    pub fn challengers(&self) -> impl Iterator<Item = usize> {
        (0..self.samples.len()).filter(|&engine| engine != self.baseline)
    }

    /// The engines of each of the next rounds, up to `most` of them. Their random order is what
    /// makes each ratio fair, whatever the machine's drift.
    pub fn next_rounds(&self, seed: u64, most: usize) -> Vec<Vec<usize>> {
        let order = |round| {
            let mut order = self.runners();
            SeededRng::new(seed, Purpose::BenchRound(round)).shuffle_front(&mut order, usize::MAX);
            order
        };
        (self.rounds..self.plan.max_rounds).take(most).map(order).collect()
    }

    /// Whether this challenger's speed-up is known as well as was asked.
    pub fn is_answered(&self, engine: usize) -> bool {
        let (comparison, BenchPlan { margin, precision, rules, .. }) =
            (&self.comparisons[engine], &self.plan);
        let (Some(speedup), Some([low, high])) = (comparison.speedup(), comparison.interval())
        else {
            return false;
        };
        let reach = (speedup - low).max(high - speedup);
        match (precision, comparison.verdict(*margin)) {
            (Some(precision), _) => {
                reach <= *precision
                    && self.samples[engine].len() >= rules.betting.min_rounds as usize
            }
            (None, SpeedVerdict::Undecided) => false,
            (None, SpeedVerdict::Equal) => true,
            (None, SpeedVerdict::Faster | SpeedVerdict::Slower) => {
                rules.precision_share.is_none_or(|share| reach <= margin.max(share * speedup.abs()))
            }
        }
    }

    /// The engines that need another round: the undecided challengers, and the baseline with them.
    pub fn runners(&self) -> Vec<usize> {
        let out_of_time =
            self.plan.max_time.is_some_and(|limit| self.rounds > 0 && self.elapsed >= limit);
        if self.rounds >= self.plan.max_rounds || out_of_time {
            return Vec::new();
        }
        let is_open = |&engine: &usize| !self.plan.stops_early || !self.is_answered(engine);
        let mut runners: Vec<usize> = self.challengers().filter(is_open).collect();
        let alone = self.samples.len() == 1
            && (!self.plan.stops_early || self.rounds < self.plan.rules.betting.min_rounds);
        if alone || !runners.is_empty() {
            runners.push(self.baseline);
        }
        runners
    }

    pub fn is_finished(&self) -> bool {
        self.runners().is_empty()
    }

    /// Whether every challenger is faster than the baseline, or equal to it.
    pub fn has_passed(&self) -> bool {
        self.challengers()
            .map(|engine| self.comparisons[engine].verdict(self.plan.margin))
            .all(|verdict| matches!(verdict, SpeedVerdict::Faster | SpeedVerdict::Equal))
    }
}
