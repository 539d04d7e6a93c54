//! `lc0 backendbench`, which times the network alone. One sweep over batch sizes picks an engine's
//! size. The rounds then measure that size afresh, so a lucky figure in the sweep gives no advantage.

use std::time::Duration;

use super::{LOADING_OPTIONS, backend, errors, flags};
use crate::engine::bench::{Batch, BenchCommand, BenchError, FamilyBenchRules, Totals, output};
use crate::engine::{Kind, Launch, SetupError};
use crate::machine::Usage;

/// What the user asks of `backendbench`.
pub struct BatchRequest {
    pub batches: Option<u32>,
    pub max_batch_size: u32,
    pub timeout: Option<Duration>,
    pub rules: FamilyBenchRules,
}

/// One engine at its chosen batch size.
pub struct BackendBench {
    size: u32,
    batches: u32,
    /// False for older versions, which run every size from 1 up.
    can_skip: bool,
    timeout: Duration,
}

impl BackendBench {
    /// One run, in words.
    pub const WORK: &str =
        "Lc0's `backendbench`, each engine at its `MinibatchSize` or else at its best batch size";

    /// Warnings about the settings whose effect this method cannot show.
    pub fn warnings(launch: &Launch) -> Vec<String> {
        let (engine, options, mut warnings) = (&launch.spec.name, &launch.spec.options, Vec::new());
        let is_ignored = |name: &&str| {
            !LOADING_OPTIONS.contains(name) && !["MinibatchSize", "Threads"].contains(name)
        };
        let ignored: Vec<&str> = options.iter().map(|(name, _)| name).filter(is_ignored).collect();
        if !ignored.is_empty() {
            let ignored = ignored.join(", ");
            warnings
                .push(format!("{engine}: backendbench has no search, so it ignores {ignored}."));
        }
        if flags::minor_version(&launch.handshake.name) < Some(33)
            && (backend::needs_threads(launch) || options.get("Threads").is_some())
        {
            warnings.push(format!("{engine}: this version's backendbench has one thread whatever `Threads` is, so it cannot show what several cards, streams or threads gain; use the `uci` method."));
        }
        warnings
    }

    /// Sweeps, unless an `earlier` sweep is given, and settles on a size.
    pub async fn new(
        launch: &Launch,
        request: &BatchRequest,
        earlier: Option<&Vec<Batch>>,
    ) -> Result<(Self, Vec<Batch>), SetupError> {
        if launch.kind != Kind::Lc0 {
            return Err(launch.error("only Lc0 has `backendbench`; use the method native or uci"));
        }
        let timeout = request.timeout.unwrap_or(3 * launch.spec.load_timeout);
        let mut bench = Self { size: 2, batches: 2, can_skip: true, timeout };
        match bench.run(launch, 1).await {
            Err(BenchError::Unreachable(_)) => bench.can_skip = false,
            other => drop(other.map_err(BenchError::into_error)?),
        }
        let configured = launch.spec.options.get("MinibatchSize");
        let configured = configured.and_then(|n| n.parse().ok()).filter(|&n| n > 0);
        let sweep = match earlier {
            Some(sweep) => sweep.clone(),
            None => bench.sweep(launch, request, configured).await?,
        };
        bench.settle(request, &sweep, configured);
        Ok((bench, sweep))
    }

    async fn sweep(
        &mut self,
        launch: &Launch,
        request: &BatchRequest,
        configured: Option<u32>,
    ) -> Result<Vec<Batch>, SetupError> {
        let room = backend::max_batch(launch).unwrap_or(u32::MAX).max(1);
        self.size = request.max_batch_size.max(configured.unwrap_or(0)).min(room);
        let usual_batches = if self.can_skip { request.rules.sweep_batches } else { 2 };
        self.batches = request.batches.unwrap_or(usual_batches);
        let step = self.size.div_ceil(request.rules.sweep_sizes);
        Ok(self.run(launch, step).await.map_err(BenchError::into_error)?.0)
    }

    fn settle(&mut self, request: &BatchRequest, sweep: &[Batch], configured: Option<u32>) {
        let best = sweep.iter().max_by(|a, b| a.nps.total_cmp(&b.nps));
        self.size = configured.or(best.map(|batch| batch.size)).unwrap_or(1);
        let run_ms = request.rules.backendbench_time.0.as_secs_f64() * 1000.0;
        let pass_ms: f64 = if self.can_skip {
            let nearest = sweep.iter().min_by_key(|batch| batch.size.abs_diff(self.size));
            nearest.map_or(run_ms, |batch| batch.latency_ms)
        } else {
            sweep.iter().filter(|batch| batch.size <= self.size).map(|batch| batch.latency_ms).sum()
        };
        self.batches = request.batches.unwrap_or(((run_ms / pass_ms) as u32).clamp(2, 100_000));
    }

    /// Runs every `step`th size up to our own, which is always the last. The totals are that size's.
    async fn run(
        &self,
        launch: &Launch,
        step: u32,
    ) -> Result<(Vec<Batch>, Totals, Usage), BenchError> {
        let (size, mut count) = (self.size, self.batches);
        let mut args = flags::in_mode(&launch.spec, "backendbench");
        args.extend(flags::backendbench_flags(launch));
        if self.can_skip {
            // From v0.33 on, each thread's first batch is not timed.
            count = count.max(3 * launch.threads() as u32);
        }
        args.extend([format!("--batches={count}"), format!("--max-batch-size={size}")]);
        if self.can_skip {
            args.push(format!("--start-batch-size={}", (size - 1) % step + 1));
            args.push(format!("--batch-step={}", step.min(256)));
        }
        let command = BenchCommand { args, timeout: self.timeout, ..BenchCommand::default() };
        let mut batches: Vec<Batch> = Vec::new();
        let watch = |line: &[u8]| {
            if let Some(batch) = output::batch(&String::from_utf8_lossy(line))
                && batch.size <= size
                && batches.last().is_none_or(|last| last.size < batch.size)
            {
                batches.push(batch);
            }
        };
        let ended = command.run(launch, watch).await?;
        let Some(&Batch { nps, .. }) = batches.last().filter(|batch| batch.size == size) else {
            return Err(errors::why_no_result(&ended, launch));
        };
        let nodes = u64::from(size) * u64::from(count);
        let time_ms = 1000.0 * nodes as f64 / nps;
        Ok((batches, Totals { nps, nodes, time_ms, batch_size: Some(size) }, ended.usage))
    }

    pub async fn measure(&self, launch: &Launch) -> Result<(Totals, Usage), SetupError> {
        let (_, totals, usage) =
            self.run(launch, self.size).await.map_err(BenchError::into_error)?;
        Ok((totals, usage))
    }
}
