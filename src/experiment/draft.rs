//! The experiment file's top level.

use serde::{Deserialize, Serialize};

use super::{BenchTable, Entry, MatchTable};
use crate::text::Scalar;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    pub title: Option<Scalar>,
    /// Free text for the report.
    pub comment: Option<String>,
    pub seed: Option<u64>,
    pub baseline: Option<Scalar>,
    pub each: Option<Entry>,
    #[serde(default)]
    pub engine: Vec<Entry>,
    pub bench: Option<BenchTable>,
    #[serde(rename = "match")]
    pub play: Option<MatchTable>,
}

impl Draft {
    pub fn to_toml(&self) -> anyhow::Result<String> {
        Ok(toml::to_string(self)?)
    }
}
