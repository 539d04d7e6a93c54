//! Which pair a free slot plays next.
//!
//! Pairs are *counted* in one fixed order: the first pair of every pairing, then the second of
//! each, and so on. They may be *played* a little out of it, which spares reloading engines.

use crate::journal::GameId;
use crate::summary::Standings;

/// How many pairs a slot's pairing may run ahead of the hindmost before the slot changes engines.
const STINT: u64 = 8;

#[derive(Default)]
pub struct Dealer {
    /// For each pairing, the lowest pair number that has not been dealt.
    next: Vec<u64>,
}

impl Dealer {
    /// The games of one pair that are still unplayed, which after a resume may be just one.
    pub fn deal(&mut self, standings: &Standings, loaded: Option<usize>) -> Option<Vec<GameId>> {
        let unplayed = |pairing, pair| {
            [false, true]
                .into_iter()
                .map(move |reversed| GameId { pair, pairing, reversed })
                .filter(|&id| !standings.has(id))
        };
        self.next.resize(standings.pairings.len(), 0);
        for (pairing, next) in self.next.iter_mut().enumerate() {
            *next = standings.frontier().max(*next);
            while unplayed(pairing, *next).next().is_none() {
                *next += 1;
            }
        }
        // Games that wait for a slow one before them are held in memory, so the lead is bounded.
        let horizon = standings.frontier() + 8 * (STINT + standings.plan.concurrency as u64);
        let end = standings.plan.max_pairs.unwrap_or(u64::MAX).min(horizon);
        let is_open =
            |&pairing: &usize| !standings.pairings[pairing].is_decided && self.next[pairing] < end;

        let hindmost =
            (0..self.next.len()).filter(is_open).min_by_key(|&pairing| self.next[pairing])?;
        let may_stay = |&pairing: &usize| self.next[pairing] < self.next[hindmost] + STINT;
        let pairing = loaded.filter(is_open).filter(may_stay).unwrap_or(hindmost);
        self.next[pairing] += 1;
        Some(unplayed(pairing, self.next[pairing] - 1).collect())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use shakmaty::Color;

    use super::*;
    use crate::chess::{Ending, Reason};
    use crate::testing::{game_ending, plan_of, seeded};

    /// The first engine of a pairing wins often enough for a test to end at some point.
    fn ending(id: GameId) -> Ending {
        match (id.pair * 7 + id.pairing as u64 * 3 + u64::from(id.reversed)) % 5 {
            0 => Ending::draw(Reason::Repetition),
            1 => Ending::win(Color::from_white(id.reversed), Reason::Checkmate),
            _ => Ending::win(Color::from_black(id.reversed), Reason::Checkmate),
        }
    }

    /// Plays a run in which `luck` picks the slot that finishes next and when the run is killed.
    fn counted(engines: usize, keys: &str, concurrency: usize, luck: &[u8]) -> Vec<GameId> {
        let plan = plan_of(engines, &format!("{keys}\nconcurrency = {concurrency}"));
        let (mut standings, mut dealer) = (Standings::new(plan), Dealer::default());
        let mut slots: Vec<(Option<usize>, Vec<GameId>)> = vec![(None, Vec::new()); concurrency];
        let (mut luck, mut played, mut counted) =
            (luck.iter().map(|&n| usize::from(n)), HashSet::new(), Vec::new());
        while !standings.is_finished() {
            for (loaded, games) in slots.iter_mut().filter(|(_, games)| games.is_empty()) {
                *games = dealer.deal(&standings, *loaded).unwrap_or_default();
                *loaded = games.first().map(|id| id.pairing);
            }
            let roll = luck.next().unwrap_or(0);
            if roll > 245 {
                (dealer, slots) = (Dealer::default(), vec![(None, Vec::new()); concurrency]);
                continue;
            }
            let mut busy: Vec<_> =
                slots.iter_mut().filter(|(_, games)| !games.is_empty()).collect();
            let count = busy.len();
            let id = busy[roll % count].1.remove(0);
            assert!(played.insert(id), "{id:?} was played twice");
            counted.extend(
                standings.add(id, game_ending(ending(id))).unwrap().iter().map(|game| game.id),
            );
        }
        counted
    }

    proptest! {
        #![proptest_config(seeded(150))]

        #[test]
        fn the_counted_games_do_not_depend_on_slots_timing_or_kills(
            engines in 2..5usize,
            keys in prop::sample::select(vec![
                "games = 30",
                "games = 24\ntournament = 'gauntlet'",
                "sprt = { elo0 = 0, elo1 = 60 }",
            ]),
            concurrency in 1..9usize,
            luck in prop::collection::vec(any::<u8>(), 0..400),
        ) {
            let unbroken = counted(engines, keys, 1, &[]);
            prop_assert!(unbroken.is_sorted() && unbroken.len() >= 24);
            prop_assert_eq!(counted(engines, keys, concurrency, &luck), unbroken);
        }
    }
}
