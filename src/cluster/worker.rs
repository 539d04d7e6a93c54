//! A worker: game slots that take their pairs from the queue, for one run after another.

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use tokio::sync::{Mutex, mpsc, watch};
use tokio::time::{sleep, timeout};

use super::engines::Engines;
use super::link::{HEARTBEAT, LEASE, Link, WORKERS};
use super::wire::{
    Answer, JobMessage, JobOutcome, Notice, PROTOCOL, PairOrder, Phase, Presence, mark_of_end,
};
use crate::chess::{GameRecord, Origin};
use crate::experiment::Experiment;
use crate::failure::{Failure, unwritten};
use crate::games::{self, Job, Report, Slot, SlotContext};
use crate::journal::WorkerInfo;
use crate::machine::{self, Machine};
use crate::source::Timing;
use crate::text::{counted, excerpt};

/// A job that has been delivered more often than this is taken to kill its workers.
const MAX_DELIVERIES: i64 = 4;

/// With `once`, a run that has been silent for this long counts as over.
const RUN_TIMEOUT: Duration = Duration::from_secs(600);

/// What the command line says of a worker.
pub struct WorkerOptions {
    pub name: Option<String>,
    pub concurrency: Option<usize>,
    /// Leave when a run ends.
    pub once: bool,
    pub logs: PathBuf,
}

/// A process that plays a cluster's pairs on its own machine.
pub struct Worker {
    link: Link,
    id: u64,
    info: RefCell<WorkerInfo>,
    options: WorkerOptions,
    logs_uci: bool,
    notice: watch::Sender<Option<Notice>>,
    /// The session that this worker has declined.
    declined: Cell<Option<u64>>,
    /// The job that each slot holds.
    held: RefCell<Vec<Option<(Message, JobMessage)>>>,
    say: fn(&str),
}

/// A slot's thread and what it reports.
struct OpenSlot {
    slot: Option<Slot>,
    session: Option<u64>,
    inbox: mpsc::UnboundedReceiver<Report>,
}

impl Drop for OpenSlot {
    /// Waits for the engines to end, before the worker exits or new engines need their memory.
    fn drop(&mut self) {
        let _ = self.slot.take().map(|slot| slot.close().join());
    }
}

impl Worker {
    /// Serves runs until it is interrupted or, with `once`, until one has ended.
    pub async fn serve(
        experiment: Experiment,
        file: &Path,
        options: WorkerOptions,
        say: fn(&str),
    ) -> Result<(), Failure> {
        let mut interrupts = crate::run::listen_for_interrupts()?;
        let plan = experiment.worker_plan().map_err(Failure::input)?;
        let slots = options
            .concurrency
            .or(plan.concurrency)
            .unwrap_or_else(|| games::room_unloaded(&plan.engines, plan.gpus.len()));
        let cards = machine::cards_for(slots, &plan.gpus);
        games::reserve_descriptors(slots).map_err(Failure::input)?;
        std::fs::create_dir_all(&options.logs).map_err(unwritten(&options.logs, ""))?;

        let id = rand::random::<u64>();
        let info = WorkerInfo {
            name: options.name.clone().unwrap_or_else(|| format!("worker-{:06x}", id >> 40)),
            machine: Machine::detect(),
            gpus: Vec::new(),
            engines: Vec::new(),
            cards: cards.iter().flatten().copied().collect(),
            slots,
        };
        let link = Link::open(file, true, say).await.map_err(Failure::input)?;
        let on_cards: String = info.cards.iter().map(|card| format!(", GPU {card}")).collect();
        let counted_slots = counted(slots as u64, "slot");
        say(&format!("{} is connected to {}: {counted_slots}{on_cards}", info.name, link.server));
        let worker = Self {
            link,
            id,
            info: RefCell::new(info),
            options,
            logs_uci: plan.logs_uci,
            notice: watch::Sender::new(None),
            declined: Cell::new(None),
            held: RefCell::new(vec![None; slots]),
            say,
        };

        let working = async {
            let engines = Engines::load(&experiment, cards, say).await.map_err(Failure::input)?;
            worker.info.borrow_mut().gpus.extend(engines.gpus.clone());
            let cores =
                games::pin_slots(plan.affinity, plan.cores.as_deref(), slots, engines.threads())
                    .map_err(Failure::input)?;
            let engines = Mutex::new(engines);
            say("Waiting for a run");
            let slots = (0..slots).map(|index| {
                worker.fill_slot(index, cores.get(index).cloned().unwrap_or_default(), &engines)
            });
            let served = tokio::try_join!(try_join_all(slots), worker.run_benches(&engines));
            served.map(drop).map_err(Failure::Run)
        };
        let ended = tokio::select! {
            failed = working => failed,
            over = worker.follow_notices() => over.map_err(Failure::Input),
            never = worker.send_heartbeats() => match never {},
            () = interrupts.next() => Err(Failure::Interrupted),
        };
        // The held jobs are returned, so that other workers need not wait for their leases to run out.
        let held = worker.held.take().into_iter().flatten();
        let returned = held.map(async |(message, job_message)| {
            worker.answer_job(&message, &job_message, JobOutcome::Returned).await
        });
        let _ = timeout(2 * HEARTBEAT, futures_util::future::join_all(returned)).await;
        ended
    }

