//! The games of a `schedule`, in the order in which they are numbered and counted.

use std::collections::{HashMap, VecDeque};

use super::knockout::Bracket;
use crate::experiment::GameId;
use crate::experiment::{MatchPlan, NextOpening, Schedule, Style, Tournament};

/// A game's place in its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixture {
    pub id: GameId,
    /// From 1, as is the round.
    pub number: u64,
    pub round: u64,
    /// From 0, in the book's order.
    pub opening: u64,
}

impl Fixture {
    /// The two games of a pair, in a match with no `schedule`.
    pub fn pair(pair: u64, pairing: usize, pairings: usize) -> [Self; 2] {
        let before = 2 * (pair * pairings as u64 + pairing as u64);
        [false, true].map(|reversed| Self {
            id: GameId { pair, pairing, reversed },
            number: before + 1 + u64::from(reversed),
            round: pair + 1,
            opening: pair,
        })
    }
}

pub struct Programme {
    schedule: Schedule,
    /// One turn of every encounter, each with its round counted from 0.
    cycle: Vec<(u64, [usize; 2])>,
    pub bracket: Option<Bracket>,
    /// Listed, and not yet counted.
    pub upcoming: VecDeque<Fixture>,
    last: Option<Fixture>,
    /// The games so far from the last one's opening.
    uses: u64,
    /// By the two engines, the lower first: their pairing, and their last game.
    met: HashMap<[usize; 2], (usize, Option<GameId>)>,
}

impl Programme {
    pub fn new(plan: &MatchPlan, schedule: Schedule, seed: u64) -> Self {
        let rounds = plan.tournament.rounds(plan.engines, plan.seeds, Some(schedule.style));
        let numbered =
            (0..).zip(rounds).flat_map(|(n, round)| round.into_iter().map(move |e| (n, e)));
        Self {
            schedule,
            cycle: numbered.collect(),
            bracket: (plan.tournament == Tournament::Knockout)
                .then(|| Bracket::new(plan.engines, plan.seeds, schedule.encounter.get(), seed)),
            upcoming: VecDeque::new(),
            last: None,
            uses: 0,
            met: plan.pairings.iter().zip(0..).map(|(&engines, n)| (engines, (n, None))).collect(),
        }
    }

    /// Lists games until `ahead` are upcoming, or until the next depends on a result.
    pub fn extend(&mut self, ahead: usize, games_per_pairing: Option<u64>) {
        let (length, turn) = (self.schedule.encounter.get(), self.cycle.len() as u64);
        while self.upcoming.len() < ahead {
            let listed = self.last.map_or(0, |last| last.number);
            let next = match &mut self.bracket {
                Some(bracket) => bracket.next_game(),
                None => {
                    let (cycles, place) = (listed / length / turn, listed / length % turn);
                    let (round, engines) = self.cycle[place as usize];
                    let rounds = 1 + self.cycle.last().map_or(0, |(round, _)| *round);
                    games_per_pairing
                        .is_none_or(|cap| cycles * length < cap && listed < cap * turn)
                        .then_some((cycles * rounds + round + 1, engines))
                }
            };
            let Some((round, engines)) = next else { return };
            let fixture = self.fixture(listed, round, engines);
            self.last = Some(fixture);
            self.upcoming.push_back(fixture);
        }
    }

    fn fixture(&mut self, listed: u64, round: u64, [white, black]: [usize; 2]) -> Fixture {
        let Schedule { style, encounter, repeat, next_opening, swap, reverse, .. } = self.schedule;
        let (pairing, earlier) = self.met.entry([white.min(black), white.max(black)]).or_default();
        let stays = self.last.filter(|last| last.id.pairing == *pairing);
        let reversed = match style {
            Style::Fastchess => (swap && listed % 2 == 1) != reverse,
            // Two engines take up their colours where they left off.
            Style::Cutechess => {
                earlier.map_or(white > black, |id| id.reversed != swap)
                    != (reverse && stays.is_none())
            }
        };
        let id = GameId { pair: earlier.map_or(0, |id| id.pair + 1), pairing: *pairing, reversed };
        *earlier = Some(id);

        let keeps_opening = match next_opening {
            NextOpening::Repeat => stays.is_some() && self.uses < repeat.get(),
            NextOpening::Encounter => {
                stays.is_some() && (self.bracket.is_some() || listed % encounter != 0)
            }
            NextOpening::Round => self.last.is_some_and(|last| last.round == round),
        };
        self.uses = if keeps_opening { self.uses + 1 } else { 1 };
        Fixture {
            id,
            number: listed + 1,
            round: if style == Style::Fastchess { listed / encounter + 1 } else { round },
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
        let mut programme = Programme::new(&plan, plan.schedule.unwrap(), 1);
        programme.extend(99, plan.max_games);
        let game = |Fixture { id, opening, .. }: &Fixture| {
            let [white, black] = id.by_colour(plan.pairings[id.pairing]).map(|n| &"ABCDE"[n..=n]);
            format!("{white}{black}{opening}")
        };
        programme.upcoming.iter().map(game).collect::<Vec<_>>().join(" ")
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
