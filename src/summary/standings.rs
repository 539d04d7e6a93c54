//! The games of a match or tournament, counted in the order in which they were scheduled.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use serde::Serialize;
use shakmaty::Color;

use super::pairing::SpeedRatio;
use super::programme::{Fixture, Programme};
use super::workers::Share;
use super::{Bracket, Duel, MatchSummary, PlayerSummary, Scorebook, Scoresheet};
use crate::book::BookFacts;
use crate::chess::{GameRecord, Latency, Outcome, Reason};
use crate::experiment::{GameId, MatchPlan, Style};
use crate::stats::{Counts, SprtVerdict};
use crate::text::counted;

#[derive(Clone, Debug)]
pub struct CountedGame {
    pub fixture: Fixture,
    pub game: GameRecord,
}

#[derive(Clone, Debug, Default)]
pub struct Pairing {
    pub duel: Duel,
    pub llr: f64,
    pub is_decided: bool,
    /// Level pairs of a win and a loss, as opposed to two draws.
    pub split_pairs: u64,
    /// The first engine's half points in a pair's first game, until the second is counted.
    opener: Option<usize>,
}

/// How often an engine's games ended in each way, by whether it had White.
pub type Endings = BTreeMap<(bool, Outcome, Reason), u64>;

pub struct Standings {
    pub plan: MatchPlan,
    pub pairings: Vec<Pairing>,
    pub endings: Vec<Endings>,
    /// By worker.
    pub shares: BTreeMap<String, Share>,
    /// Under cutechess-cli's schedule the test is of the first engine against all others.
    pub field_llr: Option<f64>,
    programme: Option<Programme>,
    /// Without a programme, the pair number and the pairing to be counted next.
    next: (u64, usize),
    waiting: BTreeMap<GameId, GameRecord>,
    pub scorebook: Scorebook,
    latency: Latency,
    openings_used: u64,
    /// A hash of each counted game's players and moves.
    seen: HashSet<u64>,
    repeats: u64,
}

impl Standings {
    pub fn new(plan: MatchPlan, seed: u64) -> Self {
        let mut pairing = Pairing::default();
        if plan.schedule.is_some_and(|schedule| !schedule.pairs) {
            pairing.duel.forget_pairs();
        }
        let mut standings = Self {
            pairings: vec![pairing; plan.pairings.len()],
            endings: vec![Endings::new(); plan.engines],
            field_llr: None,
            shares: BTreeMap::new(),
            programme: plan.schedule.map(|schedule| Programme::new(&plan, schedule, seed)),
            next: (0, 0),
            waiting: BTreeMap::new(),
            scorebook: Scorebook::default(),
            latency: Latency::default(),
            openings_used: 0,
            seen: HashSet::new(),
            repeats: 0,
            plan,
        };
        standings.list_ahead();
        standings
    }

    pub fn amend(&mut self, change: impl FnOnce(&mut MatchPlan)) {
        change(&mut self.plan);
        self.list_ahead();
    }

    /// Games that wait for a slow one before them are held in memory, so the lead is bounded.
    pub fn lead(slots: usize) -> usize {
        8 * (8 + slots)
    }

    fn list_ahead(&mut self) {
        if let Some(programme) = &mut self.programme {
            programme.extend(2 * Self::lead(self.plan.concurrency), self.plan.max_games);
        }
    }

    /// Under a `schedule`, the games that are next to be counted.
    pub fn upcoming(&self) -> Option<impl Iterator<Item = &Fixture>> {
        Some(self.programme.as_ref()?.upcoming.iter())
    }

    pub fn bracket(&self) -> Option<&Bracket> {
        self.programme.as_ref()?.bracket.as_ref()
    }

    pub fn add(&mut self, id: GameId, game: GameRecord) -> Result<()> {
        ensure!(id.pairing < self.pairings.len(), "it is a game of no pairing");
        ensure!(!self.has(id), "it repeats an earlier game");
        self.waiting.insert(id, game);
        Ok(())
    }

    /// Counts the pair or game that is due, if it has been played. Decisive games and draws differ
    /// in length, so counting them as they finish would skew an early stop.
    pub fn count_next(&mut self) -> Option<Vec<CountedGame>> {
        if self.is_finished() {
            return None;
        }
        let due = match &self.programme {
            Some(programme) => vec![*programme.upcoming.front()?],
            None => Fixture::pair(self.next.0, self.next.1, self.pairings.len()).into(),
        };
        let mut counted = Vec::new();
        if !self.pairings[due[0].id.pairing].is_decided {
            due.iter().all(|fixture| self.waiting.contains_key(&fixture.id)).then_some(())?;
            for fixture in due {
                let game = self.waiting.remove(&fixture.id)?;
                self.count(fixture, &game);
                counted.push(CountedGame { fixture, game });
            }
        }
        let (pair, pairing) = self.next;
        self.next =
            if pairing + 1 < self.pairings.len() { (pair, pairing + 1) } else { (pair + 1, 0) };
        self.programme.as_mut().map(|programme| programme.upcoming.pop_front());
        self.list_ahead();
        Some(counted)
    }

