//! The cluster as a place to play: jobs go out to the queue, and checked games come back.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use async_nats::jetstream::stream::RawMessageErrorKind;
use futures_util::future::{join_all, try_join_all};

use super::coordinator::{Coordinator, News, ROLL_CALL, record_worker};
use super::wire::{Answer, JobMessage, JobOutcome, PairOrder, Phase, Seat};
use crate::chess::GameRecord;
use crate::experiment::{Experiment, GamesTable};
use crate::games::{GameQueue, Job, JobError, Layout, NotReady, audit};
use crate::machine::sha256;
use crate::run_dir::RunDir;
use crate::schedule::GameId;
use crate::stats::median;
use crate::text::excerpt;

/// A pair that has failed this often stops the run.
const MAX_FAILURES: u32 = 3;

/// The most results from before a resume that are kept until their jobs are dealt again.
const MAX_EARLY: usize = 4096;

const CHECK_STORE_EVERY: Duration = Duration::from_secs(5);

/// A pair that has been out for this many times as long as the usual one is posted again. Pairs do
/// not differ so much by themselves, so this does not pick out those with long games.
const OVERDUE: f64 = 10.0;
const LEAST_OVERDUE: Duration = Duration::from_secs(10);
/// The usual time of a pair is the median of so many of the latest.
const TIMED_PAIRS: usize = 64;

struct PendingJob {
    job: Job,
    job_message: JobMessage,
    /// Its place in the stream, once the server has it.
    sequence: Option<u64>,
    posted: Instant,
    failures: u32,
}

/// The pairs of one stage that have been posted to the cluster and not yet answered.
pub struct Queue<'a> {
    coordinator: &'a mut Coordinator,
    experiment: Experiment,
    stage: String,
    table: GamesTable,
    /// Jobs that have been assigned, and not yet turned into orders.
    outbox: Vec<Job>,
    pending: HashMap<String, PendingJob>,
    /// Results whose jobs have not been dealt yet, by their keys.
    early: HashMap<String, Answer>,
    /// Jobs in the stream that are no longer wanted.
    withdrawn: Vec<u64>,
    pair_seconds: VecDeque<f64>,
    store_checked: Instant,
    /// The serial of the job that the last check of the store could not find.
    missing: Option<u64>,
    winding_down: Option<Instant>,
}

impl<'a> Queue<'a> {
    pub async fn open(
        coordinator: &'a mut Coordinator,
        run_dir: &RunDir,
        layout: &Layout,
    ) -> Result<Self> {
        let experiment = run_dir.state().experiment.clone();
        let table = experiment
            .games_for_workers(layout.rules.tablebase_pieces())
            .context("the experiment has no match")?;
        let part = if run_dir.state().is_searching() { "tune" } else { "match" };
        let stage = coordinator.begin(run_dir, part, Phase::Playing).await?;
        Ok(Self {
            coordinator,
            experiment,
            stage,
            table,
            outbox: Vec::new(),
            pending: HashMap::new(),
            early: HashMap::new(),
            withdrawn: Vec::new(),
            pair_seconds: VecDeque::new(),
            store_checked: Instant::now(),
            missing: None,
            winding_down: run_dir.is_asked_to_stop().then(Instant::now),
        })
    }

    async fn order(&mut self, job: &Job) -> Result<PairOrder> {
        let baseline = self.experiment.name(self.experiment.baseline);
        let reference_engine = self.experiment.entered_as(baseline).to_owned();
        let mut seat = async |index: usize| {
            let player = &job.players[index];
            let setup = self.coordinator.setup(&self.experiment, &player.launch).await?;
            anyhow::Ok(Seat { setup, limits: player.limits, game_options: player.game_options })
        };
        Ok(PairOrder {
            seats: [seat(0).await?, seat(1).await?],
            stage: self.stage.clone(),
            games: job.games.clone(),
            opening: job.opening.clone(),
            table: self.table.clone(),
            rules: self.experiment.rules.games.clone(),
            reference_engine,
        })
    }

