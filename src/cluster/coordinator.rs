//! The run's side of a cluster: the streams, the notices, and the bench on every worker.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::{Request, RequestErrorKind, Subscriber, jetstream};
use futures_util::StreamExt;
use tokio::sync::watch;
use tokio::time::{Interval, MissedTickBehavior};

use super::link::{LEASE, Link, PULSE, WORKERS};
use super::options::Options;
use super::queue::Queue;
use super::roster::Roster;
use super::wire::{Answer, BenchOrder, Build, Notice, Outcome, PROTOCOL, Phase, Setup};
use crate::engine::{Inspector, Launch};
use crate::experiment::{Experiment, Objective};
use crate::folder::Folder;
use crate::journal::{Event, WorkerFacts};
use crate::machine::{GpuWatch, sha256};
use crate::play::{Layout, Venue};
use crate::run::Site;
use crate::text::excerpt;

const COORDINATOR: &str = "coordinator";

/// Long enough to have heard from every worker.
pub const ROLL_CALL: Duration = Duration::from_secs(3);

/// After a refusal, how long a run waits for a willing worker. A batch job must not wait for ever.
const ALL_DECLINED: Duration = Duration::from_secs(300);

pub struct Coordinator {
    pub(super) link: Link,
    pub(super) jobs: Stream,
    answers: pull::Stream,
    presence: Subscriber,
    pub(super) roster: Roster,
    notice: watch::Sender<Option<Notice>>,
    ticks: Interval,
    inspector: Inspector,
    /// The answer that is being dealt with. It is acknowledged once the journal has it.
    held: Option<jetstream::Message>,
    /// Since when no worker has been willing, unless that has been said.
    alone_since: Option<Instant>,
    /// Once a worker has declined: when one last did, or was willing.
    declined_at: Option<Instant>,
    say: fn(&str),
    /// While it is subscribed, a second coordinator knows that it is one too many.
    _claim: Subscriber,
}

pub(super) enum News {
    Answer(Box<Answer>),
    Tick,
    Slots,
}

