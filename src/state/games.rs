//! The games of a match or tournament: counting them in their order, and deciding when to stop.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Result, ensure};
use shakmaty::Color;

use super::play_time::PlayTime;
use super::{Breakdowns, Crosstable, GameStats, HeadToHead, Highlights, Share, Tally};
use crate::chess::{GameRecord, Latency, Outcome, Reason};
use crate::experiment::{GamesPlan, StopRule};
use crate::schedule::{Bracket, GameId, GameOrder, ScheduledGame};
use crate::stats::{Counts, PairScore, Pentanomial, Sprt, SprtVerdict};

/// A game that has been taken into the results, with its place in the order of play.
#[derive(Clone, Debug)]
pub struct CountedGame {
    pub scheduled: ScheduledGame,
    pub game: GameRecord,
}

/// Two engines of a match: their games so far, and where their test stands.
#[derive(Clone, Debug, Default)]
pub struct Pairing {
    pub head_to_head: HeadToHead,
    pub llr: f64,
    /// H1 or H0, once this pairing's own test has ended it.
    pub verdict: Option<SprtVerdict>,
    /// Level pairs of a win and a loss, as opposed to two draws.
    pub split_pairs: u64,
    /// The results that were earned by play: all but the pairs, or single games, in which the second
    /// engine forfeited.
    earned: Tally,
    /// The first game of a pair, until the second is counted.
    opener: Option<GameScore>,
}

/// The result of one game, from the side of its pairing's first engine.
#[derive(Clone, Copy, Debug)]
struct GameScore {
    half_points: usize,
    opponent_forfeited: bool,
}

impl Pairing {
    /// Adds a pair, or a single game, to `earned`, unless the second engine forfeited in it.
    fn earn(&mut self, games: &[GameScore], pair: Option<PairScore>) {
        if games.iter().any(|game| game.opponent_forfeited) {
            return;
        }
        for game in games {
            self.earned.games.get_or_insert_default()[game.half_points] += 1;
        }
        if let Some(score) = pair {
            self.earned.pairs.get_or_insert_default().record(score);
        }
    }

    /// The LLR of the results that were earned by play.
    pub fn earned_llr(&self, test: &Sprt) -> f64 {
        test.llr(self.earned.tested(test))
    }
}

/// Why play ended. It is recorded once, so that every report and exit status agrees with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Every pairing's test came to a verdict.
    EveryVerdict,
    /// The verdict of this pairing ended the others too.
    FirstVerdict { pairing: usize },
    /// The test of the first engine against all the others came to this verdict.
    FieldVerdict(SprtVerdict),
    /// Every pairing without a verdict has played all of its games.
    GameCap,
    /// A knockout has its winner.
    FinalPlayed,
    /// An engine broke down as often as the rules of a test allow.
    Breakdowns,
}

/// How often an engine's games ended in each way, by whether it had White.
pub type Endings = BTreeMap<(bool, Outcome, Reason), u64>;

/// A match or tournament as far as it has been played.
pub struct GamesState {
    pub plan: GamesPlan,
    /// In the same order as `plan.pairings`.
    pub pairings: Vec<Pairing>,
    /// By engine.
    pub endings: Vec<Endings>,
    pub breakdowns: Breakdowns,
    /// By worker.
    pub shares: BTreeMap<String, Share>,
    /// Under [`StopRule::AgainstField`], the LLR of its test.
    pub field_llr: Option<f64>,
    pub crosstable: Crosstable,
    pub highlights: Highlights,
    pub latency: Latency,
    pub play_time: PlayTime,
    pub openings_used: u64,
    /// Counted games that repeat an earlier one move for move.
    pub repeats: u64,
    decision: Option<Decision>,
    order: GameOrder,
    /// Played, and not yet counted.
    waiting: HashMap<GameId, GameRecord>,
    /// A hash of each counted game's players and moves.
    seen: HashSet<u64>,
}

