//! The `[agreement]` table, and its plan.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{AgreementRules, Seconds};

const MAX_POSITIONS: usize = 2000;

/// The `[agreement]` table as it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgreementTable {
    /// `false` also turns off the automatic comparisons.
    pub enabled: Option<bool>,
    pub positions: Option<NonZeroUsize>,
    pub depth: Option<NonZeroU32>,
    pub max_time: Option<Seconds>,
}

/// How configurations are compared in what they compute.
#[derive(Clone, Copy, Debug)]
pub struct AgreementPlan {
    /// The user asked for this stage, so every engine is compared with the baseline. Otherwise an
    /// engine is compared only where its results could mislead.
    pub is_asked: bool,
    pub positions: usize,
    /// The depth at which trees are compared. `None` leaves it to the rules.
    pub depth: Option<u32>,
    /// The time limit for each comparison, not counting loading. `None` leaves it to the rules.
    pub max_time: Option<Duration>,
    pub rules: AgreementRules,
}

impl AgreementPlan {
    /// `None` if nothing is ever to be compared.
    pub(super) fn new(
        table: Option<AgreementTable>,
        rules: Option<AgreementRules>,
    ) -> Result<Option<Self>> {
        let (is_asked, table) = (table.is_some(), table.unwrap_or_default());
        if table.enabled == Some(false) {
            ensure!(
                table == AgreementTable { enabled: Some(false), ..AgreementTable::default() },
                "[agreement] is switched off; remove `enabled = false`, or its other keys"
            );
            return Ok(None);
        }
        let Some(rules) = rules else { return Ok(None) };
        let positions = table.positions.map_or(rules.positions, usize::from);
        ensure!(
            positions <= MAX_POSITIONS,
            "the agreement's `positions` is over the limit of {MAX_POSITIONS}"
        );
        Ok(Some(Self {
            is_asked,
            positions,
            depth: table.depth.map(u32::from),
            max_time: table.max_time.map(|time| time.0),
            rules,
        }))
    }
}
