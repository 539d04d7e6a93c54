//! Every default and constant that decides what a run measures next, and when it stops.
//!
//! A run records these in its journal and is resumed under them, so a value in
//! [`RunRules::current`] can be improved without disturbing any stored run. A new rule also gets a
//! line in `format_1.toml`, with the value that keeps older runs as they were.

use std::num::NonZeroU64;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{AskedTurns, Millis, Schedule, Seconds, Tournament};
use crate::book::BookSpec;
use crate::chess::{Rulebook, TimeControl};
use crate::engine::bench::FamilyBenchRules;
use crate::engine::probe::TreeDepths;
use crate::stats::{Betting, EloModel, RaceRules, SpsaDecay, SpsaSteps};

/// The rules of one run. A field with the name of a key of the experiment file is that key's default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunRules {
    pub engine: EngineRules,
    pub tune: TuneRules,
    /// `None` is a run that compares nothing, as under a peer's command line.
    pub agreement: Option<AgreementRules>,
    pub worth: WorthRules,
    pub bench: BenchRules,
    pub solve: SolveRules,
    pub games: GamesRules,
}

/// How long an engine may take to get ready.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EngineRules {
    pub start_timeout: Seconds,
    pub load_timeout: Seconds,
}

/// The defaults of `[tune]`, and the constants of its optimisers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TuneRules {
    pub games: u64,
    /// The share of a time budget that a search for speed may use. Its confirmation gets the rest.
    pub search_share: f64,
    /// The most configurations in one heat.
    pub heat_size: usize,
    /// A grid up to this size is expanded to see whether it fits in one heat, since many of its points
    /// may turn out to be the same configuration.
    pub largest_grid: usize,
    pub race: RaceRules,
    /// The pairs that a configuration plays in a row in successive halving.
    pub halving_block: u64,
    pub spsa: SpsaDecay,
    pub r_end: f64,
    /// The default `c_end`, as a share of the parameter's range.
    pub c_end_share: f64,
    /// If set, the default `c_end` and `r_end` are computed from the number of games, and the two
    /// fields above are not used.
    pub spsa_steps: Option<SpsaSteps>,
    /// In a tune for strength, a range with a `step` is raced as a list of values. If false, SPSA
    /// tunes it and the step is ignored.
    pub steps_make_lists: bool,
    /// Each heat of a race for speed gets an equal share of the time budget that is left when it begins.
    pub shares_budget: bool,
}

/// The defaults of `[agreement]`, and the limits of its verdicts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgreementRules {
    pub positions: usize,
    #[serde(flatten)]
    pub depths: TreeDepths,
    /// The time limit for one comparison that the user asked for.
    pub max_time: Seconds,
    /// The time limit when networks' outputs are compared automatically.
    pub unasked_time: Seconds,
    /// The time limit for comparing one of a tune's candidates.
    pub candidate_time: Seconds,
    /// The time limit for checking whether the two engines of a match search the same trees.
    pub same_tree_time: Seconds,
    /// The verdict `same` allows for the rounding of printed figures.
    pub same: Tolerance,
    /// The verdict `close` allows for the rounding of half-precision arithmetic.
    pub close: Tolerance,
}

/// The largest gaps between two evaluations that a verdict allows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    /// The gap in one move's prior, which runs from 0 to 1.
    pub policy: f64,
    /// The gap in one value, which runs from -1 to 1.
    pub value: f64,
    /// The mean of all the gaps in value.
    pub mean_value: f64,
    pub draw: f64,
    /// In plies.
    pub moves_left: f64,
}

/// The defaults of `[worth]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorthRules {
    pub odds: f64,
    pub games: u64,
    /// The bounds of the SPRT that is forecast, if the match names none.
    pub forecast_bounds: [f64; 2],
}

