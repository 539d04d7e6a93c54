//! flagfall's own order: the pairings take turns, and each plays its pairs from the same openings.

use std::ops::Range;

use super::{GameId, ScheduledGame};
use crate::experiment::GamesPlan;

/// The pairs of a match or tournament that has no `schedule`.
///
/// A pairing's turn is a *stint* of pairs. Stints grow, so that engines are seldom reloaded, but never
/// beyond an eighth of the pairs so far, so that at any moment the pairings are about level.
pub struct PairOrder {
    /// For each pairing, how many pairs have been counted.
    pub(super) counted: Vec<u64>,
    /// For each pairing, whether it is still playing. A test's verdict closes it.
    is_open: Vec<bool>,
    max_pairs: u64,
    max_pairs_in_a_row: u64,
    /// The first pair of the present stint, and the pairing whose turn it is.
    turn: (u64, usize),
}

impl PairOrder {
    pub(super) fn new(plan: &GamesPlan) -> Self {
        let mut order = Self {
            counted: vec![0; plan.pairings.len()],
            is_open: vec![true; plan.pairings.len()],
            max_pairs: 0,
            max_pairs_in_a_row: plan.rules.max_pairs_in_a_row.get(),
            turn: (0, 0),
        };
        order.amend(plan);
        order
    }

    pub(super) fn amend(&mut self, plan: &GamesPlan) {
        self.max_pairs = plan.max_games.map_or(u64::MAX, |games| games / 2);
        // The old cap may have cut the stint short for the pairings that have had their turn.
        self.turn.1 = 0;
    }

    /// The stint that begins with pair `first`.
    fn stint(&self, first: u64) -> Range<u64> {
        first..first + (first / 8).clamp(1, self.max_pairs_in_a_row)
    }

    /// Each pair that is still to be counted, with the turn that it belongs to.
    fn turns(&self) -> impl Iterator<Item = ((u64, usize), u64)> {
        let (present, due) = self.turn;
        let end = if self.is_open.contains(&true) { self.max_pairs } else { 0 };
        let firsts = std::iter::successors(Some(present), |&first| Some(self.stint(first).end));
        firsts.take_while(move |&first| first < end).flat_map(move |first| {
            let pairings = if first == present { due } else { 0 }..self.counted.len();
            pairings.filter(|&pairing| self.is_open[pairing]).flat_map(move |pairing| {
                let pairs = first.max(self.counted[pairing])..self.stint(first).end.min(end);
                pairs.map(move |pair| ((first, pairing), pair))
            })
        })
    }

    pub(super) fn upcoming(&self) -> impl Iterator<Item = [ScheduledGame; 2]> {
        self.turns().map(|((_, pairing), pair)| {
            let before = 2 * (pair * self.counted.len() as u64 + pairing as u64);
            [false, true].map(|reversed| ScheduledGame {
                id: GameId { index: pair, pairing, reversed },
                number: before + 1 + u64::from(reversed),
                round: pair + 1,
                opening: pair,
            })
        })
    }

    pub(super) fn advance(&mut self, ends_pairing: bool) {
        let Some((turn @ (_, pairing), _)) = self.turns().next() else { return };
        self.turn = turn;
        self.counted[pairing] += 1;
        self.is_open[pairing] = !ends_pairing;
    }
}