impl GamesState {
    pub fn new(plan: GamesPlan, seed: u64) -> Self {
        let mut pairing = Pairing::default();
        if plan.schedule.is_some_and(|schedule| !schedule.pairs) {
            pairing.head_to_head.forget_pairs();
        }
        Self {
            pairings: vec![pairing; plan.pairings.len()],
            endings: vec![Endings::new(); plan.engines],
            breakdowns: Breakdowns::default(),
            shares: BTreeMap::new(),
            field_llr: None,
            crosstable: Crosstable::default(),
            highlights: Highlights::default(),
            latency: Latency::default(),
            play_time: PlayTime::default(),
            openings_used: 0,
            repeats: 0,
            decision: None,
            order: GameOrder::new(&plan, seed),
            waiting: HashMap::new(),
            seen: HashSet::new(),
            plan,
        }
    }

    /// Replaces the plan. The new one may differ only in the settings that `resume` can change.
    pub fn amend(&mut self, plan: GamesPlan) {
        self.order.amend(&plan);
        self.plan = plan;
        if self.decision == Some(Decision::GameCap) && self.order.due().is_some() {
            self.decision = None;
        }
    }

    pub fn order(&self) -> &GameOrder {
        &self.order
    }

    pub fn bracket(&self) -> Option<&Bracket> {
        self.order.bracket()
    }

    /// Adds a game that has been played. It is counted once all the games before it have been.
    pub fn add(&mut self, id: GameId, game: GameRecord) -> Result<()> {
        ensure!(id.pairing < self.pairings.len(), "the game's pairing does not exist");
        ensure!(!self.has(id), "it repeats an earlier game");
        self.breakdowns.add(id, self.plan.seating(id), &game);
        self.play_time.add(&game);
        self.waiting.insert(id, game);
        Ok(())
    }

    /// Counts the pair or game that is due, if it has been played. Decisive games and draws differ
    /// in length, so counting them as they finish would skew an early stop.
    pub fn count_next(&mut self) -> Option<Vec<CountedGame>> {
        if self.is_finished() {
            return None;
        }
        let due = self.order.due()?;
        if !due.iter().all(|scheduled| self.waiting.contains_key(&scheduled.id)) {
            return None;
        }
        let pairing = due[0].id.pairing;
        let (mut counted, mut half_points) = (Vec::new(), 0);
        for scheduled in due {
            let game = self.waiting.remove(&scheduled.id)?;
            half_points += self.count(scheduled, &game);
            let game = CountedGame { scheduled, game };
            self.highlights.add(&game, self.plan.seating(scheduled.id));
            counted.push(game);
        }
        let by_test = self.test(pairing);
        self.order.advance(half_points, self.pairings[pairing].verdict.is_some());
        self.decision =
            by_test.or_else(|| self.end_by_breakdowns()).or_else(|| self.end_of_order());
        Some(counted)
    }

    /// Adds one game to every total, and returns the half points of its pairing's first engine.
    fn count(&mut self, scheduled: ScheduledGame, game: &GameRecord) -> usize {
        let id = scheduled.id;
        let (stats, first) = (GameStats::from(game), Color::from_black(id.reversed));
        let (half_points, seating) = (stats.outcome.half_points(first), self.plan.seating(id));
        let pairing = &mut self.pairings[id.pairing];
        let mut completes = None;
        let score = GameScore { half_points, opponent_forfeited: stats.at_fault == Some(!first) };
        if let Some(opener) = pairing.opener.take() {
            completes = Some(PairScore::new([opener.half_points, half_points]));
            pairing.split_pairs += u64::from(opener.half_points.abs_diff(half_points) == 2);
            pairing.earn(&[opener, score], completes);
        } else if pairing.head_to_head.tally.pairs.is_some() {
            pairing.opener = Some(score);
        } else {
            pairing.earn(&[score], None);
        }
        pairing.head_to_head.add(first, &stats, completes);

        self.crosstable.add(seating, &stats);
        for (engine, is_white) in seating.into_iter().zip([true, false]) {
            let ending = (is_white, stats.outcome, game.ending.reason);
            *self.endings[engine].entry(ending).or_default() += 1;
        }
        if let Some(origin) = &game.origin {
            let pair = completes.map(|score| (id.pairing, score));
            self.shares.entry(origin.worker.clone()).or_default().add(origin, seating, game, pair);
        }
        self.latency.merge(game.latency);
        self.openings_used = self.openings_used.max(scheduled.opening + 1);
        self.repeats += u64::from(!self.seen.insert(fingerprint(seating, game)));
        half_points
    }