    /// Returns when a worker that serves only one run is done.
    async fn follow_notices(&self) -> Result<()> {
        let mut notices = self.link.client.subscribe(self.link.names.subject("notice")).await?;
        let mut heard = Instant::now();
        loop {
            let notice = match timeout(5 * HEARTBEAT, notices.next()).await {
                Ok(message) => {
                    let message = message.context("the connection to the server has closed")?;
                    let notice = serde_json::from_slice::<Notice>(&message.payload).ok();
                    notice.filter(|notice| notice.protocol == PROTOCOL).context("the coordinator's flagfall is incompatible with this worker's; install the same version on both")?
                }
                Err(_) if let Some(end) = self.missed_end().await => end,
                Err(_)
                    if self.options.once
                        && self.session().is_some()
                        && heard.elapsed() > RUN_TIMEOUT =>
                {
                    bail!("the run has been silent for 10 minutes")
                }
                Err(_) => continue,
            };
            heard = Instant::now();
            if let Some((_, reason)) = notice.barred.iter().find(|(id, _)| *id == self.id) {
                self.decline(notice.session, reason);
            }
            let has_declined = self.declined.get() == Some(notice.session)
                && self.held.borrow().iter().all(Option::is_none);
            ensure!(!(has_declined && self.options.once), "this worker has declined its one run");
            let is_over = notice.phase == Phase::Over;
            let is_known = |known: &Notice| {
                known.title == notice.title && (known.phase == Phase::Over) == is_over
            };
            if !self.notice.borrow().as_ref().is_some_and(is_known) {
                let verb = if is_over { "Ended" } else { "Serving" };
                (self.say)(&format!("{verb}: {}", excerpt(&notice.title)));
            }
            if is_over && self.options.once {
                self.held.borrow_mut().fill(None);
                return Ok(());
            }
            self.notice
                .send_if_modified(|known| known.replace(notice.clone()).as_ref() != Some(&notice));
        }
    }

    /// The notice that the present run is over, if that came while this worker was out of reach.
    async fn missed_end(&self) -> Option<Notice> {
        let last = self.notice.borrow().clone().filter(|notice| notice.phase != Phase::Over)?;
        let consumer = timeout(5 * HEARTBEAT, self.consumer()).await.ok()??;
        let is_over = consumer.cached_info().config.description == Some(mark_of_end(last.since));
        is_over.then_some(Notice { phase: Phase::Over, ..last })
    }

    async fn consumer(&self) -> Option<PullConsumer> {
        let Link { jetstream, names, .. } = &self.link;
        jetstream.get_consumer_from_stream(WORKERS, names.stream("jobs")).await.ok()
    }

    /// Tells the coordinator that this worker is there, and the server that its jobs are in hand.
    async fn send_heartbeats(&self) -> std::convert::Infallible {
        let mut renewed = Instant::now();
        loop {
            let summary =
                |(message, job): &(Message, JobMessage)| (message.clone(), job.key.clone());
            let (messages, playing): (Vec<_>, _) =
                self.held.borrow().iter().flatten().map(summary).unzip();
            let WorkerInfo { name, slots, .. } = self.info.borrow().clone();
            let has_declined = self.session().is_some_and(|now| self.declined.get() == Some(now));
            let slots = if has_declined { 0 } else { slots };
            self.link.broadcast("presence", &Presence { id: self.id, name, slots, playing }).await;
            if renewed.elapsed() > LEASE / 5 {
                renewed = Instant::now();
                for message in messages {
                    let _ = message.ack_with(AckKind::Progress).await;
                }
            }
            // A new notice is answered at once, so that a run starts at full strength.
            let _ = timeout(HEARTBEAT, self.notice.subscribe().changed()).await;
        }
    }

    fn session(&self) -> Option<u64> {
        self.notice.borrow().as_ref().map(|notice| notice.session)
    }

