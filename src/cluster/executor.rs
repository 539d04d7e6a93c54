//! A cluster as the place where a run is carried out: the bench on every worker, and the queue of games.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::coordinator::{Coordinator, News, ROLL_CALL, record_worker};
use super::options::local_axis;
use super::queue::Queue;
use super::wire::{Answer, BenchOrder, JobOutcome, Phase};
use crate::engine::Launch;
use crate::experiment::{Experiment, Objective};
use crate::failure::StageError;
use crate::games::{GameQueue, Layout};
use crate::journal::Event;
use crate::machine::GpuWatch;
use crate::run::Executor;
use crate::run_dir::RunDir;
use crate::text::excerpt;

/// A worker that has fallen silent in its bench is awaited for this long, since it may only be out
/// of reach, and no other can take its place.
const BENCH_LEASE: Duration = Duration::from_secs(30);

impl Executor for Coordinator {
    const IS_LOCAL: bool = false;

    fn admit(&self, experiment: &Experiment) -> Result<()> {
        let Experiment { engines, tune, games, bench, .. } = experiment;
        let what = if let Some(name) =
            tune.as_ref().and_then(|plan| local_axis(plan, &engines[0].spec))
        {
            &format!(
                "a tune of `{name}`, since files and cards are each worker's own; tune it on one machine"
            )
        } else if tune.as_ref().is_some_and(|plan| plan.objective == Objective::Speed) {
            "a tune for speed, whose answer belongs to one machine; run it on each"
        } else if games.as_ref().is_some_and(|plan| plan.schedule.is_some()) {
            "a `schedule`, knockout or pyramid, since it deals pairs"
        } else if experiment.solve.is_some() {
            "a test suite; solve it on one machine"
        } else if engines.iter().any(|engine| engine.book.is_some()) {
            "an `own_book`; give the match a `book`"
        } else if bench.as_ref().is_some_and(|plan| plan.book.is_some()) {
            "a `book` in [bench]; remove it"
        } else {
            return Ok(());
        };
        bail!("a cluster cannot take {what}")
    }

    /// Ends once every worker that is present has answered, and at least one has measured.
    async fn bench(
        &mut self,
        run_dir: &mut RunDir,
        engines: &[Launch],
        _gpus: Option<&GpuWatch>,
    ) -> Result<(), StageError> {
        let experiment = run_dir.state().experiment.clone();
        let Some(table) = experiment.bench_for_workers() else { return Ok(()) };
        let mut order = BenchOrder {
            engines: Vec::new(),
            baseline: experiment.baseline,
            seed: experiment.seed,
            table,
            rules: experiment.rules.bench.clone(),
        };
        for launch in engines {
            order.engines.push(self.setup(&experiment, launch).await?);
        }
        let stage = self.begin(run_dir, "bench", Phase::Bench(Box::new(order))).await?;
        let (began, mut answered) = (Instant::now(), HashSet::new());
        // Each worker that has been willing, with its name and when it last was.
        let mut awaited = BTreeMap::<u64, (String, Instant)>::new();
        while began.elapsed() < ROLL_CALL
            || !run_dir.state().workers.has_measured()
            || awaited
                .iter()
                .any(|(id, (_, heard))| !answered.contains(id) && heard.elapsed() < BENCH_LEASE)
        {
            match self.listen(run_dir).await? {
                // A refusal from before a resume may no longer hold.
                News::Answer(answer)
                    if !matches!(answer.outcome, JobOutcome::Measured(_))
                        && !self.notice_says(|notice| notice.session == answer.serial) => {}
                News::Answer(answer) if answer.key == stage && answered.insert(answer.worker) => {
                    self.record_bench(run_dir, *answer)?
                }
                News::Tick if run_dir.is_asked_to_stop() => return Ok(()),
                _ => {}
            }
            for worker in self.roster.willing() {
                awaited.insert(worker.id, (excerpt(&worker.name), Instant::now()));
            }
        }
        for (_, (name, _)) in awaited.into_iter().filter(|(id, _)| !answered.contains(id)) {
            run_dir.warn(format!("{name} fell silent during its bench, and is left out."))?;
        }
        Ok(run_dir.record(Event::BenchClosed)?)
    }

    async fn queue<'a>(
        &'a mut self,
        run_dir: &RunDir,
        layout: &'a Layout,
        _gpus: Option<&'a GpuWatch>,
    ) -> Result<impl GameQueue + use<'a>> {
        Queue::open(self, run_dir, layout).await
    }

    async fn close(&mut self) {
        self.dismiss_workers().await;
    }
}

impl Coordinator {
    fn record_bench(&mut self, run_dir: &mut RunDir, answer: Answer) -> Result<()> {
        let (bench, worker) = (run_dir.state().bench.clone(), answer.info.name.clone());
        match answer.outcome {
            JobOutcome::Measured(measured)
                if bench.is_some_and(|so_far| so_far.after(&measured).is_ok()) =>
            {
                record_worker(run_dir, &answer.info)?;
                run_dir.record(Event::WorkerBench { worker, measured: *measured })
            }
            JobOutcome::Declined(reason) => self.note_refusal(run_dir, &worker, &reason),
            _ => run_dir.warn(format!("{worker} sent an incomplete bench, which is left out.")),
        }
    }
}
