//! Playing a match or tournament: pairs are dealt to slots, and games come back as events.

mod audit;
mod concurrency;
mod dispatcher;
mod game;
mod layout;
mod pool;
mod recorder;
mod rules;
mod slot;
mod speed;
mod tablebase;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
pub use audit::audit;
pub use concurrency::{choose as choose_concurrency, room_unloaded};
use dispatcher::Dispatcher;
pub use layout::{Layout, descriptors_for, pin_slots, reserve_descriptors};
pub use pool::{Pool, log_files};
pub use rules::{Player, Rules};
pub use slot::{
    Job, JobError, NotReady, Report, Slot, SlotContext, forfeit_log, restart_log, restart_warning,
};
pub use speed::{busy_speed, speed_in_slots};

use crate::book::Book;
use crate::chess::{GameRecord, Reason};
use crate::experiment::GamesPlan;
use crate::journal::Event;
use crate::run_dir::RunDir;
use crate::schedule::{GameId, ScheduledGame};
use crate::state::GamesState;

/// Where jobs are played: in this machine's slots, or on a cluster.
pub trait GameQueue {
    /// How many jobs it can hold.
    fn slots(&self) -> usize;

    /// `None` also once the run has been asked to stop.
    fn free_slot(&self) -> Option<usize>;

    /// The pairing whose engines the slot has loaded.
    fn last_pairing(&self, slot: usize) -> Option<usize>;

    fn is_idle(&self) -> bool;

    fn assign(&mut self, slot: usize, job: Job) -> Result<()>;

    /// Gives up the jobs of the pairings whose games are no longer wanted.
    fn abandon(&mut self, is_cancelled: impl Fn(usize) -> bool);

    /// Waits for games of one job to end, or with none for a slot to come free.
    async fn next_games(
        &mut self,
        run_dir: &mut RunDir,
    ) -> Result<Vec<(GameId, GameRecord)>, JobError>;
}

/// Returns when every pairing has ended, or when a request to stop has been met.
pub async fn run(
    run_dir: &mut RunDir,
    mut queue: impl GameQueue,
    layout: &Layout,
    book: &mut Book,
) -> Result<()> {
    let mut dispatcher = Dispatcher::default();
    let (mut dealt, crashes_before) = (Vec::new(), crashes_and_stalls(games_of(run_dir)?));
    while !games_of(run_dir)?.is_finished() {
        dealt.extend(fill_slots(&mut queue, &mut dispatcher, games_of(run_dir)?, layout, book)?);
        for scheduled in dealt.drain(..) {
            run_dir.announce(&scheduled)?;
        }
        if queue.is_idle() {
            break;
        }
        let played = queue.next_games(run_dir).await.map_err(JobError::into_error)?;
        let Some(&(id, _)) = played.first() else { continue };
        // The slot gets its next job before this game is written out.
        dealt = fill_slots(&mut queue, &mut dispatcher, games_of(run_dir)?, layout, book)?;
        if games_of(run_dir)?.wants(id) {
            run_dir.record(Event::of_games(played))?;
        }

        let games = games_of(run_dir)?;
        if !games.is_finished() {
            let head_to_head = &games.pairings[id.pairing].head_to_head;
            ensure_few_forfeits(head_to_head.forfeits(), head_to_head.games(), &games.plan)?;
        }
        ensure!(
            games.plan.recover || crashes_and_stalls(games) == crashes_before,
            "an engine crashed or hung, and `recover` is off; its last output is in logs/"
        );
        queue.abandon(|pairing| games.pairings[pairing].verdict.is_some());
    }
    Ok(())
}

/// Gives a job to each free slot while there are any, and returns their games.
fn fill_slots(
    queue: &mut impl GameQueue,
    dispatcher: &mut Dispatcher,
    games: &GamesState,
    layout: &Layout,
    book: &mut Book,
) -> Result<Vec<ScheduledGame>> {
    let mut dealt = Vec::new();
    while let Some(slot) = queue.free_slot()
        && let Some(scheduled) = dispatcher.deal(games, queue.slots(), queue.last_pairing(slot))
    {
        let ScheduledGame { id, opening, .. } = scheduled[0];
        let job = Job {
            games: scheduled.iter().map(|game| game.id).collect(),
            players: games.plan.pairings[id.pairing].map(|engine| layout.player(slot, engine)),
            opening: book.opening(opening)?,
            opening_number: opening,
            rules: Arc::clone(&layout.rules),
        };
        queue.assign(slot, job)?;
        dealt.extend(scheduled);
    }
    Ok(dealt)
}

fn crashes_and_stalls(games: &GamesState) -> u64 {
    let reasons = [Reason::Crash, Reason::Stall];
    (0..games.plan.engines).map(|engine| games.ended(engine, 0, &reasons)).sum()
}

fn games_of(run_dir: &RunDir) -> Result<&GamesState> {
    run_dir.state().games.as_ref().context("the experiment has no match")
}

/// Fails once a larger share of the games is forfeited than the plan allows.
pub fn ensure_few_forfeits(forfeits: u64, games: u64, plan: &GamesPlan) -> Result<()> {
    if games >= plan.rules.games_before_forfeit_stop
        && forfeits as f64 > plan.max_forfeits * games as f64
    {
        bail!(
            "{forfeits} of {games} games were forfeited, so the result would measure faults and \
             not strength. See logs/; for losses on time, start a new run with a lower \
             `concurrency` or a `time_margin`. To play on regardless, resume with \
             --max-forfeits 1"
        );
    }
    Ok(())
}
