//! The rounds of a speed comparison, and when to stop them.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::engine::Facts;
use crate::experiment::{BenchPlan, Method};
use crate::journal::{Batch, BenchSetup, Measured, Sample};
use crate::seed::{Dice, Purpose};
use crate::stats::{SpeedComparison, SpeedVerdict, median};

/// The chance that any interval of a comparison ever misses, shared among the challengers.
const ALPHA: f64 = 0.05;

/// Engines report whole milliseconds, so a shorter run is measured to worse than 1%.
const SHORTEST_RUN_MS: f64 = 100.0;

#[derive(Clone)]
pub struct Speeds {
    pub plan: BenchPlan,
    pub setup: Option<BenchSetup>,
    pub rounds: u32,
    pub elapsed: Duration,
    baseline: usize,
    samples: Vec<Vec<Sample>>,
    /// The baseline's stays empty.
    comparisons: Vec<SpeedComparison>,
}

impl Speeds {
    pub fn new(plan: BenchPlan, engines: usize, baseline: usize) -> Self {
        let comparison = SpeedComparison::new(ALPHA / (engines - 1).max(1) as f64);
        Self {
            plan,
            setup: None,
            rounds: 0,
            elapsed: Duration::ZERO,
            baseline,
            samples: vec![Vec::new(); engines],
            comparisons: vec![comparison; engines],
        }
    }

    pub fn set_up(&mut self, setup: BenchSetup) {
        self.setup = Some(setup);
    }

    pub fn add_round(&mut self, elapsed_ms: u64, samples: Vec<Sample>) -> Result<()> {
        let is_sound = |sample: &Sample| {
            sample.engine < self.samples.len() && (1e-9..1e15).contains(&sample.nps)
        };
        let baseline =
            samples.iter().find(|sample| sample.engine == self.baseline).map(|sample| sample.nps);
        ensure!(samples.iter().all(is_sound) && baseline.is_some(), "it is no complete round");
        for sample in samples {
            if let Some(baseline) = baseline.filter(|_| sample.engine != self.baseline) {
                self.comparisons[sample.engine].record(sample.nps / baseline);
            }
            self.samples[sample.engine].push(sample);
        }
        self.rounds += 1;
        self.elapsed = self.elapsed.saturating_add(Duration::from_millis(elapsed_ms));
        Ok(())
    }

    /// These speeds as a worker's bench leaves them.
    pub fn after(mut self, measured: &Measured) -> Result<Self> {
        let engines = self.samples.len();
        let fits = |length: usize| length == 0 || length == engines;
        ensure!(
            fits(measured.setup.signatures.len()) && fits(measured.setup.sweeps.len()),
            "it is a bench of other engines"
        );
        self.set_up(measured.setup.clone());
        measured
            .rounds
            .iter()
            .try_for_each(|(elapsed_ms, samples)| self.add_round(*elapsed_ms, samples.clone()))?;
        Ok(self)
    }

    fn challengers(&self) -> impl Iterator<Item = usize> {
        (0..self.samples.len()).filter(|&engine| engine != self.baseline)
    }

    /// The engines of the next round. Their random order is what makes each ratio fair,
    /// whatever the machine's drift.
    pub fn next_round(&self, seed: u64) -> Vec<usize> {
        let mut order = self.runners();
        Dice::new(seed, Purpose::BenchRound(self.rounds)).shuffle_front(&mut order, usize::MAX);
        order
    }

    /// The baseline, and those whose answer is still open.
    fn runners(&self) -> Vec<usize> {
        let out_of_time =
            self.plan.max_time.is_some_and(|limit| self.rounds > 0 && self.elapsed >= limit);
        if self.rounds >= self.plan.max_rounds || out_of_time {
            return Vec::new();
        }
        let is_open = |&engine: &usize| {
            !self.plan.stops_early
                || self.comparisons[engine].verdict(self.plan.margin) == SpeedVerdict::Undecided
        };
        let mut runners: Vec<usize> = self.challengers().filter(is_open).collect();
        let alone = self.samples.len() == 1
            && (!self.plan.stops_early || self.rounds < SpeedComparison::MIN_ROUNDS);
        if alone || !runners.is_empty() {
            runners.push(self.baseline);
        }
        runners
    }

    pub fn is_finished(&self) -> bool {
        self.runners().is_empty()
    }

    fn median(&self, engine: usize, figure: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        median(self.samples[engine].iter().filter_map(figure))
    }

    pub fn summary(&self, names: &[&str], facts: &[Facts]) -> Option<BenchSummary> {
        let setup = self.setup.as_ref()?;
        let engines = names
            .iter()
            .enumerate()
            .map(|(engine, name)| self.speed_of(engine, name, facts.get(engine), setup));
        Some(BenchSummary {
            baseline: names[self.baseline].to_owned(),
            method: setup.method,
            work: setup.work.clone(),
            rounds: self.rounds,
            margin: self.plan.margin,
            engines: engines.collect(),
        })
    }