    fn decline(&self, session: u64, reason: &str) -> JobOutcome {
        if self.declined.replace(Some(session)) != Some(session) {
            let reason = excerpt(reason);
            (self.say)(&format!("warning: this worker takes no part in this run: {reason}"));
        }
        JobOutcome::Declined(reason.to_owned())
    }

    /// Waits for a notice of which `holds` is true.
    async fn until(&self, holds: impl Fn(&Notice) -> bool) -> Result<Notice> {
        let mut notices = self.notice.subscribe();
        let found = notices.wait_for(|notice| notice.as_ref().is_some_and(&holds)).await?;
        found.clone().context("no notice has come")
    }

    /// Does not return until the server has stored the answer, however long the server is down.
    async fn answer(&self, key: &str, serial: u64, outcome: JobOutcome) -> Result<()> {
        let info = self.info.borrow().clone();
        let mut answer = Answer { worker: self.id, info, key: key.into(), serial, outcome };
        let (id, mut payload) = (rand::random(), serde_json::to_vec(&answer)?);
        if payload.len() + 1024 > self.link.client.max_payload() {
            let problem = format!(
                "its {} bytes are more than the server's `max_payload`; raise that",
                payload.len()
            );
            answer.outcome = JobOutcome::Failed { engine: None, problem };
            payload = serde_json::to_vec(&answer)?;
        }
        while self.link.store("answers", id, &payload).await.is_err() {
            sleep(HEARTBEAT).await;
        }
        Ok(())
    }

    async fn answer_job(
        &self,
        message: &Message,
        job_message: &JobMessage,
        outcome: JobOutcome,
    ) -> Result<()> {
        self.answer(&job_message.key, job_message.serial, outcome).await?;
        // If this is lost the pair is played again, and counted once.
        let _ = message.ack().await;
        Ok(())
    }

    async fn run_benches(&self, engines: &Mutex<Engines>) -> Result<()> {
        let mut done = None;
        loop {
            let is_new_bench = |notice: &Notice| {
                matches!(notice.phase, Phase::Bench(_)) && done != Some(notice.session)
            };
            let Notice { phase, stage, session, .. } = self.until(is_new_bench).await?;
            let Phase::Bench(order) = phase else { continue };
            done = Some(session);
            let measuring = async {
                let mut engines = engines.lock().await;
                engines.begin_session(session).await?;
                let measured = engines.bench(&order).await;
                self.info.borrow_mut().engines = engines.builds();
                measured
            };
            let measured = tokio::select! {
                measured = measuring => measured,
                _ = self.until(|now| now.session != session || now.phase == Phase::Over) => continue,
            };
            let outcome = measured.map_or_else(
                |error| self.decline(session, &format!("{error:#}")),
                |measured| JobOutcome::Measured(Box::new(measured)),
            );
            self.answer(&stage, session, outcome).await?;
        }
    }

    async fn next_job(&self, consumer: &mut Option<PullConsumer>) -> Option<Message> {
        let asked = async {
            let known = match consumer.take() {
                Some(known) => known,
                None => self.consumer().await?,
            };
            let mut batch =
                known.batch().max_messages(1).expires(3 * HEARTBEAT).messages().await.ok()?;
            let next = batch.next().await.transpose().ok()?;
            *consumer = Some(known);
            Some(next)
        };
        let found = asked.await;
        if found.is_none() {
            sleep(HEARTBEAT).await;
        }
        found.flatten()
    }

    async fn fill_slot(
        &self,
        index: usize,
        cores: Vec<usize>,
        engines: &Mutex<Engines>,
    ) -> Result<()> {
        let is_wanted = |notice: &Notice| {
            notice.phase == Phase::Playing && self.declined.get() != Some(notice.session)
        };
        let (mut consumer, mut open_slot, mut free_since) =
            (None, None::<OpenSlot>, Instant::now());
        loop {
            if !self.notice.borrow().as_ref().is_some_and(is_wanted) {
                open_slot = None;
                self.until(is_wanted).await?;
                free_since = Instant::now();
            }
            let Some(message) = self.next_job(&mut consumer).await else { continue };
            let Ok(job_message) = serde_json::from_slice::<JobMessage>(&message.payload) else {
                (self.say)("warning: a job could not be read, and is dropped");
                let _ = message.ack().await;
                continue;
            };
            self.held.borrow_mut()[index] = Some((message.clone(), job_message.clone()));
            let waited = free_since.elapsed();
            // A new coordinator may mean new engines, even if the old one never said that it was done.
            let session = self.session();
            open_slot.take_if(|open_slot| open_slot.session != session);
            let open_slot = match &mut open_slot {
                Some(open_slot) => open_slot,
                closed => {
                    let (reports, inbox) = mpsc::unbounded_channel();
                    let logs = self.options.logs.clone();
                    let log_opener = self.logs_uci.then(|| games::log_files(logs.clone()));
                    let context = Arc::new(SlotContext {
                        logs,
                        log_opener,
                        reports,
                        room: Default::default(),
                    });
                    let slot = Some(Slot::open(index, cores.clone(), context)?);
                    closed.insert(OpenSlot { slot, session, inbox })
                }
            };
            let outcome = if message.info().is_ok_and(|info| info.delivered > MAX_DELIVERIES) {
                let problem = format!("{MAX_DELIVERIES} workers took it and fell silent");
                JobOutcome::Failed { engine: None, problem }
            } else {
                self.attempt(&job_message.order, open_slot, index, engines, waited).await?
            };
            free_since = Instant::now();
            self.answer_job(&message, &job_message, outcome).await?;
            self.held.borrow_mut()[index] = None;
        }
    }

