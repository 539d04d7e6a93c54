//! The run's side of a cluster: the streams, the notices, and the workers' answers.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::{Subscriber, jetstream};
use futures_util::StreamExt;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{Interval, MissedTickBehavior};

use super::claim::{Claim, claim};
use super::link::{HEARTBEAT, LEASE, Link, WORKERS};
use super::options::Options;
use super::roster::Roster;
use super::wire::{Answer, Build, Notice, PROTOCOL, Phase, Setup, mark_of_end};
use crate::engine::{Demands, Inspector, Launch};
use crate::experiment::Experiment;
use crate::journal::{Event, WorkerInfo};
use crate::machine::sha256;
use crate::run_dir::RunDir;
use crate::state::RunState;
use crate::text::excerpt;

const COORDINATOR: &str = "coordinator";
const UNREADABLE_ANSWER: &str =
    "A worker's answer could not be read; use the same flagfall on every machine.";

/// How long it takes to hear from every worker.
pub const ROLL_CALL: Duration = Duration::from_secs(3);

/// After a refusal, how long a run waits for a willing worker. A batch job must not wait for ever.
const ALL_DECLINED: Duration = Duration::from_secs(300);

/// A run's connection to its cluster, through which it posts jobs and hears the workers.
pub struct Coordinator {
    pub(super) link: Link,
    pub(super) jobs: Stream,
    answers: pull::Stream,
    presence: Subscriber,
    /// When it took the cluster.
    since: Timestamp,
    /// Its own, and those of any coordinator that took its place while it was cut off.
    notices: Subscriber,
    pub(super) roster: Roster,
    notice: watch::Sender<Option<Notice>>,
    ticks: Interval,
    inspector: Inspector,
    /// The answer that is being dealt with. It is acknowledged once the journal has it.
    held: Option<jetstream::Message>,
    /// Since when no worker has been willing. `None` once the user has been told.
    alone_since: Option<Instant>,
    /// When a worker last declined or was last willing. `None` until one has declined.
    declined_at: Option<Instant>,
    say: fn(&str),
    _claim: Claim,
}

/// Why [`Coordinator::listen`] returned.
pub(super) enum News {
    Answer(Box<Answer>),
    Tick,
    /// The workers have more slots than before.
    MoreSlots,
}

