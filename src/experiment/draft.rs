//! The experiment file's top level.

use serde::{Deserialize, Serialize};

use super::{BenchTable, Entrant, Entry, MatchTable, TuneTable, WorthTable};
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
    pub tune: Option<TuneTable>,
    pub worth: Option<WorthTable>,
    pub bench: Option<BenchTable>,
    #[serde(rename = "match")]
    pub play: Option<MatchTable>,
    pub worker: Option<WorkerTable>,
}

/// What a cluster's jobs may set otherwise than this file does, when a worker is given it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkerTable {
    pub options: Vec<String>,
    pub backend_opts: Vec<String>,
}

impl Draft {
    /// An engine under this draft's match, if it has one.
    pub fn entrant(&self, entry: &Entry) -> anyhow::Result<Entrant> {
        Entrant::new(entry, self.play.as_ref().map(MatchTable::limits).unwrap_or_default())
    }

    pub fn to_toml(&self) -> anyhow::Result<String> {
        Ok(toml::to_string(self)?)
    }
}