    fn speed_of(
        &self,
        engine: usize,
        name: &str,
        facts: Option<&Facts>,
        setup: &BenchSetup,
    ) -> EngineSpeed {
        let (samples, comparison) = (&self.samples[engine], &self.comparisons[engine]);
        let whole = |figure: fn(&Sample) -> Option<f64>| {
            self.median(engine, figure).map(|x| x.round() as u64)
        };
        let per_node = |count: fn(crate::os::CpuEvents) -> f64| {
            self.median(engine, |sample| Some(count(sample.cpu_events?) / sample.nodes as f64))
        };
        // A search also counts nodes that never reach the network.
        let shape = facts
            .and_then(|facts| facts.network.as_ref()?.shape)
            .filter(|_| setup.method == Method::Backendbench);
        let tflops = shape
            .zip(self.median(engine, |s| Some(s.nps)))
            .map(|(shape, nps)| shape.flops_per_eval as f64 * nps / 1e12);
        EngineSpeed {
            name: name.to_owned(),
            nps: whole(|sample| Some(sample.nps)),
            speedup: comparison.speedup(),
            speedup_ci: comparison.interval(),
            verdict: (engine != self.baseline).then(|| comparison.verdict(self.plan.margin)),
            runs: samples.len(),
            samples: samples.clone(),
            nodes: whole(|sample| Some(sample.nodes as f64)),
            time_ms: whole(|sample| Some(sample.time_ms)),
            cpu_ms: whole(|sample| sample.cpu_ms),
            peak_memory_bytes: samples.iter().filter_map(|sample| sample.peak_memory_bytes).max(),
            nodes_per_joule: self
                .median(engine, |sample| Some(sample.nodes as f64 / sample.joules?)),
            instructions_per_node: per_node(|events| events.instructions),
            cycles_per_node: per_node(|events| events.cycles),
            cache_misses_per_node: per_node(|events| events.cache_misses),
            batch_size: samples.first().and_then(|sample| sample.batch_size),
            tflops,
            share_of_peak: tflops.zip(self.plan.peak_tflops).map(|(tflops, peak)| tflops / peak),
            batches: setup.sweeps.get(engine).cloned().unwrap_or_default(),
        }
    }

    pub fn warnings(&self, names: &[&str]) -> Vec<String> {
        let mut warnings = Vec::new();
        for engine in self.challengers() {
            if let (Some(own), Some(base)) = (self.work_of(engine), self.work_of(self.baseline))
                && (own[1] < base[0] || base[1] < own[0])
            {
                warnings.push(format!(
                    "{} and {} did different work: {} against {} nodes to the same depth. NPS compares their \
                     rates, not their strength.",
                    names[engine], names[self.baseline], own[0], base[0]
                ));
            }
        }
        let is_brief = |engine| {
            self.median(engine, |sample| Some(sample.time_ms))
                .is_some_and(|ms| ms < SHORTEST_RUN_MS)
        };
        if self.setup.as_ref().is_some_and(|setup| setup.method != Method::Backendbench)
            && (0..names.len()).any(is_brief)
        {
            warnings.push("Bench runs of under 0.1 s are too short to time well; raise the depth or other limit.".into());
        }
        warnings
    }

    /// The fewest and most nodes that the engine needed for a fixed task.
    fn work_of(&self, engine: usize) -> Option<[u64; 2]> {
        let setup = self.setup.as_ref()?;
        let nodes = || self.samples[engine].iter().map(|sample| sample.nodes);
        if setup.fixed_work {
            Some([nodes().min()?, nodes().max()?])
        } else {
            Some([(*setup.signatures.get(engine)?)?; 2])
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct BenchSummary {
    pub baseline: String,
    pub method: Method,
    pub work: String,
    pub rounds: u32,
    pub margin: f64,
    pub engines: Vec<EngineSpeed>,
}

/// Figures are medians over the engine's runs, but for the peak.
#[derive(Clone, Debug, Default, Serialize)]
pub struct EngineSpeed {
    pub name: String,
    pub nps: Option<u64>,
    pub speedup: Option<f64>,
    pub speedup_ci: Option<[f64; 2]>,
    pub verdict: Option<SpeedVerdict>,
    pub runs: usize,
    pub nodes: Option<u64>,
    pub time_ms: Option<u64>,
    pub cpu_ms: Option<u64>,
    pub peak_memory_bytes: Option<u64>,
    pub nodes_per_joule: Option<f64>,
    pub instructions_per_node: Option<f64>,
    pub cycles_per_node: Option<f64>,
    pub cache_misses_per_node: Option<f64>,
    pub batch_size: Option<u32>,
    pub tflops: Option<f64>,
    pub share_of_peak: Option<f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub batches: Vec<Batch>,
    #[serde(skip)]
    pub samples: Vec<Sample>,
}