impl Coordinator {
    pub async fn connect(file: &Path, say: fn(&str)) -> Result<Self> {
        let link = Link::open(file, false, say).await?;
        let (jobs, answers) = open_streams(&link).await.map_err(|why| {
            anyhow!(
                "cannot set up the queues on {}: {why}; the server needs JetStream, and --cluster \
                 the coordinator's file, not a worker's",
                link.server
            )
        })?;
        let claim = claim(&link, say).await?;
        let answers = read_answers(&answers).await.with_context(|| {
            format!("cannot read the answers on {}; check the network, and try again", link.server)
        })?;
        let (notice, news) = watch::channel(None);
        tokio::spawn(repeat_notices(link.clone(), news));
        let mut ticks = tokio::time::interval(HEARTBEAT / 4);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            jobs,
            answers,
            since: Timestamp::now(),
            notices: link.client.subscribe(link.names.subject("notice")).await?,
            presence: link.client.subscribe(link.names.subject("presence")).await?,
            roster: Roster::default(),
            notice,
            ticks,
            inspector: Inspector::default(),
            held: None,
            alone_since: Some(Instant::now()),
            declined_at: None,
            say,
            _claim: claim,
            link,
        })
    }

    /// Makes the streams anew, for a server that has lost its store.
    pub(super) async fn reopen_streams(&mut self) -> Result<()> {
        let (jobs, answers) = open_streams(&self.link).await?;
        (self.jobs, self.answers) = (jobs, read_answers(&answers).await?);
        Ok(())
    }

    /// Empties the queue and calls the workers to a stage, whose name it returns.
    pub(super) async fn begin(
        &mut self,
        run_dir: &RunDir,
        part: &str,
        phase: Phase,
    ) -> Result<String> {
        let RunState { info, experiment, .. } = run_dir.state();
        let stage = sha256(format!("{} {} {part}", info.started, experiment.seed).as_bytes())?;
        let server = &self.link.server;
        self.jobs.purge().await.with_context(|| format!("cannot empty the queue on {server}"))?;
        let barred = self.notice.borrow().iter().flat_map(|notice| notice.barred.clone()).collect();
        self.notice.send_replace(Some(Notice {
            protocol: PROTOCOL,
            since: self.since,
            title: experiment.title.clone(),
            stage: stage.clone(),
            session: rand::random(),
            phase,
            cancelled: Vec::new(),
            barred,
        }));
        Ok(stage)
    }

    pub(super) fn amend_notice(&self, change: impl FnOnce(&mut Notice)) {
        self.notice.send_modify(|notice| notice.as_mut().map_or((), change));
    }

    /// Describes an engine so that a worker can find it in its own file and set it up.
    pub(super) async fn setup(
        &mut self,
        experiment: &Experiment,
        launch: &Launch,
    ) -> Result<Setup> {
        let name = launch.spec.name.clone();
        Ok(Setup {
            engine: experiment.entered_as(&name).to_owned(),
            build: Build::new(self.inspector.describe(launch.clone(), &Demands::default()).await?),
            options: Options::of(&launch.spec),
            name,
        })
    }

    async fn acknowledge_answer(&mut self) {
        if let Some(message) = self.held.take() {
            // If this is lost the answer comes again, and finds its job done.
            let _ = message.ack().await;
        }
    }

    pub(super) async fn listen(&mut self, run_dir: &mut RunDir) -> Result<News> {
        self.acknowledge_answer().await;
        loop {
            tokio::select! {
                Some(message) = self.presence.next() => {
                    let slots = self.roster.slots();
                    if let Some(name) = self.roster.note_presence(&message.payload) {
                        (self.say)(&format!("{name} has joined"));
                    }
                    if self.roster.slots() > slots {
                        return Ok(News::MoreSlots);
                    }
                }
                Some(message) = self.notices.next() => {
                    let notice = serde_json::from_slice::<Notice>(&message.payload);
                    if notice.is_ok_and(|notice| notice.since > self.since) {
                        // The workers are no longer this run's to dismiss.
                        self.notice.send_replace(None);
                        bail!("another run took the cluster while this one was cut off; resume this one when that has ended");
                    }
                }
                Some(Ok(message)) = self.answers.next() => {
                    let answer = serde_json::from_slice::<Answer>(&message.payload);
                    self.held = Some(message);
                    if let Ok(answer) = answer {
                        let (info, known) = (answer.info.tidied(), &run_dir.state().workers);
                        let info = self.roster.name_uniquely(answer.worker, info, known);
                        return Ok(News::Answer(Box::new(Answer { info, ..answer })));
                    }
                    run_dir.warn(UNREADABLE_ANSWER.into())?;
                    self.acknowledge_answer().await;
                }
                _ = self.ticks.tick() => {
                    self.on_tick()?;
                    return run_dir.tick().map(|()| News::Tick);
                }
            }
        }
    }

    fn on_tick(&mut self) -> Result<()> {
        self.roster.forget_silent();
        if self.roster.slots() > 0 {
            self.alone_since = Some(Instant::now());
            if let Some(at) = &mut self.declined_at {
                *at = Instant::now();
            }
        } else if self.declined_at.is_some_and(|at| at.elapsed() > ALL_DECLINED) {
            bail!(
                "every worker has declined this run, as the warnings say; correct their files, and resume"
            );
        } else if self.alone_since.take_if(|since| since.elapsed() > ROLL_CALL).is_some() {
            let server = &self.link.server;
            (self.say)(&format!(
                "Waiting for a worker on {server}; start one with `flagfall worker`"
            ));
        }
        Ok(())
    }

    pub(super) fn note_refusal(
        &mut self,
        run_dir: &mut RunDir,
        name: &str,
        reason: &str,
    ) -> Result<()> {
        self.declined_at = Some(Instant::now());
        run_dir.warn(format!("{name} declines: {}", excerpt(reason)))
    }

    /// Whether `holds` is true of the present notice.
    pub(super) fn notice_says(&self, holds: impl FnOnce(&Notice) -> bool) -> bool {
        self.notice.borrow().as_ref().is_some_and(holds)
    }

    /// Tells the workers that the run is over, and empties the queue.
    pub(super) async fn dismiss_workers(&mut self) {
        self.amend_notice(|notice| notice.phase = Phase::Over);
        let Some(notice) = self.notice.send_replace(None) else { return };
        // If the server is down, the workers cannot be told. They stop when the queue is empty.
        let _ = tokio::time::timeout(5 * HEARTBEAT, async {
            self.link.broadcast("notice", &notice).await;
            self.acknowledge_answer().await;
            let description = Some(mark_of_end(self.since));
            let _ =
                self.jobs.create_consumer(pull::Config { description, ..consumer(WORKERS) }).await;
            self.jobs.purge().await
        })
        .await;
    }
}

pub(super) fn record_worker(run_dir: &mut RunDir, info: &WorkerInfo) -> Result<()> {
    let is_known = run_dir.state().workers.get(&info.name) == Some(info);
    if is_known { Ok(()) } else { run_dir.record(Event::Worker(info.clone())) }
}

async fn open_streams(link: &Link) -> Result<(Stream, Stream)> {
    let open = async |topic| {
        let config = stream::Config {
            name: link.names.stream(topic),
            subjects: vec![link.names.subject(topic)],
            retention: RetentionPolicy::WorkQueue,
            ..Default::default()
        };
        link.jetstream.get_or_create_stream(config).await
    };
    let jobs = open("jobs").await?;
    jobs.get_or_create_consumer(WORKERS, consumer(WORKERS)).await?;
    Ok((jobs, open("answers").await?))
}

fn consumer(name: &str) -> pull::Config {
    pull::Config {
        durable_name: Some(name.into()),
        ack_policy: AckPolicy::Explicit,
        ack_wait: LEASE,
        // The server's own limits would stall a cluster at 1,000 slots, or 512 idle ones.
        max_ack_pending: -1,
        max_waiting: 1 << 20,
        ..Default::default()
    }
}

async fn read_answers(answers: &Stream) -> Result<pull::Stream> {
    // A new consumer gets at once what a killed coordinator had taken and not acknowledged.
    let _ = answers.delete_consumer(COORDINATOR).await;
    let reader = answers.create_consumer(consumer(COORDINATOR)).await?;
    let batches = reader.stream().max_messages_per_batch(64).expires(3 * HEARTBEAT);
    Ok(batches.heartbeat(HEARTBEAT).messages().await?)
}

async fn repeat_notices(link: Link, mut news: watch::Receiver<Option<Notice>>) {
    while !matches!(tokio::time::timeout(HEARTBEAT, news.changed()).await, Ok(Err(_))) {
        let notice = news.borrow_and_update().clone();
        if let Some(notice) = notice {
            link.broadcast("notice", &notice).await;
        }
    }
}
