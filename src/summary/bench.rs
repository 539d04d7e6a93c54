//! The speeds that a bench measured, and what may spoil them.

use serde::{Deserialize, Serialize};

use super::series::Estimate;
use crate::engine::EngineInfo;
use crate::experiment::{Method, Turns};
use crate::journal::{Batch, BenchSetup, Likeness, Regime, Sample};
use crate::state::BenchState;
use crate::stats::{SpeedVerdict, median};

/// Engines report whole milliseconds, so a shorter run is measured to worse than 1%.
const SHORTEST_RUN_MS: f64 = 100.0;

/// The result of a speed comparison: `bench` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct BenchSummary {
    pub baseline: String,
    pub method: Method,
    /// `None` for bench output that was imported.
    pub turns: Option<Turns>,
    /// What ruled out finer turns.
    pub why_no_finer_turns: Option<String>,
    /// Where the engines took turns, how many rounds ran at the same time at first.
    pub rounds_at_once: Option<usize>,
    pub work: String,
    /// For Lc0, what kind of search the speeds hold for, if flagfall chose the searches.
    pub regime: Option<Regime>,
    pub rounds: u32,
    pub margin: f64,
    pub engines: Vec<EngineSpeed>,
}

impl BenchSummary {
    /// The nodes of an engine's own `bench`, if that was run with no arguments and always gave the same.
    pub fn plain_bench_nodes(&self, engine: usize) -> Option<u64> {
        let [first, others @ ..] = &self.engines.get(engine)?.samples[..] else { return None };
        let is_plain = self.method == Method::Native && self.work == "`bench`";
        let repeats = !others.is_empty() && others.iter().all(|other| other.nodes == first.nodes);
        (is_plain && repeats && first.nodes > 0).then_some(first.nodes)
    }
}

/// One engine's speed. Costs are medians over its own runs, except for the peak memory.
#[derive(Default, Serialize, Deserialize)]
pub struct EngineSpeed {
    pub name: String,
    /// Equals `paired_nps`. In runs of journal format 1 it equals `median_nps`.
    pub nps: Option<u64>,
    /// Its speed in the rounds that every engine ran. The ratio of two of these is the speed-up.
    pub paired_nps: Option<u64>,
    /// The median of its own runs, which may be from other rounds than another engine's.
    pub median_nps: Option<u64>,
    pub speedup: Option<f64>,
    pub speedup_ci: Option<[f64; 2]>,
    pub verdict: Option<SpeedVerdict>,
    /// Whether it computes the same as its reference, if they were compared.
    pub agreement: Option<Likeness>,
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub batches: Vec<Batch>,
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

impl EngineSpeed {
    /// Its speed-up with the interval. The baseline has none.
    pub fn gain(&self) -> Option<Estimate> {
        Some(Estimate { value: self.speedup?, ci: self.speedup_ci })
    }
}

impl BenchState {
    pub fn summary(&self, names: &[&str], info: &[EngineInfo]) -> Option<BenchSummary> {
        let setup = self.setup.as_ref()?;
        let speed = |engine: usize| self.speed_of(engine, names[engine], info.get(engine), setup);
        Some(BenchSummary {
            baseline: names[self.baseline].to_owned(),
            method: setup.method,
            turns: Some(setup.turns),
            why_no_finer_turns: setup.why_no_finer.clone(),
            rounds_at_once: setup.rounds_at_once,
            work: setup.work.clone(),
            regime: setup.searches.map(|work| work.regime),
            rounds: self.rounds,
            margin: self.plan.margin,
            engines: (0..names.len()).map(speed).collect(),
        })
    }

