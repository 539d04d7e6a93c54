//! Playing a match or tournament: pairs are dealt to slots, and games come back as events.

mod game;
mod layout;
mod pool;
mod schedule;
mod slot;
mod tablebase;

use anyhow::{Context, Result, bail};

pub use game::Player;
pub use layout::Layout;
pub use pool::Pool;
pub use slot::{Job, Unready};

use crate::book::Book;
use crate::folder::Folder;
use crate::journal::Event;
use crate::machine::GpuWatch;
use crate::summary::Standings;
use schedule::Dealer;

/// Returns when every pairing has ended, or when a request to stop has been met.
pub async fn run(
    folder: &mut Folder,
    layout: &Layout,
    book: &mut Book,
    gpus: Option<&GpuWatch>,
) -> Result<()> {
    let mut pool = Pool::new(layout, &standings(folder)?.plan, folder, gpus);
    let mut dealer = Dealer::default();
    let mut deal = |pool: &mut Pool, standings: &Standings| {
        while let Some(slot) = pool.free_slot()
            && let Some(games) = dealer.deal(standings, pool.last_pairing(slot))
        {
            let players =
                standings.plan.pairings[games[0].pairing].map(|engine| layout.player(slot, engine));
            pool.assign(slot, Job { opening: book.opening(games[0].pair)?, games, players })?;
        }
        anyhow::Ok(())
    };

    while !standings(folder)?.is_finished() {
        deal(&mut pool, standings(folder)?)?;
        if pool.is_idle() {
            break;
        }
        let Some((id, game)) = pool.next_game(folder).await? else { continue };
        // The slot gets its next pair before this game is written out.
        deal(&mut pool, standings(folder)?)?;
        if !standings(folder)?.pairings[id.pairing].is_decided {
            folder.record(Event::Game { id, game })?;
        }
        let standings = standings(folder)?;
        if !standings.is_finished() {
            let duel = &standings.pairings[id.pairing].duel;
            ensure_few_forfeits(
                duel.forfeits(),
                duel.tally.counts().games(),
                standings.plan.max_forfeits,
            )?;
        }
        pool.abandon(|pairing| standings.pairings[pairing].is_decided);
    }
    Ok(())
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
