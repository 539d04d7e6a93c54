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
use super::link::{LEASE, Link, PULSE, WORKERS};
use super::wire::{Answer, Notice, Order, Outcome, PROTOCOL, Phase, Presence, Ticket};
use crate::chess::{GameRecord, Origin};
use crate::experiment::Experiment;
use crate::folder::unwritten;
use crate::journal::WorkerFacts;
use crate::machine::{self, Machine};
use crate::os::Interrupts;
use crate::play::{self, Job, Report, Slot, Workshop};
use crate::text::excerpt;

/// A job that has been leased more often than this is one that its workers do not survive.
const MAX_DELIVERIES: i64 = 4;

/// With `once`, a run that has been silent for this long counts as over.
const FORSAKEN: Duration = Duration::from_secs(600);

/// What the command line says of a worker.
pub struct Post {
    pub name: Option<String>,
    pub concurrency: Option<usize>,
    /// Leave when a run ends.
    pub once: bool,
    pub logs: PathBuf,
}

pub struct Worker {
    link: Link,
    id: u64,
    facts: RefCell<WorkerFacts>,
    post: Post,
    logs_uci: bool,
    notice: watch::Sender<Option<Notice>>,
    /// The sitting that this worker has declined.
    declined: Cell<Option<u64>>,
    /// The job that each slot holds.
    held: RefCell<Vec<Option<(Message, Ticket)>>>,
    say: fn(&str),
}

/// A slot's thread and what it reports.
struct Board {
    slot: Option<Slot>,
    sitting: Option<u64>,
    inbox: mpsc::UnboundedReceiver<Report>,
}

impl Drop for Board {
    /// Its engines are gone before the worker is, or before others take their memory.
    fn drop(&mut self) {
        let _ = self.slot.take().map(|slot| slot.close().join());
    }
}

impl Worker {
    /// Returns whether it ended of itself, and not by an interrupt.
    pub async fn serve(
        experiment: Experiment,
        file: &Path,
        post: Post,
        say: fn(&str),
    ) -> Result<bool> {
        let mut interrupts = Interrupts::listen()?;
        let table = experiment.resolved.play.clone().unwrap_or_default();
        let slots = post.concurrency.or(table.concurrency.map(usize::from)).unwrap_or(1);
        let cards = machine::cards_for(slots, table.gpus.as_deref().unwrap_or_default());
        play::reserve_descriptors(slots)?;
        std::fs::create_dir_all(&post.logs).map_err(unwritten(&post.logs, ""))?;

        let id = rand::random::<u64>();
        let facts = WorkerFacts {
            name: post.name.clone().unwrap_or_else(|| format!("worker-{:06x}", id >> 40)),
            machine: Machine::detect(),
            gpus: Vec::new(),
            cards: cards.iter().flatten().copied().collect::<std::collections::BTreeSet<_>>(),
            slots,
        };
        let link = Link::open(file, true, say).await?;
        let on_cards: String = facts.cards.iter().map(|card| format!(", GPU {card}")).collect();
        say(&format!(
            "{} is connected to {}: {}{on_cards}",
            facts.name,
            link.server,
            crate::text::counted(slots as u64, "slot")
        ));
        let (facts, held, notice) =
            (RefCell::new(facts), RefCell::new(vec![None; slots]), watch::Sender::new(None));
        let worker = Self {
            link,
            id,
            facts,
            post,
            logs_uci: table.log == Some(true),
            notice,
            declined: Cell::new(None),
            held,
            say,
        };

        let working = async {
            let engines = Engines::load(experiment, cards, say).await?;
            worker.facts.borrow_mut().gpus.extend(engines.gpus.clone());
            let cores =
                play::pin_slots(table.affinity, table.cores.as_deref(), slots, engines.threads())?;
            let engines = Mutex::new(engines);
            say("Waiting for a run");
            let slots = (0..slots).map(|index| {
                worker.fill_slot(index, cores.get(index).cloned().unwrap_or_default(), &engines)
            });
            tokio::try_join!(try_join_all(slots), worker.run_benches(&engines))
        };
        let ended = tokio::select! {
            failed = working => failed.map(|_| true),
            over = worker.follow_notices() => over.map(|()| true),
            never = worker.keep_in_touch() => match never {},
            () = interrupts.next() => Ok(false),
        };
        // Another worker gets them now, and not when their leases run out.
        let held = worker.held.take().into_iter().flatten();
        let returned = held.map(async |(message, ticket)| {
            worker.answer_job(&message, &ticket, Outcome::Returned).await
        });
        let _ = timeout(2 * PULSE, futures_util::future::join_all(returned)).await;
        ended
    }

