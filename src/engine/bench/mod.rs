//! How each family's speed is measured: by its own bench command, or by timed searches.

mod command;
pub mod output;
pub mod saved;

use std::time::Duration;

use anyhow::{Result, ensure};
pub use command::{BenchCommand, BenchError, Ended, RunningBench};
pub use output::{Batch, Totals};
use serde::{Deserialize, Serialize};

use super::Launch;
use crate::chess::Limits;
use crate::units::Millis;

/// What `bench` asks of a family. The defaults suit an alpha-beta engine.
pub trait Bench {
    /// Its own bench command, with every configured option carried to it. Fails, saying why, if that
    /// command cannot measure what is asked.
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand>;

    /// The result of its own bench, or why there is none.
    fn read_bench(&self, ended: &Ended, launch: &Launch) -> Result<Totals, BenchError> {
        ended.summary_block().ok_or_else(|| BenchError::Failed(ended.no_result(launch)))
    }

    /// How it is timed under the `uci` method.
    fn search_timing(&self, _launch: &Launch, rules: &FamilyBenchRules) -> SearchTiming {
        SearchTiming { work: rules.uci_work, remark: "", uses_reported_nps: false, batching: None }
    }
}

/// What the user asks of an engine's own bench.
pub struct BenchRequest {
    /// For each position. Empty for the bench's usual limit.
    pub limits: Limits,
    pub positions: Option<usize>,
    /// The family's long standard benchmark.
    pub full: bool,
    /// The engines may take turns, and so gain more from many short rounds than from a few long ones.
    pub in_turns: bool,
    pub rules: FamilyBenchRules,
}

impl BenchRequest {
    /// For a bench that has one fixed list of positions.
    pub(super) fn ensure_usual_positions(&self) -> Result<()> {
        ensure!(self.positions.is_none(), "its own bench has its own positions");
        ensure!(!self.full, "`full` is Lc0's standard benchmark, which it does not have");
        Ok(())
    }

    /// `bench` or `bench DEPTH` as words, with a description of that work, for a bench that takes
    /// nothing else.
    pub(super) fn plain_bench(&self) -> Result<(Vec<String>, String)> {
        self.ensure_usual_positions()?;
        let Limits { nodes, movetime, depth, .. } = self.limits;
        ensure!(nodes.is_none() && movetime.is_none(), "its own bench takes no limit but a depth");
        Ok(match depth {
            Some(n) => (vec!["bench".into(), n.to_string()], format!("`bench` to depth {n}")),
            None => (vec!["bench".into()], "`bench`".into()),
        })
    }
}

/// How an engine's searches are timed under the `uci` method.
#[derive(Clone, Copy)]
pub struct SearchTiming {
    /// One run, unless the user asks for another.
    pub work: Work,
    /// Added to the description of the work, with its own comma.
    pub remark: &'static str,
    /// Its speed is the `nps` that it prints, and not its nodes divided by its time.
    pub uses_reported_nps: bool,
    /// For an engine that evaluates positions in batches. It is timed by searches that are long
    /// enough to fill them, in preference to its own bench, which would also time its start-up.
    pub batching: Option<Batching>,
}

/// An engine's batches, and the rules for the searches that are to fill them.
#[derive(Clone, Copy)]
pub struct Batching {
    /// The option that sets their size.
    pub option: &'static str,
    pub size: u64,
    pub rules: SearchLengthRules,
}

/// The searches that make up one run of a bench.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub positions: usize,
    pub movetime: Millis,
}

/// How long a batching engine's searches are made, where the bench names no limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchLengthRules {
    /// A young tree cannot fill a batch, so a search must reach this many batches' worth of nodes.
    pub batches: u64,
    pub longest: Millis,
    /// If the experiment has games, a search is as long as one of their moves, up to this.
    pub longest_move: Millis,
    /// A move is taken to last the increment plus the base time divided by this.
    pub moves_to_go: u32,
}

/// The families' part of a run's rules. The journal stores these names among the bench's own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FamilyBenchRules {
    pub(super) stockfish_depth: u32,
    pub(super) stockfish_depth_in_turns: u32,
    /// One run of Lc0, which needs long searches to fill its batches.
    pub(super) lc0_work: Work,
    /// One run of any other engine under the `uci` method.
    uci_work: Work,
    /// How many batch sizes a sweep of `backendbench` tries.
    pub(super) sweep_sizes: u32,
    /// How many batches of each size it times.
    pub(super) sweep_batches: u32,
    /// The length aimed at for one run of `backendbench`.
    pub(super) backendbench_time: Millis,
    /// `None` in runs of journal format 1, which time Lc0 by its own bench.
    pub(super) lc0_searches: Option<SearchLengthRules>,
}

impl FamilyBenchRules {
    /// The rules of a run that begins today.
    pub fn current() -> Self {
        let millis = |n| Millis(Duration::from_millis(n));
        Self {
            stockfish_depth: 13,
            stockfish_depth_in_turns: 11,
            lc0_work: Work { positions: 8, movetime: millis(400) },
            uci_work: Work { positions: 16, movetime: millis(80) },
            sweep_sizes: 16,
            sweep_batches: 10,
            backendbench_time: millis(1000),
            lc0_searches: Some(SearchLengthRules {
                batches: 128,
                longest: millis(5000),
                longest_move: millis(10_000),
                moves_to_go: 40,
            }),
        }
    }
}
