//! The games of a `schedule`, one by one, in the order in which they are numbered and counted.

use std::collections::{HashMap, VecDeque};

use super::bracket::TieLength;
use super::{Bracket, GameId, ScheduledGame, pairs_ahead};
use crate::experiment::{
    Colours, GamesPlan, NextOpening, RoundNumbers, Schedule, StopRule, Tournament,
};

/// The games of a pyramid, a knockout or a match with a `schedule`.
pub struct ListedOrder {
    schedule: Schedule,
    /// One turn of every encounter, each with its round counted from 0.
    cycle: Vec<(u64, [usize; 2])>,
    /// In a knockout, this takes the place of the cycle.
    pub(super) bracket: Option<Bracket>,
    /// The engines of each pairing.
    pairings: Vec<[usize; 2]>,
    /// For each pairing, how many games have been counted.
    pub(super) counted: Vec<u64>,
    /// For each pairing, whether it is still playing. A test's verdict closes it.
    is_open: Vec<bool>,
    /// The cap on the games of each pairing.
    max_games: Option<u64>,
    /// How many games are listed ahead of the count.
    ahead: usize,
    /// Listed, and not yet counted.
    pub(super) upcoming: VecDeque<ScheduledGame>,
    last: Option<ScheduledGame>,
    /// How many games in a row have used the opening of `last`.
    opening_uses: u64,
    /// The pairing and the last game of each two engines. The key has the lower number first.
    meetings: HashMap<[usize; 2], (usize, Option<GameId>)>,
}

impl ListedOrder {
    pub(super) fn new(plan: &GamesPlan, schedule: Schedule, seed: u64) -> Self {
        let numbered = (0..)
            .zip(&plan.rounds)
            .flat_map(|(n, round)| round.iter().map(move |&engines| (n, engines)));
        let length = TieLength {
            best_of: schedule.encounter.get(),
            tie_break: plan.rules.tie_break_games,
            is_tested: matches!(plan.stop_rule, StopRule::EachPairing(_)),
        };
        let meetings = plan.pairings.iter().zip(0..).map(|(&engines, n)| (engines, (n, None)));
        let mut order = Self {
            schedule,
            cycle: numbered.collect(),
            bracket: (plan.tournament == Tournament::Knockout)
                .then(|| Bracket::new(plan.engines, plan.seeds, length, seed)),
            pairings: plan.pairings.clone(),
            counted: vec![0; plan.pairings.len()],
            is_open: vec![true; plan.pairings.len()],
            max_games: None,
            ahead: 0,
            upcoming: VecDeque::new(),
            last: None,
            opening_uses: 0,
            meetings: meetings.collect(),
        };
        order.amend(plan);
        order
    }

    pub(super) fn amend(&mut self, plan: &GamesPlan) {
        (self.max_games, self.ahead) = (plan.max_games, 2 * pairs_ahead(plan.concurrency));
        self.list_ahead();
    }

    pub(super) fn advance(&mut self, half_points: usize, ends_pairing: bool) {
        let Some(game) = self.upcoming.pop_front() else { return };
        let pairing = game.id.pairing;
        self.counted[pairing] += 1;
        if let Some(bracket) = &mut self.bracket {
            bracket.score(self.pairings[pairing][0], half_points as u64);
            if ends_pairing {
                bracket.cut_short(self.pairings[pairing][0]);
                self.last = Some(game);
            }
        }
        if ends_pairing {
            self.is_open[pairing] = false;
            self.upcoming.retain(|other| other.id.pairing != pairing);
        }
        self.list_ahead();
    }

    /// Lists games until enough are upcoming, or until the next depends on a result.
    fn list_ahead(&mut self) {
        while self.upcoming.len() < self.ahead && self.is_open.contains(&true) {
            let listed = self.last.map_or(0, |last| last.number);
            let next = match &mut self.bracket {
                Some(bracket) => bracket.next_game(),
                None => self.in_cycle(listed),
            };
            let Some((round, engines)) = next else { return };
            // A game of a pairing that has ended keeps its number and opening, so that those of
            // the later games do not depend on how far ahead the list was.
            let game = self.scheduled(listed, round, engines);
            self.last = Some(game);
            if self.is_open[game.id.pairing] {
                self.upcoming.push_back(game);
            }
        }
    }