    /// Returns when a worker that serves only one run is done.
    async fn follow_notices(&self) -> Result<()> {
        let mut notices = self.link.client.subscribe(self.link.names.subject("notice")).await?;
        loop {
            let message = match timeout(FORSAKEN, notices.next()).await {
                Ok(message) => message.context("the connection to the server has closed")?,
                Err(_) if self.post.once && self.notice.borrow().is_some() => {
                    bail!("the run has been silent for 10 minutes")
                }
                Err(_) => continue,
            };
            let notice = serde_json::from_slice::<Notice>(&message.payload)
                .ok()
                .filter(|notice| notice.protocol == PROTOCOL);
            let notice = notice.context("the coordinator's flagfall is not of this worker's kind; install the same version on both")?;
            if let Some((_, reason)) = notice.barred.iter().find(|(id, _)| *id == self.id) {
                self.decline(notice.sitting, reason);
            }
            let has_declined = self.declined.get() == Some(notice.sitting)
                && self.held.borrow().iter().all(Option::is_none);
            ensure!(!(has_declined && self.post.once), "this worker has declined its one run");
            let is_over = notice.phase == Phase::Over;
            if self.notice.borrow().as_ref().is_none_or(|known| {
                known.title != notice.title || (known.phase == Phase::Over) != is_over
            }) {
                (self.say)(&format!(
                    "{}: {}",
                    if is_over { "Ended" } else { "Serving" },
                    excerpt(&notice.title)
                ));
            }
            if is_over && self.post.once {
                self.held.borrow_mut().fill(None);
                return Ok(());
            }
            self.notice
                .send_if_modified(|known| known.replace(notice.clone()).as_ref() != Some(&notice));
        }
    }

    /// Tells the coordinator that this worker is there, and the server that its jobs are in hand.
    async fn keep_in_touch(&self) -> std::convert::Infallible {
        let mut renewed = Instant::now();
        loop {
            let held: Vec<_> = self
                .held
                .borrow()
                .iter()
                .flatten()
                .map(|(message, ticket)| (message.clone(), ticket.key.clone()))
                .collect();
            let WorkerFacts { name, slots, .. } = self.facts.borrow().clone();
            let is_willing = self
                .notice
                .borrow()
                .as_ref()
                .is_none_or(|notice| self.declined.get() != Some(notice.sitting));
            let playing = held.iter().map(|(_, key)| key.clone()).collect();
            self.link
                .broadcast(
                    "presence",
                    &Presence {
                        id: self.id,
                        name,
                        slots: if is_willing { slots } else { 0 },
                        playing,
                    },
                )
                .await;
            if renewed.elapsed() > LEASE / 5 {
                renewed = Instant::now();
                for (message, _) in held {
                    let _ = message.ack_with(AckKind::Progress).await;
                }
            }
            // A new notice is answered at once, so that a run starts at full strength.
            let _ = timeout(PULSE, self.notice.subscribe().changed()).await;
        }
    }

    fn decline(&self, sitting: u64, reason: &str) -> Outcome {
        if self.declined.replace(Some(sitting)) != Some(sitting) {
            (self.say)(&format!(
                "warning: this worker takes no part in this run: {}",
                excerpt(reason)
            ));
        }
        Outcome::Declined(reason.to_owned())
    }

