//! What a series has found out about commits outside any run.
//!
//! It is stored, so that a resumed series makes the same decisions. But a failure may have been the
//! machine's, so a resumed series tries each commit that failed once more.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::bench::Signature;

/// Why each of these commits does not build or does not run.
type Unusable = BTreeMap<String, String>;

/// Commits are named by their ids.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// Those that the first pass went without.
    unusable: Unusable,
    /// The same for each later pass. One is made when a commit turns out to work after all.
    #[serde(default)]
    pub later_passes: Vec<Unusable>,
    pub usable: Vec<String>,
    pub signatures: BTreeMap<String, StoredSignature>,
    /// The causes for which the series has broken off.
    #[serde(default)]
    pub mishaps: BTreeSet<String>,
    /// What a test keeps of each change, by its place in the queue.
    #[serde(default)]
    pub changes: BTreeMap<usize, serde_json::Value>,
    /// What git said of the commits that a bisection names, which may be pruned once it is over.
    #[serde(default)]
    pub subjects: BTreeMap<String, String>,
    #[serde(default)]
    pub merged_branches: BTreeMap<String, Option<Vec<String>>>,

    #[serde(skip)]
    pub pass: usize,
    /// The failures that an earlier process saw, and that this one has yet to try again.
    #[serde(skip)]
    pub doubted: BTreeSet<String>,
    /// Whether they are tried when they are next needed. Otherwise that waits for the end of a pass.
    #[serde(skip)]
    pub retries_at_once: bool,
    #[serde(skip)]
    pub earlier_mishaps: BTreeSet<String>,
}

/// A count is stored as a plain number, and no `bench` as null.
#[derive(Clone)]
pub(super) struct StoredSignature(pub Signature);

impl Serialize for StoredSignature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0 {
            Signature::Missing | Signature::Nodes(_) => self.0.nodes().serialize(serializer),
            other => other.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for StoredSignature {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Form {
            Plain(Option<u64>),
            Other(Signature),
        }
        Ok(Self(match Form::deserialize(deserializer)? {
            Form::Plain(nodes) => nodes.map_or(Signature::Missing, Signature::Nodes),
            Form::Other(signature) => signature,
        }))
    }
}

impl Findings {
    /// For a series that is resumed. If its runs so far `rest_on_failures`, by having gone without
    /// those commits, it must first retrace them.
    pub fn doubt_failures(&mut self, rest_on_failures: bool) {
        let has_failed =
            |found: &Signature| matches!(found, Signature::Missing | Signature::Crashed(_));
        let benches = self.signatures.iter().filter(|(_, stored)| has_failed(&stored.0));
        let unusable = self.later_passes.last().unwrap_or(&self.unusable);
        self.doubted = unusable.keys().chain(benches.map(|(id, _)| id)).cloned().collect();
        self.retries_at_once = !rest_on_failures;
        self.earlier_mishaps = self.mishaps.clone();
    }

    /// Those that the present pass goes without.
    pub fn unusable(&mut self) -> &mut Unusable {
        match self.pass {
            0 => &mut self.unusable,
            pass => &mut self.later_passes[pass - 1],
        }
    }
}
