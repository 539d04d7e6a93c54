//! Playing a match or tournament: pairs are dealt to slots, and games come back as events.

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

pub use layout::Layout;
pub use pool::Pool;
pub use rules::{Player, Rules};
pub use slot::{Job, Unready};

use crate::book::Book;
use crate::chess::Reason;
use crate::folder::Folder;
use crate::journal::Event;
use crate::machine::GpuWatch;
use crate::summary::{Fixture, Standings};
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
        let mut dealt = Vec::new();
        while let Some(slot) = pool.free_slot()
            && let Some(fixtures) =
                dealer.deal(standings, standings.plan.concurrency, pool.last_pairing(slot))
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
            pool.assign(slot, job)?;
            dealt.extend(fixtures);
        }
        anyhow::Ok(dealt)
    };

    let (mut dealt, forgiven) = (Vec::new(), breakdowns(standings(folder)?));
    while !standings(folder)?.is_finished() {
        dealt.extend(deal(&mut pool, standings(folder)?)?);
        dealt.drain(..).try_for_each(|fixture| folder.announce(&fixture))?;
        if pool.is_idle() {
            break;
        }
        let Some((id, game)) = pool.next_game(folder).await? else { continue };
        let is_moot = standings(folder)?.pairings[id.pairing].is_decided;
        // The slot gets its next job before this game is written out.
        dealt = deal(&mut pool, standings(folder)?)?;
        if !is_moot {
            folder.record(Event::Game { id, game })?;
        }
        let standings = standings(folder)?;
        if !standings.is_finished() {
            let duel = &standings.pairings[id.pairing].duel;
            ensure_few_forfeits(duel.forfeits(), duel.games(), standings.plan.max_forfeits)?;
            ensure!(
                standings.plan.recover || breakdowns(standings) == forgiven,
                "an engine crashed or hung, and `recover` is off; its last words are in logs/"
            );
        }
        pool.abandon(|pairing| standings.pairings[pairing].is_decided);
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
