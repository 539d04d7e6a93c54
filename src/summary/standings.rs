//! The games of a match or tournament, counted in the order in which they were scheduled.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use serde::Serialize;
use shakmaty::Color;

use super::pairing::SpeedRatio;
use super::{Duel, MatchSummary, PlayerSummary, Scorebook, Scoresheet};
use crate::book::BookFacts;
use crate::chess::{GameRecord, Latency};
use crate::experiment::MatchPlan;
use crate::journal::GameId;
use crate::stats::SprtVerdict;
use crate::text::counted;

#[derive(Clone, Debug)]
pub struct CountedGame {
    pub id: GameId,
    pub game: GameRecord,
}

#[derive(Clone, Debug, Default)]
pub struct Pairing {
    pub duel: Duel,
    pub llr: f64,
    pub is_decided: bool,
}

pub struct Standings {
    pub plan: MatchPlan,
    pub pairings: Vec<Pairing>,
    /// The first game of the pair to be counted next.
    next: GameId,
    waiting: BTreeMap<GameId, GameRecord>,
    pub scorebook: Scorebook,
    latency: Latency,
    /// A hash of each counted game's players and moves.
    seen: HashSet<u64>,
    repeats: u64,
}

impl Standings {
    pub fn new(plan: MatchPlan) -> Self {
        Self {
            pairings: vec![Pairing::default(); plan.pairings.len()],
            next: GameId { pair: 0, pairing: 0, reversed: false },
            waiting: BTreeMap::new(),
            scorebook: Scorebook::default(),
            latency: Latency::default(),
            seen: HashSet::new(),
            repeats: 0,
            plan,
        }
    }

    pub fn add(&mut self, id: GameId, game: GameRecord) -> Result<Vec<CountedGame>> {
        ensure!(id.pairing < self.pairings.len(), "it is a game of no pairing");
        ensure!(!self.has(id), "it repeats an earlier game");
        self.waiting.insert(id, game);

        // Decisive games and draws differ in length, so counting pairs as they finish would skew
        // an early stop.
        let mut counted = Vec::new();
        while !self.is_finished() {
            let ids = [self.next, GameId { reversed: true, ..self.next }];
            if !self.pairings[self.next.pairing].is_decided {
                if !ids.iter().all(|id| self.waiting.contains_key(id)) {
                    break;
                }
                let pair = ids.iter().filter_map(|id| self.waiting.remove_entry(id));
                counted.extend(pair.map(|(id, game)| CountedGame { id, game }));
                self.count(&counted[counted.len() - 2..]);
            }
            self.next.pairing = (self.next.pairing + 1) % self.pairings.len();
            self.next.pair += u64::from(self.next.pairing == 0);
        }
        Ok(counted)
    }

    fn count(&mut self, pair: &[CountedGame]) {
        let index = self.next.pairing;
        let pairing = &mut self.pairings[index];
        let mut earlier = None;
        for CountedGame { id, game } in pair {
            let (sheet, first) = (Scoresheet::from(game), Color::from_black(id.reversed));
            pairing.duel.add(first, &sheet, earlier.replace(sheet.outcome.half_points(first)));
            self.scorebook.add(id.by_colour(self.plan.pairings[index]), &sheet);
            self.latency.merge(game.latency);

            let mut hasher = DefaultHasher::new();
            (index, id.reversed, &game.opening).hash(&mut hasher);
            game.moves.iter().for_each(|played| played.uci.hash(&mut hasher));
            self.repeats += u64::from(!self.seen.insert(hasher.finish()));
        }
        if let Some(test) = &self.plan.sprt {
            pairing.llr = test.llr(pairing.duel.tally.tested(test));
            pairing.is_decided = test.verdict(pairing.llr) != SprtVerdict::Undecided;
        }
    }