    /// Waits for a notice of which `holds` is true.
    async fn until(&self, holds: impl Fn(&Notice) -> bool) -> Result<Notice> {
        let mut notices = self.notice.subscribe();
        let found = notices.wait_for(|notice| notice.as_ref().is_some_and(&holds)).await?;
        found.clone().context("no notice has come")
    }

    /// Does not return until the server has it, however long that is away.
    async fn answer(&self, key: &str, serial: u64, outcome: Outcome) -> Result<()> {
        let facts = self.facts.borrow().clone();
        let mut answer = Answer { worker: self.id, facts, key: key.into(), serial, outcome };
        let (id, mut payload) = (rand::random(), serde_json::to_vec(&answer)?);
        if payload.len() + 1024 > self.link.client.max_payload() {
            let problem = format!(
                "its {} bytes are more than the server's `max_payload`; raise that",
                payload.len()
            );
            answer.outcome = Outcome::Failed { engine: None, problem };
            payload = serde_json::to_vec(&answer)?;
        }
        while self.link.store("answers", id, &payload).await.is_err() {
            sleep(PULSE).await;
        }
        Ok(())
    }

    async fn answer_job(&self, message: &Message, ticket: &Ticket, outcome: Outcome) -> Result<()> {
        self.answer(&ticket.key, ticket.serial, outcome).await?;
        // If this is lost the pair is played again, and counted once.
        let _ = message.ack().await;
        Ok(())
    }

    async fn run_benches(&self, engines: &Mutex<Engines>) -> Result<()> {
        let mut done = None;
        loop {
            let notice = self
                .until(|notice| {
                    matches!(notice.phase, Phase::Bench(_)) && done != Some(notice.sitting)
                })
                .await?;
            let Notice { phase: Phase::Bench(order), stage, sitting, .. } = notice else {
                continue;
            };
            done = Some(sitting);
            let measured = tokio::select! {
                measured = async { let mut engines = engines.lock().await; engines.attend(sitting).await?; engines.bench(&order).await } => measured,
                _ = self.until(|now| now.sitting != sitting || now.phase == Phase::Over) => continue,
            };
            let outcome = measured.map_or_else(
                |error| self.decline(sitting, &format!("{error:#}")),
                Outcome::Measured,
            );
            self.answer(&stage, sitting, outcome).await?;
        }
    }

    async fn next_job(&self, consumer: &mut Option<PullConsumer>) -> Option<Message> {
        let asked = async {
            let known = match consumer.take() {
                Some(known) => known,
                None => self
                    .link
                    .jetstream
                    .get_consumer_from_stream(WORKERS, self.link.names.stream("jobs"))
                    .await
                    .ok()?,
            };
            let mut batch =
                known.batch().max_messages(1).expires(3 * PULSE).messages().await.ok()?;
            let next = batch.next().await.transpose().ok()?;
            *consumer = Some(known);
            Some(next)
        };
        let found = asked.await;
        if found.is_none() {
            sleep(PULSE).await;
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
            notice.phase == Phase::Playing && self.declined.get() != Some(notice.sitting)
        };
        let (mut consumer, mut board, mut free_since) = (None, None::<Board>, Instant::now());
        loop {
            if !self.notice.borrow().as_ref().is_some_and(is_wanted) {
                board = None;
                self.until(is_wanted).await?;
                free_since = Instant::now();
            }
            let Some(message) = self.next_job(&mut consumer).await else { continue };
            let Ok(ticket) = serde_json::from_slice::<Ticket>(&message.payload) else {
                (self.say)("warning: a job could not be read, and is dropped");
                let _ = message.ack().await;
                continue;
            };
            self.held.borrow_mut()[index] = Some((message.clone(), ticket.clone()));
            let waited = free_since.elapsed();
            // A new coordinator may mean new engines, even if the old one never said that it was done.
            let sitting = self.notice.borrow().as_ref().map(|notice| notice.sitting);
            board.take_if(|board| board.sitting != sitting);
            let board = match &mut board {
                Some(board) => board,
                closed => {
                    let (reports, inbox) = mpsc::unbounded_channel();
                    let workshop = Arc::new(Workshop::new(
                        self.post.logs.clone(),
                        self.logs_uci.then(|| play::log_files(self.post.logs.clone())),
                        reports,
                    ));
                    closed.insert(Board {
                        slot: Some(Slot::open(index, cores.clone(), workshop)?),
                        sitting,
                        inbox,
                    })
                }
            };
            let outcome = match message.info().map_or(1, |info| info.delivered) {
                ..=MAX_DELIVERIES => {
                    self.attempt(&ticket.order, board, index, engines, waited).await?
                }
                _ => Outcome::Failed {
                    engine: None,
                    problem: format!("{MAX_DELIVERIES} workers took it and fell silent"),
                },
            };
            free_since = Instant::now();
            self.answer_job(&message, &ticket, outcome).await?;
            self.held.borrow_mut()[index] = None;
        }
    }