/// The defaults of `[bench]`, the work of each method, and the constants of the comparison.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BenchRules {
    pub margin: f64,
    pub max_rounds: u32,
    pub max_time: Seconds,
    pub max_batch_size: u32,
    /// The chance that any interval of a comparison ever misses, shared among the challengers.
    pub alpha: f64,
    pub betting: Betting,
    /// After its verdict, a comparison goes on until each side of its interval is no wider than this
    /// share of the difference, or than the margin. `None` ends it at its verdict.
    pub precision_share: Option<f64>,
    /// Each engine's own bench is run once before the first round, and that result discarded.
    pub warms_up: bool,
    pub turns: AskedTurns,
    /// How long an engine runs before it is paused. Each turn begins with cold caches, which costs
    /// both engines alike, so a much shorter one would shrink a real gap.
    pub slice: Millis,
    /// In turns under `uci`, an engine that is slow to load gets a fresh process after this many
    /// rounds. Any other gets one for each round.
    pub rounds_per_process: u32,
    #[serde(flatten)]
    pub families: FamilyBenchRules,
}

/// The defaults of `[solve]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SolveRules {
    pub movetime: Millis,
    /// Without `positions`, a suite of up to this many is taken whole.
    pub whole_up_to: usize,
    pub positions: usize,
    pub watchdog: Seconds,
}

/// The defaults of `[match]`, and the constants that order and end its games.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GamesRules {
    pub tc: TimeControl,
    /// The length of a match that has no SPRT.
    pub games: u64,
    pub concurrency: usize,
    pub tournament: Tournament,
    pub watchdog: Seconds,
    pub max_forfeits: f64,
    pub book: BookSpec,
    /// The schedule of a pyramid or a knockout.
    pub schedule: Schedule,
    pub rulebook: Rulebook,
    pub sprt: SprtRules,
    /// A run is not stopped for its forfeit rate before it has this many games.
    pub games_before_forfeit_stop: u64,
    /// Without a `time_margin`, a search may take twice its movetime and this much more.
    pub movetime_grace: Millis,
    /// The most pairs that one pairing of a tournament plays before the next has its turn.
    #[serde(rename = "longest_stint")]
    pub max_pairs_in_a_row: NonZeroU64,
    /// Without a `schedule`, a pyramid or a knockout has a test for each pairing.
    pub tests_each_pairing: bool,
    /// The most games by which a level tie of a knockout is lengthened. `None` is no limit.
    pub tie_break_games: Option<u64>,
    /// When an SPRT reaches H1 only because the opponent forfeited games, play goes on while the LLR
    /// without those games is at least this share of the upper bound. `None` stops at once.
    #[serde(rename = "plays_past_forfeits_from")]
    pub min_llr_share_without_forfeits: Option<f64>,
    /// Set in the matches of `flagfall test`, where a patch must not break down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breakdowns: Option<BreakdownRules>,
    /// `reference_nps` scales the clocks on one machine, and not only on a cluster's workers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub scales_local_clocks: bool,
}

/// How a match looks out for crashes, illegal moves and stalls that only its first engine has.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BreakdownRules {
    /// A move that is this late, or as late as the watchdog allows, is a stall and not a loss on time.
    pub stall_after: Seconds,
    /// Play ends at this many. The first alone might be a fault that both engines share.
    pub stop_at: u64,
    /// Play ends at this many of the second engine's too, if it is then no use to go on.
    pub stop_at_opponents: Option<u64>,
}

impl BreakdownRules {
    pub const CURRENT: Self =
        Self { stall_after: Seconds(Duration::from_secs(10)), stop_at: 3, stop_at_opponents: None };
}

/// The defaults of an `sprt` table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SprtRules {
    pub alpha: f64,
    pub beta: f64,
    pub model: EloModel,
}

