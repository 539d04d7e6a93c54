//! The `[bench]` table.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{AskedTurns, BenchRules, Millis, Seconds, engine_config};
use crate::chess::Limits;

const MAX_ROUNDS: u32 = 2000;

/// A way to measure an engine's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The engine's own bench command
    #[serde(alias = "benchmark")]
    #[value(alias = "benchmark")]
    Native,
    /// Searches of a set of positions, as in a game
    Uci,
    /// Lc0's network alone, by batch size
    Backendbench,
}

/// The `[bench]` table as it is written. A key that is left out is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BenchTable {
    pub method: Option<Method>,
    pub turns: Option<AskedTurns>,
    pub rounds: Option<NonZeroU32>,
    pub max_rounds: Option<NonZeroU32>,
    pub max_time: Option<Seconds>,
    pub margin: Option<f64>,
    pub precision: Option<f64>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub positions: Option<NonZeroUsize>,
    pub book: Option<PathBuf>,
    pub full: Option<bool>,
    pub batches: Option<NonZeroU32>,
    pub max_batch_size: Option<NonZeroU32>,
    pub peak_tflops: Option<f64>,
    pub counters: Option<bool>,
    pub timeout: Option<Seconds>,
}

/// The plan of a speed comparison: its table, validated and with every default filled in.
#[derive(Clone, Debug)]
pub struct BenchPlan {
    /// `None` is `native` where that can measure what was asked, and else `uci`.
    pub method: Option<Method>,
    pub turns: AskedTurns,
    pub max_rounds: u32,
    /// Whether a comparison ends as soon as it is decided.
    pub stops_early: bool,
    pub max_time: Option<Duration>,
    /// A smaller difference, as a fraction, counts as none.
    pub margin: f64,
    /// How far the interval may reach either side of a speed-up, as a fraction. `None` leaves it to the rules.
    pub precision: Option<f64>,
    /// The limits for each position. Empty for the method's usual ones.
    pub limits: Limits,
    pub positions: Option<usize>,
    pub book: Option<PathBuf>,
    /// Lc0's standard benchmark.
    pub full: bool,
    pub batches: Option<u32>,
    pub max_batch_size: u32,
    pub peak_tflops: Option<f64>,
    pub counters: bool,
    /// The time limit for one run of an engine's own bench.
    pub timeout: Option<Duration>,
    /// The baseline's limits in the experiment's games, if it has any.
    pub in_games: Option<Limits>,
    pub rules: BenchRules,
}

impl BenchPlan {
    pub fn new(table: &BenchTable, rules: &BenchRules) -> Result<Self> {
        ensure!(
            table.rounds.is_none() || table.max_rounds.is_none(),
            "`rounds` fixes the number of rounds and `max_rounds` caps it; keep one of the two"
        );
        let rounds = table.rounds.or(table.max_rounds).map(u32::from);
        ensure!(rounds <= Some(MAX_ROUNDS), "a bench has a limit of {MAX_ROUNDS} rounds");
        let margin = table.margin.unwrap_or(rules.margin);
        ensure!(
            (0.0..1.0).contains(&margin),
            "`margin` is a fraction: write 0.01 for 1%, not {margin}"
        );
        ensure!(
            table.peak_tflops.is_none_or(|peak| peak > 0.0 && peak.is_finite()),
            "`peak_tflops` must be a positive number"
        );
        ensure!(
            table.precision.is_none_or(|precision| 0.0 < precision && precision < 1.0),
            "`precision` is a fraction above 0: write 0.01 for 1% either side"
        );
        ensure!(
            table.precision.is_none() || table.rounds.is_none(),
            "`rounds` fixes the number of rounds and `precision` leaves it open; keep one of the two"
        );
        let max_batch_size = table.max_batch_size.map_or(rules.max_batch_size, u32::from);
        ensure!(max_batch_size <= 1024, "`max_batch_size` may be at most 1024, as in Lc0");

        let limits = engine_config::limits(None, table.movetime, table.nodes, table.depth);
        ensure!(limits.movetime != Some(Duration::ZERO), "`movetime` must be at least 1 ms");
        let shapes_search = !limits.is_empty() || table.positions.is_some() || table.book.is_some();
        let full = table.full == Some(true);
        ensure!(
            !full || !shapes_search && matches!(table.method, None | Some(Method::Native)),
            "`full` is Lc0's standard native benchmark; remove any other method, limit or positions"
        );
        if table.method == Some(Method::Backendbench) {
            ensure!(
                !shapes_search,
                "backendbench does not search; remove the limits and positions"
            );
        } else {
            ensure!(
                table.batches.or(table.max_batch_size).is_none(),
                "`batches` and `max_batch_size` need method = \"backendbench\""
            );
        }
        let turns = table.turns.unwrap_or(rules.turns);
        ensure_turns_suit(turns, table)?;
        let usual_rounds = if table.precision.is_some() { MAX_ROUNDS } else { rules.max_rounds };
        let max_time = table.max_time.or(rounds.is_none().then_some(rules.max_time));
        Ok(Self {
            method: table.method,
            turns,
            max_rounds: rounds.unwrap_or(usual_rounds),
            stops_early: table.rounds.is_none(),
            max_time: max_time.map(|time| time.0),
            margin,
            precision: table.precision,
            limits,
            positions: table.positions.map(usize::from),
            book: table.book.clone(),
            full,
            batches: table.batches.map(u32::from),
            max_batch_size,
            peak_tflops: table.peak_tflops,
            counters: table.counters == Some(true),
            timeout: table.timeout.map(|time| time.0),
            in_games: None,
            rules: rules.clone(),
        })
    }
}

/// Fails if the table asks for turns that its other keys rule out, whatever the engines.
fn ensure_turns_suit(turns: AskedTurns, table: &BenchTable) -> Result<()> {
    let other_method = |needed| table.method.is_some_and(|asked| asked != needed);
    let is_full = table.full == Some(true);
    let (needs, keys): (_, &[_]) = match turns {
        AskedTurns::Auto | AskedTurns::Run => return Ok(()),
        AskedTurns::Position => (
            "turns by position need the `uci` method",
            &[("method", other_method(Method::Uci)), ("full", is_full)],
        ),
        AskedTurns::Slice => (
            "turns by slice need searches under `uci`, or the engines' own benches with no limit of time",
            &[
                ("method", table.method == Some(Method::Backendbench)),
                ("movetime", table.movetime.is_some() && table.method == Some(Method::Native)),
                ("full", is_full),
            ],
        ),
    };
    match keys.iter().find(|(_, clashes)| *clashes) {
        Some((key, _)) => bail!("{needs}; remove `{key}` or `turns`"),
        None => Ok(()),
    }
}
