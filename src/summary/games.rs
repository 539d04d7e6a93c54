//! What a match shows besides its results: each engine's searches, and what may spoil the figures.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::pairing::SpeedRatio;
use super::{PairingSummary, SprtSummary};
use crate::book::{BookInfo, Embedded};
use crate::chess::{Latency, Variant};
use crate::experiment::{Experiment, StopRule};
use crate::state::{Crosstable, Decision, GamesState, PHASES, PlayerTotals, SearchTotals};
use crate::stats::{Counts, EloModel, Sprt, SprtVerdict};
use crate::text::counted;

/// The end of the warning about games that have been played and not counted.
pub const HELD_BACK: &str = "not counted yet: games count in their scheduled order, and earlier ones are still to be played.";

/// What the games show besides their results: `play` in the JSON.
#[derive(Default, Serialize, Deserialize)]
pub struct GamesSummary {
    pub games: u64,
    /// For a run: games that repeat an earlier one move for move.
    pub repeated_games: Option<u64>,
    /// For PGN files: games with no result, or without two players.
    pub left_out: Option<u64>,
    /// For a run: games that have been played, and wait for earlier ones before they count.
    pub held_back: Option<u64>,
    /// For a run whose games are over: why they ended.
    pub ended_by: Option<EndedBy>,
    /// The one test of the first engine against all the others, if that test decided when to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_sprt: Option<SprtSummary>,
    /// The time that flagfall takes from one engine's `bestmove` to the other's `go`.
    pub harness_mean_us: Option<f64>,
    pub harness_longest_us: Option<u64>,
    pub engines: Vec<PlayerSummary>,
    pub nps_ratios: Vec<SpeedRatio>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EndedBy {
    /// Each pairing's own test was decided.
    Verdicts,
    /// One pairing's test was decided, and that ended the others too.
    FirstVerdict,
    /// The test of the first engine against all the others was decided.
    FieldVerdict,
    /// Each pairing without a verdict played all of its games.
    GameCap,
    /// A knockout has its winner.
    Final,
    /// In `flagfall test`, an engine crashed, stalled or moved illegally again and again.
    Breakdowns,
}

impl From<Decision> for EndedBy {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::EveryVerdict => Self::Verdicts,
            Decision::FirstVerdict { .. } => Self::FirstVerdict,
            Decision::FieldVerdict(_) => Self::FieldVerdict,
            Decision::GameCap => Self::GameCap,
            Decision::FinalPlayed => Self::Final,
            Decision::Breakdowns => Self::Breakdowns,
        }
    }
}

/// One engine's points and searches over all its games.
#[derive(Serialize, Deserialize)]
pub struct PlayerSummary {
    pub name: String,
    pub games: u64,
    pub points: f64,
    pub forfeits: u64,
    #[serde(flatten)]
    pub means: Means,
    pub phases: IndexMap<String, Means>,
}

/// Means over moves. NPS is the engine's own figure, weighted by time.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Means {
    pub depth: Option<f64>,
    pub nodes: Option<f64>,
    pub nps: Option<f64>,
    pub move_ms: Option<f64>,
}

impl SearchTotals {
    pub fn means(&self) -> Means {
        let move_ms = self.seconds.get().map(|seconds| seconds * 1000.0);
        Means { depth: self.depth.get(), nodes: self.nodes.get(), nps: self.nps.get(), move_ms }
    }
}

impl Crosstable {
    /// The engines that have played.
    pub fn players(&self, names: &[&str]) -> Vec<PlayerSummary> {
        let summary = |(player, name): (&PlayerTotals, &&str)| PlayerSummary {
            name: (*name).to_owned(),
            games: player.games(),
            points: player.points(),
            forfeits: player.forfeits,
            means: player.totals.means(),
            phases: PHASES
                .iter()
                .zip(&player.phases)
                .map(|((phase, _), totals)| (phase.to_string(), totals.means()))
                .collect(),
        };
        let named = self.players.iter().zip(names);
        named.filter(|(player, _)| player.games() > 0).map(summary).collect()
    }

    pub fn forfeit_warnings(&self, names: &[&str]) -> impl Iterator<Item = String> {
        let forfeiters = self.players.iter().zip(names).filter(|(player, _)| player.forfeits > 0);
        forfeiters.map(|(player, name)| {
            let games = counted(player.games(), "game");
            format!("{name} forfeited {} of {games}, which count in its Elo.", player.forfeits)
        })
    }
}

