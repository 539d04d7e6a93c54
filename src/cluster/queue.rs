//! The cluster as a place to play: jobs go out to the queue, and checked games come back.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use async_nats::jetstream::stream::RawMessageErrorKind;
use futures_util::future::join_all;

use super::coordinator::{Coordinator, News, ROLL_CALL, introduce};
use super::wire::{Answer, Order, Outcome, Phase, Seat, Ticket};
use crate::chess::GameRecord;
use crate::experiment::{Experiment, GameId, MatchTable, SyzygyTable};
use crate::folder::Folder;
use crate::machine::sha256;
use crate::play::{Job, Layout, Unready, Venue, audit};
use crate::text::excerpt;

/// A pair that has failed this often stops the run.
const MAX_FAILURES: u32 = 3;

/// Results from before a resume, kept until their jobs are dealt again.
const MAX_EARLY: usize = 4096;

const SURVEY_EVERY: Duration = Duration::from_secs(5);

struct Flight {
    job: Job,
    ticket: Ticket,
    /// Its place in the stream, once the server has it.
    sequence: Option<u64>,
    failures: u32,
}

pub struct Queue<'a> {
    base: &'a mut Coordinator,
    experiment: Experiment,
    stage: String,
    table: MatchTable,
    /// Assigned, and not yet turned into orders.
    outbox: Vec<Job>,
    flights: HashMap<String, Flight>,
    early: HashMap<String, Answer>,
    /// Jobs in the stream that are no longer wanted.
    withdrawn: Vec<u64>,
    surveyed: Instant,
    /// The serial of the job that the last survey could not find.
    missing: Option<u64>,
    winding_down: Option<Instant>,
}

impl<'a> Queue<'a> {
    pub async fn open(base: &'a mut Coordinator, folder: &Folder, layout: &Layout) -> Result<Self> {
        let experiment = folder.fold().experiment.clone();
        let whole = experiment.resolved.play.clone().context("the experiment has no match")?;
        let pieces = layout.rules.tablebase_pieces();
        let syzygy =
            whole.syzygy.clone().map(|syzygy| SyzygyTable { paths: Vec::new(), pieces, ..syzygy });
        let table = MatchTable { syzygy, book: None, gpus: None, ..whole };
        let part = if folder.fold().is_searching() { "tune" } else { "match" };
        let stage = base.begin(folder, part, Phase::Playing).await?;
        let (outbox, flights, early, withdrawn, missing) = Default::default();
        let (surveyed, winding_down) =
            (Instant::now(), folder.is_asked_to_stop().then(Instant::now));
        Ok(Self {
            base,
            experiment,
            stage,
            table,
            outbox,
            flights,
            early,
            withdrawn,
            surveyed,
            missing,
            winding_down,
        })
    }

    async fn order(&mut self, job: &Job) -> Result<Order> {
        let mut seat = async |index: usize| {
            let player = &job.players[index];
            let setup = self.base.setup(&self.experiment, &player.launch).await?;
            anyhow::Ok(Seat { setup, limits: player.limits, manner: player.manner })
        };
        Ok(Order {
            seats: [seat(0).await?, seat(1).await?],
            stage: self.stage.clone(),
            games: job.games.clone(),
            opening: job.opening.clone(),
            table: self.table.clone(),
            yardstick: self
                .experiment
                .entered_as(self.experiment.name(self.experiment.baseline))
                .to_owned(),
        })
    }