    async fn attempt(
        &self,
        order: &PairOrder,
        open_slot: &mut OpenSlot,
        index: usize,
        engines: &Mutex<Engines>,
        waited: Duration,
    ) -> Result<JobOutcome> {
        // A job may overtake the notice of its stage.
        let Ok(notice) =
            timeout(2 * HEARTBEAT, self.until(|notice| notice.stage == order.stage)).await
        else {
            return Ok(JobOutcome::Returned);
        };
        let session = notice?.session;
        if self.declined.get() == Some(session) {
            return Ok(JobOutcome::Returned);
        }
        let accepted = async {
            let mut engines = engines.lock().await;
            engines.begin_session(session).await?;
            let job = engines.job(order, index).await?;
            self.info.borrow_mut().engines = engines.builds();
            anyhow::Ok(job)
        };
        let (job, time_factor) = match accepted.await {
            Ok(accepted) => accepted,
            Err(error) => return Ok(self.decline(session, &format!("{error:#}"))),
        };
        let (began, first) = (Instant::now(), order.games[0]);
        let is_cancelled = |notice: &Notice| {
            notice.stage != order.stage
                || notice.phase == Phase::Over
                || notice.cancelled.contains(&first.pairing)
        };
        let timing = Timing::begin().await;
        let played = self.play(job, open_slot, is_cancelled).await?;
        drop(timing);
        let mut games = match played {
            Ok(games) if games.len() == order.games.len() => games,
            Ok(_) => return Ok(JobOutcome::Returned),
            Err(error) => {
                let seat = &order.seats[usize::from(order.seats[0].setup.name != error.engine)];
                return Ok(if engines.lock().await.is_fault_of_job(&seat.setup, index).await {
                    JobOutcome::Failed { engine: Some(error.engine), problem: error.problem }
                } else {
                    self.decline(session, &error.to_string())
                });
            }
        };
        let results: Vec<String> =
            games.iter().map(|game| game.ending.outcome.to_string()).collect();
        (self.say)(&format!("Pair {}: {}", first.index + 1, results.join(", ")));
        let [playing_ms, waiting_ms] =
            [began.elapsed(), waited].map(|time| time.as_millis() as u64 / games.len() as u64);
        for game in &mut games {
            game.origin =
                Some(Origin { worker: String::new(), time_factor, playing_ms, waiting_ms });
        }
        Ok(JobOutcome::Played(games))
    }

    /// Returns fewer games than the job has if it was cancelled.
    async fn play(
        &self,
        job: Job,
        open_slot: &mut OpenSlot,
        is_cancelled: impl Fn(&Notice) -> bool,
    ) -> Result<Result<Vec<GameRecord>, games::NotReady>> {
        let slot = open_slot.slot.as_mut().context("a game slot has gone")?;
        slot.assign(job);
        let (mut games, mut is_abandoned) = (Vec::new(), false);
        loop {
            let report = tokio::select! {
                report = open_slot.inbox.recv() => report.context("a game slot has gone")?,
                _ = self.until(&is_cancelled), if !is_abandoned => {
                    slot.abandon_job();
                    is_abandoned = true;
                    continue;
                }
            };
            match report {
                Report::Game { game, ends_job, .. } => {
                    games.push(*game);
                    if ends_job {
                        return Ok(Ok(games));
                    }
                }
                Report::Abandoned { .. } => return Ok(Ok(games)),
                Report::NotReady { error, .. } => return Ok(Err(error)),
                Report::Warning(text) => (self.say)(&format!("warning: {text}")),
                Report::Failed(error) => return Err(error),
            }
        }
    }
}
