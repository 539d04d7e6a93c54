//! The `[solve]` table, and its plan.

use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Concurrency, Config, Millis, Seconds, SolveRules, engine_config};
use crate::chess::{Limits, Variant};
use crate::names::file_stem;
use crate::suite::Size;
use crate::text::excerpt;

/// The journal holds the positions on one line.
const MAX_POSITIONS: usize = 100_000;
const MAX_CONCURRENCY: usize = 1024;

/// The `[solve]` table as it is written.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SolveTable {
    pub suite: Option<PathBuf>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub positions: Option<NonZeroUsize>,
    pub concurrency: Option<Concurrency>,
    pub variant: Option<Variant>,
    pub watchdog: Option<Seconds>,
}

/// Which positions the engines are given, and under which limits.
#[derive(Clone, Debug)]
pub struct SolvePlan {
    pub suite: PathBuf,
    pub size: Size,
    /// The journal has the positions, so the file is not needed again.
    pub is_recorded: bool,
    /// By engine.
    pub limits: Vec<Limits>,
    /// `None` is as many searches at once as the machine has threads for.
    pub concurrency: Option<usize>,
    pub variant: Variant,
    /// How long a search with no time limit may take.
    pub watchdog: Duration,
}

impl SolvePlan {
    pub(super) fn new(table: &SolveTable, config: &Config, rules: SolveRules) -> Result<Self> {
        ensure!(
            config.tune.is_none() && config.worth.is_none(),
            "[solve] does not go with [tune] or [worth]; run `flagfall solve` on its own"
        );
        let suite = table.suite.clone().context("[solve] has no `suite`; name its file")?;
        let size = match table.positions.map(usize::from) {
            Some(drawn) => Size { whole_up_to: drawn, drawn },
            None => Size { whole_up_to: rules.whole_up_to, drawn: rules.positions },
        };
        ensure!(size.drawn <= MAX_POSITIONS, "`positions` is over the limit of {MAX_POSITIONS}");
        let concurrency = table.concurrency.map_or(Some(1), Concurrency::games);
        ensure!(
            concurrency <= Some(MAX_CONCURRENCY),
            "`concurrency` is over the limit of {MAX_CONCURRENCY}"
        );
        let mut shared = engine_config::limits(None, table.movetime, table.nodes, table.depth);
        if shared.is_empty() {
            shared.movetime = Some(rules.movetime.0);
        }
        let mut limits = Vec::new();
        for engine in &config.engine {
            let (own, name) = (engine.limits_or(shared), engine.written_name());
            ensure!(
                own.tc.is_none() || config.games.is_some(),
                "engine `{name}` has a `tc`, and a position has no clock; give it `movetime`, `nodes` or `depth`"
            );
            ensure!(own.movetime != Some(Duration::ZERO), "`movetime` must be at least 1 ms");
            limits.push(if own.tc.is_some() { shared } else { own });
        }
        Ok(Self {
            suite,
            size,
            is_recorded: false,
            limits,
            concurrency,
            variant: table.variant.unwrap_or_default(),
            watchdog: table.watchdog.unwrap_or(rules.watchdog).0,
        })
    }

    /// The suite's file, without its folder and extensions.
    pub(super) fn name(&self) -> String {
        excerpt(file_stem(&self.suite.file_name().unwrap_or_default().to_string_lossy()))
    }

    pub fn is_timed(&self) -> bool {
        self.limits.iter().any(Limits::is_timed)
    }
}