impl Coordinator {
    pub async fn connect(file: &Path, say: fn(&str)) -> Result<Self> {
        let link = Link::open(file, false, say).await?;
        let opened = open_streams(&link).await.map_err(|why| {
            anyhow!(
                "cannot set up the queues on {}: {why}; the server needs JetStream, and --cluster the coordinator's file, not a worker's",
                link.server
            )
        })?;
        let (jobs, answers) = opened;
        let probe = Request::new().timeout(Some(PULSE));
        let probed = link.client.send_request(link.names.subject(COORDINATOR), probe).await;
        ensure!(
            probed.is_err_and(|error| error.kind() == RequestErrorKind::NoResponders),
            "another run is using the cluster on {}; wait for it, or end it with `flagfall stop`",
            link.server
        );
        let claim = link.client.subscribe(link.names.subject(COORDINATOR)).await?;
        let (notice, news) = watch::channel(None);
        tokio::spawn(repeat_notices(link.clone(), news));
        let mut ticks = tokio::time::interval(PULSE / 4);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Self {
            jobs,
            answers: read_answers(&answers).await?,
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
    pub(super) async fn mend(&mut self) -> Result<()> {
        let (jobs, answers) = open_streams(&self.link).await?;
        (self.jobs, self.answers) = (jobs, read_answers(&answers).await?);
        Ok(())
    }

    /// Empties the queue and calls the workers to a stage, whose name it returns.
    pub(super) async fn begin(
        &mut self,
        folder: &Folder,
        part: &str,
        phase: Phase,
    ) -> Result<String> {
        let facts = &folder.fold().facts;
        let stage = sha256(format!("{} {} {part}", facts.started, facts.seed).as_bytes())?;
        self.jobs
            .purge()
            .await
            .with_context(|| format!("cannot empty the queue on {}", self.link.server))?;
        let barred = self.notice.borrow().iter().flat_map(|notice| notice.barred.clone()).collect();
        let (title, moot) = (facts.title.clone(), Vec::new());
        self.notice.send_replace(Some(Notice {
            protocol: PROTOCOL,
            title,
            stage: stage.clone(),
            sitting: rand::random(),
            phase,
            moot,
            barred,
        }));
        Ok(stage)
    }

    pub(super) fn amend_notice(&self, change: impl FnOnce(&mut Notice)) {
        self.notice.send_modify(|notice| notice.as_mut().map_or((), change));
    }

    /// An engine as a worker is to find it in its own file and set it.
    pub(super) async fn setup(
        &mut self,
        experiment: &Experiment,
        launch: &Launch,
    ) -> Result<Setup> {
        let name = launch.spec.name.clone();
        Ok(Setup {
            engine: experiment.entered_as(&name).to_owned(),
            build: Build::new(self.inspector.describe(launch).await?, &launch.spec),
            options: Options::of(&launch.spec),
            name,
        })
    }

    async fn settle(&mut self) {
        if let Some(message) = self.held.take() {
            // If this is lost the answer comes again, and finds its job done.
            let _ = message.ack().await;
        }
    }

    pub(super) async fn listen(&mut self, folder: &mut Folder) -> Result<News> {
        self.settle().await;
        loop {
            tokio::select! {
                            Some(heard) = self.presence.next() => {
                                let slots = self.roster.slots();
                                self.roster.hear(&heard.payload).iter().for_each(|name| (self.say)(&format!("{name} has joined")));
                                if self.roster.slots() > slots {
                                    return Ok(News::Slots);
                                }
                            }
                            Some(Ok(message)) = self.answers.next() => {
                                let answer = serde_json::from_slice::<Answer>(&message.payload);
                                self.held = Some(message);
                                match answer {
                                    Ok(answer) => { let facts = self.roster.named(answer.worker, answer.facts.tidied(), &folder.fold().workers);
            return Ok(News::Answer(Box::new(Answer { facts, ..answer }))) },
                                    Err(_) => folder.warn("A worker's answer could not be read; use the same flagfall on every machine.".into())?,
                                }
                                self.settle().await;
                            }
                            _ = self.ticks.tick() => {
                                self.keep_house()?;
                                return folder.tick().map(|()| News::Tick);
                            }
                        }
        }
    }

    fn keep_house(&mut self) -> Result<()> {
        self.roster.forget_silent();
        if self.roster.slots() > 0 {
            self.alone_since = Some(Instant::now());
            self.declined_at.iter_mut().for_each(|at| *at = Instant::now());
        } else if self.declined_at.is_some_and(|at| at.elapsed() > ALL_DECLINED) {
            bail!(
                "every worker has declined this run, as the warnings say; mend their files, and resume"
            );
        } else if self.alone_since.take_if(|since| since.elapsed() > ROLL_CALL).is_some() {
            (self.say)(&format!(
                "Waiting for a worker on {}; start one with `flagfall worker`",
                self.link.server
            ));
        }
        Ok(())
    }

    pub(super) fn declined(&mut self, folder: &mut Folder, name: &str, reason: &str) -> Result<()> {
        self.declined_at = Some(Instant::now());
        folder.warn(format!("{name} declines: {}", excerpt(reason)))
    }

    /// Whether `holds` is true of the present notice.
    pub(super) fn notice_says(&self, holds: impl FnOnce(&Notice) -> bool) -> bool {
        self.notice.borrow().as_ref().is_some_and(holds)
    }
}

pub(super) fn introduce(folder: &mut Folder, facts: &WorkerFacts) -> Result<()> {
    let is_known = folder.fold().workers.get(&facts.name) == Some(facts);
    if is_known { Ok(()) } else { folder.record(Event::Worker(facts.clone())) }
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
    Ok(reader
        .stream()
        .max_messages_per_batch(64)
        .expires(3 * PULSE)
        .heartbeat(PULSE)
        .messages()
        .await?)
}

async fn repeat_notices(link: Link, mut news: watch::Receiver<Option<Notice>>) {
    while !matches!(tokio::time::timeout(PULSE, news.changed()).await, Ok(Err(_))) {
        let notice = news.borrow_and_update().clone();
        if let Some(notice) = notice {
            link.broadcast("notice", &notice).await;
        }
    }
}

impl Site for Coordinator {
    const IS_LOCAL: bool = false;

    fn admit(&self, experiment: &Experiment) -> Result<()> {
        let refusals = [
            (
                experiment.tune.as_ref().is_some_and(|plan| plan.objective == Objective::Speed),
                "a tune for speed, whose answer belongs to one machine; run it on each",
            ),
            (
                experiment.play.as_ref().is_some_and(|plan| plan.schedule.is_some()),
                "a `schedule`, knockout or pyramid, since it deals pairs",
            ),
            (
                experiment.engines.iter().any(|engine| engine.book.is_some()),
                "an `own_book`; give the match a `book`",
            ),
            (
                experiment.bench.as_ref().is_some_and(|plan| plan.book.is_some()),
                "a `book` in [bench]; remove it",
            ),
        ];
        refusals
            .iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(()), |(_, what)| bail!("a cluster cannot take {what}"))
    }

    /// Ends once every worker that is present has answered, and at least one has measured.
    async fn bench(
        &mut self,
        folder: &mut Folder,
        engines: &[Launch],
        _gpus: Option<&GpuWatch>,
    ) -> Result<()> {
        let experiment = folder.fold().experiment.clone();
        let is_due = folder.fold().speeds.as_ref().is_some_and(|speeds| !speeds.is_finished());
        let Some(table) = experiment.resolved.bench.clone().filter(|_| is_due) else {
            return Ok(());
        };
        let mut order = BenchOrder {
            engines: Vec::new(),
            baseline: experiment.baseline,
            seed: experiment.seed,
            table,
        };
        for launch in engines {
            order.engines.push(self.setup(&experiment, launch).await?);
        }
        let stage = self.begin(folder, "bench", Phase::Bench(Box::new(order))).await?;
        let (began, mut answered) = (Instant::now(), HashSet::new());
        while began.elapsed() < ROLL_CALL
            || !folder.fold().workers.has_measured()
            || self
                .roster
                .present()
                .any(|worker| worker.slots > 0 && !answered.contains(&worker.id))
        {
            match self.listen(folder).await? {
                // A refusal from before a resume may have been mended since.
                News::Answer(answer)
                    if !matches!(answer.outcome, Outcome::Measured(_))
                        && !self.notice_says(|notice| notice.sitting == answer.serial) => {}
                News::Answer(answer) if answer.key == stage && answered.insert(answer.worker) => {
                    match answer.outcome {
                        Outcome::Measured(measured)
                            if folder
                                .fold()
                                .speeds
                                .clone()
                                .is_some_and(|speeds| speeds.after(&measured).is_ok()) =>
                        {
                            introduce(folder, &answer.facts)?;
                            folder.record(Event::WorkerBench {
                                worker: answer.facts.name,
                                measured,
                            })?;
                        }
                        Outcome::Declined(reason) => {
                            self.declined(folder, &answer.facts.name, &reason)?
                        }
                        _ => folder.warn(format!(
                            "{} sent a bench that is not whole, and it is left out.",
                            answer.facts.name
                        ))?,
                    }
                }
                News::Tick if folder.is_asked_to_stop() => return Ok(()),
                _ => {}
            }
        }
        folder.record(Event::BenchClosed)
    }

    async fn venue<'a>(
        &'a mut self,
        folder: &Folder,
        layout: &'a Layout,
        _gpus: Option<&'a GpuWatch>,
    ) -> Result<impl Venue + use<'a>> {
        Queue::open(self, folder, layout).await
    }

    async fn close(&mut self) {
        self.amend_notice(|notice| notice.phase = Phase::Over);
        let notice = self.notice.send_replace(None);
        // A server that is down cannot be told. Its workers run dry once the queue does.
        let _ = tokio::time::timeout(2 * PULSE, async {
            if let Some(notice) = notice {
                self.link.broadcast("notice", &notice).await;
            }
            self.settle().await;
            self.jobs.purge().await
        })
        .await;
    }
}