    /// Applies the stop rule after a game of this pairing. Returns a decision only if all play ends.
    fn test(&mut self, index: usize) -> Option<Decision> {
        let (test, pairing) = (self.plan.sprt()?, &mut self.pairings[index]);
        if pairing.opener.is_some() {
            return None;
        }
        let verdict_at =
            |llr| Some(test.verdict(llr)).filter(|&verdict| verdict != SprtVerdict::Undecided);
        pairing.llr = test.llr(pairing.head_to_head.tally.tested(&test));
        match self.plan.stop_rule {
            StopRule::FixedLength => None,
            StopRule::EachPairing(_) => {
                let upper = test.llr_bounds()[1];
                let may_yet_earn_it =
                    self.plan.rules.min_llr_share_without_forfeits.is_some_and(|share| {
                        pairing.llr >= upper
                            && (share * upper..upper).contains(&pairing.earned_llr(&test))
                    });
                if !may_yet_earn_it {
                    pairing.verdict = verdict_at(pairing.llr);
                }
                None
            }
            StopRule::FirstVerdict(_) => {
                pairing.verdict = verdict_at(pairing.llr);
                pairing.verdict.map(|_| Decision::FirstVerdict { pairing: index })
            }
            StopRule::AgainstField(_) => {
                let llr = test.llr(Counts::Games(self.results(0, None)));
                self.field_llr = Some(llr);
                verdict_at(llr).map(Decision::FieldVerdict)
            }
        }
    }

    fn end_by_breakdowns(&self) -> Option<Decision> {
        let rules = self.plan.rules.breakdowns?;
        let ends = self.breakdowns.of_first_engine().is_some_and(|own| own.games >= rules.stop_at)
            || rules.stop_at_opponents.is_some_and(|most| self.breakdowns.games_of(1) >= most);
        ends.then_some(Decision::Breakdowns)
    }

    /// The reason why play ends, if no game is left to count.
    fn end_of_order(&self) -> Option<Decision> {
        if self.order.due().is_some() {
            None
        } else if self.bracket().is_some() {
            Some(Decision::FinalPlayed)
        } else if self.pairings.iter().all(|pairing| pairing.verdict.is_some()) {
            Some(Decision::EveryVerdict)
        } else {
            Some(Decision::GameCap)
        }
    }

    pub fn is_finished(&self) -> bool {
        self.decision.is_some()
    }

    /// Whether every test that ended play accepted H1, and by play rather than by forfeits.
    pub fn has_passed(&self) -> bool {
        let Some(test) = self.plan.sprt() else { return false };
        let is_h1 = |llr| test.verdict(llr) == SprtVerdict::H1;
        // In a knockout, most of the possible pairings never meet.
        let has_met =
            |pairing: &&Pairing| self.bracket().is_none() || pairing.head_to_head.games() > 0;
        let mut played = self.pairings.iter().filter(has_met);
        let has_few_forfeits = |Pairing { head_to_head, .. }: &Pairing| {
            head_to_head.forfeits() as f64 <= self.plan.max_forfeits * head_to_head.games() as f64
        };
        let accepted_h1 = match self.decision {
            Some(Decision::FieldVerdict(verdict)) => {
                verdict == SprtVerdict::H1 && is_h1(self.earned_field_llr(&test))
            }
            Some(
                Decision::EveryVerdict | Decision::FirstVerdict { .. } | Decision::FinalPlayed,
            ) => played.all(|pairing| {
                pairing.verdict == Some(SprtVerdict::H1) && is_h1(pairing.earned_llr(&test))
            }),
            Some(Decision::GameCap | Decision::Breakdowns) | None => false,
        };
        accepted_h1 && self.pairings.iter().all(has_few_forfeits)
    }