    fn speed_of(
        &self,
        engine: usize,
        name: &str,
        info: Option<&EngineInfo>,
        setup: &BenchSetup,
    ) -> EngineSpeed {
        let (samples, comparison) = (&self.samples[engine], &self.comparisons[engine]);
        let whole = |figure: fn(&Sample) -> Option<f64>| {
            self.median(engine, figure).map(|x| x.round() as u64)
        };
        // Engines that take turns have their energy and events measured only in the warm-up.
        let cost = |figure: &dyn Fn(&Sample) -> Option<f64>| {
            self.median(engine, figure).or_else(|| figure(setup.alone.get(engine)?))
        };
        let per_node = |count: fn(crate::os::CpuEvents) -> f64| {
            cost(&|sample| Some(count(sample.cpu_events?) / sample.nodes as f64))
        };
        // Only backendbench gives TFLOP/s, since a search also counts nodes that never reach the network.
        let tflops = match info.and_then(|info| info.network.as_ref()?.shape) {
            Some(shape) if setup.method == Method::Backendbench => self
                .median(engine, |sample| Some(sample.nps))
                .map(|nps| shape.flops_per_eval as f64 * nps / 1e12),
            _ => None,
        };
        let paired_nps =
            self.baseline_pace(setup).map(|pace| (pace * self.ratio(engine)).round() as u64);
        EngineSpeed {
            name: name.to_owned(),
            nps: paired_nps,
            paired_nps,
            median_nps: whole(|sample| Some(sample.nps)),
            speedup: comparison.speedup(),
            speedup_ci: comparison.interval(),
            verdict: (engine != self.baseline).then(|| comparison.verdict(self.plan.margin)),
            agreement: None,
            runs: samples.len(),
            samples: samples.clone(),
            nodes: whole(|sample| Some(sample.nodes as f64)),
            time_ms: whole(|sample| Some(sample.time_ms)),
            cpu_ms: whole(|sample| sample.cpu_ms),
            peak_memory_bytes: samples.iter().filter_map(|sample| sample.peak_memory_bytes).max(),
            nodes_per_joule: cost(&|sample| Some(sample.nodes as f64 / sample.joules?)),
            instructions_per_node: per_node(|events| events.instructions),
            cycles_per_node: per_node(|events| events.cycles),
            cache_misses_per_node: per_node(|events| events.cache_misses),
            batch_size: samples.first().and_then(|sample| sample.batch_size),
            tflops,
            share_of_peak: tflops.zip(self.plan.peak_tflops).map(|(tflops, peak)| tflops / peak),
            batches: setup.sweeps.get(engine).cloned().unwrap_or_default(),
        }
    }

    /// An engine's speed over the baseline's.
    fn ratio(&self, engine: usize) -> f64 {
        1.0 + self.comparisons[engine].speedup().unwrap_or(0.0)
    }

    /// The baseline's speed in the rounds that every engine ran. Every engine's runs count towards
    /// it, each divided by that engine's ratio to the baseline.
    ///
    /// Sharing the machine slows the rounds, and a disturbance slows the few runs alone. Neither
    /// can make an engine faster, so where there are both the higher speed is the nearer.
    fn baseline_pace(&self, setup: &BenchSetup) -> Option<f64> {
        let shared = self.samples.iter().map(Vec::len).min()?;
        let ratios: Vec<f64> = (0..self.samples.len()).map(|engine| self.ratio(engine)).collect();
        let in_rounds = median(self.samples.iter().zip(&ratios).flat_map(|(samples, ratio)| {
            samples[..shared].iter().map(move |sample| sample.nps / ratio)
        }))?;
        match median(setup.alone.iter().zip(&ratios).map(|(sample, ratio)| sample.nps / ratio)) {
            Some(alone) if setup.shares_machine() => Some(alone.max(in_rounds)),
            _ => Some(in_rounds),
        }
    }

    fn median(&self, engine: usize, figure: impl Fn(&Sample) -> Option<f64>) -> Option<f64> {
        median(self.samples[engine].iter().filter_map(figure))
    }

    pub fn warnings(&self, names: &[&str], info: &[EngineInfo]) -> Vec<String> {
        let mut warnings = Vec::new();
        // Several threads never search alike twice, and that needs no warning.
        let unsteady = |engine: usize| {
            let has_one_thread = info.get(engine).is_some_and(|info| info.threads <= Some(1));
            self.work_of(engine).filter(|[fewest, most]| has_one_thread && fewest != most)
        };
        for (engine, name) in names.iter().enumerate() {
            if let Some([fewest, most]) = unsteady(engine) {
                warnings.push(format!(
                    "The bench of {name} does not repeat: it gave from {fewest} to {most} nodes, so it is no signature."
                ));
            }
        }
        for engine in self.challengers() {
            if let Some([own, base]) = self.different_work(engine)
                && unsteady(engine).or(unsteady(self.baseline)).is_none()
            {
                warnings.push(format!(
                    "{} and {} did different work: {} against {} nodes to the same depth. NPS compares their \
                     rates, not their strength.",
                    names[engine], names[self.baseline], own, base
                ));
            }
        }
        for engine in self.challengers() {
            if let Some([first, second]) = self.comparisons[engine].drift() {
                warnings.push(format!(
                    "The speed-up of {} went from {:+.1}% in the first half of the rounds to {:+.1}% in the \
                     second, so its interval is too narrow. It may depend on what else the machine is doing.",
                    names[engine],
                    100.0 * first,
                    100.0 * second
                ));
            }
        }
        if let Some(precision) = self.plan.precision
            && self.is_finished()
        {
            for engine in self.challengers().filter(|&engine| !self.is_answered(engine)) {
                warnings.push(format!("The bench ended before the speed-up of {} was known to within {}%; raise `max_time` or `max_rounds`.", names[engine], 100.0 * precision));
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

    /// The nodes that the engine and the baseline needed for one task, if they clearly differ.
    pub(super) fn different_work(&self, engine: usize) -> Option<[u64; 2]> {
        let (own, base) = (self.work_of(engine)?, self.work_of(self.baseline)?);
        (own[1] < base[0] || base[1] < own[0]).then_some([own[0], base[0]])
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