    async fn attempt(
        &self,
        order: &Order,
        board: &mut Board,
        index: usize,
        engines: &Mutex<Engines>,
        waited: Duration,
    ) -> Result<Outcome> {
        // A job may overtake the notice of its stage.
        let Ok(notice) = timeout(2 * PULSE, self.until(|notice| notice.stage == order.stage)).await
        else {
            return Ok(Outcome::Returned);
        };
        let sitting = notice?.sitting;
        if self.declined.get() == Some(sitting) {
            return Ok(Outcome::Returned);
        }
        let accepted = async {
            let mut engines = engines.lock().await;
            engines.attend(sitting).await?;
            engines.job(order, index).await
        };
        let (job, time_factor) = match accepted.await {
            Ok(accepted) => accepted,
            Err(error) => return Ok(self.decline(sitting, &format!("{error:#}"))),
        };
        let (began, first) = (Instant::now(), order.games[0]);
        let is_moot = |notice: &Notice| {
            notice.stage != order.stage
                || notice.phase == Phase::Over
                || notice.moot.contains(&first.pairing)
        };
        let mut games = match self.play(job, board, is_moot).await? {
            Ok(games) if games.len() == order.games.len() => games,
            Ok(_) => return Ok(Outcome::Returned),
            Err(error) => {
                let seat = &order.seats[usize::from(order.seats[0].setup.name != error.engine)];
                let is_jobs = engines.lock().await.blames_job(&seat.setup, index).await;
                return Ok(if is_jobs {
                    Outcome::Failed { engine: Some(error.engine), problem: error.problem }
                } else {
                    self.decline(sitting, &error.to_string())
                });
            }
        };
        let results: Vec<String> =
            games.iter().map(|game| game.ending.outcome.to_string()).collect();
        (self.say)(&format!("Pair {}: {}", first.pair + 1, results.join(", ")));
        let [playing_ms, waiting_ms] =
            [began.elapsed(), waited].map(|time| time.as_millis() as u64 / games.len() as u64);
        let origin = Origin { worker: String::new(), time_factor, playing_ms, waiting_ms };
        games.iter_mut().for_each(|game| game.origin = Some(origin.clone()));
        Ok(Outcome::Played(games))
    }

    /// The games come short if the job became moot.
    async fn play(
        &self,
        job: Job,
        board: &mut Board,
        is_moot: impl Fn(&Notice) -> bool,
    ) -> Result<Result<Vec<GameRecord>, play::Unready>> {
        let slot = board.slot.as_mut().context("a game slot has gone")?;
        slot.assign(job);
        let (mut games, mut is_abandoned) = (Vec::new(), false);
        loop {
            let report = tokio::select! {
                report = board.inbox.recv() => report.context("a game slot has gone")?,
                _ = self.until(&is_moot), if !is_abandoned => {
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
                Report::Unready { error, .. } => return Ok(Err(error)),
                Report::Warning(text) => (self.say)(&format!("warning: {text}")),
                Report::Failed(error) => return Err(error),
            }
        }
    }
}
