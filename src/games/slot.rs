//! A game slot: a thread with a runtime and engines of its own, so that no game waits for another.

use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result, anyhow};
use shakmaty::ByColor;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::game::{self, Played};
use super::{Player, Rules};
use crate::chess::{Ending, GameRecord, Opening};
use crate::engine::{Engine, Room, Spares};
use crate::failure::unwritten;
use crate::machine::Machine;
use crate::os;
use crate::run_dir::LogOpener;
use crate::schedule::GameId;
use crate::seed::{Purpose, SeededRng};
use crate::text::slug;

/// How often an engine's start is tried, and how often a game is played if flagfall was paused in it.
const ATTEMPTS: u32 = 3;

/// What the slots share.
pub struct SlotContext {
    pub logs: PathBuf,
    pub log_opener: Option<LogOpener>,
    pub reports: mpsc::UnboundedSender<Report>,
    /// What each slot may spend on engines that are not in its present game.
    pub room: Room,
}

/// Hundreds of engines loading at once would starve each other and the games under way.
static STARTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(Machine::threads().max(2)));

/// The unplayed games of one pair.
pub struct Job {
    pub games: Vec<GameId>,
    pub players: [Arc<Player>; 2],
    pub opening: Opening,
    /// Its place in the book's order.
    pub opening_number: u64,
    pub rules: Arc<Rules>,
}

/// What a slot's thread tells the thread that deals the games.
pub enum Report {
    Game {
        slot: usize,
        id: GameId,
        game: Box<GameRecord>,
        ends_job: bool,
    },
    Abandoned {
        slot: usize,
    },
    /// The slot has given up its job, and is free for another.
    NotReady {
        slot: usize,
        error: NotReady,
    },
    Warning(String),
    Failed(anyhow::Error),
}

/// An engine of a pairing would not start, so that none of the pairing's games can begin.
#[derive(Debug, thiserror::Error)]
#[error("engine `{engine}` could not be made ready in {ATTEMPTS} attempts: {problem}")]
pub struct NotReady {
    pub engine: String,
    pub problem: String,
    pub pairing: usize,
}

/// Why a job gave no games.
#[derive(Debug)]
pub enum JobError {
    /// The fault is one engine's, so other pairings could still be played.
    NotReady(NotReady),
    /// No more games can be played.
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for JobError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

impl JobError {
    /// The message, without its kind.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::NotReady(error) => error.into(),
            Self::Failed(error) => error,
        }
    }
}

/// A job is abandoned when the sender of this channel is dropped.
type Lease = oneshot::Receiver<()>;

/// The handle of a thread that plays one game at a time.
pub struct Slot {
    jobs: mpsc::UnboundedSender<(Job, Lease)>,
    lease: Option<oneshot::Sender<()>>,
    is_busy: bool,
    last_pairing: Option<usize>,
    thread: JoinHandle<()>,
}

impl Slot {
    pub fn open(index: usize, cores: Vec<usize>, context: Arc<SlotContext>) -> Result<Self> {
        let (jobs, inbox) = mpsc::unbounded_channel();
        let serve = move || {
            let reports = context.reports.clone();
            let (seats, spares) = ([None, None], Spares::new(context.room));
            let thread = SlotThread { index, context, seats, spares, has_played: false };
            // If a slot ended without a report, its pair would be awaited for ever.
            let serve = std::panic::AssertUnwindSafe(|| thread.serve(&cores, inbox));
            let served = std::panic::catch_unwind(serve);
            if let Err(error) = served.unwrap_or_else(|_| Err(anyhow!("a game slot panicked"))) {
                let _ = reports.send(Report::Failed(error));
            }
        };
        let thread = thread::Builder::new().name(format!("slot {}", index + 1)).spawn(serve);
        let thread = thread.context("cannot start a thread; lower `concurrency`")?;
        Ok(Self { jobs, lease: None, is_busy: false, last_pairing: None, thread })
    }

    pub fn assign(&mut self, job: Job) {
        let (lease, held) = oneshot::channel();
        (self.lease, self.is_busy, self.last_pairing) =
            (Some(lease), true, Some(job.games[0].pairing));
        // A slot that has gone has reported why.
        let _ = self.jobs.send((job, held));
    }

    pub fn last_pairing(&self) -> Option<usize> {
        self.last_pairing
    }

