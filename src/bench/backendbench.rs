//! Lc0's network alone. One sweep over batch sizes picks each engine's size; the rounds then
//! measure that size afresh, so a lucky figure in the sweep gives no advantage.

use std::time::Duration;

use super::native::{BenchError, Task, finished};
use super::output;
use crate::engine::{Kind, Launch, SetupError, lc0};
use crate::experiment::{BenchPlan, Method};
use crate::journal::{Batch, BenchSetup, Sample};

/// One engine at its chosen batch size.
pub struct Point {
    size: u32,
    batches: u32,
    /// Older versions run every size from 1 up.
    can_skip: bool,
    timeout: Duration,
}

pub async fn warm_up(
    plan: &BenchPlan,
    engines: &[Launch],
    earlier: Option<&BenchSetup>,
    warnings: &mut Vec<String>,
) -> Result<(Vec<Point>, BenchSetup), SetupError> {
    let (mut points, mut sweeps) = (Vec::new(), Vec::new());
    for (index, launch) in engines.iter().enumerate() {
        let idle: Vec<&str> = launch
            .spec
            .options
            .iter()
            .map(|(name, _)| name)
            .filter(|name| !lc0::bears_on_backendbench(name))
            .collect();
        if !idle.is_empty() {
            warnings.push(format!(
                "{}: backendbench has no search, so it ignores {}.",
                launch.spec.name,
                idle.join(", ")
            ));
        }
        if lc0::minor_version(&launch.handshake.name) < Some(33)
            && (lc0::needs_threads(launch) || launch.spec.options.get("Threads").is_some())
        {
            warnings.push(format!("{}: this version's backendbench has one thread whatever `Threads` is, so it cannot show what several cards, streams or threads gain; use the `uci` method.", launch.spec.name));
        }
        let (point, sweep) =
            Point::find(plan, launch, earlier.and_then(|setup| setup.sweeps.get(index))).await?;
        points.push(point);
        sweeps.push(sweep);
    }
    let work =
        "Lc0's `backendbench`, each engine at its `MinibatchSize` or else at its best batch size"
            .into();
    Ok((
        points,
        BenchSetup {
            method: Method::Backendbench,
            work,
            fixed_work: false,
            signatures: Vec::new(),
            sweeps,
            searches: None,
        },
    ))
}

impl Point {
    /// Sweeps, unless an `earlier` sweep is given, and settles on a size.
    pub async fn find(
        plan: &BenchPlan,
        launch: &Launch,
        earlier: Option<&Vec<Batch>>,
    ) -> Result<(Self, Vec<Batch>), SetupError> {
        if launch.kind != Kind::Lc0 {
            return Err(SetupError::new(
                &launch.spec,
                "only Lc0 has `backendbench`; use the method native or uci",
            ));
        }
        let timeout = plan.timeout.unwrap_or(3 * launch.spec.load_timeout);
        let mut point = Point { size: 2, batches: 2, can_skip: true, timeout };
        match point.run(launch, 1).await {
            Err(BenchError::Unreachable(_)) => point.can_skip = false,
            other => drop(other.map_err(BenchError::into_error)?),
        }
        let configured = launch
            .spec
            .options
            .get("MinibatchSize")
            .and_then(|n| n.parse().ok())
            .filter(|&n| n > 0);
        let sweep = match earlier {
            Some(sweep) => sweep.clone(),
            None => point.sweep(plan, launch, configured).await?,
        };
        point.settle(plan, &sweep, configured);
        Ok((point, sweep))
    }

    async fn sweep(
        &mut self,
        plan: &BenchPlan,
        launch: &Launch,
        configured: Option<u32>,
    ) -> Result<Vec<Batch>, SetupError> {
        self.size = plan
            .max_batch_size
            .max(configured.unwrap_or(0))
            .min(lc0::max_batch(launch).unwrap_or(u32::MAX).max(1));
        self.batches =
            plan.batches.unwrap_or(if self.can_skip { plan.rules.sweep_batches } else { 2 });
        let (sweep, _) = self
            .run(launch, self.size.div_ceil(plan.rules.sweep_sizes))
            .await
            .map_err(BenchError::into_error)?;
        Ok(sweep)
    }

    fn settle(&mut self, plan: &BenchPlan, sweep: &[Batch], configured: Option<u32>) {
        let best = sweep.iter().max_by(|a, b| a.nps.total_cmp(&b.nps));
        self.size = configured.or(best.map(|batch| batch.size)).unwrap_or(1);
        let run_ms = plan.rules.backendbench_time.0.as_secs_f64() * 1000.0;
        let pass_ms: f64 = if self.can_skip {
            sweep
                .iter()
                .min_by_key(|batch| batch.size.abs_diff(self.size))
                .map_or(run_ms, |batch| batch.latency_ms)
        } else {
            sweep.iter().filter(|batch| batch.size <= self.size).map(|batch| batch.latency_ms).sum()
        };
        self.batches = plan.batches.unwrap_or(((run_ms / pass_ms) as u32).clamp(2, 100_000));
    }

    /// Runs every `step`th size up to our own, which is always the last.
    async fn run(&self, launch: &Launch, step: u32) -> Result<(Vec<Batch>, Sample), BenchError> {
        // From v0.33 on, each thread's first batch is not timed.
        let count = if self.can_skip {
            self.batches.max(3 * launch.threads() as u32)
        } else {
            self.batches
        };
        let mut args = lc0::backendbench_flags(launch);
        args.extend([format!("--batches={count}"), format!("--max-batch-size={}", self.size)]);
        if self.can_skip {
            let first = (self.size - 1) % step + 1;
            args.extend([
                format!("--start-batch-size={first}"),
                format!("--batch-step={}", step.min(256)),
            ]);
        }
        let task =
            Task { mode: Some("backendbench"), args, timeout: self.timeout, ..Task::default() };
        let mut batches: Vec<Batch> = Vec::new();
        let watch = |line: &[u8]| {
            let batch = output::batch(&String::from_utf8_lossy(line));
            batches.extend(batch.filter(|batch| {
                batch.size <= self.size && batches.last().is_none_or(|last| last.size < batch.size)
            }));
        };
        let ended = task.run(launch, watch).await?;
        let last = *batches
            .last()
            .filter(|batch| batch.size == self.size)
            .ok_or_else(|| ended.refusal(launch))?;
        let nodes = u64::from(self.size) * u64::from(count);
        let sample = Sample {
            nps: last.nps,
            nodes,
            time_ms: 1000.0 * nodes as f64 / last.nps,
            batch_size: Some(self.size),
            ..Sample::default()
        };
        Ok((batches, finished(sample, ended.usage, launch).map_err(BenchError::Failed)?))
    }

    pub async fn measure(&self, launch: &Launch) -> Result<Sample, SetupError> {
        Ok(self.run(launch, self.size).await.map_err(BenchError::into_error)?.1)
    }
}