    /// Whether the game has been played, be it counted yet or not.
    pub fn has(&self, id: GameId) -> bool {
        id.pair < self.pairings[id.pairing].duel.tally.counts().samples()
            || self.waiting.contains_key(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.scorebook.games() == 0
    }

    /// The lowest pair number that is not yet counted in every open pairing.
    pub fn frontier(&self) -> u64 {
        self.next.pair
    }

    pub fn is_finished(&self) -> bool {
        self.plan.max_pairs.is_some_and(|cap| self.next.pair >= cap)
            || self.pairings.iter().all(|p| p.is_decided)
    }

    /// Whether the test was passed in every pairing, and by play rather than by forfeits.
    pub fn has_passed(&self) -> bool {
        self.pairings.iter().all(|Pairing { duel, llr, .. }| {
            self.plan.sprt.is_some_and(|test| test.verdict(*llr) == SprtVerdict::H1)
                && duel.forfeits() as f64
                    <= self.plan.max_forfeits * duel.tally.counts().games() as f64
        })
    }

    /// How many more games to expect, where that can be told.
    pub fn games_left(&self) -> Option<f64> {
        let left = |pairing: &Pairing| {
            let counts = pairing.duel.tally.counts();
            let to_cap =
                self.plan.max_pairs.map(|cap| 2.0 * cap.saturating_sub(counts.samples()) as f64);
            let to_bound =
                self.plan.sprt.and_then(|test| test.games_left(pairing.duel.tally.tested(&test)));
            to_cap.into_iter().chain(to_bound).reduce(f64::min)
        };
        self.pairings.iter().filter(|pairing| !pairing.is_decided).map(left).sum()
    }

    pub fn matches(&self, names: &[&str]) -> Vec<MatchSummary> {
        let summary = |(pairing, engines): (&Pairing, &[usize; 2])| {
            pairing.duel.summary(engines.map(|engine| names[engine]), self.plan.sprt.as_ref())
        };
        self.pairings.iter().zip(&self.plan.pairings).map(summary).collect()
    }

    pub fn summary(&self, names: &[&str]) -> PlaySummary {
        let Latency { turns, total_us, longest_us } = self.latency;
        let pairings = self.pairings.iter().zip(&self.plan.pairings);
        PlaySummary {
            games: self.scorebook.games(),
            repeated_games: Some(self.repeats),
            left_out: None,
            harness_mean_us: (turns > 0).then(|| total_us as f64 / turns as f64),
            harness_longest_us: (turns > 0).then_some(longest_us),
            engines: self.scorebook.players(names),
            nps_ratios: pairings
                .filter_map(|(pairing, engines)| {
                    pairing.duel.speed_ratio(engines.map(|engine| names[engine]))
                })
                .collect(),
        }
    }

    pub fn warnings(&self, names: &[&str], book: Option<&BookFacts>) -> Vec<String> {
        let mut warnings: Vec<String> = self.scorebook.forfeit_warnings(names).collect();
        let longest =
            self.pairings.iter().map(|p| p.duel.tally.counts().samples()).max().unwrap_or(0);
        if let Some(book) = book.filter(|book| longest > book.openings as u64) {
            let openings = counted(book.openings as u64, "opening");
            warnings.push(format!(
                "The book wrapped: it has {openings} for {longest} pairs. Use a larger one."
            ));
        }
        if self.repeats > 0 {
            warnings.push(format!(
                "{} of {} games repeat an earlier one move for move, so the error bars are too narrow and not valid. Use more openings.",
                self.repeats,
                self.scorebook.games()
            ));
        }
        warnings
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct PlaySummary {
    pub games: u64,
    /// For a run.
    pub repeated_games: Option<u64>,
    /// For PGN files: games with no result, or without two players.
    pub left_out: Option<u64>,
    /// From one engine's `bestmove` to the other's `go`.
    pub harness_mean_us: Option<f64>,
    pub harness_longest_us: Option<u64>,
    pub engines: Vec<PlayerSummary>,
    pub nps_ratios: Vec<SpeedRatio>,
}