    /// The LLR of the first engine against the field, without the games that its opponents forfeited.
    pub fn earned_field_llr(&self, test: &Sprt) -> f64 {
        let mut results = self.results(0, None);
        let forfeits = [Reason::TimeForfeit, Reason::IllegalMove, Reason::Crash, Reason::Stall];
        results[2] -= self.ended(0, 2, &forfeits);
        test.llr(Counts::Games(results))
    }

    /// Why play ended, once it has.
    pub fn decision(&self) -> Option<Decision> {
        self.decision
    }

    /// How many games have been played, but wait for earlier ones before they are counted.
    pub fn held_back(&self) -> u64 {
        if self.is_finished() {
            return 0;
        }
        self.waiting.keys().filter(|id| self.pairings[id.pairing].verdict.is_none()).count() as u64
    }

    /// Whether the game has been played. It may not have been counted yet.
    fn has(&self, id: GameId) -> bool {
        self.order.is_counted(id) || self.waiting.contains_key(&id)
    }

    /// Whether the game is unplayed, and its pairing is still open.
    pub fn wants(&self, id: GameId) -> bool {
        !self.has(id) && self.pairings[id.pairing].verdict.is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.crosstable.games() == 0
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

    /// The number of games in which an engine scored `half_points` and that ended for one of `reasons`.
    pub fn ended(&self, engine: usize, half_points: usize, reasons: &[Reason]) -> u64 {
        let is_wanted = |&(is_white, outcome, reason): &(bool, Outcome, Reason)| {
            outcome.half_points(Color::from_white(is_white)) == half_points
                && reasons.contains(&reason)
        };
        self.endings[engine].iter().filter(|(key, _)| is_wanted(key)).map(|(_, games)| games).sum()
    }

    /// An engine's pairs against all others, if pairs are counted.
    pub fn pairs(&self, engine: usize) -> Option<Pentanomial> {
        let mut sum = Pentanomial::default();
        for (pairing, &[first, second]) in self.pairings.iter().zip(&self.plan.pairings) {
            let pairs = pairing.head_to_head.tally.pairs?;
            if engine == first {
                sum += pairs;
            } else if engine == second {
                sum += pairs.mirrored();
            }
        }
        Some(sum)
    }

    /// How many more games to expect, where that can be told.
    pub fn games_left(&self) -> Option<f64> {
        // Which ties a knockout will have is not known.
        if self.bracket().is_some() {
            return None;
        }
        let left = |Pairing { head_to_head, .. }: &Pairing| {
            let (cap, test) = (self.plan.max_games, self.plan.sprt());
            let to_cap = cap.map(|cap| cap.saturating_sub(head_to_head.games()) as f64);
            let to_bound = test.and_then(|test| test.games_left(head_to_head.tally.tested(&test)));
            to_cap.into_iter().chain(to_bound).reduce(f64::min)
        };
        self.pairings.iter().filter(|pairing| pairing.verdict.is_none()).map(left).sum()
    }
}

/// A hash that is equal for two games with the same players, opening and moves.
fn fingerprint(seating: [usize; 2], game: &GameRecord) -> u64 {
    let squares = game.moves.iter().flat_map(|played| [played.uci.from(), played.uci.to()]);
    let squares: Vec<u8> = squares.flatten().map(u8::from).collect();
    let mut hasher = DefaultHasher::new();
    (seating, &game.opening, squares).hash(&mut hasher);
    hasher.finish()
}
