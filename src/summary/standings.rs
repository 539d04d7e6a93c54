//! The games of a match or tournament, counted in the order in which they were scheduled.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use shakmaty::Color;

use super::pairing::{Endings, MatchSummary, Tally};
use crate::book::BookFacts;
use crate::chess::{GameRecord, Latency, PlayedMove};
use crate::experiment::MatchPlan;
use crate::journal::GameId;
use crate::stats::SprtVerdict;
use crate::text::counted;

#[derive(Clone, Debug)]
pub struct CountedGame {
    pub id: GameId,
    pub game: GameRecord,
}

#[derive(Clone, Debug)]
pub struct Pairing {
    pub tally: Tally,
    pub llr: f64,
    pub is_decided: bool,
    endings: Endings,
}

pub struct Standings {
    pub plan: MatchPlan,
    pub pairings: Vec<Pairing>,
    /// The first game of the pair to be counted next.
    next: GameId,
    waiting: BTreeMap<GameId, GameRecord>,
    players: Vec<Player>,
    latency: Latency,
    /// A hash of each counted game's players and moves.
    seen: HashSet<u64>,
    repeats: u64,
}

impl Standings {
    pub fn new(plan: MatchPlan, engines: usize) -> Self {
        let tally = Tally { games: Some([0; 3]), pairs: Some([0; 5]) };
        let pairing = Pairing { tally, llr: 0.0, is_decided: false, endings: Endings::default() };
        Self {
            pairings: vec![pairing; plan.pairings.len()],
            next: GameId { pair: 0, pairing: 0, reversed: false },
            waiting: BTreeMap::new(),
            players: vec![Player::default(); engines],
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
        let points = |CountedGame { id, game }: &CountedGame| {
            game.ending.outcome.half_points(Color::from_black(id.reversed))
        };
        pairing.tally.record([points(&pair[0]), points(&pair[1])]);
        if let Some(test) = &self.plan.sprt {
            pairing.llr = test.llr(pairing.tally.tested(test));
            pairing.is_decided = test.verdict(pairing.llr) != SprtVerdict::Undecided;
        }
        for CountedGame { id, game } in pair {
            // 0 for the pairing's first engine, 1 for its second.
            let seat = |side: Color| usize::from(side.is_black() != id.reversed);
            let engine = |side: Color| self.plan.pairings[index][seat(side)];
            *pairing.endings.endings.entry(game.ending.reason).or_default() += 1;
            if game.ending.reason.is_forfeit() {
                pairing.endings.forfeits[seat(game.last_turn())] += 1;
                self.players[engine(game.last_turn())].forfeits += 1;
            }
            for (side, first_ply) in [(game.first_mover(), 0), (!game.first_mover(), 1)] {
                let moves = game.moves.iter().skip(first_ply).step_by(2);
                self.players[engine(side)].add_game(game.ending.outcome.half_points(side), moves);
            }
            self.latency.merge(game.latency);

            let mut hasher = DefaultHasher::new();
            (index, id.reversed, &game.opening).hash(&mut hasher);
            game.moves.iter().for_each(|played| played.uci.hash(&mut hasher));
            self.repeats += u64::from(!self.seen.insert(hasher.finish()));
        }
    }

    /// Whether the game has been played, be it counted yet or not.
    pub fn has(&self, id: GameId) -> bool {
        id.pair < self.pairings[id.pairing].tally.counts().samples()
            || self.waiting.contains_key(&id)
    }

    /// The lowest pair number that is not yet counted in every open pairing.
    pub fn frontier(&self) -> u64 {
        self.next.pair
    }

    pub fn games(&self) -> u64 {
        self.players.iter().map(|player| player.games).sum::<u64>() / 2
    }

    pub fn forfeits(&self) -> u64 {
        self.players.iter().map(|player| player.forfeits).sum()
    }

    pub fn is_finished(&self) -> bool {
        self.plan.max_pairs.is_some_and(|cap| self.next.pair >= cap)
            || self.pairings.iter().all(|p| p.is_decided)
    }

    /// How many more games to expect, where that can be told.
    pub fn games_left(&self) -> Option<f64> {
        let left = |pairing: &Pairing| {
            let counts = pairing.tally.counts();
            let to_cap =
                self.plan.max_pairs.map(|cap| 2.0 * cap.saturating_sub(counts.samples()) as f64);
            let to_bound =
                self.plan.sprt.and_then(|test| test.games_left(pairing.tally.tested(&test)));
            to_cap.into_iter().chain(to_bound).reduce(f64::min)
        };
        self.pairings.iter().filter(|pairing| !pairing.is_decided).map(left).sum()
    }

    pub fn matches(&self, names: &[&str]) -> Vec<MatchSummary> {
        let summary = |(pairing, engines): (&Pairing, &[usize; 2])| MatchSummary {
            engines: Some(engines.map(|engine| names[engine].to_owned())),
            endings: Some(pairing.endings.clone()),
            ..pairing.tally.summary(self.plan.sprt.as_ref())
        };
        self.pairings.iter().zip(&self.plan.pairings).map(summary).collect()
    }

    pub fn summary(&self, names: &[&str]) -> PlaySummary {
        let Latency { turns, total_us, longest_us } = self.latency;
        PlaySummary {
            games: self.games(),
            repeated_games: self.repeats,
            harness_mean_us: (turns > 0).then(|| total_us as f64 / turns as f64),
            harness_longest_us: (turns > 0).then_some(longest_us),
            engines: self
                .players
                .iter()
                .zip(names)
                .enumerate()
                .filter(|(engine, _)| self.plan.pairings.as_flattened().contains(engine))
                .map(|(_, (player, name))| player.summary(name))
                .collect(),
        }
    }

    pub fn warnings(&self, names: &[&str], book: Option<&BookFacts>) -> Vec<String> {
        let forfeited = self.players.iter().zip(names).filter(|(player, _)| player.forfeits > 0);
        let mut warnings: Vec<String> = forfeited
            .map(|(Player { forfeits, games, .. }, name)| {
                format!(
                    "{name} forfeited {forfeits} of {}, which count in its Elo; see logs/.",
                    counted(*games, "game")
                )
            })
            .collect();
        let longest = self.pairings.iter().map(|p| p.tally.counts().samples()).max().unwrap_or(0);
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
                self.games()
            ));
        }
        warnings
    }
}