    pub fn pairing_in_play(&self) -> Option<usize> {
        if self.is_busy { self.last_pairing } else { None }
    }

    pub fn finish_job(&mut self) {
        self.is_busy = false;
    }

    pub fn abandon_job(&mut self) {
        self.lease = None;
    }

    /// Abandons any game. The thread ends once its engines have.
    pub fn close(self) -> JoinHandle<()> {
        self.thread
    }
}

struct Seat {
    player: Arc<Player>,
    engine: Engine,
}

/// The side of a [`Slot`] that runs on its thread and owns the engines.
struct SlotThread {
    index: usize,
    context: Arc<SlotContext>,
    /// The first and second engine of the pairing.
    seats: [Option<Seat>; 2],
    spares: Spares,
    has_played: bool,
}

impl SlotThread {
    fn serve(
        mut self,
        cores: &[usize],
        mut jobs: mpsc::UnboundedReceiver<(Job, Lease)>,
    ) -> Result<()> {
        if !cores.is_empty() {
            os::pin_this_thread(cores).context("cannot pin a game slot to its cores")?;
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            while let Some((job, lease)) = jobs.recv().await {
                tokio::select! {
                    biased;
                    _ = lease => {
                        self.dismiss(async |engine| engine.abandon().await).await;
                        self.report(Report::Abandoned { slot: self.index });
                    }
                    played = self.play_job(&job) => match played {
                        Ok(()) => {}
                        Err(JobError::NotReady(error)) => {
                            let error = NotReady { pairing: job.games[0].pairing, ..error };
                            self.report(Report::NotReady { slot: self.index, error });
                        }
                        Err(JobError::Failed(error)) => return Err(error),
                    },
                }
            }
            self.dismiss(async |engine| drop(engine.quit().await)).await;
            self.spares.close().await;
            Ok(())
        })
    }

    async fn dismiss(&mut self, how: impl AsyncFn(Engine)) {
        let one = async |seat: Option<Seat>| {
            if let Some(seat) = seat {
                how(seat.engine).await;
            }
        };
        tokio::join!(one(self.seats[0].take()), one(self.seats[1].take()));
    }

    fn report(&self, report: Report) {
        // If nobody listens then the run is over, and the job is about to be abandoned.
        let _ = self.context.reports.send(report);
    }

    async fn play_job(&mut self, job: &Job) -> Result<(), JobError> {
        let sits = |seat: &Option<Seat>, player: &Player| {
            seat.as_ref()
                .is_some_and(|seat| seat.player.launch.spec.name == player.launch.spec.name)
        };
        if sits(&self.seats[0], &job.players[1]) || sits(&self.seats[1], &job.players[0]) {
            self.seats.swap(0, 1);
        }
        // An old engine that is not kept quits before a new one starts, to free its GPU memory.
        for (seat, player) in self.seats.iter_mut().zip(&job.players) {
            let Some(Seat { player: earlier, mut engine }) =
                seat.take_if(|seat| !Arc::ptr_eq(&seat.player, player))
            else {
                continue;
            };
            match player.launch.changes_from(&earlier.launch) {
                Some(changes) if engine.reconfigure(&changes).await.is_ok() => {
                    *seat = Some(Seat { player: Arc::clone(player), engine })
                }
                _ => self.spares.keep(engine, &earlier.launch).await,
            }
        }
        for (&id, left) in job.games.iter().zip((0..job.games.len()).rev()) {
            let game = Box::new(self.play_game(job, id).await?);
            self.report(Report::Game { slot: self.index, id, game, ends_job: left == 0 });
        }
        Ok(())
    }

    async fn play_game(&mut self, job: &Job, id: GameId) -> Result<GameRecord, JobError> {
        if std::mem::replace(&mut self.has_played, true) && !job.rules.pause.is_zero() {
            tokio::time::sleep(job.rules.pause).await;
        }
        let mut attempt = 1;
        loop {
            let [first, second] = &mut self.seats;
            let (spares, context, slot) = (&mut self.spares, &self.context, self.index);
            let first = make_ready(first, spares, &job.players[0], context, slot).await?;
            let second = make_ready(second, spares, &job.players[1], context, slot).await?;
            let [white, black] =
                id.by_colour([first, second]).map(|seat| (&*seat.player, &mut seat.engine));
            let pauses = os::pauses();
            let rng = SeededRng::new(job.rules.seed, Purpose::OwnBooks(job.opening_number));
            let Played { record, is_void } =
                game::play(ByColor { white, black }, &job.opening, &job.rules, rng).await?;
            for player in &job.players {
                player.launch.ensure_files_unchanged().map_err(anyhow::Error::from)?;
            }
            self.clear_up(id, &record).await?;
            let was_paused =
                pauses != os::pauses() && job.players.iter().any(|player| player.limits.is_timed());
            if !(is_void || was_paused) || attempt == ATTEMPTS {
                return Ok(record);
            }
            attempt += 1;
            self.report(Report::Warning(
                "flagfall itself was paused while clocks ran, so that game was played again."
                    .into(),
            ));
        }
    }

    /// Ends the engine that forfeited, keeping its last output, and any that is to be restarted.
    async fn clear_up(&mut self, id: GameId, game: &GameRecord) -> Result<()> {
        let logs = &self.context.logs;
        for seat in self.seats.iter_mut().flatten() {
            seat.engine.flush_log().map_err(unwritten(logs, "the UCI log"))?;
        }
        let at_fault = usize::from(game.last_turn().is_black() != id.reversed);
        let Ending { reason, detail, .. } = &game.ending;
        if reason.is_forfeit()
            && let Some(Seat { player, engine }) = self.seats[at_fault].take()
        {
            let cause = format!("{}: {}", reason.label(), detail.as_deref().unwrap_or_default());
            engine.kill().await.save(logs, &forfeit_log(id, &player.launch.spec.name), &cause)?;
        }
        for seat in &mut self.seats {
            if let Some(seat) = seat.take_if(|seat| seat.player.game_options.restart) {
                seat.engine.quit().await;
            }
        }
        Ok(())
    }
}