    /// Turns the outbox into flights, and returns any answer that one of them already has.
    async fn board(&mut self) -> Result<Option<Answer>> {
        while !self.outbox.is_empty() {
            let job = self.outbox.remove(0);
            let order = self.order(&job).await?;
            let key = sha256(&serde_json::to_vec(&order)?[..])?;
            let ticket = Ticket { key: key.clone(), serial: rand::random(), order };
            self.flights.insert(key.clone(), Flight { job, ticket, sequence: None, failures: 0 });
            if let Some(answer) = self.early.remove(&key) {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// Whatever the server does not take now is offered again the next time round.
    async fn post(&mut self) -> Result<()> {
        let mut unsent: Vec<&mut Flight> =
            self.flights.values_mut().filter(|flight| flight.sequence.is_none()).collect();
        unsent.sort_by_key(|flight| flight.job.games[0]);
        let (link, jobs) = (&self.base.link, &self.base.jobs);
        let posted = join_all(unsent.into_iter().map(async |flight| {
            flight.sequence = link
                .store("jobs", flight.ticket.serial, &serde_json::to_vec(&flight.ticket)?)
                .await
                .ok();
            anyhow::Ok(flight.sequence.is_some())
        }));
        let is_posted =
            posted.await.into_iter().collect::<Result<Vec<_>>>()?.into_iter().all(|done| done);
        // One that stays is played for nothing, and no more.
        join_all(self.withdrawn.drain(..).map(|sequence| jobs.delete_message(sequence))).await;
        if !is_posted {
            let _ = self.base.mend().await;
        }
        Ok(())
    }

    fn post_again(&mut self, key: &str) {
        if let Some(flight) = self.flights.get_mut(key) {
            (flight.sequence, flight.ticket.serial) = (None, rand::random());
        }
    }

    /// Whether the server is known not to have this job any more.
    async fn is_gone(&self, flight: &Flight) -> bool {
        let Some(sequence) = flight.sequence else { return false };
        match self.base.jobs.get_raw_message(sequence).await {
            // A stream that was made anew gives the same numbers to other jobs.
            Ok(found) => serde_json::from_slice::<Ticket>(&found.payload)
                .is_ok_and(|other| other.serial != flight.ticket.serial),
            Err(error) => matches!(
                error.kind(),
                RawMessageErrorKind::NoMessageFound | RawMessageErrorKind::JetStream(_)
            ),
        }
    }

    /// The server may have lost its store. The earliest pair, which holds up the count, tells.
    async fn survey(&mut self) {
        self.surveyed = Instant::now();
        let Some(earliest) = self.flights.values().min_by_key(|flight| flight.job.games[0]) else {
            return;
        };
        let missing = self.is_gone(earliest).await.then_some(earliest.ticket.serial);
        // The first time, its answer may be on the way.
        if std::mem::replace(&mut self.missing, missing) == missing
            && missing.is_some()
            && self.base.mend().await.is_ok()
        {
            let checks = self
                .flights
                .iter()
                .map(async |(key, flight)| self.is_gone(flight).await.then(|| key.clone()));
            join_all(checks).await.iter().flatten().for_each(|key| self.post_again(key));
        }
    }

    /// After `flagfall stop`, only the pairs that workers hold are still awaited.
    fn wind_down(&mut self, since: Instant) {
        self.outbox.clear();
        if since.elapsed() > ROLL_CALL {
            let roster = &self.base.roster;
            self.flights
                .retain(|key, _| roster.present().any(|worker| worker.playing.contains(key)));
        }
    }

    fn take(&mut self, answer: Answer, folder: &mut Folder) -> Result<Vec<(GameId, GameRecord)>> {
        let Some(flight) = self.flights.get_mut(&answer.key) else {
            if matches!(answer.outcome, Outcome::Played(_)) && self.early.len() < MAX_EARLY {
                self.early.insert(answer.key.clone(), answer);
            }
            return Ok(Vec::new());
        };
        let Answer { worker, facts, key, serial, outcome } = answer;
        let GameId { pair, pairing, .. } = flight.job.games[0];
        let is_barred =
            self.base.notice_says(|notice| notice.barred.iter().any(|(id, _)| *id == worker));
        let (engine, problem) = match if is_barred { Outcome::Returned } else { outcome } {
            Outcome::Played(mut games) => match audit(&flight.job, &games) {
                Ok(()) => {
                    introduce(folder, &facts)?;
                    games.iter_mut().for_each(|game| {
                        game.origin.get_or_insert_default().worker.clone_from(&facts.name)
                    });
                    self.withdrawn
                        .extend(flight.sequence.filter(|_| serial != flight.ticket.serial));
                    let ids = self.flights.remove(&key).map(|flight| flight.job.games);
                    return Ok(ids.into_iter().flatten().zip(games).collect());
                }
                Err(fault) => {
                    let problem = format!("its result is refused, since {fault}");
                    self.base.amend_notice(|notice| notice.barred.push((worker, problem.clone())));
                    (None, problem)
                }
            },
            // It answers a posting that has since been replaced.
            _ if serial != flight.ticket.serial => return Ok(Vec::new()),
            Outcome::Failed { engine, problem } => (engine, excerpt(&problem)),
            other => {
                if let Outcome::Declined(reason) = other {
                    self.base.declined(folder, &facts.name, &reason)?;
                }
                self.post_again(&key);
                return Ok(Vec::new());
            }
        };
        flight.failures += 1;
        match engine {
            _ if flight.failures < MAX_FAILURES => folder.warn(format!(
                "Pair {} is played again. On {}: {problem}",
                pair + 1,
                facts.name
            ))?,
            Some(engine) => {
                let problem = format!("on {}, {problem}", facts.name);
                bail!(Unready { engine: excerpt(&engine), problem, pairing })
            }
            None => bail!(
                "pair {} has failed {MAX_FAILURES} times, last on {}: {problem}",
                pair + 1,
                facts.name
            ),
        }
        self.post_again(&key);
        Ok(Vec::new())
    }
}

impl Venue for Queue<'_> {
    /// A little more than the workers can hold, so that a slot that comes free finds a job waiting.
    fn slots(&self) -> usize {
        let slots = self.base.roster.slots();
        slots + 1 + slots / 4
    }

    fn free_slot(&self) -> Option<usize> {
        (self.outbox.len() + self.flights.len() < self.slots() && self.winding_down.is_none())
            .then_some(0)
    }

    fn last_pairing(&self, _slot: usize) -> Option<usize> {
        // Jobs are taken in order, so a run of one pairing spares the workers reloading too.
        self.outbox.last().map(|job| job.games[0].pairing)
    }

    fn is_idle(&self) -> bool {
        self.outbox.is_empty() && self.flights.is_empty()
    }

    fn assign(&mut self, _slot: usize, job: Job) -> Result<()> {
        self.outbox.push(job);
        Ok(())
    }

    fn abandon(&mut self, is_moot: impl Fn(usize) -> bool) {
        self.outbox.retain(|job| !is_moot(job.games[0].pairing));
        for (_, flight) in self.flights.extract_if(|_, flight| is_moot(flight.job.games[0].pairing))
        {
            self.withdrawn.extend(flight.sequence);
            let pairing = flight.job.games[0].pairing;
            self.base.amend_notice(|notice| {
                notice.moot.extend((!notice.moot.contains(&pairing)).then_some(pairing))
            });
        }
    }

    async fn next_games(&mut self, folder: &mut Folder) -> Result<Vec<(GameId, GameRecord)>> {
        if let Some(answer) = self.board().await? {
            return self.take(answer, folder);
        }
        self.post().await?;
        match self.base.listen(folder).await? {
            News::Answer(answer) => return self.take(*answer, folder),
            News::Slots => {}
            News::Tick => match self.winding_down {
                Some(since) => self.wind_down(since),
                None if folder.is_asked_to_stop() => {
                    self.winding_down = Some(Instant::now());
                    self.base.amend_notice(|notice| notice.phase = Phase::WindingDown);
                }
                None if self.surveyed.elapsed() > SURVEY_EVERY => self.survey().await,
                None => {}
            },
        }
        Ok(Vec::new())
    }
}