    /// Turns the outbox into pending jobs, and returns any answer that one of them already has.
    async fn prepare_outbox(&mut self) -> Result<Option<Answer>> {
        while !self.outbox.is_empty() {
            let job = self.outbox.remove(0);
            let order = self.order(&job).await?;
            let key = sha256(&serde_json::to_vec(&order)?[..])?;
            let job_message = JobMessage { key: key.clone(), serial: rand::random(), order };
            self.pending.insert(
                key.clone(),
                PendingJob {
                    job,
                    job_message,
                    sequence: None,
                    posted: Instant::now(),
                    failures: 0,
                },
            );
            if let Some(answer) = self.early.remove(&key) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Whatever the server does not take now is offered again the next time round.
    async fn publish(&mut self) -> Result<()> {
        let mut unsent: Vec<&mut PendingJob> =
            self.pending.values_mut().filter(|pending| pending.sequence.is_none()).collect();
        unsent.sort_by_key(|pending| pending.job.games[0]);
        let (link, jobs) = (&self.coordinator.link, &self.coordinator.jobs);
        let posted = try_join_all(unsent.into_iter().map(async |pending| {
            let payload = serde_json::to_vec(&pending.job_message)?;
            pending.sequence = link.store("jobs", pending.job_message.serial, &payload).await.ok();
            anyhow::Ok(pending.sequence.is_some())
        }));
        let is_posted = !posted.await?.contains(&false);
        // A job that cannot be deleted is merely played in vain.
        join_all(self.withdrawn.drain(..).map(|sequence| jobs.delete_message(sequence))).await;
        if !is_posted {
            let _ = self.coordinator.reopen_streams().await;
        }
        Ok(())
    }

    fn publish_again(&mut self, key: &str) {
        if let Some(pending) = self.pending.get_mut(key) {
            (pending.sequence, pending.job_message.serial) = (None, rand::random());
            pending.posted = Instant::now();
        }
    }

    /// Offers idle slots the pairs that a far slower worker holds. The first answer counts.
    fn post_overdue_again(&mut self) {
        let Some(usual) = median(self.pair_seconds.iter().copied()) else { return };
        let patience = (OVERDUE * usual).max(LEAST_OVERDUE.as_secs_f64());
        let roster = &self.coordinator.roster;
        let held = Vec::from_iter(roster.willing().flat_map(|worker| &worker.playing));
        let is_overdue = |key: &&String| {
            self.pending.get(*key).is_some_and(|it| it.posted.elapsed().as_secs_f64() > patience)
        };
        let idle = roster.slots().saturating_sub(held.len());
        let overdue = Vec::from_iter(held.into_iter().filter(is_overdue).take(idle).cloned());
        overdue.iter().for_each(|key| self.publish_again(key));
    }

    /// Whether the server is known not to have this job any more.
    async fn is_gone(&self, pending: &PendingJob) -> bool {
        let Some(sequence) = pending.sequence else { return false };
        match self.coordinator.jobs.get_raw_message(sequence).await {
            // A stream that was made anew gives the same numbers to other jobs.
            Ok(found) => serde_json::from_slice::<JobMessage>(&found.payload)
                .is_ok_and(|other| other.serial != pending.job_message.serial),
            Err(error) => matches!(
                error.kind(),
                RawMessageErrorKind::NoMessageFound | RawMessageErrorKind::JetStream(_)
            ),
        }
    }

    /// Posts the jobs again if the server has lost its store. Only the earliest pair is checked, since
    /// the count waits for it.
    async fn check_store(&mut self) {
        self.store_checked = Instant::now();
        let Some(earliest) = self.pending.values().min_by_key(|pending| pending.job.games[0])
        else {
            return;
        };
        let missing = self.is_gone(earliest).await.then_some(earliest.job_message.serial);
        // The first time, its answer may be on the way.
        if std::mem::replace(&mut self.missing, missing) == missing
            && missing.is_some()
            && self.coordinator.reopen_streams().await.is_ok()
        {
            let gone = async |(key, pending): (&String, _)| {
                self.is_gone(pending).await.then(|| key.clone())
            };
            let checks = self.pending.iter().map(gone);
            for key in join_all(checks).await.iter().flatten() {
                self.publish_again(key);
            }
        }
    }

    /// After `flagfall stop`, only the pairs that workers hold are still awaited.
    fn wind_down(&mut self, since: Instant) {
        self.outbox.clear();
        if since.elapsed() > ROLL_CALL {
            let roster = &self.coordinator.roster;
            self.pending
                .retain(|key, _| roster.present().any(|worker| worker.playing.contains(key)));
        }
    }

    fn take_answer(
        &mut self,
        answer: Answer,
        run_dir: &mut RunDir,
    ) -> Result<Vec<(GameId, GameRecord)>, JobError> {
        let Some(pending) = self.pending.get_mut(&answer.key) else {
            if matches!(answer.outcome, JobOutcome::Played(_)) && self.early.len() < MAX_EARLY {
                self.early.insert(answer.key.clone(), answer);
            }
            return Ok(Vec::new());
        };
        let Answer { worker, info, key, serial, outcome } = answer;
        let GameId { index: pair, pairing, .. } = pending.job.games[0];
        let is_barred = self
            .coordinator
            .notice_says(|notice| notice.barred.iter().any(|(id, _)| *id == worker));
        let (engine, problem) = match if is_barred { JobOutcome::Returned } else { outcome } {
            JobOutcome::Played(mut games) => match audit(&pending.job, &games) {
                Ok(()) => {
                    record_worker(run_dir, &info)?;
                    for game in &mut games {
                        game.origin.get_or_insert_default().worker.clone_from(&info.name);
                    }
                    self.pair_seconds.truncate(TIMED_PAIRS - 1);
                    self.pair_seconds.push_front(pending.posted.elapsed().as_secs_f64());
                    if serial != pending.job_message.serial {
                        self.withdrawn.extend(pending.sequence);
                    }
                    let ids = self.pending.remove(&key).map(|pending| pending.job.games);
                    return Ok(ids.into_iter().flatten().zip(games).collect());
                }
                Err(fault) => {
                    let problem = format!("its result is refused, since {fault}");
                    self.coordinator
                        .amend_notice(|notice| notice.barred.push((worker, problem.clone())));
                    (None, problem)
                }
            },
            // It answers a posting that has since been replaced.
            _ if serial != pending.job_message.serial => return Ok(Vec::new()),
            JobOutcome::Failed { engine, problem } => (engine, excerpt(&problem)),
            other => {
                if let JobOutcome::Declined(reason) = other {
                    self.coordinator.note_refusal(run_dir, &info.name, &reason)?;
                }
                self.publish_again(&key);
                return Ok(Vec::new());
            }
        };
        pending.failures += 1;
        let (pair, name) = (pair + 1, &info.name);
        if pending.failures < MAX_FAILURES {
            run_dir.warn(format!("Pair {pair} is played again. On {name}: {problem}"))?;
            self.publish_again(&key);
            return Ok(Vec::new());
        }
        let Some(engine) = engine.as_deref().map(excerpt) else {
            let why =
                anyhow!("pair {pair} has failed {MAX_FAILURES} times, last on {name}: {problem}");
            return Err(JobError::Failed(why));
        };
        Err(JobError::NotReady(NotReady {
            engine,
            problem: format!("on {name}, {problem}"),
            pairing,
        }))
    }
}

impl GameQueue for Queue<'_> {
    /// A little more than the workers can hold, so that a slot that comes free finds a job waiting.
    fn slots(&self) -> usize {
        let slots = self.coordinator.roster.slots();
        slots + 1 + slots / 4
    }

    fn free_slot(&self) -> Option<usize> {
        (self.outbox.len() + self.pending.len() < self.slots() && self.winding_down.is_none())
            .then_some(0)
    }

    fn last_pairing(&self, _slot: usize) -> Option<usize> {
        // Jobs are taken in order, so a run of one pairing spares the workers reloading too.
        self.outbox.last().map(|job| job.games[0].pairing)
    }

    fn is_idle(&self) -> bool {
        self.outbox.is_empty() && self.pending.is_empty()
    }

    fn assign(&mut self, _slot: usize, job: Job) -> Result<()> {
        self.outbox.push(job);
        Ok(())
    }

    fn abandon(&mut self, is_cancelled: impl Fn(usize) -> bool) {
        self.outbox.retain(|job| !is_cancelled(job.games[0].pairing));
        let is_unwanted =
            |_: &_, pending: &mut PendingJob| is_cancelled(pending.job.games[0].pairing);
        for (_, pending) in self.pending.extract_if(is_unwanted) {
            self.withdrawn.extend(pending.sequence);
            let pairing = pending.job.games[0].pairing;
            self.coordinator.amend_notice(|notice| {
                notice.cancelled.extend((!notice.cancelled.contains(&pairing)).then_some(pairing))
            });
        }
    }

    async fn next_games(
        &mut self,
        run_dir: &mut RunDir,
    ) -> Result<Vec<(GameId, GameRecord)>, JobError> {
        if let Some(answer) = self.prepare_outbox().await? {
            return self.take_answer(answer, run_dir);
        }
        self.publish().await?;
        match self.coordinator.listen(run_dir).await? {
            News::Answer(answer) => return self.take_answer(*answer, run_dir),
            News::MoreSlots => {}
            News::Tick => match self.winding_down {
                Some(since) => self.wind_down(since),
                None if run_dir.is_asked_to_stop() => {
                    self.winding_down = Some(Instant::now());
                    self.coordinator.amend_notice(|notice| notice.phase = Phase::WindingDown);
                }
                None if self.store_checked.elapsed() > CHECK_STORE_EVERY => {
                    self.check_store().await
                }
                None => self.post_overdue_again(),
            },
        }
        Ok(Vec::new())
    }
}
