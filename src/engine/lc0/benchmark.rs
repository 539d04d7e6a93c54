//! Timing Lc0: by `lc0 benchmark`, or by searches in UCI mode.

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::{Lc0, backend, errors, flags};
use crate::chess::Limits;
use crate::engine::Launch;
use crate::engine::bench::{
    Batching, Bench, BenchCommand, BenchError, BenchRequest, Ended, FamilyBenchRules, SearchTiming,
    Totals,
};
use crate::text::counted;

/// The standard benchmark searches all of Lc0's positions, for this long each.
const FULL_MOVETIME: Duration = Duration::from_secs(10);
const POSITIONS: usize = 34;

impl Bench for Lc0 {
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand> {
        if let Some(search) = &launch.other_search {
            bail!("it plays with the search `{search}`, and its `benchmark` has only `classic`");
        }
        let (limits, work) = (request.limits, request.rules.lc0_work);
        let (positions, usual_time) = if request.full {
            (POSITIONS, FULL_MOVETIME)
        } else {
            (request.positions.unwrap_or(work.positions), work.movetime.0)
        };
        ensure!(
            limits.depth.is_none() && positions <= POSITIONS,
            "its `benchmark` takes no depth and has only {POSITIONS} positions"
        );
        let movetime = limits.movetime.or(limits.nodes.is_none().then_some(usual_time));
        let millis = movetime.map_or("-1".into(), |time| time.as_millis().to_string());
        let mut args = flags::in_mode(&launch.spec, "benchmark");
        args.extend(flags::benchmark_flags(launch));
        args.extend([format!("--num-positions={positions}"), format!("--movetime={millis}")]);
        args.extend(limits.nodes.map(|nodes| format!("--nodes={nodes}")));
        let searching = positions as u32 * movetime.unwrap_or(usual_time);
        let positions = counted(positions as u64, "position");
        Ok(BenchCommand {
            args,
            timeout: launch.spec.load_timeout + 2 * searching,
            work: format!("Lc0's `benchmark`, {positions} at {}", Limits { movetime, ..limits }),
            is_timed: movetime.is_some(),
            ..BenchCommand::default()
        })
    }

    fn read_bench(&self, ended: &Ended, launch: &Launch) -> Result<Totals, BenchError> {
        ended.summary_block().ok_or_else(|| errors::why_no_result(ended, launch))
    }

    fn search_timing(&self, launch: &Launch, rules: &FamilyBenchRules) -> SearchTiming {
        let (option, size) = ("MinibatchSize", backend::batch_size(launch));
        SearchTiming {
            work: rules.lc0_work,
            remark: ", smart pruning off",
            // Its time includes the wait for its first batch, and its nodes include any reused tree.
            uses_reported_nps: true,
            batching: rules.lc0_searches.map(|rules| Batching { option, size, rules }),
        }
    }
}
