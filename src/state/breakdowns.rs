//! The crashes, illegal moves and stalls of a match, and whether they are one engine's own.

use std::collections::BTreeMap;

use crate::chess::{GameRecord, Reason};
use crate::schedule::GameId;
use crate::stats::is_clearly_more;

/// The games that one engine broke off in one way.
#[derive(Clone, Debug)]
pub struct Breakdown {
    pub games: u64,
    pub first: (GameId, GameRecord),
}

/// By engine and reason. It includes the games that were played but are not counted.
#[derive(Clone, Debug, Default)]
pub struct Breakdowns(BTreeMap<(usize, Reason), Breakdown>);

impl Breakdowns {
    /// `seating` is the engine with White, and the one with Black.
    pub(super) fn add(&mut self, id: GameId, seating: [usize; 2], game: &GameRecord) {
        let reason = game.ending.reason;
        if matches!(reason, Reason::Crash | Reason::IllegalMove | Reason::Stall) {
            let engine = seating[usize::from(game.last_turn().is_black())];
            let first = || Breakdown { games: 0, first: (id, game.clone()) };
            self.0.entry((engine, reason)).or_insert_with(first).games += 1;
        }
    }

    pub fn games_of(&self, engine: usize) -> u64 {
        self.0.iter().filter(|((whose, _), _)| *whose == engine).map(|(_, own)| own.games).sum()
    }

    pub fn of_first_engine(&self) -> Option<&Breakdown> {
        self.of_first([0, 1])
    }

    /// The commonest way in which the first of these engines broke down, among those in which the
    /// second never did or did far less often.
    pub fn of_first(&self, [first, second]: [usize; 2]) -> Option<&Breakdown> {
        let is_its_own = |&(&(engine, reason), own): &(&(usize, Reason), &Breakdown)| {
            let others = self.0.get(&(second, reason)).map_or(0, |other| other.games);
            engine == first && (others == 0 || is_clearly_more([own.games, others]))
        };
        self.0.iter().filter(is_its_own).map(|(_, own)| own).max_by_key(|own| own.games)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::{Ending, Opening};

    /// Whether the first engine is blamed, after each of the two has broken off so many games.
    fn is_blamed(own: (Reason, u64), others: (Reason, u64)) -> bool {
        let mut breakdowns = Breakdowns::default();
        for (seating, (reason, games)) in [([0, 1], own), ([1, 0], others)] {
            let (moves, latency, notes, remarks, origin) = Default::default();
            let (started, opening) = (jiff::Timestamp::UNIX_EPOCH, Opening::default());
            let ending = Ending::win(shakmaty::Color::Black, reason);
            let game =
                GameRecord { started, opening, moves, ending, latency, notes, remarks, origin };
            for index in 0..games {
                breakdowns.add(GameId { pairing: 0, index, reversed: false }, seating, &game);
            }
        }
        breakdowns.of_first_engine().is_some()
    }

    #[test]
    fn an_engine_is_blamed_for_what_the_other_does_never_or_far_less_often() {
        use Reason::{Crash, IllegalMove, TimeForfeit};
        assert!(is_blamed((Crash, 1), (Crash, 0)));
        assert!(is_blamed((IllegalMove, 1), (Crash, 5)));
        assert!(is_blamed((Crash, 20), (Crash, 1)));
        assert!(!is_blamed((Crash, 5), (Crash, 1)));
        assert!(!is_blamed((Crash, 0), (Crash, 3)));
        assert!(!is_blamed((TimeForfeit, 3), (Crash, 0)));
    }
}
