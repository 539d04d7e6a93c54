//! Which pair or game a free slot plays next.

use std::collections::HashSet;

use crate::schedule::{GameId, ScheduledGame};
use crate::state::GamesState;

/// Deals each game once, nearly in the order in which the games are counted.
#[derive(Default)]
pub struct Dispatcher {
    /// The games in play.
    dealt: HashSet<GameId>,
}

impl Dispatcher {
    /// The next job for one of this many `slots`, which has the engines of the `loaded` pairing.
    /// After a resume, only one game of a pair may be left to play.
    pub fn deal(
        &mut self,
        games: &GamesState,
        slots: usize,
        loaded: Option<usize>,
    ) -> Option<Vec<ScheduledGame>> {
        self.dealt.retain(|&id| games.wants(id));
        let unplayed = games.order().upcoming(slots).filter_map(|mut job| {
            job.retain(|game| !self.dealt.contains(&game.id) && games.wants(game.id));
            (!job.is_empty()).then_some(job)
        });
        // A slot may pass over as many jobs as the other slots will take, to keep its engines.
        let mut near = unplayed.take(slots).peekable();
        let first = near.peek()?.clone();
        let job = near
            .find(|job| loaded.is_none_or(|pairing| job[0].id.pairing == pairing))
            .unwrap_or(first);
        self.dealt.extend(job.iter().map(|game| game.id));
        Some(job)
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
        match (id.index * 7 + id.pairing as u64 * 3 + u64::from(id.reversed)) % 5 {
            0 => Ending::draw(Reason::Repetition),
            1 => Ending::win(Color::from_white(id.reversed), Reason::Checkmate),
            _ => Ending::win(Color::from_black(id.reversed), Reason::Checkmate),
        }
    }

    /// Plays a run in which `luck` picks the slot that finishes next and when the run is killed.
    fn counted(engines: usize, keys: &str, concurrency: usize, luck: &[u8]) -> Vec<ScheduledGame> {
        let plan = plan_of(engines, &format!("{keys}\nconcurrency = {concurrency}"));
        let (mut state, mut dispatcher) = (GamesState::new(plan, 1), Dispatcher::default());
        let mut slots: Vec<(Option<usize>, Vec<GameId>)> = vec![(None, Vec::new()); concurrency];
        let (mut luck, mut played, mut counted) =
            (luck.iter().map(|&n| usize::from(n)), HashSet::new(), Vec::new());
        while !state.is_finished() {
            for (loaded, games) in slots.iter_mut().filter(|(_, games)| games.is_empty()) {
                let dealt = dispatcher.deal(&state, concurrency, *loaded).unwrap_or_default();
                *games = dealt.iter().map(|scheduled| scheduled.id).collect();
                *loaded = games.first().map(|id| id.pairing);
            }
            let roll = luck.next().unwrap_or(0);
            if roll > 245 {
                (dispatcher, slots) =
                    (Dispatcher::default(), vec![(None, Vec::new()); concurrency]);
                continue;
            }
            let mut busy: Vec<_> =
                slots.iter_mut().filter(|(_, games)| !games.is_empty()).collect();
            let count = busy.len();
            let id = busy[roll % count].1.remove(0);
            assert!(played.insert(id), "{id:?} was played twice");
            state.add(id, game_ending(ending(id))).unwrap();
            counted.extend(
                std::iter::from_fn(|| state.count_next()).flatten().map(|game| game.scheduled),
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
            prop_assert!( unbroken.len() >= 24);
            prop_assert_eq!(counted(engines, keys, concurrency, &luck), unbroken);
        }
    }
}