/// Gets an engine ready for a new game. A failure here costs it no game, since none has begun.
async fn make_ready<'a>(
    seat: &'a mut Option<Seat>,
    spares: &mut Spares,
    player: &Arc<Player>,
    context: &SlotContext,
    slot: usize,
) -> Result<&'a mut Seat, JobError> {
    let name = &player.launch.spec.name;
    let mut problem = String::new();
    for _ in 0..ATTEMPTS {
        let mut engine =
            match seat.take().map(|seat| seat.engine).or_else(|| spares.take(&player.launch)) {
                Some(engine) => engine,
                None => {
                    let opener = context.log_opener.as_ref();
                    let log = opener.map_or(Ok(None), |open| open(slot, &player.launch));
                    let log =
                        log.map_err(|why| anyhow!(unwritten(&context.logs, "the UCI log")(why)))?;
                    let _turn = STARTS.acquire().await.map_err(anyhow::Error::from)?;
                    match Engine::start(&player.launch, log).await {
                        Ok(engine) => engine,
                        Err(error) => {
                            player.launch.ensure_unchanged().map_err(anyhow::Error::from)?;
                            problem = error.problem;
                            spares.close().await;
                            continue;
                        }
                    }
                }
            };
        let Err(fault) = engine.new_game().await else {
            return Ok(seat.insert(Seat { player: Arc::clone(player), engine }));
        };
        problem = format!("it {fault} after `ucinewgame`");
        let saved = engine.kill().await.save(&context.logs, &restart_log(name), &problem);
        saved.map_err(anyhow::Error::from)?;
        let _ = context.reports.send(Report::Warning(restart_warning(name)));
    }
    Err(JobError::NotReady(NotReady { engine: name.clone(), problem, pairing: 0 }))
}

/// The file in `logs` with the last output of the engine that forfeited this game.
pub fn forfeit_log(id: GameId, engine: &str) -> String {
    let (pairing, pair, leg) = (id.pairing + 1, id.index + 1, 1 + u8::from(id.reversed));
    format!("forfeit-{pairing}-{pair}.{leg}-{}.log", slug(engine))
}

/// The file in `logs` with the last output of an engine that failed between games.
pub fn restart_log(engine: &str) -> String {
    format!("restart-{}.log", slug(engine))
}

/// The warning that a run records when an engine fails between games.
pub fn restart_warning(engine: &str) -> String {
    format!("{engine} failed between games and was restarted; see logs/.")
}