    fn count(&mut self, Fixture { id, opening, .. }: Fixture, game: &GameRecord) {
        let (sheet, first) = (Scoresheet::from(game), Color::from_black(id.reversed));
        let (half_points, seating) = (sheet.outcome.half_points(first), self.plan.seating(id));
        let pairing = &mut self.pairings[id.pairing];
        let opener = pairing.opener.take();
        pairing.opener =
            Some(half_points).filter(|_| opener.is_none() && pairing.duel.tally.pairs.is_some());
        pairing.split_pairs +=
            u64::from(opener.is_some_and(|opener| opener.abs_diff(half_points) == 2));
        pairing.duel.add(first, &sheet, opener);
        self.scorebook.add(seating, &sheet);
        for (engine, is_white) in seating.into_iter().zip([true, false]) {
            *self.endings[engine]
                .entry((is_white, sheet.outcome, game.ending.reason))
                .or_default() += 1;
        }
        if let Some(bracket) =
            self.programme.as_mut().and_then(|programme| programme.bracket.as_mut())
        {
            bracket.score(self.plan.pairings[id.pairing][0], half_points as u64);
        }
        if let Some(origin) = &game.origin {
            let pair = opener.map(|opener| (id.pairing, opener + half_points));
            self.shares.entry(origin.worker.clone()).or_default().add(origin, seating, game, pair);
        }
        self.latency.merge(game.latency);
        self.openings_used = self.openings_used.max(opening + 1);

        let mut hasher = DefaultHasher::new();
        let squares = game.moves.iter().flat_map(|played| [played.uci.from(), played.uci.to()]);
        let squares: Vec<u8> = squares.flatten().map(u8::from).collect();
        (seating, &game.opening, squares).hash(&mut hasher);
        self.repeats += u64::from(!self.seen.insert(hasher.finish()));

        let Some(test) = self.plan.sprt.filter(|_| pairing.opener.is_none()) else { return };
        pairing.llr = test.llr(pairing.duel.tally.tested(&test));
        if self.plan.engines > 2
            && self.plan.schedule.is_some_and(|schedule| schedule.style == Style::Cutechess)
        {
            self.field_llr = Some(test.llr(Counts::Games(self.results(0, None))));
        } else {
            pairing.is_decided = test.verdict(pairing.llr) != SprtVerdict::Undecided;
        }
    }

    /// An engine's losses, draws and wins, with one colour or with both.
    pub fn results(&self, engine: usize, colour: Option<Color>) -> [u64; 3] {
        let mut results = [0; 3];
        for (&(is_white, outcome, _), games) in &self.endings[engine] {
            let side = Color::from_white(is_white);
            if colour.is_none_or(|colour| colour == side) {
                results[outcome.half_points(side)] += games;
            }
        }
        results
    }

    /// An engine's pairs against all others, if pairs are counted.
    pub fn pairs(&self, engine: usize) -> Option<[u64; 5]> {
        let mut sum = [0; 5];
        for (pairing, engines) in self
            .pairings
            .iter()
            .zip(&self.plan.pairings)
            .filter(|(_, engines)| engines.contains(&engine))
        {
            for (points, pairs) in pairing.duel.tally.pairs?.into_iter().enumerate() {
                sum[if engines[0] == engine { points } else { 4 - points }] += pairs;
            }
        }
        Some(sum)
    }

    /// How often an engine made so many half points for one of these reasons.
    pub fn ended(&self, engine: usize, half_points: usize, reasons: &[Reason]) -> u64 {
        let is_such = |&(is_white, outcome, reason): &(bool, Outcome, Reason)| {
            outcome.half_points(Color::from_white(is_white)) == half_points
                && reasons.contains(&reason)
        };
        self.endings[engine].iter().filter(|(key, _)| is_such(key)).map(|(_, games)| games).sum()
    }

    /// Whether the game has been played, be it counted yet or not.
    pub fn has(&self, id: GameId) -> bool {
        let games = self.pairings[id.pairing].duel.games();
        id.pair < if self.programme.is_some() { games } else { games / 2 }
            || self.waiting.contains_key(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.scorebook.games() == 0
    }

    /// The lowest pair number that is not yet counted in every open pairing.
    pub fn frontier(&self) -> u64 {
        self.next.0
    }

    /// Under a `schedule`, the first test to be decided ends all play.
    pub fn is_finished(&self) -> bool {
        let Some(programme) = &self.programme else {
            return self.plan.max_games.is_some_and(|cap| 2 * self.next.0 >= cap)
                || self.pairings.iter().all(|pairing| pairing.is_decided);
        };
        programme.upcoming.is_empty()
            || self.pairings.iter().any(|pairing| pairing.is_decided)
            || self
                .plan
                .sprt
                .zip(self.field_llr)
                .is_some_and(|(test, llr)| test.verdict(llr) != SprtVerdict::Undecided)
    }

    /// Whether the test was passed in every pairing, and by play rather than by forfeits.
    pub fn has_passed(&self) -> bool {
        self.pairings.iter().all(|Pairing { duel, llr, .. }| {
            self.plan.sprt.is_some_and(|test| test.verdict(*llr) == SprtVerdict::H1)
                && duel.forfeits() as f64 <= self.plan.max_forfeits * duel.games() as f64
        })
    }

    /// How many more games to expect, where that can be told.
    pub fn games_left(&self) -> Option<f64> {
        let left = |pairing: &Pairing| {
            let to_cap =
                self.plan.max_games.map(|cap| cap.saturating_sub(pairing.duel.games()) as f64);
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
        // Most of a knockout's pairings never come about.
        let is_real =
            |(pairing, _): &(&Pairing, _)| self.bracket().is_none() || pairing.duel.games() > 0;
        self.pairings.iter().zip(&self.plan.pairings).filter(is_real).map(summary).collect()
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
        let used = self.openings_used;
        if let Some(book) = book.filter(|book| used > book.openings as u64) {
            let openings = counted(book.openings as u64, "opening");
            warnings.push(format!(
                "The book wrapped: it has {openings}, and {used} were needed. Use a larger one."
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