/// One engine's totals over its counted games, book moves left out.
#[derive(Clone, Debug, Default)]
struct Player {
    games: u64,
    half_points: u64,
    forfeits: u64,
    seconds: Mean,
    depth: Mean,
    nodes: Mean,
    nps: Mean,
}

impl Player {
    fn add_game<'a>(&mut self, half_points: usize, moves: impl Iterator<Item = &'a PlayedMove>) {
        self.games += 1;
        self.half_points += half_points as u64;
        for played in moves {
            let seconds = played.time.max(Duration::from_micros(1)).as_secs_f64();
            self.seconds.add(Some(seconds), 1.0);
            self.depth.add(played.depth.map(f64::from), 1.0);
            self.nodes.add(played.nodes.map(|nodes| nodes as f64), 1.0);
            // The engine's own figure, since Lc0's node count includes the tree that it reused.
            self.nps.add(played.nps.map(|nps| nps as f64), seconds);
        }
    }

    fn summary(&self, name: &str) -> PlayerSummary {
        PlayerSummary {
            name: name.to_owned(),
            games: self.games,
            points: self.half_points as f64 / 2.0,
            forfeits: self.forfeits,
            depth: self.depth.get(),
            nodes: self.nodes.get(),
            nps: self.nps.get(),
            move_ms: self.seconds.get().map(|seconds| seconds * 1000.0),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Mean {
    sum: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, value: Option<f64>, weight: f64) {
        if let Some(value) = value {
            self.sum += value * weight;
            self.weight += weight;
        }
    }

    fn get(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PlaySummary {
    pub games: u64,
    pub repeated_games: u64,
    /// From one engine's `bestmove` to the other's `go`.
    pub harness_mean_us: Option<f64>,
    pub harness_longest_us: Option<u64>,
    pub engines: Vec<PlayerSummary>,
}

/// The last four are means over moves; NPS is weighted by time.
#[derive(Clone, Debug, Serialize)]
pub struct PlayerSummary {
    pub name: String,
    pub games: u64,
    pub points: f64,
    pub forfeits: u64,
    pub depth: Option<f64>,
    pub nodes: Option<f64>,
    pub nps: Option<f64>,
    pub move_ms: Option<f64>,
}