impl GamesState {
    /// Each pairing's result, with the verdict that its test came to. With `retest`, that test is
    /// applied to the final counts instead.
    pub fn matches(&self, names: &[&str], retest: Option<Sprt>) -> Vec<PairingSummary> {
        let (mut results, own_test) = (Vec::new(), self.plan.sprt());
        for (pairing, engines) in self.pairings.iter().zip(&self.plan.pairings) {
            // Most of a knockout's pairings never come about.
            if self.bracket().is_some() && pairing.head_to_head.games() == 0 {
                continue;
            }
            let names = engines.map(|engine| names[engine]);
            let mut result = pairing.head_to_head.summary(names, retest.or(own_test).as_ref());
            let own = own_test
                .map(|test| SprtSummary::new(test, pairing.head_to_head.tally.tested(&test)));
            if let Some(sprt) = &mut result.sprt {
                sprt.reached_cap =
                    pairing.verdict.is_none() && self.decision() == Some(Decision::GameCap);
                if pairing.head_to_head.forfeits[1] > 0 {
                    sprt.llr_without_forfeits = Some(pairing.earned_llr(&sprt.test));
                }
                if retest.is_none() && !matches!(self.plan.stop_rule, StopRule::AgainstField(_)) {
                    sprt.verdict = pairing.verdict.unwrap_or(SprtVerdict::Undecided);
                }
                // Only the test that could end the games has a bearing on their Elo.
                if let Some(SprtSummary { elo, elo_ci, los, overran, .. }) = own {
                    *sprt = SprtSummary { elo, elo_ci, los, overran, ..*sprt };
                }
            }
            if own.is_none() {
                result.undo_correction();
            }
            results.push(result);
        }
        results
    }

    fn field_sprt(&self) -> Option<SprtSummary> {
        let StopRule::AgainstField(test) = self.plan.stop_rule else { return None };
        let mut sprt = SprtSummary::new(test, Counts::Games(self.results(0, None)));
        sprt.llr_without_forfeits =
            Some(self.earned_field_llr(&test)).filter(|&llr| llr != sprt.llr);
        sprt.verdict = match self.decision() {
            Some(Decision::FieldVerdict(verdict)) => verdict,
            _ => SprtVerdict::Undecided,
        };
        Some(sprt)
    }

    /// Advises an unbalanced book if most pairs were two draws, which take long and say little.
    fn level_pairs_advice(&self) -> Option<String> {
        let (mut pairs, mut drawn) = (0, 0);
        for pairing in &self.pairings {
            let counts = pairing.head_to_head.tally.pairs?.0;
            pairs += counts.iter().sum::<u64>();
            drawn += counts[2] - pairing.split_pairs;
        }
        let is_unbalanced = self.plan.book.name.is_some_and(|name| name != Embedded::Ply6);
        if pairs < 25
            || 2 * drawn <= pairs
            || is_unbalanced
            || self.plan.variant != Variant::Standard
        {
            return None;
        }
        let bounds = match self.plan.sprt() {
            None => String::new(),
            Some(Sprt { model: EloModel::Normalized, elo0, elo1, .. }) => {
                format!(" With it, the bounds [{}, {}] ask what these did.", 1.5 * elo0, 1.5 * elo1)
            }
            Some(_) => " With it, use normalized bounds, half as wide again as on a level book; \
                        under the same logistic bounds a test gets longer."
                .into(),
        };
        Some(format!(
            "{}% of the pairs were level, with two draws, and tell little. `--book unbalanced-large` often needs under half the games.{bounds}",
            100 * drawn / pairs
        ))
    }

    pub fn summary(&self, names: &[&str]) -> GamesSummary {
        let Latency { turns, total_us, longest_us } = self.latency;
        let pairings = self.pairings.iter().zip(&self.plan.pairings);
        GamesSummary {
            games: self.crosstable.games(),
            repeated_games: Some(self.repeats),
            left_out: None,
            held_back: Some(self.held_back()),
            ended_by: self.decision().map(EndedBy::from),
            field_sprt: self.field_sprt(),
            harness_mean_us: (turns > 0).then(|| total_us as f64 / turns as f64),
            harness_longest_us: (turns > 0).then_some(longest_us),
            engines: self.crosstable.players(names),
            nps_ratios: pairings
                .filter_map(|(pairing, engines)| {
                    pairing.head_to_head.speed_ratio(engines.map(|engine| names[engine]))
                })
                .collect(),
        }
    }

    pub fn warnings(&self, names: &[&str], book: Option<&BookInfo>) -> Vec<String> {
        let mut warnings: Vec<String> = self.crosstable.forfeit_warnings(names).collect();
        if let held @ 1.. = self.held_back() {
            warnings.push(format!(
                "{} {HELD_BACK}",
                counted(held, "played game") + if held == 1 { " is" } else { " are" }
            ));
        }
        warnings.extend(self.level_pairs_advice());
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
                self.crosstable.games()
            ));
        }
        warnings
    }
}

/// A warning if an engine seems to ignore `go nodes`, as some do silently.
pub(super) fn ignored_limit(experiment: &Experiment, player: &PlayerSummary) -> Option<String> {
    let mut searchers = experiment.engines.iter().filter(|engine| engine.spec.head.is_none());
    let limits = searchers.find(|engine| engine.spec.name == player.name)?.limits;
    let (limit, searched) = (limits.nodes? as f64, player.means.nodes?);
    let is_only_limit = !limits.is_timed() && limits.depth.is_none();
    (searched > 3.0 * limit + 5000.0 || is_only_limit && searched < limit / 10.0)
            .then(|| format!("{} searched {searched:.0} nodes a move under a limit of {limit}, so it probably ignores `go nodes`.", player.name))
}
