//! Which pair a free slot plays next.
//!
//! Pairs are *counted* in one fixed order: the first pair of every pairing, then the second of
//! each, and so on. They may be *played* a little out of it, which spares reloading engines.

use std::collections::BTreeSet;

use crate::summary::{Fixture, Standings};

/// How many pairs a slot's pairing may run ahead of the hindmost before the slot changes engines.
const STINT: u64 = 8;

#[derive(Default)]
pub struct Dealer {
    /// For each pairing, the lowest pair number that has not been dealt.
    next: Vec<u64>,
    /// Under a `schedule`, the numbers of the games in play.
    dealt: BTreeSet<u64>,
}

impl Dealer {
    /// The next job for one of so many `slots`, which has the engines of the `loaded` pairing.
    pub fn deal(
        &mut self,
        standings: &Standings,
        slots: usize,
        loaded: Option<usize>,
    ) -> Option<Vec<Fixture>> {
        let Some(upcoming) = standings.upcoming() else {
            return self.deal_pair(standings, slots, loaded);
        };
        let mut upcoming = upcoming.peekable();
        self.dealt = self.dealt.split_off(&upcoming.peek()?.number);
        let is_open = |fixture: &&Fixture| {
            !self.dealt.contains(&fixture.number) && !standings.has(fixture.id)
        };
        let mut near = upcoming.filter(is_open).take(slots).peekable();
        let first = *near.peek()?;
        let fixture = *near.find(|fixture| Some(fixture.id.pairing) == loaded).unwrap_or(first);
        self.dealt.insert(fixture.number);
        Some(vec![fixture])
    }

    /// The games of one pair that are still unplayed, which after a resume may be just one.
    fn deal_pair(
        &mut self,
        standings: &Standings,
        slots: usize,
        loaded: Option<usize>,
    ) -> Option<Vec<Fixture>> {
        let unplayed = |pairing, pair| {
            let games = Fixture::pair(pair, pairing, standings.pairings.len());
            games.into_iter().filter(|fixture| !standings.has(fixture.id))
        };
        self.next.resize(standings.pairings.len(), 0);
        for (pairing, next) in self.next.iter_mut().enumerate() {
            *next = standings.frontier().max(*next);
            while unplayed(pairing, *next).next().is_none() {
                *next += 1;
            }
        }
        let horizon = standings.frontier() + Standings::lead(slots) as u64;
        let end = standings.plan.max_games.map_or(horizon, |games| horizon.min(games / 2));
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
    use crate::experiment::GameId;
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
    fn counted(engines: usize, keys: &str, concurrency: usize, luck: &[u8]) -> Vec<Fixture> {
        let plan = plan_of(engines, &format!("{keys}\nconcurrency = {concurrency}"));
        let (mut standings, mut dealer) = (Standings::new(plan, 1), Dealer::default());
        let mut slots: Vec<(Option<usize>, Vec<GameId>)> = vec![(None, Vec::new()); concurrency];
        let (mut luck, mut played, mut counted) =
            (luck.iter().map(|&n| usize::from(n)), HashSet::new(), Vec::new());
        while !standings.is_finished() {
            for (loaded, games) in slots.iter_mut().filter(|(_, games)| games.is_empty()) {
                let dealt = dealer.deal(&standings, concurrency, *loaded).unwrap_or_default();
                *games = dealt.iter().map(|fixture| fixture.id).collect();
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
            standings.add(id, game_ending(ending(id))).unwrap();
            counted.extend(
                std::iter::from_fn(|| standings.count_next()).flatten().map(|game| game.fixture),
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
                "games = 25\nschedule = { encounter = 1, pairs = false }",
                "games = 50\ntournament = 'knockout'",
            ]),
            concurrency in 1..9usize,
            luck in prop::collection::vec(any::<u8>(), 0..400),
        ) {
            let unbroken = counted(engines, keys, 1, &[]);
            prop_assert!(unbroken.is_sorted_by_key(|game| game.number) && unbroken.len() >= 24);
            prop_assert_eq!(counted(engines, keys, concurrency, &luck), unbroken);
        }
    }
}
