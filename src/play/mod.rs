//! Playing a match or tournament: pairs are dealt to slots, and games come back as events.

mod audit;
mod game;
mod layout;
mod pool;
mod rules;
mod schedule;
mod scribe;
mod slot;
mod tablebase;

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

pub use audit::audit;
pub use layout::{Layout, pin_slots, reserve_descriptors};
pub use pool::{Pool, log_files};
pub use rules::{Player, Rules};
pub use slot::{Job, Report, Slot, Unready, Workshop};

use crate::book::Book;
use crate::chess::{GameRecord, Reason};
use crate::experiment::GameId;
use crate::folder::Folder;
use crate::journal::Event;
use crate::summary::{Fixture, Standings};
use schedule::Dealer;

/// Where jobs are played: in this machine's slots, or on a cluster.
pub trait Venue {
    /// How many jobs it can hold.
    fn slots(&self) -> usize;

    /// `None` also once the run has been asked to stop.
    fn free_slot(&self) -> Option<usize>;

    /// The pairing whose engines the slot has loaded.
    fn last_pairing(&self, slot: usize) -> Option<usize>;

    fn is_idle(&self) -> bool;

    fn assign(&mut self, slot: usize, job: Job) -> Result<()>;

    /// Gives up the jobs of the pairings that are moot.
    fn abandon(&mut self, is_moot: impl Fn(usize) -> bool);

    /// Waits for games of one job to end, or with none for a slot to come free.
    async fn next_games(&mut self, folder: &mut Folder) -> Result<Vec<(GameId, GameRecord)>>;
}

/// Returns when every pairing has ended, or when a request to stop has been met.
pub async fn run<V: Venue>(
    folder: &mut Folder,
    mut venue: V,
    layout: &Layout,
    book: &mut Book,
) -> Result<()> {
    let mut dealer = Dealer::default();
    let mut deal = |venue: &mut V, standings: &Standings| {
        let mut dealt = Vec::new();
        while let Some(slot) = venue.free_slot()
            && let Some(fixtures) = dealer.deal(standings, venue.slots(), venue.last_pairing(slot))
        {
            let Fixture { id, opening, .. } = fixtures[0];
            let job = Job {
                games: fixtures.iter().map(|fixture| fixture.id).collect(),
                players: standings.plan.pairings[id.pairing]
                    .map(|engine| layout.player(slot, engine)),
                opening: book.opening(opening)?,
                opening_number: opening,
                rules: Arc::clone(&layout.rules),
            };
            venue.assign(slot, job)?;
            dealt.extend(fixtures);
        }
        anyhow::Ok(dealt)
    };

    let (mut dealt, forgiven) = (Vec::new(), breakdowns(standings(folder)?));
    while !standings(folder)?.is_finished() {
        dealt.extend(deal(&mut venue, standings(folder)?)?);
        dealt.drain(..).try_for_each(|fixture| folder.announce(&fixture))?;
        if venue.is_idle() {
            break;
        }
        let games = venue.next_games(folder).await?;
        let Some(&(id, _)) = games.first() else { continue };
        let is_moot = standings(folder)?.pairings[id.pairing].is_decided;
        // The slot gets its next job before this game is written out.
        dealt = deal(&mut venue, standings(folder)?)?;
        if !is_moot {
            folder.record(Event::of_games(games))?;
        }
        let standings = standings(folder)?;
        if !standings.is_finished() {
            let duel = &standings.pairings[id.pairing].duel;
            ensure_few_forfeits(duel.forfeits(), duel.games(), standings.plan.max_forfeits)?;
        }
        ensure!(
            standings.plan.recover || breakdowns(standings) == forgiven,
            "an engine crashed or hung, and `recover` is off; its last words are in logs/"
        );
        venue.abandon(|pairing| standings.pairings[pairing].is_decided);
    }
    Ok(())
}

fn breakdowns(standings: &Standings) -> u64 {
    (0..standings.plan.engines)
        .map(|engine| standings.ended(engine, 0, &[Reason::Crash, Reason::Stall]))
        .sum()
}

fn standings(folder: &Folder) -> Result<&Standings> {
    folder.fold().standings.as_ref().context("the experiment has no match")
}

/// Fails once more than the share `most` of the games is forfeited.
pub fn ensure_few_forfeits(forfeits: u64, games: u64, most: f64) -> Result<()> {
    /// Fewer games say too little of the forfeit rate to stop a run on.
    const ENOUGH_GAMES: u64 = 20;
    if games >= ENOUGH_GAMES && forfeits as f64 > most * games as f64 {
        bail!(
            "{forfeits} of {games} games were forfeited, so the result would measure faults and \
             not strength. See logs/; for losses on time, start a new run with a lower \
             `concurrency` or a `time_margin`. To play on regardless, resume with \
             --max-forfeits 1"
        );
    }
    Ok(())
}