    /// The round and the engines of the game that follows `listed` others, if it is within the cap.
    fn in_cycle(&self, listed: u64) -> Option<(u64, [usize; 2])> {
        let (length, turn) = (self.schedule.encounter.get(), self.cycle.len() as u64);
        let (cycles, place) = (listed / length / turn, listed / length % turn);
        let (round, engines) = self.cycle[place as usize];
        let rounds = 1 + self.cycle.last().map_or(0, |(round, _)| *round);
        let is_wanted =
            self.max_games.is_none_or(|cap| cycles * length < cap && listed < cap * turn);
        is_wanted.then_some((cycles * rounds + round + 1, engines))
    }

    fn scheduled(&mut self, listed: u64, round: u64, [white, black]: [usize; 2]) -> ScheduledGame {
        let Schedule { encounter, repeat, next_opening, swap, reverse, .. } = self.schedule;
        let (pairing, earlier) =
            self.meetings.entry([white.min(black), white.max(black)]).or_default();
        let is_same_pairing = self.last.is_some_and(|last| last.id.pairing == *pairing);
        let reversed = match self.schedule.colours() {
            Colours::ByGameNumber => (swap && listed % 2 == 1) != reverse,
            Colours::ByLastMeeting => {
                earlier.map_or(white > black, |id| id.reversed != swap)
                    != (reverse && !is_same_pairing)
            }
        };
        let id =
            GameId { index: earlier.map_or(0, |id| id.index + 1), pairing: *pairing, reversed };
        *earlier = Some(id);

        let keeps_opening = match next_opening {
            NextOpening::Repeat => is_same_pairing && self.opening_uses < repeat.get(),
            NextOpening::Encounter => {
                is_same_pairing && (self.bracket.is_some() || listed % encounter != 0)
            }
            NextOpening::Round => self.last.is_some_and(|last| last.round == round),
        };
        self.opening_uses = if keeps_opening { self.opening_uses + 1 } else { 1 };
        ScheduledGame {
            id,
            number: listed + 1,
            round: match self.schedule.round_numbers() {
                RoundNumbers::ByEncounter => listed / encounter + 1,
                RoundNumbers::ByRound => round,
            },
            opening: self.last.map_or(0, |last| last.opening + u64::from(!keeps_opening)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::plan_of;

    /// Each game as White, Black and its opening.
    fn listed(engines: usize, keys: &str) -> String {
        let plan = plan_of(engines, keys);
        let order = ListedOrder::new(&plan, plan.schedule.unwrap(), 1);
        let game = |ScheduledGame { id, opening, .. }: &ScheduledGame| {
            let [white, black] = id.by_colour(plan.pairings[id.pairing]).map(|n| &"ABCDE"[n..=n]);
            format!("{white}{black}{opening}")
        };
        order.upcoming.iter().map(game).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn games_come_in_each_runners_order() {
        let single = "encounter = 1, repeat = 1, pairs = false";
        let fastchess = "style = 'fastchess', next_opening = 'encounter'";
        for (engines, keys, expected) in [
            (2, format!("games = 3\nschedule = {{ {single} }}"), "AB0 BA1 AB2"),
            (2, "games = 4\nschedule = { reverse = true }".into(), "BA0 AB0 BA1 AB1"),
            (2, "games = 2\nschedule = { swap = false }".into(), "AB0 AB0"),
            (4, format!("games = 1\nschedule = {{ {single} }}"), "AD0 BC1 AC2 DB3 AB4 CD5"),
            (3, format!("games = 2\nschedule = {{ {single} }}"), "BC0 AC1 AB2 CB3 CA4 BA5"),
            (3, "games = 2\ntournament = 'pyramid'".into(), "BA0 AB0 CA1 AC1 CB2 BC2"),
            (3, format!("games = 1\nschedule = {{ {fastchess}, {single} }}"), "AB0 CA1 BC2"),
            (
                3,
                "games = 2\ntournament = 'gauntlet'\nschedule = { next_opening = 'round' }".into(),
                "AB0 BA0 AC0 CA0",
            ),
        ] {
            assert_eq!(listed(engines, &keys), expected, "{keys}");
        }
    }
}