impl RunRules {
    /// The rules of a run that begins today.
    pub fn current() -> Self {
        let seconds = |n| Seconds(Duration::from_secs(n));
        let millis = |n| Millis(Duration::from_millis(n));
        Self {
            engine: EngineRules { start_timeout: seconds(60), load_timeout: seconds(300) },
            tune: TuneRules {
                games: 2000,
                search_share: 0.7,
                heat_size: 64,
                largest_grid: 4096,
                race: RaceRules {
                    indifference: 0.01,
                    changes_needed: 12,
                    changes_to_renew: Some(48),
                    deviations: 3.0,
                },
                halving_block: 4,
                // These three are fishtest's.
                spsa: SpsaDecay { alpha: 0.602, gamma: 0.101, stability: 0.1 },
                r_end: 0.002,
                c_end_share: 0.05,
                spsa_steps: Some(SpsaSteps {
                    games: 2000.0,
                    c_end_share: 0.2,
                    c_power: -1.0 / 6.0,
                    r_end: 0.0094,
                    r_power: -5.0 / 12.0,
                }),
                steps_make_lists: true,
                shares_budget: true,
            },
            agreement: Some(AgreementRules {
                positions: 200,
                depths: TreeDepths::CURRENT,
                max_time: seconds(60),
                unasked_time: seconds(20),
                candidate_time: seconds(5),
                same_tree_time: seconds(5),
                same: Tolerance {
                    policy: 0.001,
                    value: 0.00025,
                    mean_value: 0.00025,
                    draw: 0.0015,
                    moves_left: 0.15,
                },
                close: Tolerance {
                    policy: 0.05,
                    value: 0.05,
                    mean_value: 0.005,
                    draw: 0.05,
                    moves_left: 8.0,
                },
            }),
            worth: WorthRules { odds: 2.0, games: 400, forecast_bounds: [0.0, 3.0] },
            bench: BenchRules {
                margin: 0.01,
                max_rounds: 200,
                max_time: seconds(180),
                max_batch_size: 256,
                alpha: 0.05,
                betting: Betting::default(),
                precision_share: Some(0.2),
                warms_up: true,
                turns: AskedTurns::Auto,
                slice: millis(15),
                rounds_per_process: 3,
                families: FamilyBenchRules::current(),
            },
            solve: SolveRules {
                movetime: millis(1000),
                whole_up_to: 20_000,
                positions: 1000,
                watchdog: seconds(300),
            },
            games: GamesRules {
                tc: TimeControl {
                    moves: None,
                    base: seconds(10).0,
                    increment: millis(100).0,
                    hourglass: false,
                },
                games: 100,
                concurrency: 1,
                tournament: Tournament::RoundRobin,
                watchdog: seconds(300),
                max_forfeits: 0.25,
                book: BookSpec::default(),
                schedule: Schedule::default(),
                rulebook: Rulebook::default(),
                sprt: SprtRules { alpha: 0.05, beta: 0.05, model: EloModel::Logistic },
                games_before_forfeit_stop: 20,
                movetime_grace: millis(1000),
                max_pairs_in_a_row: NonZeroU64::new(16).expect("above zero"),
                tests_each_pairing: true,
                tie_break_games: Some(40),
                min_llr_share_without_forfeits: Some(0.5),
                breakdowns: None,
                scales_local_clocks: true,
            },
        }
    }

    /// The rules of a stored run. Any that it did not record have their values of format 1.
    pub fn stored(recorded: &Value) -> Result<Self> {
        let mut rules: Value = toml::from_str(include_str!("format_1.toml"))?;
        if !recorded.is_null() {
            overlay(&mut rules, recorded);
        }
        serde_json::from_value(rules)
            .context("the rules in the journal's first line are damaged; restore the file")
    }
}

fn overlay(under: &mut Value, over: &Value) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => {
            for (key, value) in over {
                overlay(under.entry(key).or_insert(Value::Null), value);
            }
        }
        (under, over) => *under = over.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn recorded_rules_come_back_whole_and_the_missing_ones_are_those_of_format_1() {
        let current = RunRules::current();
        assert_eq!(RunRules::stored(&json!(current)).unwrap(), current);

        let mut expected = RunRules::stored(&Value::Null).unwrap();
        expected.tune.race.deviations = 2.0;
        let recorded = json!({ "tune": { "race": { "deviations": 2.0 } } });
        assert_eq!(RunRules::stored(&recorded).unwrap(), expected);
    }
}
